// An ordinary user's sbatch scripts and modules on real Slurm and Lmod.

import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";

const HOST = "alpha-ctl";

describeWith([...labNeeds(), needs.file("/usr/share/lmod/lmod/libexec/lmod")], "a site's habits", () => {
  let lab: Lab;
  const asUser = () => ({ user: "labuser", env: { DROVER_HOME: `${lab.share}/home` } }) as const;
  const read = (path: string): string => readFileSync(join(lab.share, path), "utf8");
  const lines = (path: string): string[] => read(path).trim().split("\n").sort();

  async function submit(file: string, text: string, status = 0): Promise<JobDetail> {
    writeTree(lab.share, { [`jobs/${file}`]: text });
    const argv = [...lab.drover, "job", "submit", `jobs/${file}`, "--dir", `${file}.out`, "--json"];
    const run = await lab.exec(HOST, argv, asUser());
    expect(run.status, run.stdout + run.stderr).toBe(status);
    return JSON.parse(run.stdout);
  }

  async function inSlurm(batchId: string | null | undefined): Promise<Record<string, string>> {
    const text = await lab.sh(HOST, `scontrol -o show job ${batchId}`);
    return Object.fromEntries(Array.from(text.matchAll(/(\S+?)=(\S*)/g), ([, name, value]) => [name, value]));
  }

  beforeAll(async () => {
    const slurmConf = "PartitionName=usual Nodes=ALL MaxTime=60";
    lab = await Lab.up({ sites: ["alpha"], slurmConf });
    mkdirSync(join(lab.share, "jobs"));
    writeTree(lab.share, { "modules/solver/1.lua": `setenv("SOLVER", "1") prepend_path("PATH", "${lab.dir}/bin")` });
    const input = `sites:
      - name: campus
        batch: slurm
        setup: [module use ${lab.share}/modules, export OMPI_MCA_mpi_yield_when_idle=1]
        account: chem
        partition: usual
        launcher: srun --mpi=pmi2
        sbatch_options: --comment=site`;
    await lab.sh(HOST, "mkdir home; cat >home/drover.yaml", { ...asUser(), input });
  });
  afterAll(() => lab?.down());

  test.concurrent("a script gets what sbatch would give it, its srun works, and its output comes back", async () => {
    writeTree(lab.share, { "jobs/data/in.txt": "input\n" });
    const script = `#!/bin/bash
#SBATCH -N2 --tasks-per-node 1 -c 2 # -c 4
#SBATCH -t 0-0:07 --mem=100 -p main
#SBATCH -J "two words" --comment='a#b'
module load solver
#SBATCH -t 9
cd "$SLURM_SUBMIT_DIR"
srun --mpi=pmix hello.openmpi >ranks
echo "$SLURM_JOB_NAME $SLURM_CPUS_PER_TASK $(cat data/in.txt)"
`;
    const [attempt] = (await submit("run.sh", script)).attempts;
    expect(lines("run.sh.out/ranks")).toEqual(["rank 0 of 2 on alpha1 sum 1", "rank 1 of 2 on alpha2 sum 1"]);
    expect(read(`run.sh.out/slurm-${attempt?.batchId}.out`)).toBe("two words 2 input\n");
    expect(readdirSync(join(lab.share, "run.sh.out"))).not.toContain("data");

    const own = await inSlurm((await lab.sh(HOST, "sbatch --parsable --hold jobs/run.sh", asUser())).trim());
    const drovers = await inSlurm(attempt?.batchId);
    for (const field of [
      "NumTasks",
      "CPUs/Task",
      "NtasksPerN:B:S:C",
      "TimeLimit",
      "MinMemoryNode",
      "Partition",
      "Comment",
    ]) {
      expect(drovers[field], field).toBe(own[field] ?? "missing");
    }
  });

  test.concurrent("an array", async () => {
    await submit(
      "array.sh",
      "#!/bin/sh\n#SBATCH -a 3,8 -o t%a\nsrun echo $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT\n",
    );
    const paths = readdirSync(join(lab.share, "array.sh.out"), { recursive: true, encoding: "utf8" });
    const outputs = paths
      .filter((path) => /\/t\d$/.test(path))
      .map((path) => path.slice(-2) + read(`array.sh.out/${path}`));
    expect(outputs.sort()).toEqual(["t33 of 2\n", "t88 of 2\n"]);
  });

  test.concurrent("a program from a module is one world under the site's srun, partition and account", async () => {
    const { attempts } = await submit(
      "mpi.jdl",
      `JobType = "MPI"; CpuNumber = 4; HostNumber = 2; CpusPerRank = 2; Setup = "module load solver";
       Executable = "hello.mpich"; StdOutput = "ranks"; OutputSandbox = "ranks";`,
    );
    expect(lines("mpi.jdl.out/ranks")).toEqual(["rank 0 of 2 on alpha1 sum 1", "rank 1 of 2 on alpha2 sum 1"]);
    expect(JSON.stringify(attempts)).toContain("srun --mpi=pmi2");
    expect(await inSlurm(attempts[0]?.batchId)).toMatchObject({ Partition: "usual", Account: "chem", Comment: "site" });
  });

  test.concurrent("scripts as the stages of a workflow, with an old result beside them", async () => {
    writeTree(lab.share, {
      "jobs/first.sh": "#!/bin/sh\nsrun echo new >middle\n",
      "jobs/second.sh": "#!/bin/sh\ncp middle end\n",
      "jobs/middle": "old\n",
    });
    const nodes = 'a = [ File = "first.sh" ]; b = [ File = "second.sh"; InputFrom = "a" ]';
    await submit("dag.jdl", `Type = "dag"; Nodes = [ ${nodes} ]; Dependencies = { {a, b} };`);
    expect(read("dag.jdl.out/b/end")).toBe("new\n");
    expect(readdirSync(join(lab.share, "dag.jdl.out/b"))).not.toContain("middle");
  });

  test.concurrent("a module that is not there is named", async () => {
    const job = await submit(
      "bad.jdl",
      'Executable = "/bin/true"; Setup = "module load absent"; ShallowRetryCount = 0;',
      1,
    );
    expect(job.state).toBe("aborted");
    expect(job.attempts[0]?.reason).toMatch(/the setup line `module load absent` failed .*unknown/);
  });
});
