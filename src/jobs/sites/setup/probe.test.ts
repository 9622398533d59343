import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";
import { batchFactsIn } from "./batch-facts.ts";
import { mpiIn } from "./mpi-facts.ts";
import { foldersIn, probeSite } from "./probe.ts";
import { Answers, siteShell } from "./site-shell.ts";

const here = siteShell(async (command) => [...command]);

describe("a script at a site", () => {
  test("gets its variables as text, and its input whole", async () => {
    const value = `it's "$(exit 1)" \`x\` \\n \\c %s !é`;
    const input = (async function* () {
      yield Buffer.from("\0\n".repeat(100_000));
    })();
    const script = 'printf "a greeting"; say value "$value"; say bytes "$(wc -c)"';
    const answers = await here(script, { variables: { value }, input });
    expect([answers.one("value"), answers.one("bytes")]).toEqual([value, "200000"]);
  });

  test("that is never run, or falls silent, is an error", async () => {
    const restricted = siteShell(async () => ["sh", "-c", "echo only sftp is allowed >&2; exit 1"]);
    await expect(restricted("true")).rejects.toThrow("sh exited with status 1: only sftp is allowed");
    const silent = siteShell(async () => ["sleep", "60"]);
    await expect(silent("true", { silenceMs: 50 })).rejects.toThrow("sleep gave no answer within 50ms");
  });
});

describe("the probe", () => {
  /** An account whose login shell reads only this profile, and whose commands are those scripts. */
  function account(profile: string, commands: Record<string, string>) {
    const home = scratchDir();
    const quiet = { mpirun: "", mpiexec: "", "mpirun.openmpi": "", "mpiexec.mpich": "" };
    const scripts = { ...quiet, ...commands, login: `PATH=$HOME/bin:$PATH\n${profile}\neval "$(cat)"` };
    for (const [name, script] of Object.entries(scripts)) {
      writeTree(home, { [`bin/${name}`]: `#!/bin/sh\n${script}\n` });
      chmodSync(join(home, "bin", name), 0o755);
    }
    mkdirSync(join(home, "my scratch"));
    const env = ["env", "-i", "PATH=/usr/bin:/bin", `HOME=${home}`, `SHELL=${home}/bin/login`];
    return { home, shell: siteShell(async (command) => [...env, ...command]) };
  }
  const slurm = {
    sbatch: "echo slurm 24.05.4",
    sinfo: "echo 'cpu*|up|2-00:00:00|90'; echo 'cpu*|up|2-00:00:00|10'; echo 'gpu|drain|infinite|4'",
    scontrol: "echo 'ClusterName             = Big'",
    sacctmgr: `case $3 in user) echo bio ;; *) printf '%s\\n' 'big|bio|normal,long' 'big|phys|normal' 'other|chem|x' ;; esac`,
  };

  test("finds what only a login shell has", async () => {
    const { home, shell } = account(
      `printf Welcome; export SLURM_CONF=/cm/slurm.conf SCRATCH="$HOME/my scratch/" SECRET=x
       module() { printf '%s\\n' /opt/mpi/modules: gcc/12 'openmpi/4.1.6(default)' >&2; }`,
      slurm,
    );
    const facts = await probeSite(shell);
    expect(facts).toMatchObject({ processor: process.arch, home, uid: String(process.getuid?.()), warnings: [] });
    expect(facts.batch).toEqual({
      kind: "slurm",
      version: "24.05.4",
      partitions: [
        { name: "cpu", isDefault: true, state: "up", timeLimit: "2-00:00:00", nodes: 100 },
        { name: "gpu", isDefault: false, state: "drain", timeLimit: "infinite", nodes: 4 },
      ],
      error: null,
      accounts: ["bio", "phys"],
      defaultAccount: "bio",
      qos: ["normal", "long"],
      environment: [`PATH=${home}/bin:$PATH`, "SLURM_CONF=/cm/slurm.conf"],
    });
    expect(facts.mpi).toEqual([{ flavour: "openmpi", version: "4.1.6", module: "openmpi/4.1.6" }]);
    const paths = facts.folders.map(({ path }) => path);
    expect(paths.filter((path) => path.startsWith(home))).toEqual([`${home}/my scratch`, home]);
  });
});

test("PBS is told from Grid Engine by pbsnodes", () => {
  const qsub = ["qsub", "/opt/pbs/bin/qsub"] as const;
  const said = [qsub, ["version", "pbs_version = 23.06.06"], ["queue", "workq   0  0 yes yes"]] as const;
  expect(batchFactsIn(new Answers(said), new Answers([]))).toBeNull();
  expect(batchFactsIn(new Answers([...said, ["pbs", "yes"]]), new Answers([qsub]))).toMatchObject({
    kind: "pbs",
    version: "23.06.06",
    partitions: [{ name: "workq" }],
    environment: [],
  });
});

test.each([
  ["OpenMPI/4.1.5-GCC-12.3.0", "openmpi", "4.1.5"],
  ["mpi/mpich-x86_64", "mpich", null],
  ["mpi/openmpi/5.0.3 <L>", "openmpi", "5.0.3"],
  ["openmpi4/4.1.1", "openmpi", "4.1.1"],
  ["openmpi-4.1.5-gcc-12.2.0-abcdefg", "openmpi", "4.1.5"],
  ["cray-mpich/8.1.27(default)", "cray-mpich", "8.1.27"],
  ["impi/2021.9.0-intel-compilers-2023.1.0", "intelmpi", "2021.9.0"],
  ["mvapich2/2.3.7", "mvapich", "2.3.7"],
])("the module %s is %s", (line, flavour, version) => {
  expect(mpiIn([], [line])).toMatchObject([{ flavour, version }]);
});

test("what only uses an MPI, or is no module, is none", () => {
  expect(mpiIn([], ["hdf5/1.14-openmpi", "OpenMPI/", "mpi4py/3.1", "/opt/mpich:", "openmpi/4;reboot"])).toEqual([]);
});

test("a disk of the login node comes after a shared home", () => {
  const lines = ["xfs|9|/scratch/me", "lustre||/work/me", "nfs|2|/home/me"];
  expect(foldersIn(lines).map(({ path, freeBytes }) => [path, freeBytes])).toEqual([
    ["/work/me", null],
    ["/home/me", 2048],
    ["/scratch/me", 9216],
  ]);
});
