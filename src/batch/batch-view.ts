// The latest that the head has read from the batch system. What could not be read is unknown, not as it was before.

import {
  BATCH_JOBS,
  BATCH_NODES,
  BATCH_PARTITIONS,
  BATCH_RESERVATIONS,
  type BatchJob,
  type BatchNode,
  type BatchPartition,
  type BatchReservation,
  type Listing,
} from "../contracts/batch.ts";
import { carries, type Envelope } from "../contracts/envelope.ts";
import type { EventWriter } from "../store/event-writer.ts";

export class BatchView {
  nodes: ReadonlyMap<string, BatchNode> | undefined;
  partitions: readonly BatchPartition[] | undefined;
  jobs: readonly BatchJob[] | undefined;
  /** Also undefined where the batch system has no reservations. */
  reservations: readonly BatchReservation[] | undefined;
  /** Why the nodes cannot be read. */
  error: string | undefined;
  /** The nodes that the last readable listing had. */
  names: ReadonlySet<string> = new Set();

  constructor(private readonly events: EventWriter) {}

  takeNodes(listing: Listing<BatchNode>): void {
    const error = "error" in listing ? listing.error : undefined;
    if (error !== undefined && this.error === undefined) {
      this.events.record({
        type: "batch.unreadable",
        severity: "warning",
        message: `nothing is drained or resumed meanwhile: ${error}`,
      });
    } else if (error === undefined && this.error !== undefined) {
      this.events.record({ type: "batch.readable", severity: "info", message: "the batch system answers again" });
    }
    this.error = error;
    this.nodes = "items" in listing ? new Map(listing.items.map((node) => [node.name, node])) : undefined;
    if (this.nodes) this.names = new Set(this.nodes.keys());
  }

  take(envelope: Envelope): void {
    if (carries(envelope, BATCH_NODES)) {
      this.takeNodes(envelope.payload);
    } else if (carries(envelope, BATCH_PARTITIONS)) {
      this.partitions = "items" in envelope.payload ? envelope.payload.items : undefined;
    } else if (carries(envelope, BATCH_JOBS)) {
      this.jobs = "items" in envelope.payload ? envelope.payload.items : undefined;
    } else if (carries(envelope, BATCH_RESERVATIONS)) {
      this.reservations = "items" in envelope.payload ? envelope.payload.items : undefined;
    }
  }
}
