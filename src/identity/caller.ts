// Someone whose token or certificate has been accepted.

import { DroverError } from "../base/errors.ts";
import { userName } from "../base/home.ts";
import type { Identity } from "../contracts/api.ts";
import type { Owner } from "../contracts/broker.ts";

export interface Caller extends Identity {
  readonly owner: Owner;
}

/** An account of this site is one person, whether it runs the broker or has logged in with MUNGE. */
export function accountOwner(account: string): Owner {
  return { key: `account:${account}`, name: account, account, runsBroker: account === userName() };
}

export function tokenOwner(name: string): Owner {
  return { key: `token:${name}`, name, account: null, runsBroker: false };
}

export class NotAdmitted extends DroverError {
  constructor(
    message: string,
    /** proof: the credential does not count. person: it does, and its holder is not let in. */
    readonly fault: "proof" | "person" = "person",
  ) {
    super(message);
  }
}
