// Why a test gave no figure. Any other error means that the link has failed.

import { codeOf, DroverError, messageOf } from "../../base/errors.ts";

/** The peer is in another test. It says nothing of the link. */
export class BusyError extends DroverError {}

/** A token, a certificate or a program is wrong. It says nothing of the link, but a person must mend it. */
export class SetupError extends DroverError {}

const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "nothing is listening there",
  EHOSTUNREACH: "there is no route to the host",
  ENETUNREACH: "there is no route to its network",
  ENOTFOUND: "the name is not known",
  EAI_AGAIN: "the name could not be looked up",
};

export function causeOf(error: unknown): string {
  const code = codeOf(error) ?? "";
  // Node gives no message when each of a name's addresses has failed.
  return CAUSES[code] ?? (messageOf(error) || code);
}
