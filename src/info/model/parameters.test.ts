import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { silentLog } from "../../base/log.ts";
import { HEAD } from "../../contracts/envelope.ts";
import { adsOfModel } from "../glue/ads.ts";
import type { Member } from "./members.ts";
import { readParameter } from "./parameters.ts";
import { PluginAttributes } from "./plugin-attributes.ts";

const LATEST = {
  "n1.example.org": { "cpu.busy_percent": 25, "cpu.count": 4 },
  n2: { "cpu.busy_percent": 100 },
  n3: { "cpu.busy_percent": 0 },
};

function ask(metric: string, age: number, series = []) {
  const member = (name: string, heardAs: string | undefined, usable = true) =>
    ({ name, heardAs, usable, hardware: { bogomips: 1000 }, readings: { "cpu.count": 4 } }) as Member;
  return readParameter(
    { metric, age },
    {
      model: sampleSite(),
      members: [member("n1", "n1.example.org"), member("n2", "n2"), member("n3", "n3", false), member("g1", undefined)],
      archive: { query: async () => ({ resolution: "raw", stepMs: 1000, series }), metricNames: async () => [] },
      latest: (node, group) => (group === "cpu" ? LATEST[node] : undefined),
      now: 1e12,
      intervalMs: 1000,
    },
  );
}

test("a metric is summed up over the nodes that are usable and heard", async () => {
  const thin = { queue: "main", subCluster: "thin", count: 2 };
  expect((await ask("cpu.busy_percent", 0)).parts).toEqual([{ ...thin, sum: 125, min: 25, max: 100 }]);
  expect((await ask("idle_bogomips", 0)).parts).toEqual([{ ...thin, sum: 3000, min: 0, max: 3000 }]);
  expect((await ask("cpu.nothing", 0)).parts).toEqual([]);
});

test("with an age, each node counts with its mean", async () => {
  const series = [
    { node: "n2", metric: "cpu.busy_percent", values: Float64Array.of(40, 60) },
    { node: "n3", metric: "cpu.busy_percent", values: Float64Array.of(1) },
  ];
  expect((await ask("idle_bogomips", 60, series)).parts).toMatchObject([{ count: 1, sum: 2000 }]);
  expect((await ask("cpu", 60, series)).parts).toEqual([]);
});

test("a link's metric is given by peer", async () => {
  const series = [{ node: HEAD, metric: "link.rtt_seconds{beta}", values: Float64Array.of(1, 2) }];
  expect((await ask("link.rtt_seconds", 60, series)).links).toEqual([{ to: "beta", value: 1.5 }]);
});

function attributesStand() {
  const clock = new ManualClock();
  const warnings: string[] = [];
  const added = new PluginAttributes(clock, { ...silentLog, warn: (text) => void warnings.push(text) });
  const say = (payload: object, sender = HEAD) => added.take({ sender, payload });
  const inAds = (name: string) =>
    adsOfModel(sampleSite({ attributes: added.current() })).map((ad) => ad.attributes[name]);
  return { clock, warnings, say, inAds };
}

test("a plugin's attributes reach the ads that they are for, until they lapse or are taken back", async () => {
  const { clock, say, inAds } = attributesStand();
  say({ values: { Price: 3 }, queue: "gpu" });
  say({ values: { Price: 2 }, subcluster: "gpu", lasting: 30 });
  say({ values: { Price: 1 } });
  expect(inAds("Price")).toEqual([1, 2, 3]);
  await clock.advance(30_000);
  expect(inAds("Price")).toEqual([1, 1, 3]);
  say({ values: { price: null } });
  expect(inAds("Price")).toEqual([undefined, undefined, 3]);
});

test("neither a node nor a reserved name counts, and each cause is logged once", () => {
  const { warnings, say, inAds } = attributesStand();
  for (const _ of [1, 2]) {
    say({ values: { Price: 1 } }, "n1");
    say({ values: { GlueCEStateFreeCPUs: 999, "a b": 1, Good: true } });
    say({ Price: 1 });
  }
  expect([inAds("Price")[0], inAds("GlueCEStateFreeCPUs")[0], inAds("Good")[0]]).toEqual([undefined, 40, true]);
  expect(warnings).toHaveLength(4);
});
