// The routes of history and `drover metrics`, against a real head whose past the test supplies.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { JobHistory } from "../src/archive/job-history.ts";
import { Closers } from "../src/base/closers.ts";
import { silentLog } from "../src/base/log.ts";
import { InProcessBus } from "../src/bus/in-process.ts";
import { chart } from "../src/contracts/metrics.ts";
import { loadConfig } from "../src/roles/config.ts";
import { historyFeature } from "../src/roles/features/history.ts";
import { jobsFeature } from "../src/roles/features/jobs.ts";
import { startHeadModules } from "../src/roles/head-modules.ts";
import { claimHome, serveApi } from "../src/roles/head-service.ts";
import { drover } from "./support/drover.ts";
import { ManualClock } from "./support/manual-clock.ts";
import { batchNode } from "./support/repair-stand.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** The minutes 0 to 29 have a sample each, and it is now minute 30. */
const START = Date.UTC(2030, 0, 31);
const at = (minute: number) => new Date(START + minute * MINUTE).toJSON();
const NODES = ["n1", "n2", "n3"];
const ODD = { "=1+1": { level: -0.1 - 0.2 }, 'a,"b";@c': { level: 5e-324 } };

const home = mkdtempSync(join(tmpdir(), "drover-test-"));
const closers = new Closers();
let head: { url: string; token: string };

function run(id: string, nodes: string[], from: number, until: number, more = {}) {
  const times = { startedAt: START + from * MINUTE, endedAt: START + until * MINUTE };
  const rest = { name: "solve", user: "ann", partition: "main", state: "", cpus: 1, outcome: "completed", exitCode: 0 };
  return { id, nodes, ...times, ...rest, ...more };
}

const ENDED = [
  run("40", ["n3"], 0, 1, { user: "bob" }),
  run("40", ["n1", "n2"], 5, 7),
  run("50", ["n1"], 10, 11, { outcome: "requeued" }),
  run("50", ["n2"], 14, 15),
  run("60_1", ["n1"], 20, 21, { idOnNodes: "61" }),
  run("60_2", ["n2"], 21, 22, { idOnNodes: "60" }),
  run("80.server", ["n3"], 3, 3),
];
const RUNNING = run("70", ["n3"], 28, 99);

beforeAll(async () => {
  writeFileSync(join(home, "drover.yaml"), "groups:\n  Front: n[1-2]\n");
  const clock = new ManualClock(START + 30 * MINUTE);
  const context = { home, clock, log: silentLog, closers };
  const store = await claimHome(context, {});
  const batch = {
    name: "slurm",
    nodes: async () => NODES.map((name) => batchNode(name, { partitions: name === "n3" ? ["GPU"] : ["main"] })),
    partitions: async () => [],
    jobs: async () => [RUNNING, { ...run("90", [], 0, 0), state: "pending", startedAt: null }],
  };
  const subClusters = {
    start({ board }) {
      board.ownSite = () => ({ subClusters: [{ name: "epyc", hostlist: "n[2-3]" }] });
    },
  };
  const modules = await startHeadModules(context, loadConfig(home, undefined), {
    store,
    transport: new InProcessBus(clock),
    site: "alpha",
    membership: { nodes: () => new Set() },
    equipment: { batch, power: {} },
    features: [jobsFeature, historyFeature, subClusters],
  });
  await serveApi(context, store, modules, { listen: [{ host: "127.0.0.1", port: 0 }], publicHost: "" });
  head = JSON.parse(readFileSync(join(home, "client.json"), "utf8"));
  await clock.advance(30_000);
  await new JobHistory(store).addEnded(ENDED);
  await new JobHistory(store).addStarted([RUNNING]);

  const read = (sender, group, minute, payload) =>
    modules.view.sources.readings.take({ type: `metric.${group}`, sender, time: START + minute * MINUTE, payload });
  for (let minute = 0; minute < 30; minute++) {
    for (const [index, node] of NODES.entries()) {
      read(node, "load", minute, { values: { one: 100 * (index + 1) + minute } });
      const time = START + minute * MINUTE;
      const here = [...ENDED, RUNNING].filter(
        (job) => job.nodes.includes(node) && job.startedAt <= time && time <= job.endedAt,
      );
      const ids = ["someone-else", ...here.map(({ id, idOnNodes = id }) => idOnNodes)];
      read(node, "job", minute, { instances: Object.fromEntries(ids.map((id) => [id, { cpu_percent: 50 }])) });
    }
  }
  read("@head", "odd", 29, { instances: ODD });
  read("forgotten", "system", 0, { values: { uptime_seconds: 1 } });
  const many = Object.fromEntries(Array.from({ length: 400 }, (_, index) => [index, { x: index }]));
  for (let minute = 0; minute < 30; minute++) read("n1", "many", minute, { instances: many });
});

afterAll(async () => {
  await closers.close();
  rmSync(home, { recursive: true });
});

const call = (path: string, query = {}) =>
  fetch(`${head.url}/api/v1${path}?${new URLSearchParams(query)}`, {
    headers: { authorization: `Bearer ${head.token}` },
  });
const get = async (path: string, query = {}) => (await call(path, query)).json();
const valuesOf = async (query, key = "node") =>
  Object.fromEntries(
    (await get("/history", query)).map((series) => [series[key], series.points.map(([, value]) => value)]),
  );

describe("choosing", () => {
  test.each([
    [{}, NODES],
    [{ nodes: "n[2-9]" }, ["n2", "n3"]],
    [{ group: "FRONT" }, ["n1", "n2"]],
    [{ group: "gpu" }, ["n3"]],
    [{ group: "epyc" }, ["n2", "n3"]],
    [{ group: "epyc", nodes: "n[1-2]" }, ["n2"]],
    [{ group: "GPU", nodes: "n1" }, []],
    [{ name: "odd", nodes: "n1,@head" }, ["@head"]],
    [{ name: "system", nodes: "forgotten" }, ["forgotten"]],
  ])("%j gives %j", async (query, nodes) => {
    expect(Object.keys(await valuesOf({ name: "load.one", ...query })).sort()).toEqual(nodes);
  });

  test.each([
    ["the latest with its id", { job: "40" }, { n1: [105, 106, 107], n2: [205, 206, 207] }],
    ["an earlier one with that id", { job: "40", until: at(2) }, { n3: [300, 301] }],
    ["before it began", { job: "40", nodes: "n1", since: at(4) }, { n1: [104, 105, 106, 107] }],
    ["a requeued one", { job: "50" }, { n1: [110, 111], n2: [214, 215] }],
    ["a task", { job: "60_1" }, { n1: [120, 121] }],
    ["a task by its own number", { job: "61" }, { n1: [120, 121] }],
    ["an array", { job: "60" }, { n1: [120, 121], n2: [221, 222] }],
    ["an array joined", { job: "60", across: "sum" }, { "*": [120, 121 + 221, 222] }],
    ["a running one", { job: "70" }, { n3: [328, 329] }],
    ["one of PBS without its server", { job: "80" }, { n3: [303] }],
  ])("a job: %s", async (_, query, values) => {
    expect(await valuesOf({ name: "load.one", ...query })).toEqual(values);
  });

  test.each([
    [{ name: "job.cpu_percent", job: "60_1" }, { "job.cpu_percent{61}": [50, 50] }],
    [{ name: "job", job: "40", across: "sum" }, { "job.cpu_percent{40}": [100, 100, 100] }],
    [{ name: "job.cpu_percent", job: "60", across: "sum" }, { "job.cpu_percent": [50, 100, 50] }],
  ])("%j has the job's own instance alone", async (query, values) => {
    expect(await valuesOf(query, "metric")).toEqual(values);
  });

  test.each([
    [{ name: "load.noe" }, 404, "no metric called load.noe; did you mean load.one?"],
    [{ name: "uptime" }, 404, "did you mean system.uptime_seconds?"],
    [{ nodes: "m1" }, 404, "no node called m1; did you mean n1?"],
    [{ group: "epic" }, 404, "called epic; did you mean epyc?"],
    [{ group: "whatever" }, 404, "there are front, main, GPU, epyc"],
    [{ job: "60-1" }, 404, "no job 60-1 in the history; did you mean 60_1?"],
    [{ job: "%" }, 404, "no job %"],
    [{ job: "90" }, 404, "job 90 has not started yet"],
    [{ nodes: "n[1-" }, 400, "never closed"],
    [{ since: at(5), until: at(4) }, 400, "is not before the end"],
    [{ stepMs: 1, since: at(-6000) }, 400, "step"],
  ])("%j is refused", async (query, status, cause) => {
    const response = await call("/history/chart", { name: "load.one", ...query });
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringContaining(cause)]);
  });

  test("names, and a job's runs", async () => {
    expect(await get("/history/names", { group: "gpu" })).toEqual(["job.cpu_percent", "load.one"]);
    expect(await get("/jobs", { id: "60" })).toMatchObject([{ id: "60_2" }, { id: "60_1", idOnNodes: "61" }]);
  });
});

describe("answers", () => {
  test("a chart has one grid, with gaps and ranges", async () => {
    const query = { name: "load.one", nodes: "n1", since: at(-10), until: at(20), points: 3 };
    expect(chart.parse(await get("/history/chart", query))).toMatchObject({
      since: at(-10),
      stepMs: 10 * MINUTE,
      series: [{ values: [null, 104.5, 114.5], lows: [null, 100, 110], highs: [null, 109, 119] }],
    });
  });

  test("a chart of 30 days is read from the hourly roll-ups", async () => {
    const query = { name: "load.one", across: "mean", since: at((-30 * DAY) / MINUTE), points: 2000 };
    const { resolution, stepMs, series } = await get("/history/chart", query);
    expect([resolution, stepMs, series[0].values.at(-1)]).toEqual(["1h", HOUR, 214.5]);
  });

  test("a long answer comes whole", async () => {
    const response = await call("/history", { name: "many" });
    expect(response.headers.get("transfer-encoding")).toBe("chunked");
    expect((await response.json()).flatMap(({ points }) => points)).toHaveLength(400 * 30);
  });
});

describe("drover metrics", () => {
  const metrics = (words: string) =>
    drover(["metrics", ...words.split(" ").filter(Boolean)], { env: { DROVER_HOME: home, TZ: "UTC", COLUMNS: "62" } });

  test("draws sparklines, and names the nodes that have none", async () => {
    expect(await metrics("load.one --nodes n[1,3-4] --since 2030-01-30T23:50 --step 5m")).toEqual({
      status: 0,
      stdout: [
        "2030-01-30 23:50:00 to 2030-01-31 00:35:00, in steps of 5m",
        "",
        "load.one       MIN   MEAN  MAX  LAST",
        "n1    ▁▁▁▁▂▂   100  114.5  129   127",
        "n3    ▇▇████   300  314.5  329   327\n",
      ].join("\n"),
      stderr: "No samples from n4.\n",
    });
  });

  test("CSV has exact numbers and no formulas", async () => {
    expect((await metrics("odd --csv")).stdout.trimEnd().split("\n")).toEqual([
      "time,node,metric,value",
      `${at(29)},'@head,odd.level{=1+1},-0.30000000000000004`,
      `${at(29)},'@head,"odd.level{a,""b"";'@c}",5e-324`,
    ]);
  });

  test("JSON, with a note where the step had to be longer", async () => {
    const { stdout, stderr } = await metrics("load.one --job 70 --since 2030-01-01 --step 1m --stat max --json");
    const [{ points, ...names }] = JSON.parse(stdout);
    expect([names, points[0]]).toEqual([{ node: "n3", metric: "load.one" }, [at(0), 304]]);
    expect(stderr).toBe("Only roll-ups reach back that far, so the step is 5m.\n");
  });

  test("without a name it lists them, and a wrong one is bad input", async () => {
    expect((await metrics("--nodes @head")).stdout).toBe("odd.level\n");
    expect(await metrics("laod")).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining("mean load?"),
    });
  });
});
