// Nodes that freeze under MPI jobs, and silences that must not be taken for that: real Slurm, Open MPI and ipmitool.

import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import type { MaintenanceRecord } from "../src/contracts/power.ts";
import type { RepairStatus } from "../src/contracts/repair.ts";
import { LabJob } from "./support/lab-jobs.ts";
import { describeWith } from "./support/peers.ts";
import { bmcNeeds, CONTROLLER, NODES, Site, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const RECOVERY = ["node.dead", "repair.drained", "repair.step", "repair.testing", "repair.verified", "repair.resumed"];

describeWith(bmcNeeds(), "hung nodes", () => {
  let site: Site;
  let bmc: object[];
  const boots = () => NODES.map((node) => site.lab.boots(node));
  const straysOn = async (node: string) => (await site.lab.exec(node, ["pgrep", "-cx", "tail"])).stdout.trim();
  const settings = (hung = {}) => {
    const limits = { max_drained: 2, max_power_cycles: "10/1h", hold_after: { reboots: 10 } };
    return { bmc, repair: { mode: "act", ...limits, hung: { after: "3s", steps: ["power-cycle"], ...hung } } };
  };
  const untilRun = (job: LabJob, runs: number) =>
    eventually(() => expect(job.output().match(/^rank \d of 2 .* sum 1$/gm)).toHaveLength(2 * runs), 100_000);

  /** Each rank also leaves a process behind that Slurm does not track. */
  async function startMpiJob(name: string, ...options: string[]): Promise<LabJob> {
    const rank = `setsid -f tail -f /dev/null >/dev/null 2>&1; exec ${site.lab.dir}/bin/hello.openmpi $END`;
    const job = await LabJob.submit(site, name, ["-N2", ...options], `srun --mpi=pmix sh -c '${rank}'`);
    await untilRun(job, 1);
    return job;
  }

  beforeAll(async () => {
    // Slurm's own timeout is out of the way, so that what happens to a job is Drover's doing.
    site = await Site.up({ user: "labuser2", agentsAtBoot: true, lab: { slurmConf: "SlurmdTimeout=300" } });
    const rule = `labuser2 ALL=(root) NOPASSWD: ${site.lab.packageDir}/libexec/drover-helper`;
    await site.lab.sh(CONTROLLER, `echo '${rule}' >/etc/sudoers.d/drover`);
    bmc = await site.startBmcs();
    await site.start(settings());
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail")
      console.log(
        site.logs(),
        await site.lab.sh(CONTROLLER, "tail *.out || true"),
        (await site.drover("events")).stdout,
      );
  });
  afterAll(() => site?.lab.down());

  /** Gives the events from the freeze on, and when the job's second run was seen. */
  async function recover(job: LabJob, frozen: string, survivor: string, freeze: () => Promise<void>) {
    const [frozenBoots, survivorBoots] = [site.lab.boots(frozen), site.lab.boots(survivor)];
    const since = await site.watchEvents();
    await freeze();
    await untilRun(job, 2);
    const runningAt = Date.now();
    await site.untilHealth(frozen, "healthy");
    const events = await since();
    const types = typesOf(events.filter(({ node }) => node === frozen));
    expect(types.filter((type) => RECOVERY.includes(type))).toEqual(RECOVERY);
    expect([site.lab.boots(frozen), site.lab.boots(survivor)]).toEqual([frozenBoots + 1, survivorBoots]);
    // The one that is left is the second run's.
    expect(await straysOn(survivor)).toBe("1");
    await job.finish();
    for (const node of NODES) await site.lab.exec(node, ["pkill", "-x", "tail"]);
    return { events, runningAt };
  }

  test("an MPI job's first node freezes, is cycled, verified and resumed, and the job runs again", async (context) => {
    let frozenAt = 0;
    const { events, runningAt } = await recover(await startMpiJob("first"), "alpha1", "alpha2", async () => {
      await site.lab.freeze("alpha1");
      frozenAt = Date.now();
    });
    expect(typesOf(events).filter((type) => type === "repair.job-requeued")).toHaveLength(1);
    const seconds = (time: number) => ((time - frozenAt) / 1000).toFixed(1);
    const timeline = events.map(({ time, type }) => `${seconds(Date.parse(time))} ${type}`);
    await context.annotate(`seconds after the freeze: ${timeline.join(", ")}, ${seconds(runningAt)} running again`);
  });

  test("so is another of its nodes, when Slurm has given up on it first and requeued the job", async () => {
    await site.untilWell();
    const { events } = await recover(await startMpiJob("second"), "alpha2", "alpha1", async () => {
      const since = await site.watchEvents();
      await site.succeed("repair", "pause");
      await site.lab.freeze("alpha2");
      await eventually(async () => expect(typesOf(await since())).toContain("node.dead"));
      await site.rounds("alpha1", 2);
      // What SlurmdTimeout does.
      await site.update("alpha2", "state=down reason='Not responding'");
      await site.succeed("repair", "resume");
    });
    expect(typesOf(events)).toContain("repair.job-lost");
    expect(typesOf(events)).not.toContain("repair.job-requeued");
  });

  test("a dead agent alone, and a head that is cut off, cycle nothing and end no job", async () => {
    await site.untilWell();
    const job = await LabJob.submit(site, "bystander", ["-N2"], "until [ -e $END ]; do sleep 0.2; done");
    await job.until("RUNNING");
    const before = boots();
    const since = await site.watchEvents();
    const until = (type: string) => eventually(async () => expect(typesOf(await since())).toContain(type));

    await site.stop("alpha1", "SIGKILL");
    await until("agent.dead");
    await site.rounds("alpha2", 4);
    await site.startAgent("alpha1");
    await site.untilHealth("alpha1", "healthy");

    await site.lab.verb("cut", CONTROLLER);
    await until("head.cut-off");
    for (const node of NODES) {
      await eventually(async () => expect((await site.inSlurm(node)).state).toContain("NOT_RESPONDING"));
    }
    await site.rounds("alpha2", 8);
    expect((await site.json<RepairStatus>("repair", "status")).cutOff).not.toBeNull();
    await site.lab.verb("heal", CONTROLLER);
    await until("head.reconnected");
    for (const node of NODES) await site.untilHealth(node, "healthy");

    expect(typesOf(await since()).filter((type) => /^(repair\.|node\.dead)/.test(type))).toEqual([]);
    expect(boots()).toEqual(before);
    await job.finish();
  });

  test("a node that freezes while a maintenance waits for its job is found dead, and is not cycled", async () => {
    await site.untilWell();
    const job = await LabJob.submit(site, "draining", ["-N2"], "until [ -e $END ]; do sleep 0.2; done");
    await job.until("RUNNING");
    const { id } = await site.json<MaintenanceRecord>("maintenance", "add", "alpha2", "--for=1h", "--reason=BIOS");
    await site.untilDrained("alpha2");
    const since = await site.watchEvents();
    await site.lab.freeze("alpha2");
    await job.until("PENDING");
    const types = typesOf(await since());
    expect(types).toEqual(expect.arrayContaining(["node.dead", "repair.job-requeued"]));
    expect(types).not.toContain("repair.step");
    await site.lab.sh(CONTROLLER, `scancel ${job.id}`);
    await site.lab.verb("power", "alpha2", "off");
    await site.succeed("maintenance", "end", id);
    await site.untilWell();
  });

  test("with no power cycle, and after a pause, jobs are requeued or cancelled and do not wait for the dead node", async () => {
    await site.untilWell();
    await site.reconfigure(settings({ steps: [], jobs: "requeue-or-cancel" }));
    const [again, once] = await Promise.all([startMpiJob("again"), startMpiJob("once", "--no-requeue")]);
    const since = await site.watchEvents();
    await site.succeed("repair", "pause");
    await site.lab.freeze("alpha2");
    await eventually(async () => expect(typesOf(await since())).toContain("node.dead"));
    await site.rounds("alpha1", 4);
    expect([await again.state(), await once.state()]).toEqual(["RUNNING", "RUNNING"]);

    await site.succeed("repair", "resume");
    await again.until("PENDING");
    await once.until("CANCELLED");
    expect(await site.inSlurm("alpha2")).toEqual({ state: "DOWN+NOT_RESPONDING", reason: "Not responding" });
    await eventually(async () => expect(await straysOn("alpha1")).toBe("0"));
  });
});
