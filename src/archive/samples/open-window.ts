// The newest samples, in memory as they came, until there are enough to compress.

import type { Catalogue, CataloguedNode, Metric } from "./catalogue.ts";
import type { JournalledRound } from "./format/journal-entries.ts";
import type { Gathering } from "./gathering.ts";
import { type Layout, Layouts, storable } from "./layout.ts";
import { Segment, Slabs } from "./segment.ts";
import { floorTo, HOUR_MS, keyOf, type Place } from "./tiers.ts";

export const MAX_SERIES_A_NODE = 20_000;
/** What a name and a segment take in memory, counted in numbers. */
const NAME_WEIGHT = 16;
const SEGMENT_WEIGHT = 24;

export type Excess = "nodes" | "metrics" | "series";

/** What is held of one sensor, block and hour. */
export class HeldHour {
  readonly metrics = new Set<Metric>();
  readonly segments = new Map<number, Segment[]>();

  constructor(readonly place: Place) {}

  addTo(gathering: Gathering, metric: string): void {
    // In the order of the nodes, whose numbers then take no room in a chunk.
    for (const node of [...this.segments.keys()].sort((a, b) => a - b)) {
      for (const segment of this.segments.get(node) ?? []) {
        for (const { instance, at } of segment.layout.columns.get(metric) ?? []) {
          gathering.series(node, instance)?.samples.push((points) => segment.addColumnTo(points, at));
        }
      }
    }
  }
}

interface Sender {
  readonly node: CataloguedNode;
  readonly series: Set<string>;
  /** By group. */
  readonly latest: Map<string, Segment>;
}

export class OpenWindow {
  readonly hours = new Map<string, HeldHour>();
  seriesCount = 0;
  private readonly senders = new Map<string, Sender>();
  private layouts = new Layouts([]);
  private readonly slabs = new Slabs();
  private segmentCount = 0;

  constructor(private readonly catalogue: Catalogue) {}

  /** Its memory, in numbers of 8 bytes. */
  get weight(): number {
    const { nameCount, textLength } = this.layouts;
    return this.slabs.length + SEGMENT_WEIGHT * this.segmentCount + NAME_WEIGHT * nameCount + textLength / 4;
  }

  /** Gives where the round went, or what there would be too many of; nothing if all its series are excluded. */
  add(round: JournalledRound, excluded: readonly string[]): Segment | Excess | undefined {
    if (excluded !== this.layouts.excluded) this.layouts = new Layouts(excluded);
    const layout = this.layouts.of(round.group, round.names);
    if (layout.names.length === 0) return undefined;
    const sender = this.senders.get(round.node) ?? this.newSender(round.node);
    if (!sender) return "nodes";
    const time = Math.round(round.time);
    const hour = floorTo(time, HOUR_MS);
    const latest = sender.latest.get(round.group);
    const segment = latest?.layout === layout && latest.hour === hour ? latest : this.segmentFor(sender, layout, hour);
    if (typeof segment === "string") return segment;
    if (segment !== latest) sender.latest.set(round.group, segment);
    segment.add(time, round.values);
    return segment;
  }

  private newSender(name: string): Sender | undefined {
    const node = this.catalogue.node(storable(name));
    const sender = node && { node, series: new Set<string>(), latest: new Map<string, Segment>() };
    if (sender) this.senders.set(name, sender);
    return sender;
  }

  private segmentFor({ node, series }: Sender, layout: Layout, hour: number): Segment | Excess {
    const place = { sensor: storable(layout.group), block: node.block, start: hour };
    const key = keyOf(place);
    const held = this.hours.get(key) ?? new HeldHour(place);
    const segments = held.segments.get(node.id) ?? [];
    const known = segments.find((segment) => segment.layout === layout);
    if (known) return known;

    const added = layout.names.filter((name) => !series.has(name));
    if (Math.max(series.size + added.length, layout.names.length) > MAX_SERIES_A_NODE) return "series";
    const metrics = this.catalogue.enter(node, place.sensor, [...layout.columns.keys()]);
    if (!metrics) return "metrics";
    for (const name of added) series.add(name);
    for (const metric of metrics) held.metrics.add(metric);
    this.seriesCount += added.length;
    const segment = new Segment(this.segmentCount++, node, layout, hour, this.slabs);
    segments.push(segment);
    held.segments.set(node.id, segments);
    this.hours.set(key, held);
    return segment;
  }
}
