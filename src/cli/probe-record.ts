// `--record`: hands a probe's result to the head.

import { messageOf } from "../base/errors.ts";
import { handInResult } from "../client/probes.ts";
import { type ProbeResult, worstStatus } from "../contracts/probes.ts";
import { connectToHead } from "./options.ts";

/** Gives what to print. A head that does not take `measured` is a WARNING, which hides nothing worse. */
export async function recorded<Shown extends ProbeResult>(shown: Shown, measured?: ProbeResult): Promise<Shown> {
  if (measured === undefined) return shown;
  try {
    await handInResult((await connectToHead()).connection, measured);
    return shown;
  } catch (error) {
    const finding = { code: "not-recorded", status: "WARNING", message: `not recorded: ${messageOf(error)}` } as const;
    return {
      ...shown,
      status: worstStatus([shown.status, finding.status]),
      summary: `${shown.summary}; ${finding.message}`,
      findings: [...shown.findings, finding],
    };
  }
}
