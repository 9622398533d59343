// Tells this node's agent that the job of this process has entered a phase.

import { connect } from "node:net";
import { codeOf } from "../base/errors.ts";
import { PHASE_ACCEPTED, PHASE_NAME, PHASE_SOCKET } from "../contracts/phase-socket.ts";

const DEADLINE_MS = 2000;
const MAX_ANSWER_LENGTH = 1000;

/** Rejects with the reason why not. It changes the title of this process. */
export async function markPhase(phase: string, path = PHASE_SOCKET): Promise<void> {
  if (!PHASE_NAME.test(phase)) throw new Error("give one word of up to 32 letters, digits and _ . -, such as staging");
  let heard = "";
  try {
    const socket = connect({ path, signal: AbortSignal.timeout(DEADLINE_MS) }).setEncoding("utf8");
    for await (const text of socket) {
      const wasGreeted = heard.includes("\n");
      heard += text;
      if (heard.length > MAX_ANSWER_LENGTH) break;
      if (wasGreeted || !heard.includes("\n")) continue;
      process.title = heard.trim();
      socket.write(`${phase}\n`);
    }
  } catch (cause) {
    const absent = codeOf(cause) === "ECONNREFUSED";
    throw new Error(absent ? "no agent watches jobs on this node" : "the agent does not answer", { cause });
  }
  const answer = heard.split("\n")[1] || "the agent does not answer";
  if (answer !== PHASE_ACCEPTED) throw new Error(answer);
}
