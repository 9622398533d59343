// What operators' requests about plugins have in common.

import type { Clock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { compressHostlist, expandHostlist } from "../../base/hostlist.ts";
import { nearest, oneLine } from "../../base/text.ts";
import type { PluginTarget } from "../../contracts/plugin-api.ts";
import type { PluginDescription } from "../../contracts/plugin-protocol.ts";
import type { Entry, PluginBook } from "./book.ts";
import type { Canaries } from "./canaries.ts";
import type { Fleet } from "./fleet.ts";
import type { PluginRecord } from "./plugin-record.ts";

export interface Desk {
  readonly book: PluginBook;
  readonly fleet: Fleet;
  readonly canaries: Canaries;
  readonly clock: Clock;
  /** Throws if a plugin of that name and description cannot run on these nodes. */
  validate(name: string, description: PluginDescription, nodes: readonly string[]): void;
}

/** `deed` follows the actor's name. */
export function operatorEntry(
  actor: string,
  deed: string,
  change: Pick<Entry, "action" | "version" | "target">,
): Entry {
  return { ...change, type: "operator.plugin", severity: "info", actor, message: `${actor} ${deed}` };
}

export function recordNamed(book: PluginBook, name: string): PluginRecord {
  const record = book.get(name);
  if (record) return record;
  const names = book.all().map((other) => other.name);
  throw new InputError(`there is no plugin called ${oneLine(name, 80)}${hint(name, names)}`);
}

/** The target in its usual spelling. Throws if it names a group or nodes that do not exist. */
export function knownTarget(fleet: Fleet, target: PluginTarget): PluginTarget {
  if (target.kind === "group") {
    const group = target.group.toLowerCase();
    const groups = Object.keys(fleet.groups());
    if (groups.includes(group)) return { kind: "group", group };
    throw new InputError(`the configuration's \`groups\` has none called ${oneLine(group)}${hint(group, groups)}`);
  }
  if (target.kind !== "nodes") return target;
  const nodes = expandHostlist(target.nodes);
  const known = new Set(fleet.names());
  const unknown = nodes.filter((node) => !known.has(node));
  if (unknown.length > 0) throw new InputError(`there is no such node: ${oneLine(compressHostlist(unknown), 200)}`);
  return { kind: "nodes", nodes: compressHostlist(nodes) };
}

export function refuseDuringRollout({ name, state }: PluginRecord): never {
  throw new InputError(
    `version ${state.rollout?.version} of ${name} is being rolled out; wait, or end that with \`drover plugin rollback ${name}\``,
  );
}

function hint(typed: string, names: readonly string[]): string {
  const likely = nearest(typed, names);
  return likely === undefined ? "" : `; did you mean "${likely}"?`;
}
