import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { jobOf, knownSite, wishOf } from "../../../test/support/matching.ts";
import type { Link } from "../../contracts/links.ts";
import type { AskSite } from "./monitoring.ts";
import { createPlacer } from "./placer.ts";

const HERE = "other.groupGlueCEUniqueId";
const idOf = (site: string) => `"${site}.example.org:7420/drover-slurm-main"`;

function link(from: string, to: string, latest: number, state: Link["state"] = "ok"): Link {
  const measured = { latest, time: "", forecast: latest, error: null, naiveError: null, scored: 0 };
  return {
    from,
    to,
    state,
    message: "",
    rttSeconds: { ...measured, latest: 0.25 },
    bytesPerSecond: measured,
    route: [],
  };
}

const fromSites: AskSite = async (site, { age }) => {
  const scale = (site === "alpha" ? 1 : 10) + age;
  const part = (subCluster, values: number[]) => {
    const scaled = values.map((value) => value * scale);
    const sum = scaled.reduce((a, b) => a + b);
    return { queue: "main", subCluster, count: values.length, sum, min: scaled[0], max: scaled.at(-1) };
  };
  return { parts: [part("thin", [1, 2, 3]), part("gpu", [10])], links: [{ to: "BETA", value: 777 }] };
};

function stand(askSite = fromSites) {
  const clock = new ManualClock();
  const asked: string[] = [];
  const withLinks = (links: Link[]) => (model) => Object.assign(model, { links, queues: model.queues.slice(0, 1) });
  const sites = [
    knownSite("alpha", withLinks([link("alpha", "beta", 100), link("alpha", "gamma", 5, "failed")]), {
      source: "self",
    }),
    knownSite("beta", withLinks([link("beta", "alpha", 300)])),
    knownSite("gamma", withLinks([])),
  ];
  const placer = createPlacer({
    clock,
    sites: () => sites,
    askSite(site, query) {
      asked.push(site);
      return askSite(site, query);
    },
  });
  const explain = (jdl: string) => placer.explain(wishOf(jobOf(jdl)));
  const ranks = async (rank: string) => {
    const { matches } = await explain(`Rank = ${rank};`);
    return Object.fromEntries(matches.map(({ site, subCluster, rank }) => [`${site}/${subCluster}`, rank]));
  };
  return { clock, asked, placer, explain, ranks };
}

test.each([
  ["sum", 6],
  ["AVG", 2],
  ["min", 1],
  ["max", 3],
])("%s is over the candidate's own sub-cluster", async (aggregate, wanted) => {
  const ranks = await stand().ranks(`ppt_getClusterParameter("${aggregate}", "load.one", ${HERE}, 0)`);
  expect(ranks).toMatchObject({ "alpha/thin": wanted, "alpha/gpu": 10, "beta/thin": 10 * wanted });
});

test("another queue counts whole, several together, and the age is passed on", async () => {
  const rankOf = async (call: string) => (await stand().ranks(`ppt_getClusterParameter(${call})`))["gamma/thin"];
  expect(await rankOf(`"avg", "load.one", ${idOf("alpha")}, 0`)).toBe(4);
  expect(await rankOf(`"sum", "load.one", {${idOf("alpha")}, ${idOf("beta")}}, 0`)).toBe(176);
  expect(await rankOf(`"max", "load.one", ${idOf("alpha")}, relTime("1m")`)).toBe(610);
  expect(await rankOf('"sum", "load.one", "nowhere", 0')).toBeNull();
});

test("a rejection shows the value, also behind a clause that fails first", async () => {
  const call = `ppt_getClusterParameter("max", "load.one", ${HERE}, 0)`;
  const { rejected } = await stand().explain(`Requirements = false && ${call} < 0;`);
  expect(rejected[0].failed.map(({ because }) => because)).toEqual(["it gives false", `${call} is 3.0`]);
});

test("links are those to the broker's site, or between the sites that are named", async () => {
  const { ranks, asked } = stand();
  const of = (call: string) => ranks(`ppt_getNetworkParameter(${call})`);
  expect(await of(`"min", "bandwidth", ${HERE}, 0`)).toMatchObject({
    "alpha/thin": null,
    "beta/thin": 100,
    "gamma/thin": 0,
  });
  expect(await of(`"avg", "bandwidth", {${idOf("alpha")}, ${idOf("beta")}}, 0`)).toMatchObject({ "gamma/thin": 200 });
  expect(await of(`"max", "bandwidth", {${idOf("beta")}, ${idOf("gamma")}}, 0`)).toMatchObject({ "beta/thin": null });
  expect(await of(`"max", "latency", ${HERE}, 0`)).toMatchObject({ "beta/thin": 0.25, "gamma/thin": null });
  expect(asked).toEqual([]);
  expect(await of(`"min", "bandwidth", ${HERE}, 3600`)).toMatchObject({ "beta/thin": 777 });
});

test("a burst asks each site once, and is spread though it ranks by idleness", async () => {
  const { placer, asked, clock } = stand();
  const job = jobOf(`CpuNumber = 32; Rank = ppt_getClusterParameter("sum", "idle_bogomips", ${HERE}, 0);`);
  const placed = await Promise.all(Array.from({ length: 8 }, () => placer.place(wishOf(job))));
  expect(placed.map((place) => place.site).sort()).toEqual([...Array(4).fill("beta"), ...Array(4).fill("gamma")]);
  expect(asked).toEqual(["alpha", "beta", "gamma"]);
  await clock.advance(6000);
  await placer.place(wishOf(job));
  expect(asked).toHaveLength(6);
});

test("a site that fails or is silent gives undefined, and holds up one job only", async () => {
  const { explain, clock } = stand((site, query) => {
    if (site === "gamma") return Promise.reject(new Error("it is not reached through a Drover head"));
    return site === "beta" ? new Promise(() => {}) : fromSites(site, query);
  });
  const jdl = `Requirements = ppt_getClusterParameter("max", "load.one", ${HERE}, 0) > 0;`;
  const answer = explain(jdl);
  await clock.advance(10_000);
  const { matches, warnings } = await answer;
  expect(matches.map(({ site }) => site)).toEqual(["alpha", "alpha"]);
  expect(warnings).toEqual([
    expect.stringContaining("beta gives no load.one"),
    "gamma gives no load.one: it is not reached through a Drover head",
  ]);
  expect((await explain(jdl)).matches).toHaveLength(2);
});

test.each([
  [`"median", "load.one", ${HERE}, 0`, "one of sum, avg, min, max"],
  [`"sum", 1, ${HERE}, 0`, "a metric's name"],
  ['"sum", "load.one", 3, 0', "GlueCEUniqueID"],
  [`"sum", "load.one", ${HERE}, -1`, "an age in seconds"],
  ['"sum", "load.one"', "an aggregate, a metric, queues and an age"],
])("the call (%s) is explained", async (args, wanted) => {
  const { matches, warnings } = await stand().explain(`Requirements = ppt_getClusterParameter(${args}) > 0;`);
  expect(matches).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining(wanted)]);
});

test("a job cannot ask without end", async () => {
  const calls = Array.from({ length: 17 }, (_, age) => `ppt_getClusterParameter("sum", "load.one", ${HERE}, ${age})`);
  await expect(stand().explain(`Rank = ${calls.join(" + ")};`)).rejects.toThrow("more than 16 pairs");
});
