// Verification jobs on the lab's Slurm: as an operator runs them, and as part of a repair.

import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { SelftestReport } from "../src/contracts/selftest.ts";
import type { VerificationRun } from "../src/contracts/verification.ts";
import { drover, droverJson } from "./support/drover.ts";
import { describeWith } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { CONTROLLER, SHORT_SELFTEST, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

describe("drover selftest", () => {
  const short = ["selftest", "--duration=10ms", "--memory-size=4M", "--disk-size=1M"];

  test("measures CPUs, memory and a disk, with no head", async () => {
    const report: SelftestReport = await droverJson([...short, `--disk-dir=${scratchDir()}`]);
    const firstFigures = report.tests.map(({ name, problem, figures: [first] }) => [name, problem, first?.name]);
    expect(firstFigures).toEqual([
      ["cpu", undefined, "speed"],
      ["memory", undefined, "bandwidth"],
      ["disk", undefined, "write"],
    ]);
    for (const { value } of report.tests.flatMap(({ figures }) => figures)) expect(value).toBeGreaterThan(0);
  });

  test("fails on a folder that is gone, and refuses a bad option", async () => {
    const gone = await drover([...short, "--tests=disk", `--disk-dir=${scratchDir()}/gone`]);
    expect(gone).toMatchObject({ status: 1, stdout: expect.stringMatching(/disk +failed +.*gone/) });
    const bad = await drover(["selftest", "--disk-size=0"]);
    expect(bad).toMatchObject({ status: 2, stderr: "drover: --disk-size: expected from 1M to 16G\n" });
  });
});

describeWith(siteNeeds(), "verification jobs on Slurm", () => {
  let site: Site;
  const shared = (name: string): string => join(site.lab.share, name);
  const sh = (script: string) => site.lab.sh(CONTROLLER, script);
  const verify = (nodes: string, ...flags: string[]) => site.drover("node", "verify", "--job", nodes, ...flags);
  const latest = (node: string) => site.json<VerificationRun>("verification", "show", node);
  const untilReleased = () =>
    eventually(async () => expect(await sh("scontrol show res")).toContain("No reservations"));
  const setSpeed = (speed: number) => writeFileSync(shared("speed"), `rate ${speed}\n`);

  // The job's figure is what the test has written, and it tells whether Slurm started it in the reservation.
  const settings = (options: string[] = []) => {
    const script = `cd ${site.lab.share}; cat speed
      [ "\${SLURM_JOB_RESERVATION##drover-*-}" = alpha1 ] && echo reserved 1 || echo reserved 0
      while [ -e hold ]; do touch began; sleep 0.1; done`;
    const values = [
      { name: "rate", pattern: "rate (\\d+)", unit: "Gb/s", tolerance: "10%" },
      { name: "reserved", pattern: "reserved (\\d)" },
    ];
    const jobs = [{ id: "fabric", nodes: "alpha1", run: ["/bin/sh", "-c", script], values }];
    return { verify: { after: "always", options, selftest: SHORT_SELFTEST, jobs } };
  };
  const wasReserved = async () => (await latest("alpha1")).tests.at(-1)?.figures[1]?.value === 1;

  beforeAll(async () => {
    site = await Site.up();
    setSpeed(200);
    await site.start(settings());
  });
  afterAll(() => site?.lab.down());

  test("they run inside a reservation, and are judged by the node's past until it is reset", async () => {
    const first = await verify("alpha[1-2]");
    expect(first.stdout).toMatch(/alpha1: +passed: cpu .* Gflop\/s.*, memory .* GB\/s.*, disk .*, fabric 200 Gb\/s\n/);
    expect(first.stdout).toMatch(/alpha2: +passed: cpu [^,]*, memory [^,]*, disk [^,]*\n/);
    expect(await wasReserved()).toBe(true);

    setSpeed(100);
    const slow = await verify("alpha1");
    expect(slow.stdout).toBe("alpha1:  failed: fabric: rate is 100 Gb/s (limit 180, 10% below its usual 200)\n");
    expect(slow.status).toBe(1);
    expect((await latest("alpha1")).tests.at(-1)?.figures[0]).toMatchObject({ ok: false, min: 180, basis: "past" });

    await site.succeed("verification", "reset", "alpha1");
    expect((await verify("alpha1")).status).toBe(0);
    const runs = await site.json<VerificationRun[]>("verification", "list", "alpha1");
    expect(runs.map(({ state }) => state)).toEqual(["passed", "failed", "passed"]);
    await untilReleased();
  });

  test("the agent runs them on a drained node, which stays drained, and in a partition that is down", async () => {
    await site.update("alpha1", "state=drain reason=cable");
    expect(await verify("alpha1")).toMatchObject({ status: 0 });
    expect(await wasReserved()).toBe(false);
    expect(await site.inSlurm("alpha1")).toMatchObject({ state: expect.stringContaining("DRAIN"), reason: "cable" });
    await site.update("alpha1", "state=resume");
    await site.untilWell();

    await sh("scontrol update partitionname=main state=down");
    expect(await verify("alpha1")).toMatchObject({ status: 0 });
    expect(await wasReserved()).toBe(false);
    await sh("scontrol update partitionname=main state=up");
  });

  test("a mended node that is slow is drained again, and returns once it is fast", async () => {
    site.breakNode("alpha1");
    await site.untilDrained("alpha1");
    setSpeed(50);
    site.mendNode("alpha1");
    const reason = "drover: verification: fabric: rate is 50 Gb/s (limit 90, 10% below its usual 100)";
    await eventually(async () => expect((await site.inSlurm("alpha1")).reason).toBe(reason), 60_000);
    setSpeed(100);
    await site.untilWell();
    expect(await latest("alpha1")).toMatchObject({ state: "passed", actor: null });
    expect(await wasReserved()).toBe(true);
    await untilReleased();
  });

  test("a busy node is refused, and a job that Slurm refuses is no failure of the node", async () => {
    await sh("sbatch -w alpha2 -o /dev/null --wrap 'sleep 600'");
    await eventually(async () => expect(await sh("squeue -h -o %T")).toContain("RUNNING"));
    const refused = await verify("alpha2,alpha9");
    expect(refused.stdout).toBe("alpha2:  not tested: jobs are running on it\nalpha9:  there is no such node\n");
    await sh("scancel -u root");

    await site.reconfigure(settings(["--partition=gone"]));
    expect((await verify("alpha1")).stdout).toMatch(/aborted: selftest did not start: .*invalid partition/i);
    await site.reconfigure(settings());
  });

  test("a head that is killed in the middle leaves no reservation, job or open run", async () => {
    writeFileSync(shared("hold"), "");
    await verify("alpha1", "--no-wait");
    await eventually(() => expect(existsSync(shared("began"))).toBe(true));
    await site.stop(CONTROLLER, "SIGKILL");
    expect(await sh("scontrol show res")).toContain("drover-selftest-alpha1");

    await site.startHead();
    await untilReleased();
    await eventually(async () => expect((await sh("squeue -h")).trim()).toBe(""));
    expect(await latest("alpha1")).toMatchObject({ state: "aborted", message: "the head stopped before it ended" });
    rmSync(shared("hold"));
  });
});
