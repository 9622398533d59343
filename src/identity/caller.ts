// Someone whose token or certificate has been accepted.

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
