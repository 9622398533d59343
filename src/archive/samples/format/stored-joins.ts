// A chunk's nodes, joined beforehand at the steps of long charts, so that those need not read every node.

import type { Cells } from "../cells.ts";
import { NodeJoin } from "../node-join.ts";
import { HOUR_MS } from "../tiers.ts";
import { ByteWriter, frame, openFrame } from "./bytes.ts";
import { readDoubles, writeDoubles } from "./doubles.ts";

export const JOINED_STEPS_MS = [1, 2, 3, 6, 12, 24, 48, 96].map((hours) => hours * HOUR_MS);
/** With fewer nodes for each instance, a join would save little time and take much room. */
const LEAST_NODES = 16;

export class JoinsWriter {
  private readonly byInstance = new Map<string, NodeJoin[]>();

  constructor(
    private readonly start: number,
    private readonly spanMs: number,
  ) {}

  static isWorthIt(seriesCount: number, instanceCount: number): boolean {
    return seriesCount >= LEAST_NODES * instanceCount;
  }

  /** `spare` is overwritten. */
  add(instance: string, hours: Cells, spare: Cells): void {
    const { start, spanMs } = this;
    const joins =
      this.byInstance.get(instance) ??
      JOINED_STEPS_MS.filter((stepMs) => stepMs <= spanMs).map((stepMs) => new NodeJoin(start, start + spanMs, stepMs));
    this.byInstance.set(instance, joins);
    for (const join of joins) join.addNode(spare.coarsen(hours, join.stepMs), "mean");
  }

  finish(): Buffer {
    const writer = new ByteWriter();
    const section = new ByteWriter();
    for (const [instance, joins] of this.byInstance) {
      for (const join of joins) {
        const length = join.nodes.findLastIndex((count) => count > 0) + 1;
        section.length = 0;
        section.text(instance);
        section.varint(length);
        for (const column of join.storedColumns()) writeDoubles(section, column, length);
        writer.varint(join.stepMs / HOUR_MS);
        writer.varint(section.length);
        writer.bytes(section.written());
      }
    }
    writer.varint(0);
    return frame(writer.written());
  }
}

/** By instance. Throws DamagedError. */
export function readJoins(blob: Buffer, start: number, stepMs: number): Map<string, NodeJoin> {
  const reader = openFrame(blob);
  const joins = new Map<string, NodeJoin>();
  for (let hours = reader.varint(); hours > 0; hours = reader.varint()) {
    const size = reader.varint();
    const next = reader.offset + size;
    if (hours * HOUR_MS === stepMs) {
      const instance = reader.text();
      const length = reader.varint();
      const join = new NodeJoin(start, start + length * stepMs, stepMs);
      for (const column of join.storedColumns()) readDoubles(reader, length, column);
      joins.set(instance, join);
    }
    reader.offset = next;
  }
  return joins;
}
