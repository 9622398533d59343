import { describe, expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { jobOf, knownSite, wishOf } from "../../../test/support/matching.ts";
import { InputError } from "../../base/errors.ts";
import { Random } from "../../base/random.ts";
import type { SiteModel } from "../../contracts/site-model.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { createPlacer, type PlacerOptions } from "./placer.ts";
import { admits } from "./vo-access.ts";

const nameOf = ({ site, queue, subCluster }) => `${site}/${queue}/${subCluster}`;

function stand(sites: KnownSite[], options: Partial<PlacerOptions> = {}) {
  const clock = new ManualClock();
  const placer = createPlacer({ clock, sites: () => sites, ...options });
  const explain = (spec, more = {}) => placer.explain(wishOf(spec, more));
  const place = (spec, more = {}) => placer.place(wishOf(spec, more));
  return {
    clock,
    explain,
    place,
    matches: async (spec, more = {}) => (await explain(spec, more)).matches.map(nameOf),
    async failures(spec, name = "alpha/main/thin") {
      const rejected = (await explain(spec)).rejected.find((place) => nameOf(place) === name);
      return rejected?.failed.map(({ clause, because }) => `${clause}: ${because}`);
    },
    async burst(spec, jobs: number) {
      const counts: Record<string, number> = {};
      for (let count = 0; count < jobs; count++) {
        const placed = await place(spec);
        const key = "site" in placed ? placed.site : "unmatched";
        counts[key] = (counts[key] ?? 0) + 1;
      }
      return counts;
    },
  };
}

/** One queue on one sub-cluster, idle. */
const idle = (slots: number) => (model: SiteModel) => {
  const [main] = model.queues;
  main.parts = [{ ...main.parts[0], slots, usableSlots: slots, freeSlots: slots }];
  main.runningJobs = 0;
  model.queues = [main];
};

describe("what the broker demands", () => {
  const { failures, matches } = stand([knownSite("alpha")]);

  test.each([
    [{ cpus: 96 }, undefined],
    [{ cpus: 97 }, ["97 CPUs: only 96 of 128 are healthy and in service"]],
    [{ cpus: 300 }, ["300 CPUs: the queue has 128", "300 CPUs in one job: the limit is 256"]],
    [{ cpus: 64, cpusAHost: 32 }, undefined],
    [{ cpus: 33, cpusAHost: 33 }, ["33 CPUs on a host: the hosts have 32"]],
    [{ cpus: 65, hosts: 2 }, ["33 CPUs on a host: the hosts have 32"]],
    [{ cpus: 4, cpusAHost: 1 }, ["4 hosts: only 3 of 4 are healthy and in service"]],
    [{ wallSeconds: 172_800 }, undefined],
    [{ wallSeconds: 259_200 }, ["3d of wall time: the limit is 2d"]],
    [{ memoryBytes: 128 * 2 ** 30 }, undefined],
    [{ memoryBytes: 129 * 2 ** 30 }, [expect.stringMatching(/^129.* of memory on a host: the hosts have 128/)]],
    [{ gpus: 1 }, ["1 GPU on a host: the queue publishes none"]],
  ])("%j", async (resources, wanted) => {
    expect(await failures(jobOf("", resources))).toEqual(wanted);
  });

  test("GPUs by number and model", async () => {
    const onGpus = (resources) => failures(jobOf("", resources), "alpha/main/gpu");
    expect(await onGpus({ gpus: 4, gpuModel: "a100" })).toBeUndefined();
    expect(await onGpus({ gpus: 5 })).toEqual(["5 GPUs on a host: the hosts have 4"]);
    expect(await onGpus({ gpus: 1, gpuModel: "a10" })).toEqual(["1 a10 GPU on a host: they are NVIDIA A100"]);
  });

  test("a limit on hosts holds a job that names none", async () => {
    const site = knownSite("alpha", ({ queues }) => Object.assign(queues[0].policy, { maxNodesPerJob: 2 }));
    expect(await stand([site]).failures(jobOf("CpuNumber = 65;"))).toEqual([
      "enough hosts for 65 CPUs: the limit is 2 hosts of 32 CPUs",
    ]);
  });

  test("a VO, or the job's account, must be admitted", async () => {
    expect(await failures(jobOf("", {}, { vo: "bio" }))).toEqual([
      "access for the VO bio: the access rules are VO:lab, VO:ops",
    ]);
    expect(await matches(jobOf("", {}, { vo: null }))).toEqual(["alpha/gpu/gpu"]);
    expect(await failures(jobOf("", { account: "ops" }, { vo: null }))).toBeUndefined();
  });

  test.each([
    [["VO:atlas"], "ATLAS", true],
    [["atlas"], "/atlas/Role=production", true],
    [["VO:atlas"], "atlas2", false],
    [["VOMS:/ops/*"], "ops", true],
    [["VOMS:/ops/Role=NULL/Capability=NULL"], "ops", true],
    [["VOMS:/ops/Role=admin"], "ops", false],
    [["VO:ops", "DENY:/ops/Role=pilot"], "/ops/Role=pilot", false],
    [["VO:ops", "DENY:/ops/Role=pilot"], "ops", true],
    [["ALL"], "", true],
    [["VO:ops"], "*", false],
  ])("%j and the VO %s", (rules, vo, wanted) => expect(admits(rules, vo)).toBe(wanted));

  test("the MPI flavour must be published, unless nobody could have seen it", async () => {
    expect(await failures(jobOf('JobType = "openmpi"; CpuNumber = 2;'))).toBeUndefined();
    const job = jobOf('JobType = "mpich"; CpuNumber = 2;');
    expect(await failures(job)).toEqual(["MPICH: the queue publishes only OPENMPI, OPENMPI-4.1.4"]);
    const bare = (source) => knownSite("alpha", ({ subClusters }) => void subClusters[0].tags.splice(0), { source });
    expect(await stand([bare("head")]).failures(job)).toEqual([
      "MPICH: the queue publishes no MPI, which a head learns from its agents or info.mpi",
    ]);
    expect(await stand([bare("direct")]).failures(job)).toBeUndefined();
  });

  test("a queue that is draining or full takes nothing", async () => {
    const site = knownSite("alpha", ({ queues: [main] }) => {
      main.status = "draining";
      main.policy.maxTotalJobs = 3;
    });
    expect(await stand([site]).failures(jobOf())).toEqual([
      "a queue in production: this one is Draining",
      "room for more jobs: the queue is at its limit of 3",
    ]);
  });
});

describe("the job's own expressions", () => {
  const { failures, explain, place } = stand([knownSite("alpha")]);

  test("each clause that fails is named, with the values that it read", async () => {
    const clauses = [
      "other.GlueHostArchitectureSMPSize >= Wanted",
      '(other.GlueCEName == "main" && other.GlueCEStateFreeCPU > 0)',
      "GlueCEInfoTotalCPUs > 1",
      "other.GlueCEName > 1",
    ];
    expect(await failures(jobOf(`Wanted = 64; Requirements = ${clauses.join(" && ")};`))).toEqual([
      "other.GlueHostArchitectureSMPSize >= Wanted: GlueHostArchitectureSMPSize is 32; Wanted is 64",
      "other.GlueCEStateFreeCPU > 0: GlueCEStateFreeCPU is not published; did you mean GlueCEStateFreeCPUs?",
      "GlueCEInfoTotalCPUs > 1: GlueCEInfoTotalCPUs is undefined; did you mean other.GlueCEInfoTotalCPUs?",
      'other.GlueCEName > 1: it gives an error; GlueCEName is "main"',
    ]);
  });

  test("the highest Rank is first, and one that is no number last", async () => {
    const { matches, warnings } = await explain(jobOf('Rank = other.DroverDefaultQueue ? -other.DroverGPUs : "x";'));
    expect(matches.map((match) => [nameOf(match), match.rank])).toEqual([
      ["alpha/main/thin", 0],
      ["alpha/main/gpu", -4],
      ["alpha/gpu/gpu", null],
    ]);
    expect(warnings).toEqual([expect.stringContaining("Rank is no number for 1 of the matches")]);
  });

  test("a job is confined to the nodes that it matched", async () => {
    expect(await place(jobOf())).toEqual({ site: "alpha", queue: "main", subCluster: "thin", hostlist: "n[1-4]" });
    expect(await place(jobOf('Requirements = other.GlueCEName == "gpu";'))).toMatchObject({ hostlist: null });
  });

  test("a regular expression that takes too long is refused, and waiting will not help", async () => {
    const job = jobOf(`Requirements = RegExp("(a+)+$", "${"a".repeat(60)}b");`);
    const refusal = /Requirements passes a limit at RegExp.*simplify the regular expression/;
    await expect(explain(job)).rejects.toThrow(InputError);
    expect(await place(job)).toEqual({ unmatched: expect.stringMatching(refusal), hopeless: true });
    expect(await place(jobOf("", {}, { rank: "1 +" }))).toMatchObject({ hopeless: true });
  });
});

describe("sites", () => {
  const sites = () => [knownSite("alpha", idle(64)), knownSite("beta", idle(32))];

  test("one where the job has failed comes last, the latest failure very last", async () => {
    const { place } = stand(sites());
    const [alpha, beta] = ["alpha", "beta"].map((site) => ({
      site,
      queue: "main",
      subCluster: "thin",
      hostlist: null,
    }));
    const job = jobOf("Rank = other.GlueCEInfoTotalCPUs;");
    expect(await place(job, { tried: [alpha] })).toEqual(beta);
    expect(await place(job, { tried: [alpha, beta] })).toEqual(alpha);
  });

  test("a stale one comes last", async () => {
    const stale = knownSite("gamma", (model) => Object.assign(model, { stale: "old" }), { freshness: "stale" });
    const { matches, warnings } = await stand([stale, ...sites()]).explain(jobOf("Rank = other.GlueCEInfoTotalCPUs;"));
    expect(matches.map(({ site }) => site).slice(0, 3)).toEqual(["alpha", "beta", "gamma"]);
    expect(warnings).toEqual(["gamma comes last, as its data is stale"]);
  });

  test("one that is known only by LDAP is listed, and gets no job", async () => {
    const whyNot = (site) => (site === "beta" ? undefined : "there is no way to submit");
    const all = [...sites(), knownSite("gamma", idle(999), { source: "ldap" })];
    const { explain, place } = stand(all, { jobSites: { whyNot } });
    const { matches, rejected, warnings } = await explain(jobOf());
    expect(matches.map(({ site }) => site)).toEqual(["gamma", "beta"]);
    expect(rejected).toMatchObject([{ site: "alpha", failed: [{ because: "there is no way to submit" }] }]);
    expect(warnings).toEqual(["gamma matches, but takes no job: there is no way to submit"]);
    expect(await place(jobOf())).toMatchObject({ site: "beta" });
  });

  test("a login that is needed is named first, however many other causes there are", async () => {
    const down = ["d1", "d2", "d3"].map((name) => knownSite(name, () => {}, { ads: [], error: "no route" }));
    const barred = new Map([["alpha", "login needed: run drover site connect alpha"]]);
    expect(await stand([...down, ...sites()]).place(jobOf("CpuNumber = 40;"), { barred })).toEqual({
      unmatched: expect.stringMatching(/^no queue matches: alpha: login needed[^;]*; at beta/),
    });
  });

  test("a job that must wait is told why of each", async () => {
    const down = knownSite("gamma", () => {}, { ads: [], freshness: "withdrawn", error: "connection refused" });
    const barred = new Map([["alpha", "it swallows jobs"]]);
    expect(await stand([...sites(), down]).place(jobOf("CpuNumber = 40;"), { barred })).toEqual({
      unmatched:
        "no queue matches: at beta/main the job needs 40 CPUs, but the queue has 32; alpha: it swallows jobs; " +
        "gamma offers no queue: connection refused",
    });
  });
});

describe("a burst", () => {
  const sites = () => [knownSite("alpha", idle(30)), knownSite("beta", idle(10))];

  test.each(["", "Rank = other.GlueCEStateFreeCPUs;", "Rank = 1;"])("fills what is free, with %j", async (rank) => {
    expect(await stand(sites()).burst(jobOf(rank), 40)).toEqual({ alpha: 30, beta: 10 });
  });

  test.each(["", "Rank = other.GlueCEStateFreeCPUs;"])("then queues by size, with %j", async (rank) => {
    const { alpha } = await stand(sites()).burst(jobOf(rank), 400);
    expect(Math.abs(alpha - 300)).toBeLessThanOrEqual(2);
  });

  test("stops at a queue's limit of jobs", async () => {
    const site = knownSite("alpha", (model) => {
      idle(30)(model);
      model.queues[0].policy.maxTotalJobs = 5;
    });
    expect(await stand([site]).burst(jobOf(), 7)).toEqual({ alpha: 5, unmatched: 2 });
  });

  test("takes the CPUs of every queue on the same nodes, and whole nodes whole", async () => {
    const { place, explain } = stand([knownSite("alpha")]);
    await place(jobOf('Requirements = other.GlueCEName == "gpu";', { wholeNodes: true }));
    const { matches } = await explain(jobOf("Rank = other.GlueCEStateFreeCPUs;"));
    expect(Object.fromEntries(matches.map((match) => [nameOf(match), match.rank]))).toEqual({
      "alpha/main/thin": 40,
      "alpha/main/gpu": 64,
      "alpha/gpu/gpu": 64,
    });
  });

  test("counts until the site's figures show it, or are much newer", async () => {
    const known = [knownSite("alpha", idle(30))];
    const { clock, burst, explain } = stand(known);
    const free = async () => (await explain(jobOf("Rank = other.GlueCEStateFreeCPUs;"))).matches[0].rank;
    const readAgain = (running: number) => {
      const change = (model) => {
        idle(30)(model);
        model.queues[0].runningJobs = running;
        model.queues[0].parts[0].freeSlots -= running;
      };
      known[0] = knownSite("alpha", change, { readAt: new Date(clock.now()).toISOString() });
    };
    await burst(jobOf(), 10);
    await clock.advance(1000);
    readAgain(0);
    expect(await free()).toBe(20);
    readAgain(4);
    expect(await free()).toBe(20);
    await clock.advance(60_000);
    expect(await free()).toBe(20);
    readAgain(4);
    expect(await free()).toBe(26);
  });

  test("FuzzyRank chooses with gLite's weights", async () => {
    const random = new Random(3);
    const { burst } = stand(sites(), { random: () => random.next() });
    // Ranks 2 and 0 weigh atan(1) + pi/2 and atan(-1) + pi/2: three to one.
    const { alpha } = await burst(jobOf('FuzzyRank = true; Rank = other.DroverSite == "alpha" ? 2 : 0;'), 1000);
    expect(Math.abs(alpha - 750)).toBeLessThan(40);
  });
});
