import fc from "fast-check";
import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { onEachStore } from "../../../test/support/stores.ts";
import { availabilityCsv, formatShare } from "../../contracts/availability-text.ts";
import { PROBE_STATUSES, type ProbeStatus } from "../../contracts/probes.ts";
import type { Downtime } from "../registry/service.ts";
import { ProbeResults, type StatusMark } from "../results.ts";
import { probeMigrations } from "../tables.ts";
import { Availability } from "./availability.ts";
import { figuresOf } from "./figures.ts";
import { type Evidence, monthReport, monthSoFar } from "./month-report.ts";
import { timelineOf } from "./timeline.ts";

const [START, HOUR] = [Date.UTC(2032, 1, 1), 3_600_000];
const at = (hour: number) => START + hour * HOUR;

function mark(status: ProbeStatus, hour: number, validHours = 1000, more: Partial<StatusMark> = {}): StatusMark {
  return {
    site: "a",
    host: "ce1",
    probe: "env",
    status,
    endedAt: at(hour),
    validUntil: at(hour + validHours),
    ...more,
  };
}

function down(from: number, to: number, more: Partial<Downtime> = {}): Downtime {
  const kind = { scheduled: true, outage: true };
  return { id: "", origin: "gocdb", host: "ce1", start: at(from), end: at(to), reason: "", ...kind, ...more };
}

function reportAt(hour: number, evidence: Partial<Evidence>, month = "2032-02") {
  return monthReport(monthSoFar(month, at(hour)), { downtimes: [], services: [], marks: [], ...evidence });
}

function hoursIn(figures: { seconds: Record<string, number> } | undefined) {
  const spent = Object.entries(figures?.seconds ?? {}).filter(([, seconds]) => seconds > 0);
  return Object.fromEntries(spent.map(([state, seconds]) => [state, seconds / 3600]));
}

test("18 h up, 2 h critical, 2 h unknown and 2 h of downtime give 81.81818 and 90", async () => {
  const marks = [mark("OK", 0), mark("WARNING", 10), mark("CRITICAL", 18), mark("UNKNOWN", 20), mark("CRITICAL", 22)];
  const [site] = (await reportAt(24, { marks, downtimes: [down(22, 24)] })).sites;
  expect(site).toMatchObject({ availability: 81.81818, reliability: 90 });
  expect(hoursIn(site)).toEqual({ ok: 10, warning: 8, critical: 2, unknown: 2, downtime: 2 });
});

test("a half in the sixth decimal is rounded up", () => {
  const marks = [
    { status: "OK", endedAt: 0, validUntil: 1e9 },
    { status: "CRITICAL", endedAt: 201, validUntil: 1e9 },
  ] as const;
  expect(figuresOf(timelineOf(marks), { start: 0, end: 20_000_000 }).availability).toBe(0.00101);
});

test("a result that has run out is missing, which is neither up nor down", async () => {
  const [site] = (await reportAt(24, { marks: [mark("OK", -1, 3), mark("CRITICAL", 10, 2)] })).sites;
  expect(hoursIn(site)).toEqual({ ok: 2, critical: 2, missing: 20 });
  expect(site?.availability).toBe(50);
});

test("where nothing is known there is no figure, and a month of downtime has no reliability", async () => {
  const services = [{ site: "a", host: "ce1" }];
  expect((await reportAt(24, { services })).sites).toMatchObject([{ availability: null, reliability: null }]);
  expect((await reportAt(24, { services, downtimes: [down(-5, 99)] })).sites).toMatchObject([
    { availability: 0, reliability: null },
  ]);
  expect((await reportAt(24, { services }, "2032-01")).sites).toEqual([]);
});

test("only scheduled outages of that service count, and overlaps count once", async () => {
  const downtimes = [
    ...[down(1, 5), down(2, 3), down(4, 6), down(6, 7, { host: undefined, site: "A" })],
    ...[down(10, 11, { scheduled: false }), down(12, 13, { outage: false }), down(14, 15, { host: "ce2" })],
  ];
  expect(hoursIn((await reportAt(24, { marks: [mark("CRITICAL", 0)], downtimes })).sites[0])).toEqual({
    downtime: 6,
    critical: 18,
  });
});

test("a month is the calendar's, in UTC, and one that has not begun is refused", async () => {
  const { from, to, sites } = await reportAt(5000, { marks: [mark("OK", 0), mark("CRITICAL", 36), mark("OK", 48)] });
  expect([from, to]).toEqual(["2032-02-01T00:00:00.000Z", "2032-03-01T00:00:00.000Z"]);
  expect(sites[0]?.days).toHaveLength(29);
  expect(sites[0]?.days[1]).toMatchObject({ date: "2032-02-02", availability: 50 });
  expect(() => monthSoFar("2032-03", at(24))).toThrow("2032-03 has not begun");
});

test.each([
  ["OK", "WARNING", "warning", "ok"],
  ["OK", "CRITICAL", "critical", "ok"],
  ["WARNING", "UNKNOWN", "unknown", "warning"],
  ["CRITICAL", "UNKNOWN", "critical", "critical"],
  ["OK", "MISSING", "missing", "ok"],
  ["UNKNOWN", "MISSING", "missing", "unknown"],
  ["CRITICAL", "MISSING", "critical", "critical"],
] as const)("%s and %s: as two probes %s, as two services %s", async (one, other, ofProbes, ofServices) => {
  const joined = async (more: Partial<StatusMark>) => {
    const second = other === "MISSING" ? mark("OK", -2, 1, more) : mark(other, 0, 9, more);
    return hoursIn((await reportAt(1, { marks: [mark(one, 0), second] })).sites[0]);
  };
  expect(await joined({ probe: "simple" })).toEqual({ [ofProbes]: 1 });
  expect(await joined({ host: "ce2" })).toEqual({ [ofServices]: 1 });
});

test("a site is not excused by the downtime of one service while its other fails", async () => {
  const marks = [mark("OK", 0), mark("OK", 0, 9, { host: "ce2" }), mark("CRITICAL", 1, 1, { host: "ce2" })];
  expect(hoursIn((await reportAt(3, { marks, downtimes: [down(0, 3)] })).sites[0])).toEqual({
    ok: 1,
    critical: 1,
    downtime: 1,
  });
});

test("a probe's time in each state is what a look at each hour finds", async () => {
  const hour = fc.integer({ min: -5, max: 50 });
  const length = fc.integer({ min: 1, max: 12 });
  const found = fc.uniqueArray(fc.tuple(fc.constantFrom(...PROBE_STATUSES), hour, length), {
    selector: ([, time]) => time,
    minLength: 1,
  });
  const holds = fc.asyncProperty(
    found,
    fc.array(fc.tuple(hour, length), { maxLength: 5 }),
    async (results, outages) => {
      const marks = results.map((result) => mark(...result)).sort((one, other) => one.endedAt - other.endedAt);
      const downtimes = outages.map(([from, hours]) => down(from, from + hours));
      const expected: Record<string, number> = {};
      for (let time = START; time < at(48); time += HOUR) {
        const last = marks.findLast(({ endedAt }) => endedAt <= time);
        let state = last && last.validUntil > time ? last.status.toLowerCase() : "missing";
        if (downtimes.some(({ start, end }) => start <= time && time < end)) state = "downtime";
        expected[state] = (expected[state] ?? 0) + 1;
      }
      expect(hoursIn((await reportAt(48, { marks, downtimes })).sites[0])).toEqual(expected);
    },
  );
  await fc.assert(holds, { seed: 9, numRuns: 200 });
});

test("CSV has plain numbers, leaves what is unknown empty, and holds no formula", async () => {
  const marks = [mark("OK", 0, 9, { site: "=1+1" }), mark("CRITICAL", 2, 9, { site: "=1+1" })];
  const report = await reportAt(3, { marks, services: [{ site: "b" }] });
  expect(availabilityCsv(report, false)).toEqual([
    "month,site,availability,reliability,ok_seconds,warning_seconds,critical_seconds,unknown_seconds,missing_seconds,downtime_seconds",
    "2032-02,'=1+1,66.66667,66.66667,7200,0,3600,0,0,0",
    "2032-02,b,,,0,0,0,0,10800,0",
  ]);
  expect(availabilityCsv(report, true)[2]).toBe("2032-02,'=1+1,ce1,env,66.66667,66.66667,7200,0,3600,0,0,0");
});

test("only a month without a fault shows as 100%", () => {
  expect([100, 99.99999, 81.81818, 0.29, null].map(formatShare)).toEqual(["100%", "99.99%", "81.81%", "0.29%", "–"]);
});

const NO_REGISTRY = { services: () => [], downtimes: () => [] };

test("a report that was slow to make is given again for a while, and a quick one is not", async () => {
  const clock = new ManualClock(at(24));
  let [readings, tookMs] = [0, 0];
  const marks = async () => {
    readings += 1;
    await clock.advance(tookMs);
    return [];
  };
  const availability = new Availability({ marks }, NO_REGISTRY, clock);
  await Promise.all([availability.report({}), availability.report({})]);
  tookMs = 1000;
  await availability.report({});
  await availability.report({});
  expect(readings).toBe(2);
  await clock.advance(60_000);
  await availability.report({});
  expect(readings).toBe(3);
});

onEachStore((stores) => {
  test("stored results count from before the month's start to its end, for the site and probes asked", async () => {
    const results = new ProbeResults(await stores.open(probeMigrations));
    const marks = [
      ...[mark("OK", -30, 2000), mark("CRITICAL", 24, 24), mark("OK", 690, 100), mark("CRITICAL", 700)],
      mark("UNKNOWN", 0, 1000, { probe: "simple" }),
      mark("OK", 0, 1, { site: "beta" }),
    ];
    for (const { endedAt, validUntil, ...rest } of marks) {
      const [ended, valid] = [new Date(endedAt).toJSON(), new Date(validUntil).toJSON()];
      const empty = { summary: "", findings: [], flavours: [] };
      await results.add({ ...rest, ...empty, startedAt: ended, endedAt: ended, validUntil: valid });
    }
    const availability = new Availability(results, NO_REGISTRY, new ManualClock(at(800)));
    const ask = async (query: object) => (await availability.report({ month: "2032-02", ...query })).sites.map(hoursIn);
    expect(await ask({ site: "A", probes: "env" })).toEqual([{ ok: 30, critical: 24, missing: 642 }]);
    expect(await ask({})).toEqual([
      { unknown: 30, critical: 24, missing: 642 },
      { ok: 1, missing: 695 },
    ]);
    await expect(ask({ site: "betta" })).rejects.toThrow("has no result in 2032-02; did you mean beta?");
  });
});
