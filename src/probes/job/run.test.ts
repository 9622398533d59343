import { describe, expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { knownSite, wishOf } from "../../../test/support/matching.ts";
import type { JobDetail, MatchAnswer } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { probeResult } from "../../contracts/probes.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { createPlacer } from "../../jobs/matching/placer.ts";
import type { ProbeBroker, ProbeSubmission } from "./probe-broker.ts";
import { flavourNames, type JobProbeRequest } from "./request.ts";
import { abandonRun, advanceRun, type ProbeRun, planRun, probeRun } from "./run.ts";
import { isDue, standingAnswer } from "./standing-answer.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];
const SIMPLE: JobProbeRequest = { probe: "simple", site: "alpha", flavours: ["openmpi"] };
const notes = (...lines: string[]) => lines.map((line) => `drover-probe ${line}\n`).join("");
const compiled = (flavour: string) => notes(`flavour ${flavour}`, "scheduler slurm", "compiler mpicc", "compiled");
const RAN = notes(
  "library Open MPI v4",
  "world n1 n2",
  "latency-us 2.5",
  "bytes-a-second 9000",
  "wrong-words 0",
  "ran",
);
const PASSED = compiled("openmpi") + RAN + notes("collected 0 n1", "collected 1 n2", "status 0");
const place = (host: string, site = "alpha") => ({
  id: `${host}:7420/slurm-main`,
  site,
  queue: "main",
  subCluster: null,
});

/** Its jobs stay queued until `end` is called. */
class Stand implements ProbeBroker {
  readonly clock = new ManualClock();
  readonly jobs = new Map<string, JobDetail>();
  readonly specs: JobSpec[] = [];
  answer: MatchAnswer = { matches: [{ ...place("ce1"), rank: 0 }], rejected: [], cpuMs: 0, warnings: [] };
  log = "";

  hasTags = true;

  match = async ({ requirements }: JobSpec): Promise<MatchAnswer> =>
    this.hasTags || !requirements?.includes("RunTimeEnvironment") ? this.answer : { ...this.answer, matches: [] };
  show = async (id: string) => this.jobs.get(id);
  readLog = async (_: string, stream: string) => (stream === "stdout" ? this.log : "");
  jobsNamed = async () => [];
  cancel = async () => this.end("", { state: "cancelled" });

  async submit({ submission: { key, jobs } }: ProbeSubmission) {
    const attempts = [{ queue: "main", outcome: "open", stages: [{ stage: "payload", status: "running" }] }];
    if (!this.jobs.has(key)) this.specs.push(jobs[0].spec);
    this.jobs.set(key, { id: key, state: "scheduled", reason: "Priority", endedAt: null, attempts } as JobDetail);
    return key;
  }

  async forget(id: string) {
    this.jobs.delete(id);
    return true;
  }

  end(log: string, change: object = {}) {
    this.log = log;
    for (const [id, job] of this.jobs)
      this.jobs.set(id, { ...job, state: "done", reason: null, exitCode: 0, ...change });
  }

  advance(run: ProbeRun) {
    return advanceRun(probeRun.parse(JSON.parse(JSON.stringify(run))), { broker: this, clock: this.clock });
  }

  start(request = SIMPLE, previous?: ProbeRun) {
    return this.advance(planRun(request, this.clock.now(), previous));
  }
}

async function outcome(log: string, change = {}, request = SIMPLE) {
  const stand = new Stand();
  stand.hasTags = false;
  const run = await stand.start(request);
  stand.end(log, change);
  const result = probeResult.parse((await stand.advance(run)).result);
  expect(stand.jobs.size).toBe(0);
  return { ...result, rows: result.findings.map(({ status, code, stage }) => `${status} ${code} ${stage}`) };
}

describe("the job", () => {
  test.each([
    ["simple", { cpus: 2, hosts: 2, cpusAHost: null, wholeNodes: false }],
    ["complex", { cpus: 4, hosts: 2, cpusAHost: 2, wholeNodes: true }],
  ] as const)("of %s has its geometry and no retries, whatever is added", async (probe, resources) => {
    const stand = new Stand();
    await stand.start({ ...SIMPLE, probe, attributes: 'Account = "ops"; CpuNumber = 64; RetryCount = 3 # why' });
    expect(stand.specs).toMatchObject([
      {
        resources: { ...resources, account: "ops" },
        retries: { deep: 0, shallow: 0 },
        ignoreProbes: true,
        isProbe: true,
      },
    ]);
  });

  test("goes only to the queues of the host that is probed", async () => {
    const stand = new Stand();
    stand.answer.matches.push({ ...place("ce2"), rank: 0 }, { ...place("ce3", "beta"), rank: 0 });
    const { target } = await stand.start({ probe: "simple", host: "CE2" });
    expect(target).toMatchObject({ site: "alpha", host: "ce2", flavours: ["openmpi", "mpich"] });
    expect(stand.specs[0].requirements).toMatch(
      /DroverSite, \{ ?"alpha" ?\}.*UniqueID, \{ ?"ce2:7420\/slurm-main" ?\}/,
    );
  });

  test("is refused before anything is sent, if its request is bad", () => {
    expect(() => planRun({ ...SIMPLE, attributes: "Account = " }, 0)).toThrow(/^attributes:/);
    expect(() => planRun({ ...SIMPLE, flavours: ["../x"] }, 0)).toThrow("is not a flavour");
    expect(flavourNames(["Open MPI", "OPENMPI-4.1.4-gcc", "MPICH2"])).toEqual(["openmpi", "mpich2"]);
  });

  test("is neither doubled nor left by a crash after its submission", async () => {
    const stand = new Stand();
    const saved: ProbeRun[] = [];
    const setting = { broker: stand, clock: stand.clock, save: (run: ProbeRun) => void saved.push(run) };
    await advanceRun(planRun(SIMPLE, stand.clock.now()), setting);
    const [beforeSubmission] = saved;
    expect(await stand.advance(beforeSubmission)).toMatchObject({ phase: "following" });
    expect(await abandonRun(beforeSubmission, setting)).toMatchObject({ phase: "over" });
    expect([stand.specs.length, stand.jobs.size]).toEqual([1, 0]);
  });

  /** The real placer, on a site whose sub-clusters have these tags and numbers of nodes. */
  function standWith(kinds: readonly (readonly [string, number])[], more: Partial<KnownSite> = {}, wish = {}) {
    const shape = (model: SiteModel): void => {
      const [[subCluster], [queue]] = [model.subClusters, model.queues];
      const kindOf = ([tags, nodes], index) => ({ ...subCluster, name: `s${index}`, tags: tags.split(" "), nodes });
      model.subClusters = kinds.map(kindOf);
      const parts = model.subClusters.map(({ name, nodes }) => {
        return { ...queue.parts[0], subCluster: name, nodes, usableNodes: nodes };
      });
      model.queues = [{ ...queue, parts }];
    };
    const site = knownSite("alpha", shape, more);
    const stand = new Stand();
    const placer = createPlacer({ clock: stand.clock, sites: () => [site] });
    stand.match = (spec) => placer.explain(wishOf(spec, wish));
    return stand;
  }

  test.each([
    [{ ads: [], error: "ssh: connection refused" }, {}, "ssh: connection refused"],
    [{}, { barred: new Map([["alpha", "no answer"]]) }, "no answer"],
    [{ source: "ldif" }, { barred: new Map([["alpha", "it is only a directory"]]) }, "it is only a directory"],
  ] as const)("is not sent to a site that is closed: %#", async (site, wish, why) => {
    const stand = standWith([["OPENMPI", 2]], site, wish);
    const { result } = await stand.start();
    expect(result).toMatchObject({ status: "UNKNOWN", summary: `the broker has no way to reach alpha: ${why}` });
    expect(stand.specs).toEqual([]);
  });

  test("waits for a site that is put aside, or has yet to be read", async () => {
    const aside = { barred: new Map([["alpha", "it swallows jobs"]]), putAside: new Set(["alpha"]) };
    expect((await standWith([["OPENMPI", 2]], {}, aside).start()).phase).toBe("following");
    expect((await standWith([["OPENMPI", 2]], { ads: [], freshness: "unread" }).start()).phase).toBe("locating");
  });

  test.each([
    ["all nodes have both", "OPENMPI MPICH:4,OPENMPI MPICH:4", "openmpi mpich", ["s0", "s1"]],
    ["only some have the second", "OPENMPI:4,OPENMPI MPICH:4", "openmpi mpich", ["s1"]],
    ["none has both", "OPENMPI:4,MPICH:4", "openmpi", ["s0"]],
    ["some have none", "GPU:4,MPICH:4", "mpich", ["s1"]],
    ["a lone node has the second", "OPENMPI:4,OPENMPI MPICH:1", "openmpi", ["s0"]],
  ])("tests a flavour only where it is published, if %s", async (_, typed, flavours, subClusters) => {
    const kinds = typed.split(",").map((kind) => [kind.split(":")[0], Number(kind.split(":")[1])] as const);
    const stand = standWith(kinds);
    const { target } = await stand.start({ probe: "simple", site: "alpha", vo: "lab" });
    expect(target?.flavours.join(" ")).toBe(flavours);
    expect((await stand.match(stand.specs[0])).matches.map(({ subCluster }) => subCluster).sort()).toEqual(subClusters);
  });

  test("says which flavour it has left out", async () => {
    const stand = standWith([
      ["OPENMPI", 4],
      ["MPICH", 4],
    ]);
    const run = await stand.start({ ...SIMPLE, vo: "lab", flavours: ["openmpi", "mpich"] });
    stand.end(PASSED);
    expect((await stand.advance(run)).result).toMatchObject({
      status: "OK",
      summary: expect.stringMatching(/^openmpi ran .*; mpich is not tested: only other nodes publish it$/),
    });
  });
});

describe("the verdict", () => {
  test("is not OK for a host that its directory lacks, though its flavour passes", async () => {
    expect(await outcome(PASSED, {}, { ...SIMPLE, unlisted: "host ce1 is not in the BDII" })).toMatchObject({
      status: "WARNING",
      summary: expect.stringMatching(/^openmpi ran .*; host ce1 is not in the BDII$/),
      flavours: [{ status: "OK" }],
    });
  });

  test("is OK with the figures, also behind a launcher's tags and with CRLF", async () => {
    const tagged = PASSED.replace(/^drover-probe (world|latency)/gm, "[1,0]<stdout>:$&").replaceAll("\n", "\r\n");
    expect((await outcome(tagged)).flavours).toMatchObject([
      { status: "OK", latencyUs: 2.5, bandwidthBytesPerSecond: 9000, hosts: ["n1", "n2"] },
    ]);
  });

  test.each([
    ["nothing is printed", "", "CRITICAL run-failed run"],
    ["the launcher runs nothing", compiled("openmpi") + notes("ran", "status 0"), "CRITICAL run-failed run"],
    [
      "each rank is a world",
      PASSED.replace("world n1 n2", `world n1\n${notes("world n2")}`),
      "CRITICAL wrong-layout layout",
    ],
    ["both ranks share a host", PASSED.replace("world n1 n2", "world n1 n1"), "CRITICAL wrong-layout layout"],
    ["a result is missing", PASSED.replace("collected 1", "collected 0"), "CRITICAL collect-failed collect"],
    [
      "it hangs in MPI_Finalize",
      PASSED.replace("status 0", "status 124").replace(notes("ran"), ""),
      "CRITICAL run-failed run",
    ],
  ])("is not OK if %s", async (_, log, row) => {
    expect((await outcome(log)).rows).toEqual([row]);
  });

  test.each([
    ["a node failed", "deep", "CRITICAL run-failed run"],
    ["refused by alpha: Node count specification invalid", "withdrawn", "CRITICAL not-accepted submit"],
    ["refused by alpha: Invalid account", "withdrawn", "UNKNOWN not-accepted submit"],
    ["it was cancelled at the site", "deep", "UNKNOWN cancelled queue"],
  ])("of a job that is aborted with %s", async (reason, attempt, row) => {
    const attempts = [{ queue: "main", outcome: attempt, stages: [] }];
    expect((await outcome("", { state: "aborted", reason, attempts })).rows).toEqual([row]);
  });

  test("of a site that publishes no flavour is that of those it has", async () => {
    const absent = (flavour: string) => notes(`flavour ${flavour}`, "scheduler slurm", "compiler", "status 1");
    const request = { ...SIMPLE, flavours: [] };
    expect((await outcome(PASSED + absent("mpich"), {}, request)).flavours).toMatchObject([{ status: "OK" }]);
    const { rows } = await outcome(absent("openmpi") + absent("mpich"), {}, request);
    expect(rows).toEqual(["CRITICAL compile-failed compile"]);
  });

  test("has the end of a flood of output, as plain text", async () => {
    const log = `${compiled("openmpi")}${"\x1b[2Jnoise\n".repeat(100_000)}the end\n${notes("ran", "status 1")}`;
    const [{ output }] = (await outcome(log)).flavours;
    expect(output).toMatch(/noise\nthe end$/);
    expect(output).not.toContain("\x1b");
  });

  test("counts timeouts in a row, until a job ends in time", async () => {
    const stand = new Stand();
    const statuses = [];
    let previous: ProbeRun | undefined;
    for (const endsInTime of [false, false, false, true, false]) {
      const run = await stand.start(SIMPLE, previous);
      await stand.clock.advance(6 * HOUR - 1);
      expect((await stand.advance(run)).result).toBeUndefined();
      stand.log = compiled("openmpi");
      if (endsInTime) stand.end(PASSED);
      await stand.clock.advance(1);
      previous = await stand.advance(run);
      statuses.push(previous.result?.status);
    }
    expect(statuses).toEqual(["WARNING", "CRITICAL", "CRITICAL", "OK", "WARNING"]);
    expect(previous?.result?.flavours).toMatchObject([{ stage: "run" }]);
    expect(stand.jobs.size).toBe(0);
  });
});

test("between results the last one stands, until it is too old; a failure is tried again sooner", async () => {
  const pace = { everyMs: 6 * HOUR, retryMs: 15 * MINUTE };
  const [passed, failed] = [await outcome(PASSED), await outcome("")];
  const then = Date.parse(failed.endedAt);
  const dueAfter = [0, 15 * MINUTE, 6 * HOUR, -HOUR].map((ms) =>
    [passed, failed].map((last) => isDue(last, pace, then + ms)),
  );
  expect(dueAfter.join(" ")).toBe("false,false false,true true,true true,true");

  const run = { ...planRun(SIMPLE, then), jobId: "k3", progress: "queued" };
  expect(standingAnswer({ last: failed, run }, SIMPLE, pace, then + HOUR)).toMatchObject({
    status: "CRITICAL",
    summary: expect.stringMatching(/\(1h ago; now job k3 is queued\)$/),
  });
  expect(standingAnswer({ last: passed, run }, SIMPLE, pace, then + 14 * HOUR)).toMatchObject({
    status: "UNKNOWN",
    summary: "no recent result: job k3 is queued",
  });
});
