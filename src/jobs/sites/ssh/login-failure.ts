// Why a background login has failed, which decides whether and when it is tried again.

import { oneLine } from "../../../base/text.ts";

export interface LoginFailure {
  /** refused: only a person can mend it. network: no server has heard of it. unclear: a server may have counted it. */
  readonly kind: "refused" | "network" | "unclear";
  readonly cause: string;
}

const REFUSED =
  /Permission denied \(|Too many authentication failures|Host key verification failed|Authentication failed|ssh wants an answer|password has expired|Password change required/i;
const NETWORK =
  /ssh: connect to host|Could not resolve hostname|open failed: connect failed|stdio forwarding failed|timed out/i;

const FIRST_PAUSE_MS = { network: 1000, unclear: 15_000 };
const LONGEST_PAUSE_MS = { network: 30_000, unclear: 15 * 60_000 };

/** `said` has the words of the jump hosts' ssh first, since what follows from them says less. */
export function loginFailure(said: string): LoginFailure {
  const lines = said.split(/[\r\n]+/).filter((line) => line.trim() !== "");
  const refusal = lines.find((line) => REFUSED.test(line));
  if (refusal !== undefined) return { kind: "refused", cause: oneLine(refusal, 200) };
  const outage = lines.find((line) => NETWORK.test(line));
  if (outage !== undefined) return { kind: "network", cause: oneLine(outage, 200) };
  return { kind: "unclear", cause: oneLine(lines.slice(-2).join(" "), 300) || "ssh has ended without a word" };
}

export function pauseAfter(kind: "network" | "unclear", failures: number): number {
  return Math.min(FIRST_PAUSE_MS[kind] * 2 ** (failures - 1), LONGEST_PAUSE_MS[kind]);
}
