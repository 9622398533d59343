// `drover plugin add` on the head: registers a version, and begins its roll-out.

import { isDeepStrictEqual } from "node:util";
import type * as z from "zod";
import { InputError } from "../../base/errors.ts";
import { compressHostlist, expandHostlist } from "../../base/hostlist.ts";
import { formatSize } from "../../base/units.ts";
import type { addPluginRequest, PluginAnswer, PluginTarget } from "../../contracts/plugin-api.ts";
import { DEFAULT_DEADLINE_MS } from "../../plugins/external/limits.ts";
import type { Entry } from "./book.ts";
import { filesInBundle, hashOf } from "./bundle.ts";
import { type Desk, knownTarget, operatorEntry, refuseDuringRollout } from "./desk.ts";
import { describeTarget, versionOn } from "./placements.ts";
import { type PluginRecord, type PluginState, UNRELEASED, type Version, withAssigned } from "./plugin-record.ts";
import {
  type Canary,
  canaryList,
  defaultCanaryCount,
  defaultSoakMs,
  isOpen,
  type Rollout,
  timeToProve,
  waitingFor,
} from "./rollout.ts";

type AddRequest = z.output<typeof addPluginRequest>;

interface Order {
  readonly record: PluginRecord;
  readonly version: Version;
  /** Undefined: wherever the plugin is assigned. */
  readonly target: PluginTarget | undefined;
  readonly request: AddRequest;
  readonly actor: string;
}

interface Outcome {
  readonly state: PluginState;
  readonly entries: readonly Entry[];
  /** Follows the version's name. */
  readonly message: string;
  /** The one to follow. */
  readonly rollout?: Rollout;
}

// A node's settings hold the descriptions of all its plugins, and must fit in one request.
const MAX_PLUGINS = 50;
const MAX_DESCRIPTION_BYTES = 12 * 1024;

export function addPlugin(desk: Desk, request: AddRequest, actor: string): Promise<PluginAnswer> {
  const { book } = desk;
  return book.inTurn(async () => {
    const { name, registerOnly } = request;
    if (!book.inPlay().has(name) && book.inPlay().size >= MAX_PLUGINS) {
      throw new InputError(`a site may have ${MAX_PLUGINS} plugins; remove one first`);
    }
    const before = book.get(name) ?? { name, versions: [], state: UNRELEASED };
    const bundle = Buffer.from(request.bundle, "base64");
    const hash = hashOf(bundle);
    const known = before.versions.find((version) => version.hash === hash);
    const version = known ?? {
      ...contentOf(request, bundle),
      version: before.versions.length + 1,
      hash,
      actor,
      addedAt: desk.clock.now(),
    };
    const versions = known ? before.versions : [...before.versions, version];
    const record = { name, versions, state: { ...before.state, removed: false } };

    const target = targetOf(desk, record, request);
    desk.validate(name, version.description, registerOnly ? [] : desk.canaries.nodesOf(record, target));
    const outcome: Outcome = registerOnly
      ? { state: record.state, entries: [], message: "is registered; no node gets it by that" }
      : beginRollout(desk, { record, version, target, request, actor });
    const title = `${name} version ${version.version}`;
    if (known) {
      await book.save({ ...record, state: outcome.state }, outcome.entries);
    } else {
      const change = { action: "register", version: version.version, target: "" } as const;
      const registered = operatorEntry(actor, `registered plugin ${title} (sha256 ${hash})`, change);
      await book.save({ ...record, state: outcome.state }, [registered, ...outcome.entries], { ...version, bundle });
    }
    const message = `${title}${known ? ", which has the same content," : ""} ${outcome.message}`;
    return { name, version: version.version, hash, message, rollout: outcome.rollout?.id ?? null };
  });
}

function contentOf(
  { launch, description }: AddRequest,
  bundle: Buffer,
): Pick<Version, "bytes" | "files" | "launch" | "description"> {
  if (Buffer.byteLength(JSON.stringify([launch, description])) > MAX_DESCRIPTION_BYTES) {
    throw new InputError(`its command, types and parameters take more than ${formatSize(MAX_DESCRIPTION_BYTES)}`);
  }
  return { bytes: bundle.length, files: filesInBundle(bundle).length, launch, description };
}

function targetOf({ fleet }: Desk, { state }: PluginRecord, { target }: AddRequest): PluginTarget | undefined {
  if (target) return knownTarget(fleet, target);
  const { rollout } = state;
  if (rollout?.target && rollout.phase !== "done" && (isOpen(rollout) || state.placements.length === 0)) {
    // A second try at a first release must not spread further than the first would have.
    return knownTarget(fleet, rollout.target);
  }
  return state.placements.length === 0 ? { kind: "all" } : undefined;
}

function beginRollout(desk: Desk, order: Order): Outcome {
  const { record, target, actor } = order;
  const { state, name } = record;
  const { version } = order.version;
  if (isOpen(state.rollout)) {
    const same = state.rollout?.version === version && isDeepStrictEqual(state.rollout.target, target);
    if (!same) refuseDuringRollout(record);
    return { state, entries: [], message: "is already being rolled out", rollout: state.rollout };
  }
  const where = describeTarget(target);
  const assigned = withAssigned(state, { target, version });
  if (isDeepStrictEqual(assigned.placements, state.placements)) {
    return { state, entries: [], message: `is already assigned: ${where}` };
  }

  const canaries = chooseCanaries(desk, order);
  const rollout = newRollout(desk, order, canaries);
  if (canaries.length === 0) {
    const done: Rollout = { ...rollout, phase: "done", message: "it had no canaries", endedAt: rollout.startedAt };
    const deed = `released plugin ${name} version ${version} (${where}) without canaries`;
    const entries = [operatorEntry(actor, deed, { action: "assign", version, target: where })];
    return { state: { ...assigned, rollout: done }, entries, message: `is released: ${where}`, rollout: done };
  }
  const first = canaryList(rollout);
  const deed = `began to roll out plugin ${name} version ${version} (${where}), first on ${first}`;
  const entries = [operatorEntry(actor, deed, { action: "canary", version, target: first })];
  return {
    state: { ...state, rollout },
    entries,
    message: `is being rolled out (${where}), first on ${first}`,
    rollout,
  };
}

function chooseCanaries({ canaries, fleet }: Desk, { record, version, target, request }: Order): Canary[] {
  const candidates = canaries.candidates(record, target, version);
  if (typeof request.canary === "string") {
    const named = new Set(expandHostlist(request.canary));
    const chosen = candidates.filter(({ node }) => named.delete(node));
    if (named.size === 0) return chosen;
    throw new InputError(
      `${compressHostlist(named)} cannot be a canary: it must be among the nodes asked for, be heard, have the plugin enabled, and not run this version yet`,
    );
  }
  const nodes = canaries.nodesOf(record, target);
  const isTried = nodes.some((node) => versionOn(record.state.placements, node, fleet.groups()) === version.version);
  if (candidates.length === 0 && request.canary !== 0 && !isTried) {
    throw new InputError(
      `no node can be a canary (${describeTarget(target)}): none is heard and has the plugin enabled; --canary 0 assigns it untried`,
    );
  }
  return candidates.slice(0, request.canary ?? defaultCanaryCount(nodes.length));
}

function newRollout({ fleet, clock }: Desk, order: Order, canaries: readonly Canary[]): Rollout {
  const { record, version, target, request, actor } = order;
  const { every, deadline } = version.description;
  const ownPaceMs = (every ?? 0) * 1000;
  const ownDeadlineMs = deadline ? deadline * 1000 : DEFAULT_DEADLINE_MS;
  const tunings = canaries.map(({ node }) => fleet.tuningOf(node, record.name));
  const paceMs = Math.max(fleet.intervalMs(), ...tunings.map(({ everyMs }) => everyMs ?? ownPaceMs));
  const deadlineMs = Math.max(0, ...tunings.map((tuning) => tuning.deadlineMs ?? ownDeadlineMs));
  return {
    id: (record.state.rollout?.id ?? 0) + 1,
    version: version.version,
    target,
    canaries,
    named: typeof request.canary === "string",
    passedOver: [],
    proveMs: timeToProve(paceMs),
    soakMs: request.soakSeconds === undefined ? defaultSoakMs(paceMs, deadlineMs) : request.soakSeconds * 1000,
    phase: "canary",
    message: waitingFor(canaries),
    actor,
    startedAt: clock.now(),
  };
}
