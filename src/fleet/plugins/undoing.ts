// `drover plugin remove`, `rollback` and `restart` on the head. They act at once, without canaries.

import { isDeepStrictEqual } from "node:util";
import { InputError } from "../../base/errors.ts";
import type { PluginAnswer, PluginTarget } from "../../contracts/plugin-api.ts";
import type { Entry } from "./book.ts";
import { type Desk, knownTarget, operatorEntry, recordNamed, refuseDuringRollout } from "./desk.ts";
import { describeTarget, listNodes, move, place, versionOn } from "./placements.ts";
import { type PluginRecord, type PluginState, stepBack, type Version, versionOf } from "./plugin-record.ts";
import { canaryList, isOpen } from "./rollout.ts";

interface Outcome {
  readonly state: PluginState;
  readonly entries: readonly Entry[];
  readonly version?: Version;
  /** Follows the plugin's name. */
  readonly message: string;
}

export function removePlugin(
  desk: Desk,
  name: string,
  asked: PluginTarget | undefined,
  actor: string,
): Promise<PluginAnswer> {
  return change(desk, name, (record) => {
    const { fleet, canaries } = desk;
    const target = asked && knownTarget(fleet, asked);
    const where = target ? describeTarget(target) : "everywhere";
    const { state, entries } = cancelRollout(desk, record, actor);
    const isAssigned = (node: string): boolean => versionOn(state.placements, node, fleet.groups()) !== undefined;
    if (target && entries.length === 0 && !canaries.nodesOf(record, target).some(isAssigned)) {
      throw new InputError(`${name} is not assigned to ${where}`);
    }
    if (state.removed && entries.length === 0) return { state, entries, message: "is removed already" };
    const placements = target ? place(state.placements, { target, version: null }) : [];
    const deed = `removed plugin ${name} from ${where}`;
    return {
      state: { ...state, placements, removed: placements.length === 0 },
      entries: [...entries, operatorEntry(actor, deed, { action: "remove", version: null, target: where })],
      message: `is removed from ${where}; its versions are kept`,
    };
  });
}

/** While a roll-out is open, going back means ending that. */
export function rollBackPlugin(
  desk: Desk,
  name: string,
  asked: number | undefined,
  actor: string,
): Promise<PluginAnswer> {
  return change(desk, name, (record) => {
    const { state, entries } = cancelRollout(desk, record, actor);
    if (entries.length > 0 && asked === undefined) {
      return { state, entries, message: "is no longer being rolled out; its canaries go back to what they ran" };
    }
    const version = versionToGoBackTo(record, asked);
    const to = version.version;
    const placements = move(state.placements, to, asked === undefined ? stepBack(state).from : undefined);
    if (entries.length === 0 && isDeepStrictEqual(placements, state.placements) && state.released.at(-1) === to) {
      return { state, entries, version, message: `is at version ${to} already` };
    }
    const groups = desk.fleet.groups();
    const moved = desk.fleet
      .names()
      .filter((node) => versionOn(placements, node, groups) !== versionOn(state.placements, node, groups));
    desk.validate(name, version.description, moved);

    const where = listNodes(moved) || "no node";
    const deed = `rolled plugin ${name} back to version ${to} on ${where}`;
    const released = state.released.includes(to)
      ? state.released.slice(0, state.released.indexOf(to) + 1)
      : [...state.released.filter((other) => other < to), to];
    return {
      state: { ...state, placements, released },
      entries: [...entries, operatorEntry(actor, deed, { action: "rollback", version: to, target: where })],
      version,
      message: `goes back to version ${to} on ${where}`,
    };
  });
}

export function restartPlugin(desk: Desk, name: string, actor: string): Promise<PluginAnswer> {
  return change(desk, name, (record) => {
    const { state } = record;
    // It would wipe out the canaries' faults.
    if (isOpen(state.rollout)) refuseDuringRollout(record);
    if (state.placements.length === 0) throw new InputError(`${name} is assigned nowhere`);
    const target = describeTarget(undefined);
    return {
      state: { ...state, generation: state.generation + 1 },
      entries: [operatorEntry(actor, `had plugin ${name} start afresh`, { action: "restart", version: null, target })],
      message: `starts afresh ${target}`,
    };
  });
}

function versionToGoBackTo(record: PluginRecord, asked: number | undefined): Version {
  const { name, state } = record;
  const { from, to } = stepBack(state);
  if (from === undefined) throw new InputError(`${name} is assigned nowhere; \`drover plugin add\` assigns it`);
  const version = versionOf(record, asked ?? to);
  if (!version && asked === undefined) {
    throw new InputError(`${name} had no release before version ${from}; \`drover plugin remove\` stops it`);
  }
  if (!version) throw new InputError(`${name} has no version ${asked}; see \`drover plugin list ${name}\``);
  if (version.version > from && !state.released.includes(version.version)) {
    throw new InputError(
      `version ${asked} of ${name} is not an earlier one; \`drover plugin add\` tries it on canaries`,
    );
  }
  return version;
}

function cancelRollout({ clock }: Desk, { name, state }: PluginRecord, actor: string): Omit<Outcome, "message"> {
  const { rollout } = state;
  if (!rollout || !isOpen(rollout)) return { state, entries: [] };
  const deed = `cancelled the roll-out of plugin ${name} version ${rollout.version}`;
  return {
    state: {
      ...state,
      rollout: { ...rollout, phase: "cancelled", message: `${actor} cancelled it`, endedAt: clock.now() },
    },
    entries: [operatorEntry(actor, deed, { action: "stop", version: rollout.version, target: canaryList(rollout) })],
  };
}

function change({ book }: Desk, name: string, decide: (record: PluginRecord) => Outcome): Promise<PluginAnswer> {
  return book.inTurn(async () => {
    const record = recordNamed(book, name);
    const { state, entries, version, message } = decide(record);
    await book.save({ ...record, state }, entries);
    const about = { version: version?.version ?? null, hash: version?.hash ?? null };
    return { name, ...about, message: `${name} ${message}`, rollout: null };
  });
}
