// What an operator asks of the head, and what came of it.

import { messageOf } from "../../src/base/errors.ts";
import { compressHostlist } from "../../src/base/hostlist.ts";
import { oneLine } from "../../src/base/text.ts";
import type { ActionResult, NodeAction } from "../../src/contracts/api.ts";
import { RefusalError, request } from "./api.ts";
import { Cell } from "./cell.ts";
import { groupBy } from "./nodes.ts";
import { HEAD } from "./repairs.ts";

export interface Outcome {
  readonly ok: boolean;
  /** It was done, but the message has a reservation. */
  readonly partly?: boolean;
  readonly message: string;
}

/** Asks the head for something. Text alone says that it succeeded. */
export type Act = () => Promise<Outcome | string>;

const MAX_ANSWERS = 5;

/** Grows with each action, so that whatever is shown can be fetched again. */
export const actionsTaken = new Cell(0);

/** Never rejects. */
export async function attempt(act: Act): Promise<Outcome> {
  try {
    const outcome = await act();
    return typeof outcome === "string" ? { ok: true, message: outcome } : outcome;
  } catch (error) {
    const doubt = error instanceof RefusalError ? "" : " It may still have acted: look at the events.";
    return { ok: false, message: messageOf(error) + doubt };
  } finally {
    actionsTaken.set(actionsTaken.value + 1);
  }
}

export async function actOnNodes(action: NodeAction, nodes: string, reason?: string): Promise<Outcome> {
  return summarise(await request<ActionResult[]>(`/actions/${action}`, "POST", { nodes, reason }));
}

/** A line for each different answer, refusals first. */
export function summarise(results: readonly ActionResult[]): Outcome {
  const refusalsFirst = results.toSorted((a, b) => Number(a.ok) - Number(b.ok));
  const answers = groupBy(refusalsFirst, ({ message }) => message);
  const lines = answers.slice(0, MAX_ANSWERS).map((same) => {
    const hostlist = compressHostlist(same.map(({ node }) => node));
    return `${hostlist === HEAD ? "The head" : oneLine(hostlist, 80)}: ${same[0].message}`;
  });
  if (answers.length > MAX_ANSWERS) lines.push(`and ${answers.length - MAX_ANSWERS} more`);
  const done = results.filter(({ ok }) => ok).length;
  return { ok: done > 0, partly: done < results.length, message: lines.join("\n") };
}
