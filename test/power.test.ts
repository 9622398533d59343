// Heat, outages and maintenance in the lab: real Slurm, and the real ipmitool on BMCs that stop and boot the hosts.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import type { MaintenanceRecord, PowerStatus } from "../src/contracts/power.ts";
import { describeWith } from "./support/peers.ts";
import { bmcNeeds, CONTROLLER, NODES, Site, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

describeWith(bmcNeeds(), "heat and power", () => {
  const long = { timeout: 240_000 };
  let site: Site;
  const sh = (script: string) => site.lab.sh(CONTROLLER, script);
  const status = () => site.json<PowerStatus>("power", "status");
  const warm = (node: string, celsius: number) => site.lab.verb("sensor", node, "temp", String(celsius));
  const untilPhases = (...phases: string[]) =>
    eventually(async () => expect((await status()).nodes.map(({ phase }) => phase)).toEqual(phases), 90_000);

  beforeAll(async () => {
    site = await Site.up({ agentsAtBoot: true });
    await site.init();
    const [bmc] = await site.startBmcs();
    for (const node of NODES) await warm(node, 30);
    const sensors = [{ name: "CPU Temp", max_celsius: 60 }];
    site.writeConfig({
      // Heat needs neither the mode nor the budget of repairs.
      repair: { mode: "observe", max_drained: 1 },
      bmc: [{ ...bmc, every: "500ms" }],
      heat: { mode: "act", sensors, for: "1s", shutdown_after: "2s" },
      power: { order: ["alpha2"], shutdown_deadline: "8s", boot_batch: 1, boot_every: "1s" },
    });
    await site.enroll(NODES.join(","));
    appendFileSync(join(site.agentHome("alpha1"), "drover.yaml"), `agent: { shutdown: [${site.lab.askShutdown}] }\n`);
    await site.startHead();
    await Promise.all(NODES.map((node) => site.startAgent(node)));
    await site.untilWell();
  }, long.timeout);
  beforeEach(({ onTestFailed }) => {
    onTestFailed(async () => console.error(site.logs(), await site.succeed("events"), await status()));
  });
  afterAll(() => site?.lab.down());

  test("one hot node does nothing; most hot shuts the site down; power on brings it back", long, async () => {
    const events = await site.watchEvents();
    const job = (await sh("sbatch --parsable -w alpha1 -o /dev/null --wrap 'sleep 600'")).trim();
    await eventually(async () => expect(await sh(`squeue -h -j ${job} -o %T`)).toBe("RUNNING\n"));
    await warm("alpha1", 70);
    await eventually(async () => expect((await status()).heat).toMatchObject({ hot: 1, measured: 2 }));
    await site.rounds("alpha1", 10);
    expect(await events("--type", "heat")).toEqual([]);
    expect(NODES.map((node) => site.timesDrained(node))).toEqual([0, 0]);

    await warm("alpha2", 70);
    expect(await site.untilDrained("alpha2")).toBe("drover: heat: the machine room is too hot");
    await untilPhases("off", "off");
    expect(await Promise.all(NODES.map((node) => site.lab.isOn(node)))).toEqual([false, false]);
    expect(await sh(`squeue -h -j ${job} -o %T`)).toBe("PENDING\n");
    await sh(`scancel ${job}`);
    expect(typesOf(await events("--type", "heat"))).toEqual(["heat.hot", "heat.stopped", "heat.shutdown"]);
    const steps = (await events("--type", "power")).filter(({ type }) => /shutting-down|off/.test(type));
    expect(steps.map(({ node }) => node)).toEqual(["alpha1", "alpha1", "alpha2", "alpha2"]);
    expect(NODES.map((node) => site.lab.logOf(node, "power").includes("shutdown 1"))).toEqual([false, true]);

    await site.stop(CONTROLLER, "SIGKILL");
    await site.startHead();
    await eventually(async () => expect((await status()).heat).toMatchObject({ stage: "shut-down", hot: 2 }));
    expect(await site.drover("power", "on")).toMatchObject({ status: 2, stderr: expect.stringContaining("too hot") });
    for (const node of NODES) await warm(node, 30);
    await eventually(async () => expect((await status()).heat.hot).toBe(0));
    expect(await site.succeed("power", "on")).toContain("Switching on alpha[1-2]");
    await untilPhases();
    await site.untilWell();
    expect((await events("--type", "power.on")).map(({ node }) => node)).toEqual(["alpha2", "alpha1"]);
    for (const node of NODES) {
      const story = typesOf(await events("--node", node, "--type", "repair"));
      expect(story.slice(-3)).toEqual(["repair.testing", "repair.verified", "repair.resumed"]);
    }
  });

  test("a maintenance reserves, cuts the power of a frozen node, and keeps a person's drain", long, async () => {
    const events = await site.watchEvents();
    const add = (...flags: string[]) =>
      site.json<MaintenanceRecord>("maintenance", "add", "--reason=new PDU", ...flags);
    const later = await add("alpha1", "--start=+1h", "--for=2h");
    expect(await sh("scontrol -o show res")).toMatch(new RegExp(`${later.reservation} .*Duration=02:00:0.*MAINT`));
    await site.succeed("maintenance", "cancel", later.id);

    await site.update("alpha1", "state=drain reason=mine");
    await site.lab.freeze("alpha2");
    const { id } = await add("--all", "--for=1h", "--power-off");
    await untilPhases("off", "off");
    expect(await events("--type", "power.cut")).toMatchObject([{ node: "alpha2", actor: "root" }]);
    await site.succeed("maintenance", "end", id);
    await untilPhases();
    await site.untilResumed("alpha2");
    expect(await site.inSlurm("alpha1")).toMatchObject({ state: expect.stringContaining("DRAIN"), reason: "mine" });
    expect(await site.lab.isOn("alpha1")).toBe(true);
    expect(await sh("scontrol show res")).toContain("No reservations");
    await site.update("alpha1", "state=resume");
    await site.untilWell();
  });

  test("after an outage, power on verifies the node that came back and the one that did not", long, async () => {
    const events = await site.watchEvents();
    await site.lab.verb("power", "alpha1", "off");
    await site.lab.verb("power", "alpha2", "cycle");
    await eventually(async () => {
      expect((await site.inSlurm("alpha1")).state).toContain("NOT_RESPONDING");
      expect((await site.inSlurm("alpha2")).reason).toBe("Node unexpectedly rebooted");
    }, 60_000);
    expect(await site.json("power", "on")).toMatchObject({ nodes: NODES });
    await untilPhases();
    await site.untilWell();
    expect((await events("--type", "repair.testing")).map(({ node }) => node).sort()).toEqual(NODES);
  });
});
