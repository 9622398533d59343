// `drover mpi start` on two real hosts, as an ordinary user. Each host has a /tmp of its own.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { drover } from "./support/drover.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";

test("the program's options are not taken for Drover's", async () => {
  const { status, stderr } = await drover(["mpi", "start", "-np", "none", "program", "--version"]);
  expect([status, stderr]).toEqual([2, 'drover: -np: expected a number from 1 to 10000000, not "none"\n']);
  expect((await drover(["help", "mpi", "start"])).stdout).toContain("-npnode N");
});

describeWith(labNeeds(), "drover mpi start", () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    cpSync(join(REPOSITORY, "examples/jobs/mpi"), join(lab.share, "example"), { recursive: true });
    await lab.verb("start", "alpha2", "sshd");
  });
  afterAll(() => lab?.down());

  const withPreamble = (script: string) =>
    `exec 2>&1; set -e; bin=${lab.dir}/bin; start() { ${lab.drover.join(" ")} mpi start "$@"; }\n${script}`;

  /** Runs the script on the first node of a job that has both, and gives all that it prints. */
  async function inJob(name: string, slotsANode: number, script: string): Promise<string> {
    const submit = `sbatch -Q --wait -N2 --ntasks-per-node=${slotsANode} -o ${name}.log || echo "job failed"; cat ${name}.log`;
    return lab.sh("alpha-ctl", submit, { user: "labuser", input: `#!/bin/bash\n${withPreamble(script)}` });
  }
  const ranksIn = (output: string) => [...output.matchAll(/^rank (\d of \d on \w+)/gm)].map(([, rank]) => rank).sort();
  const filesOnSecond = (pattern: string) => lab.sh("alpha2", `find /tmp -maxdepth 1 -name '${pattern}'`);

  test.concurrent.each(["openmpi", "mpich"])(
    "the example with %s, from a folder that is not shared",
    async (flavour) => {
      const output = await inJob(
        flavour,
        2,
        `mkdir -p "/tmp/${flavour} job"; cp -r example "/tmp/${flavour} job"; cd "/tmp/${flavour} job/example"
       start -vv -t ${flavour} -pre hooks.sh -post hooks.sh -- pi; cat ranks.txt; ls -A`,
      );
      expect(output).toContain("pi is 3.14159265, by 4 ranks");
      expect(ranksIn(output)).toEqual(["0 of 4 on alpha1", "1 of 4 on alpha1", "2 of 4 on alpha2", "3 of 4 on alpha2"]);
      expect(output.includes("/finalize.so")).toBe(flavour === "mpich");
      expect(output).toContain("collect ok: 2 files from alpha2");
      expect(output).not.toMatch(/warning|failed|^\.drover-mpi/m);
      expect(await filesOnSecond(`${flavour} job`)).toBe("");
    },
  );

  test.concurrent("a shared folder is not copied, but a program that only the first host has is", async () => {
    const output = await inJob(
      "shared",
      1,
      "cp $bin/hello.mpich /tmp/solver; start --report shared.json /tmp/solver; cat shared.json",
    );
    expect(ranksIn(output)).toEqual(["0 of 2 on alpha1", "1 of 2 on alpha2"]);
    const { result, stages } = JSON.parse(output.slice(output.indexOf("{")));
    expect(result).toEqual({ kind: "exited", exitCode: 0 });
    expect(stages[3]).toMatchObject({ stage: "distribute", status: "ok", message: "copied /tmp/solver to alpha2" });
    expect(await filesOnSecond(".drover-mpi-*")).toBe("");
  });

  test.concurrent("srun with the wrong plugin is refused", async () => {
    const output = await inJob(
      "srun",
      1,
      "start -d 'MPI_MPICH_MPIEXEC=srun --mpi=pmix' $bin/hello.mpich || echo status $?",
    );
    expect(output).toMatch(/^drover: launch failed: srun --mpi=pmix does not fit this MPI.*\nstatus 1\n$/);
  });

  test.concurrent("a failed program's files are collected, and a folder that was there stays", async () => {
    await lab.sh("alpha2", "mkdir /tmp/there; echo own >/tmp/there/own", { user: "labuser" });
    const output = await inJob(
      "there",
      1,
      `mkdir /tmp/there; cd /tmp/there; echo old >state
       start -t mpich sh -c 'hostname >log; [ $PMI_RANK = 0 ] || { echo new >state; exit 3; }' || echo status $?; grep . *`,
    );
    expect(output).toMatch(/status 3\nlog:alpha1\nlog.alpha2:alpha2\nstate:new\n$/);
    expect(await lab.sh("alpha2", "ls -A /tmp/there")).toBe("log\nown\nstate\n");
  });

  test.concurrent("a host that is lost is not taken for the program's exit code", async () => {
    const script = `printf '#!/bin/sh\\n[ ! -e /tmp/lost/cut ] && exec ssh "$@"\\n' >agent; chmod +x agent
      export MPI_START_SSH_AGENT=$PWD/agent LSB_MCPU_HOSTS='alpha1 1 alpha2 1'
      mkdir /tmp/lost; cd /tmp/lost
      start -t openmpi sh -c '[ $OMPI_COMM_WORLD_RANK = 1 ] || { touch cut; exit 9; }' || echo status $?`;
    const output = await lab.sh("alpha1", withPreamble(script), { user: "labuser" });
    expect(output).toMatch(/launch failed: the launcher exited with status 9, and a host seems lost: .*\nstatus 1\n$/);
  });

  test.concurrent.each([
    ["pbs", "openmpi", "printf 'alpha1\\nalpha2\\n' >hosts; export PBS_NODEFILE=$PWD/hosts"],
    [
      "sge",
      "mpich",
      "printf 'alpha1 1 q UNDEFINED\\nalpha2 1 q UNDEFINED\\n' >hosts; export PE_HOSTFILE=$PWD/hosts MPI_START_SSH_AGENT=ssh",
    ],
  ])("the variables of %s, with %s over ssh", async (scheduler, flavour, variables) => {
    const script = `mkdir /tmp/${scheduler}; cd /tmp/${scheduler}; cp $bin/hello.${flavour} hello; ${variables}
      start -x 'GREETING=a b' sh -c 'echo "$GREETING $MPI_START_SCHEDULER" >from-$(hostname); exec $0' ./hello; cat from-alpha2`;
    const output = await lab.sh("alpha1", withPreamble(script), { user: "labuser" });
    expect(ranksIn(output)).toEqual(["0 of 2 on alpha1", "1 of 2 on alpha2"]);
    expect(output).toContain(`a b ${scheduler}\n`);
  });
});
