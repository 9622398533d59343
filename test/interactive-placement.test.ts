// Where interactive jobs start on a real Slurm of 8 CPUs: by a user's own broker, and through a head that lets them
// overtake. The cases fill the site, so they run one after another.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import { type Daemon, Lab } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { Researcher } from "./support/own-broker.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const CTL = "alpha-ctl";
const SUSPENDING = `PreemptType=preempt/partition_prio
PreemptMode=SUSPEND,GANG
PartitionName=urgent Nodes=ALL PriorityTier=10 PreemptMode=OFF Hidden=YES MaxTime=5`;
const AS_HEAD = ["setpriv", "--reuid=drover", "--regid=drover", "--init-groups", "env", "DROVER_HOME=/srv/head"];

describeWith(siteNeeds(), "interactive jobs on Slurm", () => {
  let lab: Lab;

  function person(user: "labuser" | "labuser2", home: string) {
    const options = () => ({ user, env: { DROVER_HOME: `${lab.share}/${home}` } });
    const run = (...words: string[]) => lab.exec(CTL, [...lab.drover, ...words], options());
    async function json<Answer = JobDetail>(...words: string[]): Promise<Answer> {
      const { status, stdout, stderr } = await run(...words, "--json");
      expect(status, stdout + stderr).toBe(0);
      return JSON.parse(stdout);
    }
    return {
      run,
      json,
      start: (...words: string[]): Daemon => lab.spawn(CTL, [...lab.drover, ...words], options()),
      /** Gives its id, once it runs. */
      async detached(...words: string[]): Promise<string> {
        const { status, stdout, stderr } = await run("run", "--detach", ...words);
        expect(status, stderr).toBe(0);
        await this.until(stdout.trim(), { state: "running" });
        return stdout.trim();
      },
      until: (id: string, wanted: object) =>
        eventually(async () => {
          const job = await json("job", "status", id);
          expect(job).toMatchObject(wanted);
          return job;
        }),
    };
  }
  const ann = person("labuser", "ann");
  const queueing = person("labuser", "queueing");
  const queue = async (): Promise<string[]> =>
    (await lab.sh(CTL, "squeue -ah -t R,S,PD -o '%u %P %T'")).split("\n").filter(Boolean).sort();
  /** A script that ends when `finish` is called with that name. */
  const awaiting = (name: string): string => `until [ -e ${lab.share}/${name}.end ]; do sleep 0.1; done`;
  const finish = (name: string): void => writeTree(lab.share, { [`${name}.end`]: "" });

  /** Someone else's job. */
  async function fill(name: string): Promise<void> {
    await lab.sh(CTL, `sbatch -n 8 -o ${name}.out --wrap '${awaiting(name)}; echo whole'`, { user: "labuser2" });
    await eventually(async () => expect(await queue()).toEqual(["labuser2 main RUNNING"]));
  }

  async function submitHost(name: string): Promise<string> {
    const jdl = `Executable = "${name}.sh"; InputSandbox = "${name}.sh"; CpuNumber = 8; PerformanceLoss = 20; RetryCount = 0;`;
    writeTree(lab.share, { [`${name}.jdl`]: jdl, [`${name}.sh`]: `#!/bin/sh\n${awaiting(name)}\n` });
    const { id } = await ann.json("job", "submit", `${name}.jdl`);
    await ann.until(id, { state: "running" });
    return id;
  }

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"], slurmConf: SUSPENDING });
    await lab.sh(
      CTL,
      `mkdir ann queueing; echo 'site: alpha' >ann/drover.yaml
      echo 'sites: [{ name: alpha, batch: slurm, interactive_start: queue }]' >queueing/drover.yaml`,
      { user: "labuser" },
    );
  });
  afterEach(() => expectNothingLeft(lab, { sites: ["alpha"] }));
  afterAll(() => lab?.down());

  test("free slots are allocated at once, with a batch script's environment, for either MPI", async () => {
    const serial = await ann.run("run", "--", "sh", "-c", 'echo "$SLURM_JOB_PARTITION [$SLURM_STEP_ID]"; exit 3');
    expect(serial).toMatchObject({ status: 3, stdout: "main []\n" });
    expect(await lab.sh(CTL, "scontrol show job")).toContain("BatchFlag=0");
    const worlds = ["openmpi", "mpich"].map((mpi) =>
      ann.run("run", "-n", "4", "-N", "2", "--mpi", mpi, "--", `${lab.dir}/bin/hello.${mpi}`),
    );
    for (const { status, stdout, stderr } of await Promise.all(worlds)) {
      expect([status, stdout.match(/ of 4 on alpha[12] sum 6/g)?.length], stderr).toEqual([0, 4]);
    }
  });

  test("it starts behind batch jobs that Slurm's scheduler has yet to see", async () => {
    const sites = [{ name: "alpha", batch: "slurm", environment: [`PATH=${lab.share}/behind:$PATH`] }];
    const salloc = `#!/bin/sh
case "$*" in *--immediate=*) ;; *) for _ in 1 2; do sbatch -Q -o /dev/null --wrap true; done ;; esac
exec /usr/bin/salloc "$@"`;
    await lab.sh(
      CTL,
      `mkdir behind; echo '${JSON.stringify({ sites })}' >behind/drover.yaml; cat >behind/salloc; chmod +x behind/salloc`,
      { user: "labuser", input: salloc },
    );
    const { stdout, stderr } = await person("labuser", "behind").run("run", "--", "echo", "started");
    expect(stdout, stderr).toBe("started\n");
  });

  test("an allocation is given back when its job is cancelled, and when it has lost its salloc and srun", async () => {
    const started = ["cancelled", "orphan", "empty"].map((name) =>
      ann.detached("--", "sh", "-c", `echo $(hostname) $PPID >at; mv at ${lab.share}/${name}.at; ${awaiting(name)}`),
    );
    const [cancelled, orphan, empty] = await Promise.all(started);
    await lab.sh(
      CTL,
      `cd /srv/labuser/.drover/jobs
      for job in ${orphan} ${empty}; do
        read -r salloc _ <$job-1/salloc; srun=$(pgrep --parent "$salloc")
        kill -KILL -- "$salloc" "-$srun"
      done`,
      { user: "labuser" },
    );
    const [node, runner] = await eventually(() => readFileSync(join(lab.share, "empty.at"), "utf8").trim().split(" "));
    await lab.sh(node, `kill -KILL ${runner}`, { user: "labuser" });
    await ann.json("job", "cancel", cancelled);
    finish("orphan");
    await ann.until(orphan, { state: "done", exitCode: 0 });
    await ann.until(empty, { state: "aborted", attempts: [{ outcome: "deep" }] });
  });

  test("a site that others have just filled says no, and queues only a job that asks to wait", async () => {
    await fill("full");
    const refused = await ann.run("run", "--", "hostname");
    expect(refused).toMatchObject({
      stdout: "",
      stderr: expect.stringMatching(/no site can start it now.*nodes are busy.*--wait/),
    });
    expect([refused.status === 0, await queue()]).toEqual([false, ["labuser2 main RUNNING"]]);
    expect((await queueing.run("run", "--", "hostname")).stderr).toMatch(
      /it would have to queue: (Resources|Priority)/,
    );
    const patient = ann.start("run", "--wait", "--", "hostname");
    await patient.waitFor(/waits as asked, in alpha\/main.*nodes are busy/);
    finish("full");
    await patient.waitFor(/^alpha[12]$/m);
    expect(await patient.exited).toMatchObject({ status: 0 });
    expect(await queueing.run("run", "--", "echo", "by sbatch")).toMatchObject({ status: 0, stdout: "by sbatch\n" });
  });

  test("a site that is full of one's own job shares its slot with one guest at a time, whatever the broker does", async () => {
    const host = await submitHost("host");
    const guest = await ann.detached("--", "sh", "-c", awaiting("guest"));
    await ann.run("broker", "--stop");
    expect((await ann.run("run", "--", "true")).stderr).toContain(`job ${guest} has its slot`);
    expect((await ann.run("job", "status", guest)).stdout).toMatch(`in the slot of job ${host}, which gives up 20%`);
    expect(await queue()).toEqual(["labuser main RUNNING"]);
    await ann.json("job", "cancel", guest);
    expect(await ann.run("run", "--", "sh", "-c", "echo next; exit 4")).toMatchObject({ status: 4, stdout: "next\n" });
    finish("host");
    await ann.until(host, { state: "done", exitCode: 0 });
    await ann.until(guest, { attempts: [{ outcome: "cancelled", guestOf: host }] });
  });

  test("a guest ends with a host that is cancelled in Slurm, and is not run again", async () => {
    await submitHost("doomed");
    const guest = await ann.detached("--", "sh", "-c", awaiting("never"));
    await lab.sh(CTL, "scancel --user=labuser");
    await ann.until(guest, { state: "aborted", attempts: [{ outcome: "deep" }] });
    await eventually(async () => expect(await lab.sh(CTL, "ls /srv/labuser/.drover/jobs")).toBe(""));
  });

  test("through a head, it overtakes another person's batch job, which then goes on", async () => {
    const drover = [...AS_HEAD, ...lab.drover];
    await lab.sh(
      CTL,
      `useradd --system --user-group drover; install -d -o drover -m 700 /srv/head
      echo 'drover ALL=(root) NOPASSWD: ${lab.packageDir}/libexec/drover-helper' >/etc/sudoers.d/drover
      printf 'JOB_ACCOUNTS=labuser\\nNODE=${lab.node}\\n' >/etc/drover/helper.conf
      ${drover.join(" ")} init --site alpha --address ${CTL}; install -m 644 /srv/head/pki/ca.pem ca.pem
      printf 'interval: 500ms\\novertake: { partition: urgent, max_time: 5m }\\n' >/srv/head/drover.yaml`,
    );
    const head = lab.spawn(CTL, [...drover, "head"]);
    await Promise.all([head.waitFor(/head is ready/, 60_000), fill("victim")]);
    const guest = person("labuser", "at-head");
    const [doctor] = await Promise.all([
      lab.exec(CTL, [...drover, "doctor"]),
      guest.json("login", `https://${CTL}:7420`, "--ca", "ca.pem"),
    ]);
    expect(doctor.stdout).toContain("interactive jobs in urgent may suspend those of main, for up to 5m each");

    const id = await guest.detached("--", "sh", "-c", awaiting("urgent"));
    await eventually(async () => expect(await queue()).toEqual(["labuser urgent RUNNING", "labuser2 main SUSPENDED"]));
    writeTree(lab.share, { "sneak.jdl": 'Executable = "/bin/true"; QueueName = "urgent";' });
    expect((await guest.run("job", "match", "sneak.jdl")).stdout).toContain("only for interactive jobs");
    finish("urgent");
    const { attempts } = await guest.until(id, { state: "done", exitCode: 0 });
    expect(attempts.at(-1)).toMatchObject({ queue: "urgent", overtakes: true });
    finish("victim");
    await eventually(async () => expect(await lab.sh(CTL, "cat victim.out")).toBe("whole\n"));
  });
});

test("a full local machine says no, or shares the slot of a job that allows it", async () => {
  const user = new Researcher();
  onTestFinished(() => user.leave());
  user.configure("sites: [{ name: here, batch: local, cpus: 1 }]\n");
  for (const attributes of ["", "PerformanceLoss = 50;"]) {
    const { id } = await user.json("job", "submit", user.describe("long", "sleep 300", attributes));
    await eventually(async () => expect(await user.json("job", "status", id)).toMatchObject({ state: "running" }));
    const { stdout, stderr } = await user.run("run", "--", "echo", "guest");
    await user.json("job", "cancel", id);
    if (attributes === "") expect(stderr).toContain("here/local: the job needs 1 CPU, and the machine has 0 free");
    else expect(stdout, stderr).toBe("guest\n");
    await eventually(() => expect(readdirSync(join(user.home, "jobs"))).toEqual([expect.stringMatching(/^\.drover/)]));
  }
});
