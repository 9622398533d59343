import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { jobOf, knownSite, wishOf } from "../../../test/support/matching.ts";
import { FAILED, jobProbeResult, PASSED } from "../../../test/support/probe-verdicts.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import type { ProbeResult } from "../../contracts/probes.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import { formatAd } from "../../info/glue/ads.ts";
import { verdictsOf } from "../../info/verdicts/verdicts.ts";
import { gatherInputs } from "../jdl/gather-inputs.ts";
import { readJobFile, readJobText } from "../jdl/job-file.ts";
import { matchOffer, readAdsFile } from "./ads-file.ts";
import { createPlacer, type PlacerOptions } from "./placer.ts";
import { RecoveryWatch } from "./recovery.ts";

const has = (tag: string) => `Member("${tag}", other.GlueHostApplicationSoftwareRunTimeEnvironment)`;
const OPEN_MPI_JOB = 'JobType = "openmpi"; CpuNumber = 2;';
const ANY_MPI_JOB = 'JobType = "mpi"; CpuNumber = 2;';

function probedSite(name: string, ...results: ProbeResult[]): KnownSite {
  return knownSite(name, (model) => {
    for (const subCluster of model.subClusters) subCluster.tags = ["MPI-START", "OPENMPI", "MPICH"];
    model.probes = results.flatMap(verdictsOf);
  });
}

const placerOf = (sites: KnownSite[], options: Partial<PlacerOptions> = {}) =>
  createPlacer({ clock: new ManualClock(), sites: () => sites, ...options });

async function sitesFor(spec: JobSpec, sites: KnownSite[], options: Partial<PlacerOptions> = {}) {
  const { matches } = await placerOf(sites, options).explain(wishOf(spec));
  return [...new Set(matches.map(({ site }) => site))];
}

const BROKEN = [
  probedSite("no-openmpi", jobProbeResult("simple", { openmpi: FAILED, mpich: PASSED })),
  probedSite("no-mpich", jobProbeResult("simple", { openmpi: PASSED, mpich: FAILED })),
  probedSite("none", jobProbeResult("simple", { openmpi: FAILED, mpich: FAILED })),
];
const OPEN_TO = {
  openmpi: ["no-mpich"],
  mpich: ["no-openmpi"],
  both: [],
  any: ["no-openmpi", "no-mpich"],
  "no MPI": ["no-openmpi", "no-mpich", "none"],
};

test.each([
  [OPEN_MPI_JOB, "openmpi"],
  ['JobType = "mpich";', "mpich"],
  [`${OPEN_MPI_JOB} Setup = "module load openmpi";`, "openmpi"],
  [ANY_MPI_JOB, "any"],
  [`${ANY_MPI_JOB} Environment = "I2G_MPI_TYPE=mpich2";`, "mpich"],
  [`CpuNumber = 2; Requirements = ${has("MPI-START")} && ${has("OPENMPI")};`, "openmpi"],
  [`CpuNumber = 2; Requirements = ${has("MPI-START")};`, "any"],
  [`CpuNumber = 2; Requirements = ${has("MPICH")} && ${has("OPENMPI")};`, "both"],
  [`CpuNumber = 2; Requirements = ${has("MPICH")} || ${has("OPENMPI")};`, "any"],
  [`CpuNumber = 2; Requirements = ${has("MPICH")} || (${has("MPICH2")});`, "mpich"],
  [`CpuNumber = 2; Requirements = ${has("MPICH")} || other.DroverGPUs > 0;`, "no MPI"],
  [`CpuNumber = 2; Requirements = !${has("MVAPICH")};`, "no MPI"],
  [`Requirements = ${has("OPENMPI")};`, "no MPI"],
  ["CpuNumber = 8;", "no MPI"],
  [`${OPEN_MPI_JOB} IgnoreProbes = true;`, "no MPI"],
  [`${OPEN_MPI_JOB} IgnoreProbes = false;`, "openmpi"],
])("%s goes where a job of %s may", async (jdl, need) => {
  expect(await sitesFor(jobOf(jdl), BROKEN)).toEqual(OPEN_TO[need]);
});

test.each([
  ["mpi-start", "-t mpich ./a", "mpich"],
  ["/usr/bin/mpirun.openmpi", "./a", "openmpi"],
  ["/usr/bin/mpiexec", "-t mpich", "any"],
  ["/usr/bin/srun", "./a", "no MPI"],
])("the command %s %s", async (executable, words, need) => {
  const [{ spec }] = readJobText("a.jdl", `Executable = "${executable}"; Arguments = "${words}"; CpuNumber = 2;`).jobs;
  expect(await sitesFor(spec, BROKEN)).toEqual(OPEN_TO[need]);
});

test.each([
  ["exec mpi-start -v -- pi", "any"],
  ["make && $I2G_MPI_START -t openmpi pi", "openmpi"],
  ["mpiexec.mpich ./a\nsrun hostname", "mpich"],
  ["# mpirun ./a\necho mpirun\nsrun ./a", "no MPI"],
])("the script %j", async (script, need) => {
  const jdl = 'Executable = "a.sh"; InputSandbox = "a.sh"; CpuNumber = 2;';
  const dir = scratchDir({ "a.sh": `#!/bin/sh\n${script}\n`, "a.jdl": jdl });
  const [{ spec }] = await gatherInputs(readJobFile(join(dir, "a.jdl")));
  expect(await sitesFor(spec, BROKEN)).toEqual(OPEN_TO[need]);
});

test("either job probe keeps a job away, and nothing short of CRITICAL does", async () => {
  const passed = jobProbeResult("simple", { openmpi: PASSED });
  const sites = [
    probedSite("complex", passed, jobProbeResult("complex", { openmpi: FAILED })),
    probedSite("whole", jobProbeResult("simple", {}, { status: "CRITICAL" })),
    probedSite("env", passed, { ...passed, probe: "env", status: "CRITICAL" }),
    probedSite("warning", jobProbeResult("simple", { openmpi: { status: "WARNING" } })),
    probedSite("unknown", jobProbeResult("simple", {}, { status: "UNKNOWN" })),
    probedSite("unprobed"),
  ];
  for (const jdl of [OPEN_MPI_JOB, ANY_MPI_JOB]) {
    expect(await sitesFor(jobOf(jdl), sites)).toEqual(["env", "warning", "unknown", "unprobed"]);
  }
  expect(await sitesFor(jobOf(OPEN_MPI_JOB), sites, { ignoresProbes: () => true })).toHaveLength(sites.length);
});

test("the match, the waiting job and a file of ads all say why", async () => {
  const [site] = BROKEN;
  const wish = wishOf(jobOf(OPEN_MPI_JOB));
  const clause = "Open MPI that passes its probes";
  const because =
    "the simple probe is CRITICAL for Open MPI (stage compile, 2030-01-01T00:00:00Z); IgnoreProbes = true overrides this";
  expect((await placerOf([site]).explain(wish)).rejected[0].failed).toEqual([{ clause, because }]);
  expect(await placerOf([site]).place(wish)).toEqual({
    unmatched: expect.stringContaining(`${clause}, but ${because}`),
  });

  // So many that they are judged in groups.
  const lines = Array.from({ length: 200 }, () => BROKEN.map(({ ads }) => formatAd(ads[0]))).flat();
  const { matches, rejected } = matchOffer(wish.spec, readAdsFile(join(scratchDir({ ads: lines.join("\n") }), "ads")));
  expect(matches.map((match) => match.site)).toEqual(Array(200).fill("no-mpich"));
  expect(rejected[0].failed).toEqual([{ clause, because }]);
});

test("a job that names no flavour goes last to where one is broken, whatever its Rank", async () => {
  const sites = [BROKEN[0], probedSite("unprobed")];
  const spec = jobOf(`${ANY_MPI_JOB} Rank = other.DroverSite == "no-openmpi" ? 1 : 0;`);
  expect(await sitesFor(spec, sites)).toEqual(["unprobed", "no-openmpi"]);
  expect((await placerOf(sites).explain(wishOf(spec))).warnings).toEqual([
    expect.stringMatching(/^no-openmpi comes after other sites, as the job names no MPI flavour and the simple probe/),
  ]);
});

test("Rank reads the figures, and a site without them comes last or has the job's default", async () => {
  const slow = { status: "OK", latencyUs: 40, bandwidthBytesPerSecond: 1e8 } as const;
  const sites = [
    probedSite("unprobed"),
    probedSite("slow", jobProbeResult("simple", { openmpi: slow })),
    probedSite("fast", jobProbeResult("simple", { openmpi: PASSED })),
  ];
  const order = (rank: string) => sitesFor(jobOf(`${OPEN_MPI_JOB} Rank = ${rank};`), sites);
  expect(await order("-other.DroverMPILatency")).toEqual(["fast", "slow", "unprobed"]);
  expect(await order("other.DroverMPIBandwidthOpenMPI ?: 1e9")).toEqual(["fast", "unprobed", "slow"]);
});

test("waiting jobs are matched again when a failure clears, and sites are watched only until then", async () => {
  const [clock, sites, rematch] = [new ManualClock(), [BROKEN[2]], vi.fn()];
  const look = vi.fn(() => sites);
  const placer = new RecoveryWatch(clock, look, rematch).around(placerOf(sites));
  await placer.place(wishOf(jobOf(OPEN_MPI_JOB)));
  await clock.advance(5000);
  expect(rematch).not.toHaveBeenCalled();
  sites[0] = probedSite("none", jobProbeResult("simple", { openmpi: PASSED, mpich: FAILED }));
  await clock.advance(1000);
  expect(rematch).toHaveBeenCalledOnce();
  look.mockClear();
  expect(await placer.place(wishOf(jobOf(OPEN_MPI_JOB)))).toMatchObject({ site: "none" });
  await clock.advance(5000);
  expect(look).not.toHaveBeenCalled();
});
