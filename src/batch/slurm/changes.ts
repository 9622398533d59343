// Changes that only a Slurm administrator may make: through the sudo helper if there is one, else as this account.

import { describeFailure, type RunCommand } from "../../base/command.ts";
import { compressHostlist, NODE_NAME } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { BatchError } from "../batch-system.ts";
import { type Change, type Refusal, succeeded } from "../commands.ts";
import { runHelper } from "../sudo-helper.ts";
import { slurmEnvironment } from "./client.ts";
import { howToGainPrivilege } from "./helper.ts";

// Linux refuses a single argument of more than 128 KiB.
const MAX_HOSTLIST_LENGTH = 100_000;
// To Slurm, ALL means every node. So does a reboot whose only node is taken for an option.
const KEYWORD = /^(all|asap|force)$/i;
const NOT_ALLOWED = /Invalid user id|Access\/permission denied|Permission denied/;

/** Gives undefined when the change is made. */
export type Attempt = (change: Change, timeoutMs: number) => Promise<Refusal | undefined>;

export function administrator(run: RunCommand, helper: string | undefined): Attempt {
  return async (change, timeoutMs) => {
    const helped = await runHelper(run, helper, change.helper, timeoutMs);
    if (helped.kind === "done") return undefined;
    if (helped.kind === "failed") return helped;

    // Slurm reads times in the caller's zone.
    const result = await run(change.direct, { env: { ...slurmEnvironment(), TZ: "UTC0" }, timeoutMs });
    if (succeeded(result)) return undefined;
    const cause = describeFailure(change.direct[0] ?? "", result);
    const said = result.kind === "exited" ? result.stderr : "";
    const lacksPrivilege = NOT_ALLOWED.test(said) && process.getuid?.() !== 0;
    return { said, cause: lacksPrivilege ? howToGainPrivilege(helped.cause, helper) : cause };
  };
}

/** The nodes, in as few arguments as will fit. */
export function hostlists(verb: string, nodes: readonly string[]): string[] {
  const bad = nodes.find((name) => !NODE_NAME.test(name) || KEYWORD.test(name));
  if (bad !== undefined) throw new BatchError(`cannot ${verb}: "${oneLine(bad, 80)}" is not a node name`);
  return splitToFit(nodes);
}

function splitToFit(nodes: readonly string[]): string[] {
  if (nodes.length === 0) return [];
  const whole = compressHostlist(nodes);
  if (whole.length <= MAX_HOSTLIST_LENGTH) return [whole];
  const half = nodes.length >> 1;
  return [...splitToFit(nodes.slice(0, half)), ...splitToFit(nodes.slice(half))];
}
