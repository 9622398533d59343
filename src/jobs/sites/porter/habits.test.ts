import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { orderFor } from "../../../../test/support/attempts.ts";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { jobOf, knownSite, wishOf } from "../../../../test/support/matching.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { specAt } from "../../../contracts/job-habits.ts";
import { habitsOf } from "../../../contracts/site-habits.ts";
import { SITE_KEYS } from "../../../contracts/site-list.ts";
import { createPlacer } from "../../matching/placer.ts";
import { describeSite } from "./describe.ts";
import { withHabits } from "./habits.ts";
import { qsubOptions } from "./pbs-request.ts";
import { sbatchOptions } from "./slurm-request.ts";

const siteOf = (keys: object) => habitsOf(SITE_KEYS.sites.parse([{ name: "a", batch: "slurm", ...keys }])?.[0] ?? {});

function orderAt(keys: object, jdl: string, forGuest = false) {
  const { payload, resources } = specAt(jobOf(jdl), "a");
  return withHabits({ ...orderFor({}), payload, resources }, { habits: siteOf(keys), forGuest });
}

const asked = (keys: object, jdl = "", forGuest = false) => sbatchOptions(orderAt(keys, jdl, forGuest), "/w", []);

describe("a site's habits and a job's", () => {
  const site = {
    account: "chem",
    qos: "short",
    sbatch_options: ["-C ib", "--mem-per-cpu=1G", "-x n1", "--gres=tmp:1"],
  };

  test("the site's hold where the job says nothing", () => {
    const own = [
      "--account=chem",
      "--qos=short",
      "--constraint=ib",
      "--mem-per-cpu=1G",
      "--exclude=n1",
      "--gres=tmp:1",
    ];
    expect(asked(site)).toEqual(expect.arrayContaining(own));
  });

  test("the job's replace them, and lists are joined", () => {
    const words = asked(
      site,
      'Account = "bio"; QOS = "long"; Memory = "1G"; GPUNumber = 2; SbatchOptions = "-C eth -x n2"',
    );
    const own = ["--account=bio", "--qos=long", "--constraint=eth", "--exclude=n1,n2", "--gres=gpu:2,tmp:1"];
    expect(words).toEqual(expect.arrayContaining(own));
    expect(words.join()).not.toMatch(/=ib|mem-per-cpu/);
  });

  test("the site's setup comes first, and AtSite replaces the job's", () => {
    const jdl =
      'Setup = "b"; Account = "x"; AtSite = [ A = [ Setup = {"c", "d"}; Account = "y" ]; z = [ QOS = "no" ] ]';
    const { payload, resources } = orderAt({ setup: "a", launcher: "srun --mpi=pmi2" }, jdl);
    expect(payload).toMatchObject({ setup: ["a", "c", "d"], launcher: ["srun", "--mpi=pmi2"] });
    expect(resources).toMatchObject({ account: "y", qos: undefined });
    expect(() => jobOf('AtSite = [ a = [ Acount = "y" ] ]')).toThrow("did you mean Account?");
  });

  test("a head's user cannot change what the site sets, nor pass options that are not known", () => {
    expect(() => asked(site, 'Account = "bio"', true)).toThrow("the site sets the account chem");
    expect(() => asked(site, 'SbatchOptions = "--constr=eth"', true)).toThrow("the site sets --constraint=ib");
    expect(() => asked(site, 'SbatchOptions = "--plugin-option"', true)).toThrow("not an option that a head passes");
    expect(() => asked({ partition: "x" }, 'QueueName = "main"', true)).toThrow("takes jobs in x, not in main");
    expect(asked({ partition: "x" }, 'QueueName = "main"; SbatchOptions = "--plugin-option"')).toContain(
      "--plugin-option",
    );
  });

  test.for([
    "--requeue",
    "--requ",
    "-Jx",
    "-OW",
    "--array=1-2",
    "--out=x",
    "--wrap=x",
    "--gres=gpu:1",
    "-k",
    "x.sh",
    "--",
  ])("%s is refused from a site, a job and an order", (option) => {
    const message = /cannot be passed to sbatch|expected an option/;
    expect(() => siteOf({ sbatch_options: option })).toThrow(message);
    expect(() => jobOf(`SbatchOptions = "${option}"`)).toThrow(message);
    expect(() => withHabits(orderFor({ resources: { sbatchOptions: [option] } }), {})).toThrow(message);
  });
});

test("a site is described with the MPI of its setup, and with the partitions of its account open", async () => {
  const dir = scratchDir({ mpiexec: "#!/bin/sh\necho 'mpiexec (Open MPI) 9.8.7'\n" });
  chmodSync(join(dir, "mpiexec"), 0o755);
  const partitions = [{ allowedAccounts: ["chem"] }, { allowedAccounts: ["bio"] }];
  const described = (keys: object) =>
    describeSite({
      scheduler: { state: async () => ({ partitions }) },
      settings: { habits: siteOf(keys) },
      workdir: { own: dir },
    });
  const { mpi, batch } = await described({ setup: `PATH=${dir}:$PATH`, account: "chem" });
  expect(mpi).toContainEqual({ flavour: "OPENMPI", version: "9.8.7" });
  expect(batch.partitions).toEqual([{}, partitions[1]]);
  expect((await described({ setup: "false" })).mpi).toEqual([]);
});

test("ranks with several CPUs", () => {
  const order = orderAt({}, "CpuNumber = 12; HostNumber = 2; CpusPerRank = 4");
  expect(sbatchOptions(order, "/w", [])).toEqual(expect.arrayContaining(["--ntasks=3", "--cpus-per-task=4"]));
  expect(qsubOptions("openpbs", order, [])).toContain("select=1:ncpus=8:mpiprocs=2+1:ncpus=4:mpiprocs=1");
  expect(qsubOptions("torque", orderAt({}, "CpuNumber = 8; CpusPerRank = 4"), [])).toContain("nodes=2:ppn=4");
  expect(() => jobOf("CpuNumber = 6; CpusPerRank = 4")).toThrow("6 CPUs cannot be divided into ranks of 4");
});

test("a job with its own setup matches a site that publishes no such MPI", async () => {
  const site = knownSite("alpha");
  const tags = { GlueHostApplicationSoftwareRunTimeEnvironment: ["OPENMPI"] };
  const ads = site.ads.map((ad) => ({ ...ad, attributes: { ...ad.attributes, ...tags } }));
  const placer = createPlacer({ clock: new ManualClock(), sites: () => [{ ...site, ads }] });
  const matches = async (jdl: string) => (await placer.explain(wishOf(jobOf(`JobType = "MPICH"; ${jdl}`)))).matches;
  expect(await matches("")).toEqual([]);
  expect(await matches('Setup = "module load mpich"')).not.toEqual([]);
});

describe("the partition for overtaking", () => {
  const settings = {
    habits: { partition: ["main"] },
    forGuest: true,
    overtaking: { partition: "urgent", maxSeconds: 600 },
  };
  const ask = (jdl: string, immediate?: { looksFree: boolean }) => {
    const { payload, resources } = jobOf(jdl);
    return withHabits({ ...orderFor({}), queue: "urgent", payload, resources, immediate }, settings).resources
      .wallSeconds;
  };
  const NOW = { looksFree: false };

  test("takes an interactive job for a bounded time", () => {
    expect([ask("Interactive = true;", NOW), ask('Interactive = true; WallTime = "2m";', NOW)]).toEqual([600, 120]);
    expect(() => ask('Interactive = true; WallTime = "11m";', NOW)).toThrow("may run for 10m at most");
  });

  test("takes no batch job, and none that would wait there", () => {
    expect(() => ask('QueueName = "urgent";', NOW)).toThrow("only for interactive jobs");
    expect(() => ask("Interactive = true;")).toThrow("only for interactive jobs");
  });
});
