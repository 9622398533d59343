// Incidents as people see them, and what an operator can do about one. Every action records who asked.

import type { Clock } from "../../base/clock.ts";
import { DroverError, InputError } from "../../base/errors.ts";
import { compareNodeNames, compressHostlist } from "../../base/hostlist.ts";
import { nearest, oneLine } from "../../base/text.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { EventQuery, EventRecord } from "../../contracts/api.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import { incidentCheck } from "../../contracts/incident-events.ts";
import type { IncidentDetail, IncidentRecord, OpenIncident } from "../../contracts/incidents.ts";
import type { IncidentBook } from "./book.ts";
import { eventOf, type Incident, involvedIn, isInForce, nameOf, type Pause } from "./incident.ts";
import type { PartitionPauses } from "./partitions.ts";
import { SILENCE } from "./symptoms.ts";
import type { IncidentWatch } from "./watch.ts";

export interface DeskOptions {
  readonly book: IncidentBook;
  readonly watch: IncidentWatch;
  readonly pauses: PartitionPauses;
  readonly batch: Pick<BatchSystem, "name" | "partitions" | "setPartition">;
  readonly events: { find(query: EventQuery): Promise<EventRecord[]> };
  readonly clock: Clock;
  batchNodes(): ReadonlyMap<string, BatchNode> | undefined;
  whyCutOff(): string | undefined;
  /** An incident has ended. */
  closed(): void;
}

export class NoSuchIncidentError extends InputError {}

/** The request is sound, but the incident or the partition is in no state for it. */
export class RefusedError extends DroverError {}

const MAX_OWN_EVENTS = 1000;
const MAX_NODE_EVENTS = 500;
const MAX_NODES_A_QUERY = 20_000;

const iso = (time: number): string => new Date(time).toISOString();

export class IncidentDesk {
  constructor(private readonly options: DeskOptions) {}

  async list(state: "open" | "all", limit: number): Promise<IncidentRecord[]> {
    const { book } = this.options;
    const incidents = state === "open" ? book.live().reverse().slice(0, limit) : await book.latest(limit);
    return incidents.map((incident) => this.recordOf(incident));
  }

  open(): OpenIncident[] {
    return this.options.book.live().map((incident) => ({
      id: incident.id,
      message: `${nameOf(incident)}: ${this.options.watch.summaryOf(incident)}`,
      since: incident.openedAt,
      nodes: involvedIn(incident),
      checks: incident.checks,
      silent: new Set(incident.strands.flatMap(({ complaint, nodes }) => (complaint === SILENCE.key ? nodes : []))),
      isCutOff: incident.cause.kind === "cut-off",
    }));
  }

  async show(id: number): Promise<IncidentDetail> {
    const { events } = this.options;
    const incident = await this.find(id);
    const own = await events.find({
      type: "incident",
      check: incidentCheck(id),
      since: iso(incident.beganAt),
      limit: MAX_OWN_EVENTS,
    });
    const node = [...involvedIn(incident)].slice(0, MAX_NODES_A_QUERY).join(",");
    const period = { since: iso(incident.beganAt), until: incident.closed && iso(incident.closed.at) };
    const repairs = node === "" ? [] : await events.find({ type: "repair", node, ...period, limit: MAX_NODE_EVENTS });
    return { ...this.recordOf(incident), timeline: [...own, ...repairs].sort((a, b) => a.id - b.id) };
  }

  async acknowledge(id: number, actor: string, comment: string | undefined): Promise<IncidentDetail> {
    const { book, clock } = this.options;
    const incident = { ...(await this.findLive(id)), acknowledged: { actor, at: clock.now() } };
    book.put(incident, eventOf(incident, "acknowledged", "info", said(`acknowledged by ${actor}`, comment), actor));
    return await this.saved(id);
  }

  async note(id: number, actor: string, text: string): Promise<IncidentDetail> {
    const incident = await this.find(id);
    this.options.book.put(incident, eventOf(incident, "note", "info", said(`${actor} notes`, text), actor));
    return await this.saved(id);
  }

  async close(id: number, actor: string, comment: string | undefined): Promise<IncidentDetail> {
    const { watch, book, pauses, whyCutOff, closed } = this.options;
    const incident = await this.findLive(id);
    const cutOff = incident.cause.kind === "cut-off" ? whyCutOff() : undefined;
    if (cutOff !== undefined) throw new RefusedError(`incident ${id} cannot be closed while it lasts: ${cutOff}`);
    const ended = incident.pauses.map((pause) => (isInForce(pause) ? { ...pause, endedBy: actor } : pause));
    watch.close({ ...incident, pauses: ended }, said(`closed by ${actor}`, comment), actor);
    await book.save();
    closed();
    // It is closed even if the batch system cannot be read now. The answer shows the partitions that are still paused.
    await pauses.reconcile().catch(() => {});
    return await this.saved(id);
  }

  async pausePartition(id: number, actor: string, name: string): Promise<IncidentDetail> {
    const { batch, book } = this.options;
    await this.findLive(id);
    if (!batch.setPartition) throw new RefusedError(`the batch system "${batch.name}" has no partitions to pause`);
    const states = new Map((await batch.partitions()).map((partition) => [partition.name, partition.state]));
    if (!states.has(name)) {
      const likely = nearest(name, states.keys());
      throw new InputError(
        `there is no partition "${oneLine(name, 80)}"${likely ? `; did you mean "${likely}"?` : ""}`,
      );
    }
    const holders = book
      .unfinished()
      .filter(({ pauses }) => pauses.some((each) => each.name === name && isInForce(each)));
    if (holders.some((holder) => holder.id === id))
      throw new RefusedError(`${name} is paused for incident ${id} already`);
    if (states.get(name) !== "up" && holders.length === 0) {
      throw new RefusedError(`${name} is ${states.get(name)}, which is not Drover's doing, so it is left alone`);
    }
    return await this.ask(await this.findLive(id), "pause", { name, state: "pausing", actor }, actor);
  }

  async resumePartition(id: number, actor: string, name: string): Promise<IncidentDetail> {
    const incident = await this.find(id);
    const pause = incident.pauses.find((each) => each.name === name && isInForce(each));
    if (!pause) throw new RefusedError(`"${oneLine(name, 80)}" is not paused for incident ${id}`);
    return await this.ask(incident, "resume", { ...pause, endedBy: actor }, actor);
  }

  private async ask(incident: Incident, verb: string, pause: Pause, actor: string): Promise<IncidentDetail> {
    const { book, pauses } = this.options;
    book.put(incident, eventOf(incident, "asked", "info", `${actor} asks to ${verb} partition ${pause.name}`, actor));
    const failure = await pauses.ask(incident.id, pause);
    if (failure !== undefined) throw new RefusedError(`${failure}; Drover keeps trying`);
    return await this.saved(incident.id);
  }

  private async saved(id: number): Promise<IncidentDetail> {
    await this.options.book.save();
    return await this.show(id);
  }

  private async find(id: number): Promise<Incident> {
    const incident = await this.options.book.find(id);
    if (!incident) throw new NoSuchIncidentError(`there is no incident ${id}`);
    return incident;
  }

  private async findLive(id: number): Promise<Incident> {
    const incident = await this.find(id);
    if (incident.state === "closed") throw new RefusedError(`incident ${id} is closed`);
    return incident;
  }

  private recordOf(incident: Incident): IncidentRecord {
    const { id, state, cause, checks, closed, acknowledged, pauses } = incident;
    const standing = this.options.watch.standingOf(id);
    return {
      id,
      state,
      cause: { kind: cause.kind, name: cause.name },
      title: cause.title,
      summary: this.options.watch.summaryOf(incident),
      openedAt: iso(incident.openedAt),
      closedAt: closed ? iso(closed.at) : null,
      affected: [...(standing?.affected ?? [])].sort(compareNodeNames),
      involved: [...involvedIn(incident)].sort(compareNodeNames),
      suspended: compressHostlist(standing?.covered ?? []),
      checks: [...checks],
      acknowledged: acknowledged ? { actor: acknowledged.actor, time: iso(acknowledged.at) } : null,
      partitions: pauses.map((pause) => ({ name: pause.name, state: pause.state, actor: pause.actor })),
      pausable: this.pausable(incident, standing?.covered ?? []),
    };
  }

  private pausable({ pauses }: Incident, nodes: Iterable<string>): string[] {
    const { batch, batchNodes } = this.options;
    if (!batch.setPartition) return [];
    const names = new Set([...nodes].flatMap((node) => batchNodes()?.get(node)?.partitions ?? []));
    for (const { name } of pauses.filter(isInForce)) names.delete(name);
    return [...names].sort();
  }
}

function said(what: string, remark: string | undefined): string {
  return remark === undefined ? what : `${what}: ${oneLine(remark, 1000)}`;
}
