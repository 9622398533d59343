// Real jobs on real Slurm: their use of a node, their phases, the process checks and the history.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { RunCommand } from "../src/base/command.ts";
import { SlurmBatch } from "../src/batch/slurm/slurm-batch.ts";
import type { NodeDetail } from "../src/contracts/api.ts";
import type { JobRun } from "../src/contracts/jobs.ts";
import { drover } from "./support/drover.ts";
import { describeWith, needs } from "./support/peers.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

test.each([[["staging"]], [[]], [["two", "words"]], [["--what"]]])("phase %j fails no script", async (words) => {
  const { status, stdout, stderr } = await drover(["phase", ...words]);
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
  expect(stderr).toContain("the phase is not recorded");
});

describeWith([...siteNeeds(), needs.program("slurmdbd"), needs.program("mariadbd")], "jobs", () => {
  let site: Site;
  let phase: string;
  beforeAll(async () => {
    site = await Site.up({ lab: { accounting: true } });
    phase = `${site.lab.drover.join(" ")} phase`;
    await site.start();
  });
  afterAll(() => site?.lab.down());

  const submit = async (flags: string, script: string) => {
    const argv = ["sbatch", "--parsable", ...flags.split(" "), "--wrap", script];
    return (await site.lab.exec(CONTROLLER, argv, { user: "labuser" })).stdout.trim();
  };
  const check = async (node: string, keys: object) => {
    const config = join(site.lab.share, "one-check.yaml");
    writeFileSync(config, JSON.stringify({ default_checks: false, checks: [{ id: "x", ...keys }] }));
    const { stdout } = await site.lab.exec(node, [...site.lab.drover, "check", "--json", "--config", config]);
    const [{ status, message }] = JSON.parse(stdout).checks;
    return `${status}: ${message}`;
  };
  const history = (...flags: string[]) => site.json<JobRun[]>("history", ...flags);
  let long = "";

  test("a job's use is its own, whatever it calls itself", async () => {
    const work = `SLURM_JOB_ID=999 ${phase} running; exec bash -c 'exec -a "slurmstepd: [999.0]" yes >/dev/null'`;
    long = await submit("-N2 --job-name=long", `${phase} staging; ${work}`);
    await eventually(async () => {
      const [{ readings }] = await site.json<[NodeDetail]>("node", "show", "alpha1");
      expect(readings[`job.processes{${long}}`]).toBe(1);
      expect(readings[`job.cpu_percent{${long}}`]).toBeGreaterThan(1);
      expect(readings[`job.memory_bytes{${long}}`]).toBeLessThan(10e6);
      expect(Object.keys(readings).join()).not.toContain("999");
      expect(await site.succeed("node", "show", "alpha1")).toMatch(/labuser +running +running +long/);
    });
  });

  test("a phase from outside the job is refused", async () => {
    const options = { user: "labuser2", env: { SLURM_JOB_ID: long } } as const;
    const { status, stderr } = await site.lab.exec("alpha1", [...site.lab.drover, "phase", "saving"], options);
    expect([status, stderr]).toEqual([0, expect.stringContaining("in no job on this node")]);
  });

  test("a user may be on a node that their job holds, even where it has no process", async () => {
    site.lab.spawn("alpha2", ["sleep", "600"], { user: "labuser" });
    await eventually(async () => {
      expect(await check("alpha2", { check: "stray", by: "lineage" })).toMatch(/^critical: labuser has 1 process/);
    });
    expect(await check("alpha2", { check: "stray" })).toBe("ok: no stray processes");
    site.lab.spawn("alpha2", ["sleep", "600"], { user: "labuser2" });
    await eventually(async () => {
      expect(await check("alpha2", { check: "stray" })).toMatch(/^critical: labuser2 has 1 process and no job here/);
    });
  });

  test("a job's process is a runaway only if jobs are included", async () => {
    const runaway = { check: "runaway", max_resident: "1K", user: "labuser", match: "^slurmstepd:$" };
    expect(await check("alpha1", runaway)).toMatch(/^ok/);
    expect(await check("alpha1", { ...runaway, in_jobs: true })).toMatch(/^critical: yes \(pid \d+, labuser\)/);
  });

  test("jobs and phases from while the head was down reach the history once", async () => {
    await site.stop(CONTROLLER, "SIGKILL");
    await submit("--wait --array=1-2 -w alpha2 --job-name=a|b\nc", `${phase} saving; exit 3`);
    await eventually(async () => {
      expect(await site.lab.sh(CONTROLLER, "sacct -anX -o State")).toMatch(/FAILED.*FAILED/s);
    });
    await site.startHead();
    const told = ({ id, outcome, exitCode, nodes, phases }: JobRun) =>
      `${id} ${outcome} ${exitCode} ${nodes} ${phases.map(({ name }) => name)}`;
    await eventually(async () => {
      expect((await history()).map(told).sort()).toEqual([
        `${long} running null alpha1,alpha2 staging,running`,
        "2_1 failed 3 alpha2 saving",
        "2_2 failed 3 alpha2 saving",
      ]);
    });
    expect(await history("--node", "alpha1", "--user", "labuser", "--since", "1h")).toHaveLength(1);
    expect(await site.succeed("history")).toMatch(/2_1 +labuser .* failed \(3\) +alpha2 +a\|b c +saving /);
  });

  test("Slurm's own records, in any form, are the runs that the head has seen", async () => {
    const format = "JobID,JobName,State,NodeList,Start,End";
    await site.lab.sh(CONTROLLER, `sacct -aP -o ${format} | gzip > runs.gz; sacct -a --json > runs.json`);
    const files = ["runs.gz", "runs.json"].map((name) => join(site.lab.share, name));
    expect(await site.json("import", "jobs", ...files)).toMatchObject(files.map(() => ({ added: 0, known: 2 })));
  });

  test("with and without accounting, Slurm tells the same ends; only accounting has a requeued run", async () => {
    const plain = join(site.lab.share, "plain.conf");
    writeFileSync(plain, await site.lab.sh(CONTROLLER, "grep -v ^Accounting /etc/slurm/slurm.conf"));
    const ends = async (extra: Record<string, string>) => {
      const run: RunCommand = async (argv, { env = {} }) => {
        const own = Object.entries(env).filter(([name]) => /^(SLURM|SQUEUE)_/.test(name)) as [string, string][];
        const outcome = await site.lab.exec(CONTROLLER, argv, { env: { ...Object.fromEntries(own), ...extra } });
        return { kind: "exited", truncated: false, ...outcome };
      };
      return (await new SlurmBatch({ run }).endedJobs(Date.now() - 600_000)).sort((a, b) => a.id.localeCompare(b.id));
    };
    await site.lab.sh(CONTROLLER, `scontrol requeuehold ${long}`);
    const remembered = await ends({ SLURM_CONF: plain });
    expect(remembered).toHaveLength(2);
    await eventually(async () => {
      expect(await ends({})).toEqual([expect.objectContaining({ id: long, outcome: "requeued" }), ...remembered]);
    });
  });

  test("the completion log adds the run that is new, and only once", async () => {
    await site.stop(CONTROLLER);
    const log = join(site.lab.share, "jobcomp");
    // A name with a line break breaks its record.
    writeFileSync(log, readFileSync(join(site.lab.dir, "alpha/jobcomp.txt"), "utf8").replaceAll("b\nc", "b"));
    expect(await site.json("import", "jobs", log, log)).toMatchObject([{ invalid: 0 }, { added: 0, known: 3 }]);
  });

  test("a stopped slurmd is running, and does not answer", async () => {
    const service = { check: "service", name: "slurmd" };
    expect(await check("alpha2", service)).toBe("ok: slurmd answers");
    await site.lab.sh("alpha2", "kill -STOP $(cat /run/slurmd.pid)");
    expect(await check("alpha2", { ...service, timeout: "1s" })).toMatch(/^critical: slurmd does not answer/);
    await site.lab.verb("stop", "alpha2", "slurmd");
    expect(await check("alpha2", service)).toMatch(/^critical: slurmd does not answer/);
  });
});
