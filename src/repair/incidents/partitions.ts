// Pauses partitions for incidents and resumes them. It reads, stores its intent, acts, and reads again.

import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { BatchSystem } from "../../batch/batch-system.ts";
import type { BatchNode } from "../../contracts/batch.ts";
import type { Repairs } from "../repairs.ts";
import type { IncidentBook } from "./book.ts";
import { eventOf, type Incident, isInForce, type Pause } from "./incident.ts";
import { decidePause } from "./pauses.ts";
import type { IncidentSettings } from "./settings.ts";

export interface PartitionOptions {
  readonly book: IncidentBook;
  readonly batch: Pick<BatchSystem, "partitions" | "setPartition">;
  readonly repairs: Pick<Repairs, "whyPaused" | "whyNotAct">;
  readonly clock: Clock;
  batchNodes(): ReadonlyMap<string, BatchNode> | undefined;
  affectedBy(id: number): ReadonlySet<string>;
  settings(): IncidentSettings;
}

const RETRY_MS = 30_000;

export class PartitionPauses {
  private queue: Promise<unknown> = Promise.resolve();
  /** The last command for each partition, if it failed. */
  private readonly failures = new Map<string, { readonly cause: string; readonly at: number }>();

  constructor(private readonly options: PartitionOptions) {}

  /** Brings the batch system into line with the incidents. Calls never overlap. */
  reconcile(): Promise<void> {
    const result = this.queue.then(() => this.pass());
    this.queue = result.catch(() => {});
    return result;
  }

  /** Puts a person's wish in place of the incident's last pause of that partition. Gives why it has failed so far. */
  async ask(id: number, pause: Pause): Promise<string | undefined> {
    this.failures.delete(pause.name);
    this.replace(id, pause);
    await this.options.book.save();
    await this.reconcile();
    return this.failures.get(pause.name)?.cause;
  }

  async close(): Promise<void> {
    await this.queue;
  }

  private async pass(): Promise<void> {
    const { book, batch } = this.options;
    if (!batch.setPartition) return;
    for (const incident of book.live()) this.pauseByConfiguration(incident.id);
    const inForce = book
      .unfinished()
      .flatMap(({ id, pauses }) => pauses.filter(isInForce).map(({ name }) => ({ id, name })));
    let states: Map<string, string> | undefined;
    for (const { id, name } of inForce) {
      // The second turn sees what the command of the first has done.
      for (let turn = 0; turn < 2; turn++) {
        states ??= new Map((await batch.partitions()).map((partition) => [partition.name, partition.state]));
        if (!(await this.advance(id, name, states.get(name)))) break;
        states = undefined;
      }
    }
    await book.save();
  }

  /** True if a command was sent. */
  private async advance(id: number, name: string, actual: string | undefined): Promise<boolean> {
    const { book, repairs, clock } = this.options;
    const incident = book.get(id);
    const stored = incident?.pauses.find((pause) => pause.name === name);
    if (!incident || !stored) return false;
    const failure = this.failures.get(name);
    const hadNoEffect = failure !== undefined && stored.state === "pausing" && actual === "up";
    const holdsToo = (other: Incident): boolean =>
      other.id !== id && other.pauses.some((pause) => pause.name === name && pause.state === "paused");
    const decision = decidePause(hadNoEffect ? { ...stored, sent: false } : stored, {
      actual,
      incidentClosed: incident.state === "closed",
      shared: book.unfinished().some(holdsToo),
      mayAct: repairs.whyPaused() === undefined,
    });
    if (!decision) return false;
    const { pause, command, news } = decision;
    if (command && failure && clock.monotonic() - failure.at < RETRY_MS) {
      if (hadNoEffect && stored.sent) this.replace(id, { ...stored, sent: false });
      return false;
    }
    this.replace(id, pause);
    if (news) this.tell(id, `partition-${news.type}`, "info", news.text, news.actor);
    if (command) await this.send(id, stored, command);
    else this.failures.delete(name);
    return command !== undefined;
  }

  private async send(id: number, before: Pause, state: "up" | "down"): Promise<void> {
    const { book, batch, clock } = this.options;
    const { name } = before;
    await book.save().catch((error: unknown) => {
      this.replace(id, before);
      throw error;
    });
    try {
      await batch.setPartition?.(name, state);
      this.failures.delete(name);
    } catch (error) {
      const cause = messageOf(error);
      if (!this.failures.has(name)) this.tell(id, "partition-failed", "critical", `${cause}; Drover keeps trying`);
      this.failures.set(name, { cause, at: clock.monotonic() });
    }
  }

  /** Once for each incident and partition, so that a person's resume stands. */
  private pauseByConfiguration(id: number): void {
    const { book, repairs, settings, batchNodes, affectedBy } = this.options;
    const { pause_partitions: names, pause_share: share } = settings();
    for (const name of names) {
      const incident = book.get(id);
      // A head that is cut off knows nothing of the nodes, which may be working well.
      if (incident?.state !== "open" || incident.cause.kind === "cut-off") return;
      if (incident.pauses.some((pause) => pause.name === name)) continue;
      const members = [...(batchNodes()?.values() ?? [])].filter(({ partitions }) => partitions.includes(name));
      const affected = members.filter((node) => affectedBy(id).has(node.name));
      if (affected.length === 0 || 100 * affected.length < share * members.length) continue;
      const obstacle = affected.map((node) => repairs.whyNotAct(node.name)).find((why) => why !== undefined);
      if (obstacle === undefined) {
        this.replace(id, { name, state: "pausing", actor: null });
      } else if (!incident.observed?.includes(name)) {
        book.put({ ...incident, observed: [...(incident.observed ?? []), name] });
        this.tell(id, "would-pause", "info", `partition ${name} is not paused: ${obstacle}`);
      }
    }
  }

  private replace(id: number, pause: Pause): void {
    const { book } = this.options;
    const incident = book.get(id);
    if (incident)
      book.put({ ...incident, pauses: [...incident.pauses.filter(({ name }) => name !== pause.name), pause] });
  }

  private tell(id: number, type: string, severity: "info" | "critical", text: string, actor?: string): void {
    const { book } = this.options;
    const incident = book.get(id);
    if (incident) book.put(incident, eventOf(incident, type, severity, text, actor));
  }
}
