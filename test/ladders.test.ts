// Ladders, reboots and verification jobs from end to end, on the lab's Slurm and hosts that really boot.

import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import type { EventRecord } from "../src/contracts/api.ts";
import { LabJob } from "./support/lab-jobs.ts";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, SHORT_SELFTEST, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const UNTIL_END = "until [ -e $END ]; do sleep 0.2; done";

describeWith(siteNeeds(), "repair ladders on Slurm", () => {
  let site: Site;
  let since: (...flags: string[]) => Promise<EventRecord[]>;
  const shared = (name: string): string => join(site.lab.share, name);
  const make = (name: string) => writeFileSync(shared(name), "");
  const remove = (name: string) => rmSync(shared(name), { force: true });
  const reservations = () => site.lab.sh(CONTROLLER, "scontrol show res");
  const until = (type: string) => eventually(async () => expect(typesOf(await since())).toContain(type));
  const untilTestBegins = () => eventually(() => expect(existsSync(shared("test.began"))).toBe(true));

  beforeAll(async () => {
    site = await Site.up({ agentsAtBoot: true, lab: { slurmConf: "ResumeTimeout=10" } });
    const verification = `cd ${site.lab.share}; touch test.began
      while [ -e test.hold ]; do sleep 0.1; done; [ ! -e test.fail ]`;
    const steps = [{ step: "restart-service", service: "licence", deadline: "2s" }, "reboot"];
    await site.start({
      // A boot empties /run, and nothing else does.
      checks: [
        { id: "licence", check: "command", run: ["/bin/sh", "-c", "[ ! -e /run/stuck ] || exit 2"], repair: steps },
        { id: "cable", check: "command", run: ["/bin/sh", "-c", "[ ! -e /run/loose ] || exit 2"], repair: ["hold"] },
      ],
      repair: { mode: "act", max_drained: 2 },
      verify: { selftest: SHORT_SELFTEST, jobs: [{ id: "fabric", run: ["/bin/sh", "-c", verification] }] },
    });
  });
  beforeEach(async () => {
    for (const name of ["test.began", "test.hold", "test.fail"]) remove(name);
    since = await site.watchEvents();
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.log(site.logs(), (await site.drover("events")).stdout);
  });
  afterAll(() => site?.lab.down());

  test("a job finishes, a restart does not help, a reboot does, and users stay off until it is verified", async () => {
    const script = "/etc/init.d/licence";
    await site.lab.sh("alpha1", `printf '#!/bin/sh\\ntouch ${shared("restarted")}\\n' >${script}; chmod 755 ${script}`);
    const running = await LabJob.submit(site, "running", ["-w", "alpha1"], UNTIL_END);
    await running.until("RUNNING");
    make("test.hold");
    await site.lab.sh("alpha1", "touch /run/stuck");
    expect(await site.untilDrained("alpha1")).toMatch(/^drover: licence: /);
    const pending = await LabJob.submit(site, "pending", ["-w", "alpha1"], "echo ran");
    await until("repair.waiting");
    await site.rounds("alpha1", 2);
    expect(existsSync(shared("restarted"))).toBe(false);
    await running.finish();

    await untilTestBegins();
    expect([existsSync(shared("restarted")), site.lab.boots("alpha1")]).toEqual([true, 2]);
    expect(await site.lab.sh(CONTROLLER, "squeue -h -t running -o '%v %N'")).toBe("drover-verify-alpha1 alpha1\n");
    expect((await site.inSlurm("alpha1")).state).not.toContain("DRAIN");
    await site.untilHealth("alpha1", "verifying");
    expect([await pending.state(), pending.output()]).toEqual(["PENDING", ""]);

    remove("test.hold");
    await pending.until("COMPLETED");
    await site.untilWell();
    expect(await reservations()).toContain("No reservations");
    const steps = (await since()).filter(({ type }) => type === "repair.step");
    expect(steps.map(({ message }) => message.split(" ")[0])).toEqual(["restart-service", "reboot"]);
  });

  test("node reboot: a failed verification drains the node again, and one that a crash cuts short is made anew", async () => {
    make("test.fail");
    await site.succeed("node", "reboot", "alpha2");
    const pending = await LabJob.submit(site, "waiting", ["-w", "alpha2"], "echo ran");
    await until("repair.verify-failed");
    make("test.hold");
    remove("test.began");
    remove("test.fail");
    expect(await site.untilDrained("alpha2")).toMatch(/^drover: verification: .*fabric/);

    await untilTestBegins();
    await site.stop(CONTROLLER, "SIGKILL");
    expect(await reservations()).toContain("drover-verify-alpha2");
    remove("test.began");
    await site.startHead();
    await untilTestBegins();
    expect(await site.lab.sh(CONTROLLER, "squeue -h -t running -o %v")).toBe("drover-verify-alpha2\n");
    expect([await pending.state(), pending.output()]).toEqual(["PENDING", ""]);

    remove("test.hold");
    await pending.until("COMPLETED");
    await site.untilWell();
    expect(await reservations()).toContain("No reservations");
    expect(site.lab.boots("alpha2")).toBe(2);
    expect(await since()).toContainEqual(
      expect.objectContaining({ type: "operator.reboot", actor: expect.any(String) }),
    );
  });

  test("a reboot that outlasts ResumeTimeout is still Drover's, and is verified when it ends", async () => {
    await site.lab.onReboot("alpha1", "hang");
    await site.succeed("node", "reboot", "alpha1");
    await eventually(async () => expect((await site.inSlurm("alpha1")).state).toMatch(/^DOWN\+DRAIN(?!.*REBOOT)/));
    await site.lab.verb("power", "alpha1", "cycle");
    await site.untilWell();
    const types = typesOf(await since());
    expect(types).toContain("repair.testing");
    expect(types.filter((type) => /step-failed|held|taken-over|cancelled/.test(type))).toEqual([]);
  });

  test("a pause holds back a drain, and a held node stays out until node release", async () => {
    await site.succeed("repair", "pause");
    await site.lab.sh("alpha2", "touch /run/loose");
    await site.untilHealth("alpha2", "failing");
    await site.rounds("alpha2", 3);
    expect((await site.inSlurm("alpha2")).state).toBe("IDLE");
    await site.succeed("repair", "resume");
    await site.untilHealth("alpha2", "held");

    await site.lab.sh("alpha2", "rm /run/loose");
    await until("check.cleared");
    await site.rounds("alpha2", 3);
    expect((await site.inSlurm("alpha2")).state).toBe("IDLE+DRAIN");
    await site.succeed("node", "release", "alpha2");
    await site.untilWell();
  });
});
