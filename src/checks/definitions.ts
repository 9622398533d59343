// The `checks:` key of the configuration, the default checks, and which of them a node runs.

import * as z from "zod";
import { choice } from "../base/config-values.ts";
import { InputError } from "../base/errors.ts";
import { whyUnfit } from "../contracts/step-fit.ts";
import type { RepairStep } from "../contracts/steps.ts";
import type { CheckLogic, CommonFields } from "./check-kind.ts";
import { type DebounceRule, USUAL_RULE } from "./debounce.ts";
import { coversHost } from "./host-match.ts";
import { CHECK_KINDS, DEFAULT_CHECKS } from "./kinds/index.ts";
import { bounded, type Match } from "./match-string.ts";

export interface CheckDefinition {
  readonly id: string;
  /** Undefined for every node. */
  readonly nodes?: ReadonlySet<string>;
  readonly hosts?: Match;
  /** The entry as it was typed, without `nodes`. `checkList` reads it again on the node. */
  readonly source: Readonly<Record<string, unknown>>;
  readonly debounce: DebounceRule;
  /** Undefined for every round. */
  readonly everyMs?: number;
  /** The worst status that it reports. */
  readonly severity: "critical" | "warning";
  readonly repair: readonly RepairStep[];
  readonly logic: CheckLogic;
}

// As many as a health report holds.
const MAX_CHECKS = 1000;

const kindName = choice(CHECK_KINDS.map((kind) => kind.name));

const definition = z.unknown().transform((entry, context): CheckDefinition => {
  if (typeof entry !== "object" || entry === null || Array.isArray(entry)) {
    context.addIssue("expected a check, such as { id: sshd, check: process, name: sshd }");
    return z.NEVER;
  }
  const { nodes: _, ...source }: Record<string, unknown> = { ...entry };
  const name = parseWithin(context, kindName, source.check, ["check"]);
  const kind = CHECK_KINDS.find((candidate) => candidate.name === name);
  const fields = kind && parseWithin(context, kind.schema(), entry, []);
  if (kind === undefined || fields === undefined) return z.NEVER;
  try {
    const logic = kind.logic(fields);
    for (const [rung, step] of ((fields as CommonFields).repair ?? []).entries()) {
      const message = whyUnfit(step, logic.subject ?? {});
      if (message !== undefined) context.addIssue({ code: "custom", path: ["repair", rung], message });
    }
    return { ...common(fields as CommonFields, logic), source, logic };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    context.addIssue(error.message);
    return z.NEVER;
  }
});

function common(fields: CommonFields, { pace = {} }: CheckLogic): Omit<CheckDefinition, "source" | "logic"> {
  return {
    id: fields.id,
    nodes: fields.nodes,
    hosts: fields.hosts,
    debounce: {
      failAfter: fields.fail_after ?? pace.failAfter ?? USUAL_RULE.failAfter,
      clearAfter: fields.clear_after ?? pace.clearAfter ?? USUAL_RULE.clearAfter,
      forMs: fields.for ?? 0,
    },
    everyMs: fields.every ?? pace.everyMs,
    severity: fields.severity ?? "critical",
    repair: fields.repair ?? [],
  };
}

/** Parses part of an entry, and hands its issues to the outer parse unworded, for its caller to word. */
function parseWithin<T>(context: z.RefinementCtx, schema: z.ZodType<T>, input: unknown, at: string[]): T | undefined {
  // By path. The hint for an unknown key needs the schema of the object that has it, such as a step's.
  const schemas = new Map<string, unknown>();
  const error = ({ path = [], inst }: z.core.$ZodRawIssue): undefined => void schemas.set(path.join("."), inst);
  // Compiling a parser costs more than it saves on a few entries.
  const result = schema.safeParse(input, { jitless: true, error });
  for (const issue of result.error?.issues ?? []) {
    const message = issue.code === "custom" ? issue.message : undefined;
    context.issues.push({
      ...issue,
      message,
      input,
      inst: schemas.get(issue.path.join(".")) ?? schema,
      path: [...at, ...issue.path],
    } as z.core.$ZodRawIssue);
  }
  return result.data;
}

export const checkList: z.ZodType<CheckDefinition[]> = z.array(definition).superRefine((definitions, context) => {
  const ids = new Set<string>();
  for (const [index, { id }] of definitions.entries()) {
    if (id !== undefined && ids.has(id)) {
      context.addIssue({ code: "custom", path: [index, "id"], message: `another check is already called "${id}"` });
    }
    ids.add(id);
  }
  for (const { id } of DEFAULT_CHECKS) ids.add(id);
  if (ids.size > MAX_CHECKS) context.addIssue(`more than the limit of ${MAX_CHECKS} checks, with the default ones`);
});

export const headCheckList: z.ZodType<CheckDefinition[]> = checkList.superRefine((definitions, context) => {
  for (const [index, { repair = [] }] of definitions.entries()) {
    for (const [rung, { step }] of repair.entries()) {
      if (step !== "reboot" && step !== "power-cycle") continue;
      const message = `${step} is for nodes: the head does not stop its own machine`;
      context.addIssue({ code: "custom", path: [index, "repair", rung], message });
    }
  }
});

let defaults: readonly CheckDefinition[] | undefined;

/**
 * The site's checks for this node, then the default ones that none of those replaces.
 * A check keeps its `hosts` where the node's name does not settle it; `checksOnHost` does that, on the node.
 */
export function checksForNode(
  definitions: readonly CheckDefinition[],
  useDefaults: boolean,
  node: string,
): CheckDefinition[] {
  const listed = definitions.filter(({ nodes }) => nodes === undefined || nodes.has(node));
  const settle = (): CheckDefinition[] => listed.flatMap((check) => settleHosts(check, node));
  const own = listed.some(({ hosts }) => hosts !== undefined) ? bounded(settle) : listed;
  if (!useDefaults) return own;
  defaults ??= checkList.parse(DEFAULT_CHECKS);
  return [...own, ...defaults.filter(({ id }) => !own.some((check) => check.id === id))];
}

function settleHosts(check: CheckDefinition, node: string): CheckDefinition[] {
  const { hosts } = check;
  if (hosts === undefined) return [check];
  if (!hosts.fits(node)) {
    // A default check gives way only to one that is likely to run in its place.
    return !hosts.negated && DEFAULT_CHECKS.some(({ id }) => id === check.id) ? [] : [check];
  }
  const { hosts: _, ...source } = check.source;
  return hosts.negated ? [] : [{ ...check, hosts: undefined, source }];
}

export function checksOnHost(definitions: readonly CheckDefinition[], hostName: string): CheckDefinition[] {
  return definitions.filter(({ hosts }) => hosts === undefined || coversHost(hosts, [hostName]));
}
