// When a node that is out for a sweep's condition is tested again, and what comes of it.

import { type Clock, sleep } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Condition, Conditions } from "./conditions.ts";
import type { Findings } from "./summary.ts";

/** How far a node's repair has come. */
export interface RepairProgress {
  /** `out`: Drover has it drained, and no step is at work. `testing`: it is on its way back. */
  readonly state: "in-service" | "held" | "working" | "out" | "testing";
  readonly steps: number;
  readonly isBusy: boolean;
}

interface Options {
  readonly conditions: Conditions;
  readonly clock: Clock;
  progressOf(node: string): RepairProgress;
  retestMs(): number;
  test(node: string, condition: Condition, signal: AbortSignal): Promise<Findings>;
  /** Has the repairs looked at again. */
  wake(): void;
}

const BEGINS_WITHIN_MS = 60_000;
const POLL_MS = 250;

export class Retests {
  /** By node: the sweep that waits for its result. */
  private readonly asked = new Map<string, { found?: Findings }>();

  constructor(private readonly options: Options) {}

  /** After each repair step, after a release, when a sweep asks, and every so often. Gives the check. */
  due(node: string): string | undefined {
    const { conditions, clock, progressOf, retestMs } = this.options;
    const condition = conditions.of(node);
    if (!condition) return undefined;
    const { state, steps, isBusy } = progressOf(node);
    if (state === "held") conditions.noteHeld(node);
    if (state !== "out" && state !== "testing") return undefined;
    // Its ladder may want to end the jobs, which it does only while the fault stands.
    if (state === "out" && isBusy && steps === condition.steps) return undefined;
    const isAsked = this.asked.has(node) && this.asked.get(node)?.found === undefined;
    const isOld = Math.abs(clock.now() - condition.testedAt) >= retestMs();
    return isAsked || isOld || steps !== condition.steps ? condition.check : undefined;
  }

  /** Never rejects. */
  async run(node: string, signal: AbortSignal): Promise<Findings> {
    const { conditions, progressOf, test } = this.options;
    const condition = conditions.of(node);
    const found = condition
      ? await test(node, condition, signal).catch((error: unknown) => untested(node, messageOf(error)))
      : untested(node, "a person has cleared its condition");
    for (const verdict of found.nodes) conditions.take(verdict, found.flavour, progressOf(node).steps);
    const waiting = this.asked.get(node);
    if (waiting) waiting.found = found;
    return found;
  }

  /** Has the node's repair test it now, and waits for that. */
  async ask(node: string, signal: AbortSignal): Promise<Findings> {
    const { clock, progressOf, wake } = this.options;
    const waiting: { found?: Findings } = {};
    const giveUpAt = clock.monotonic() + BEGINS_WITHIN_MS;
    this.asked.set(node, waiting);
    wake();
    while (!waiting.found && !signal.aborted) {
      if (clock.monotonic() >= giveUpAt && progressOf(node).state !== "testing") break;
      await sleep(clock, POLL_MS);
    }
    this.asked.delete(node);
    return waiting.found ?? untested(node, "its repair has not let it be tested; `drover node why` has the cause");
  }
}

function untested(node: string, message: string): Findings {
  return { rounds: 0, tests: 0, nodes: [{ node, verdict: "untested", message }], links: [] };
}
