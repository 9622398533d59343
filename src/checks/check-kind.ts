// What a kind of check is: the keys that it takes, what it needs sampled, and how it reaches a verdict.

import * as z from "zod";
import type { Clock } from "../base/clock.ts";
import { choice, count, duration, hostlist, listOf, parsedValue, text } from "../base/config-values.ts";
import type { CheckStatus } from "../contracts/health.ts";
import type { CheckSubject, Culprits } from "../contracts/step-site.ts";
import { repairStep } from "../contracts/steps.ts";
import type { Machine } from "../sensors/node/machine.ts";
import type { ProcessWatch } from "../sensors/node/process-table.ts";
import type { CommandPolicy } from "./command-policy.ts";
import type { LatestReadings } from "./latest-readings.ts";
import { matchString } from "./match-string.ts";
import type { PluginVerdicts } from "./plugin-verdicts.ts";

export interface Verdict {
  readonly status: CheckStatus;
  /** For a failure, it names the value and the limit. */
  readonly message: string;
  /** Asked only before a repair step. */
  readonly culprits?: () => Culprits;
  /** The part of the fault that is a count within a window, and so would pass by itself on an idle node. */
  readonly counted?: string;
}

export interface Surroundings {
  readonly machine: Machine;
  readonly readings: LatestReadings;
  readonly commands: CommandPolicy;
  readonly verdicts: PluginVerdicts;
}

/** Must not block. It is never called while its last promise is outstanding, and what it throws is `unknown`. */
export type Judge = () => Verdict | Promise<Verdict>;

/** How a started check takes part in its own life. */
export interface CheckControl {
  /** Has it judged now instead of in the next round. */
  wake(): void;
  /** A person says, by `drover node clear`, that a fault which the check remembers is dealt with. */
  onClear(forget: () => void): void;
  /** A step of the check's ladder has been performed. */
  onRepair(forget: () => void): void;
  /** These GPUs have been reset. */
  onGpuReset(forget: (addresses: readonly string[]) => void): void;
  /** The check is no longer wanted. */
  onClose(release: () => void): void;
}

export interface CheckLogic {
  /** This kind's own defaults for `fail_after`, `clear_after` and `every`. */
  readonly pace?: { readonly failAfter?: number; readonly clearAfter?: number; readonly everyMs?: number };
  /** The groups of readings that it uses. */
  readonly sensors?: readonly string[];
  /** It may use readings that a sensor's first sample lacks, such as rates. */
  readonly warmUp?: boolean;
  readonly processes?: readonly ProcessWatch[];
  /** The id under which an external plugin gives its results. */
  readonly pluginCheck?: string;
  /** What repair steps act on. */
  readonly subject?: CheckSubject;
  /** How it is judged on a node that has no agent, where it needs nothing but these groups of readings. */
  readonly fromReadings?: {
    readonly groups: readonly string[];
    judge(readings: LatestReadings, clock: Clock): Verdict;
  };
  /** Called once on each node. What the check remembers between runs lives in the judge. */
  start(surroundings: Surroundings, control: CheckControl): Judge;
}

function name(wanted: string): z.ZodType<string> {
  return parsedValue(wanted, (typed) => (/^\w[\w.-]{0,63}$/.test(typed) ? typed : undefined));
}

const rounds = count.refine((value) => value >= 1, "expected 1 or more");

const COMMON_KEYS = {
  id: name("a name of up to 64 letters, digits and _ . -"),
  check: text,
  nodes: hostlist.optional(),
  hosts: matchString.optional(),
  for: duration.optional(),
  fail_after: rounds.optional(),
  clear_after: rounds.optional(),
  every: duration.optional(),
  severity: choice(["critical", "warning"]).optional(),
  repair: listOf(repairStep).optional(),
};
export type CommonFields = z.output<z.ZodObject<typeof COMMON_KEYS>>;

export interface CheckKind {
  readonly name: string;
  /** Of the whole entry, the common keys included. Made on first use. */
  schema(): z.ZodType;
  /** Takes what the schema gave. Throws InputError for keys that make no sense together. */
  logic(fields: unknown): CheckLogic;
}

export interface CheckFamily {
  readonly kinds: readonly CheckKind[];
  /** As they would be typed. Each must pass on any healthy machine, for any user, with or without the hardware. */
  readonly defaults: readonly { readonly id: string; readonly [key: string]: unknown }[];
}

export function checkKind<Keys extends z.ZodRawShape>(
  kindName: string,
  keys: () => Keys,
  logic: (fields: z.output<z.ZodObject<Keys>> & CommonFields) => CheckLogic,
): CheckKind {
  let schema: z.ZodType | undefined;
  return {
    name: kindName,
    schema() {
      schema ??= z.strictObject({ ...COMMON_KEYS, ...keys() });
      return schema;
    },
    logic: (fields) => logic(fields as z.output<z.ZodObject<Keys>> & CommonFields),
  };
}

export const ok = (message: string): Verdict => ({ status: "ok", message });
export const notPresent = (what: string): Verdict => ok(`${what}: not present`);
export const warning = (message: string): Verdict => ({ status: "warning", message });
export const critical = (message: string): Verdict => ({ status: "critical", message });
export const blaming = (verdict: Verdict, culprits: () => Culprits): Verdict => ({ ...verdict, culprits });
export const unknown = (message: string): Verdict => ({ status: "unknown", message });
