// An archive of samples on a store and a manual clock, and a naive model of what it should answer.

import { expect } from "vitest";
import { SampleArchive } from "../../src/archive/samples/sample-archive.ts";
import { archiveSettings } from "../../src/archive/samples/settings.ts";
import { sampleMigrations } from "../../src/archive/samples/tables.ts";
import { silentLog } from "../../src/base/log.ts";
import { ManualClock } from "./manual-clock.ts";
import type { Stores } from "./stores.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
/** A multiple of every window. */
export const START = Math.floor(Date.UTC(2030, 0, 1) / (8 * DAY)) * 8 * DAY;

export function roundOf(node: string, time: number, values: Record<string, number>) {
  const names = Object.keys(values);
  const group = names[0]?.split(".")[0] ?? "";
  return { node, group, time, names, values: Object.values(values), replayed: false, everyMs: 0 };
}

export async function sampleStand(stores: Stores, { settings = {}, mostHeld = undefined, place = undefined } = {}) {
  const store = await stores.open(sampleMigrations, place);
  const told = [];
  const events = { record: (event) => void told.push(event), commit: async () => {} };
  const open = (used = store) =>
    SampleArchive.open({
      store: used,
      events,
      clock: stand.clock,
      log: silentLog,
      settings: () => stand.settings,
      mostHeld,
    });
  const stand = {
    store,
    told,
    open,
    clock: new ManualClock(START),
    settings: archiveSettings(settings),
    archive: undefined as unknown as SampleArchive,
    add: (node, time, values) => stand.archive.add(roundOf(node, time, values)),
    /** As pairs of time and value, by node and series. */
    async read(query) {
      const { series } = await stand.archive.query({ since: START, until: stand.clock.now() + HOUR, ...query });
      const pairs = ({ times, values }) => [...times].map((time, at) => [time, values[at]]);
      return Object.fromEntries(series.map((one) => [`${one.node} ${one.metric}`, pairs(one)]));
    },
    /** Moves the clock, and waits for the hourly work that this brings on. */
    async pass(ms: number) {
      await stand.clock.advance(ms);
      await stand.archive.compact();
    },
    async restart() {
      await stand.archive.close();
      stand.archive = await open();
    },
    count: async (table: string) => (await store.selectFrom(table).selectAll().execute()).length,
  };
  stand.archive = await open();
  return stand;
}

const total = (values) => values.reduce((sum, value) => sum + value, 0);
const JOINS = {
  sum: total,
  mean: (values) => total(values) / values.length,
  min: (values) => Math.min(...values),
  max: (values) => Math.max(...values),
};

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return [...groups.values()];
}

/** Keeps every sample for ever. */
export class SampleModel {
  private readonly samples = new Map();

  add({ node, time, names, values }) {
    for (const [at, metric] of names.entries()) {
      const key = `${node} ${metric} ${time}`;
      if (!this.samples.has(key)) this.samples.set(key, { node, metric, time, value: values[at] });
    }
  }

  async check(archive: SampleArchive, query) {
    const { resolution, stepMs, series } = await archive.query(query);
    const [since, until] =
      resolution === "raw"
        ? [query.since, query.until]
        : [Math.floor(query.since / stepMs) * stepMs, Math.ceil(query.until / stepMs) * stepMs];
    const expected = this.answer({ ...query, since, until, stepMs });
    const found = series.flatMap(({ node, metric, times, values, lows, highs }) =>
      [...times].map((time, at) => ({ node, metric, time, value: values[at], low: lows?.[at], high: highs?.[at] })),
    );
    const byKey = new Map(expected.map((point) => [`${point.node} ${point.metric} ${point.time}`, point]));
    const isNear = (a, b) => (stepMs === undefined ? Object.is(a, b) : Math.abs(a - b) <= 1e-10 * (1 + Math.abs(b)));
    const columns = query.range ? ["value", "low", "high"] : ["value"];
    const compared = found.map((point) => ({ point, right: byKey.get(`${point.node} ${point.metric} ${point.time}`) }));
    const wrong = compared.find(({ point, right }) => !columns.every((name) => isNear(point[name], right?.[name])));
    const isInOrder = series.every(({ times }) => times.every((time, at) => at === 0 || time > times[at - 1]));
    const outcome = { query, wrong, points: found.length, isInOrder };
    expect(outcome).toEqual({ query, wrong: undefined, points: expected.length, isInOrder: true });
    return { resolution, points: found.length };
  }

  private answer({ name, nodes, since, until, stepMs, statistic = "mean", across }) {
    const isNamed = (metric) => metric === name || metric.startsWith(`${name}.`) || metric.startsWith(`${name}{`);
    const samples = [...this.samples.values()].filter(
      ({ node, metric, time }) => time >= since && time < until && isNamed(metric) && (nodes?.has(node) ?? true),
    );
    if (stepMs === undefined) return samples;
    const stepOf = ({ time }) => Math.floor(time / stepMs) * stepMs;
    const numbers = samples.filter(({ value }) => !Number.isNaN(value));
    const steps = grouped(numbers, (sample) => `${sample.node} ${sample.metric} ${stepOf(sample)}`).map((group) => {
      const values = group.map(({ value }) => value);
      const [value, low, high] = [JOINS[statistic](values), JOINS.min(values), JOINS.max(values)];
      return { ...group[0], time: stepOf(group[0]), value, low, high };
    });
    if (!across) return steps;
    return grouped(steps, ({ metric, time }) => `${metric} ${time}`).map((group) => {
      const join = (how, column) => JOINS[how](group.map((point) => point[column]));
      const [low, high] = across === "sum" ? ["sum", "sum"] : ["min", "max"];
      return { ...group[0], node: "*", value: join(across, "value"), low: join(low, "low"), high: join(high, "high") };
    });
  }
}
