// Ladders, the pause, held nodes and verification jobs in Chromium, on a real head.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FAULTS } from "../src/simulation/faults.ts";
import {
  confirm,
  gone,
  health,
  needsChromium,
  openDialog,
  openTab,
  region,
  sharedBrowser,
  shows,
} from "./support/browser.ts";
import { expectNoButtons, expectTidy, MARKUP, startStand } from "./support/dashboard-stand.ts";
import { droverJson, startDaemon } from "./support/drover.ts";
import { describeWith } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

describeWith([needsChromium], "repairs in the dashboard", () => {
  const browser = sharedBrowser();

  test("a pause holds a ladder back until an operator ends it, and held nodes are released", async () => {
    const { afflict, signIn, actorsOf, cluster, controller } = await startStand(browser());
    const { page, errors } = await signIn("operator", "#/repairs");
    await shows(region(page, "Simulated cluster"), "No real machine is touched");
    await confirm(page, "Pause repairs", MARKUP);
    await shows(region(page, "Repairs paused"), "by the-operator");
    await shows(region(page, "Repairs paused"), MARKUP);
    afflict("cpu1", { ...FAULTS.tmpFull, cure: "technician" });
    afflict("cpu2", FAULTS.badDimm);
    await shows(region(page, "Under way"), /cpu\[1-2\]\s+waiting.*paused/s);
    expect(controller.nodes.get("cpu1")?.drain).toBe(false);
    await expectTidy(page);

    await confirm(page, "Resume repairs");
    const held = region(page, "Held for a person");
    await shows(held, /cpu1\s+held.*clean-up tried.*cpu2\s+held.*hold for a person/s);
    await shows(region(page, "Drain budget"), "2 of 4 used");
    await expectTidy(page);

    const viewer = await signIn("viewer", "");
    await shows(region(viewer.page, "Held nodes"), "cpu[1-2]");
    await viewer.page.getByRole("link", { name: "See what was tried" }).click();
    await shows(region(viewer.page, "Held for a person"), "cpu2");
    await expectNoButtons(viewer.page);

    for (const machine of cluster.machines) cluster.treat(machine, "technician");
    await confirm(page, "Release 2 nodes");
    await gone(held);
    await shows(region(page, "Drain budget"), "0 of 4 used");
    for (const type of ["repair.paused", "repair.unpaused", "operator.release"]) {
      expect(await actorsOf(type), type).toEqual(["the-operator"]);
    }
    expect([...errors, ...viewer.errors]).toEqual([]);
  });

  test("a reboot needs a yes, by keyboard too; its verification job is shown, run again and forgotten", async () => {
    const { signIn, actorsOf, cluster, afflict } = await startStand(browser());
    const { page, errors } = await signIn("operator", "#/nodes/cpu3");
    const { bootId } = cluster.machine("cpu3");
    const reboot = page.getByRole("button", { name: "Reboot…" });
    await reboot.press("Enter");
    // The focus starts on Cancel, so a second Enter stops no machine.
    await page.getByRole("button", { name: "Cancel" }).and(page.locator(":focus")).press("Enter");
    await gone(page.getByRole("dialog"));
    expect(await page.locator(":focus").innerText()).toBe("Reboot…");
    expect(await actorsOf("operator.reboot")).toEqual([]);

    for (const key of ["Enter", "Tab", "Enter"]) await page.keyboard.press(key);
    const jobs = region(page, "Verification jobs");
    await shows(jobs, /memory\s+passed\s+bandwidth\s+[\d.]+ GB\/s.*by Drover/s);
    await shows(health(page), "healthy");
    expect(cluster.machine("cpu3").bootId).not.toBe(bootId);

    afflict("cpu3", FAULTS.slowMemory);
    await confirm(page, "Run verification job");
    await shows(jobs.getByRole("listitem").first(), /failed.*by the-operator/s);
    await shows(jobs.locator(".alarm").first(), "GB/s");
    await expectTidy(page);
    await confirm(page, "Forget past figures");
    await shows(region(page, "Outcome"), "its past is forgotten");

    await page.getByRole("link", { name: "Repairs" }).click();
    await shows(region(page, "Latest verification jobs"), /failed.*cpu3.*passed.*cpu3/s);
    for (const type of ["operator.reboot", "operator.test", "operator.test-reset"]) {
      expect(await actorsOf(type), type).toEqual(["the-operator"]);
    }
    expect(errors).toEqual([]);
  });

  test("a silence names what it covers, and a hostlist with a stranger in it cannot be sent", async () => {
    const { signIn } = await startStand(browser());
    const { page, errors } = await signIn("operator", "#/silences");
    const dialog = await openDialog(page, "Add a silence");
    await dialog.getByLabel("Nodes").fill("cpu[5-7]");
    await shows(dialog, "This site has no cpu7.");
    expect(await dialog.locator("[type=submit]").isDisabled()).toBe(true);
    await dialog.getByLabel("Nodes").fill("cpu[5-6]");
    await dialog.getByLabel("Check").fill("tmp");
    await dialog.getByLabel("Reason").fill(MARKUP);
    await page.keyboard.press("Enter");
    await shows(region(page, "In force"), /cpu\[5-6\], check tmp until .*\(by the-operator\)/);
    await shows(region(page, "In force"), MARKUP);
    await expectTidy(page);

    const viewer = await signIn("viewer", "#/silences");
    await shows(region(viewer.page, "In force"), "cpu[5-6]");
    await expectNoButtons(viewer.page);
    await page.getByRole("button", { name: "Remove" }).click();
    await shows(region(viewer.page, "In force"), "Nothing is silenced");
    await shows(region(page, "Added and removed"), /the-operator.*the-operator/s);
    expect(errors).toEqual([]);
  });

  test("on drover up, ladders that were given up in place are released, the head's among them", async () => {
    const home = scratchDir();
    const needing = (id: string) => ({
      id,
      check: "command",
      run: ["/bin/sh", "-c", `test -e ${home}/${id} || exit 2`],
      repair: [{ step: "run-command", command: `cp ${home}/spare ${home}/${id}`, tries: 1 }],
    });
    const checks = { default_checks: false, head_checks: [needing("licences")], checks: [needing("scratch")] };
    const settings = { interval: "250ms", batch: "local", repair: { mode: "act" }, ...checks };
    writeFileSync(join(home, "drover.yaml"), JSON.stringify(settings));
    const env = { DROVER_HOME: home, DROVER_NODE: "node01" };
    const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
    onTestFinished(async () => void (await up.stop()));
    const [link] = await up.waitFor(/http:\S+\/login\?token=\S+(?=\s)/);
    const { page, errors } = await openTab(browser());
    await page.goto(link);
    await shows(region(page, "Held nodes"), "the head and node01");
    expect(await region(page, "Simulated cluster").count()).toBe(0);

    await page.getByRole("link", { name: "See what was tried" }).click();
    const held = region(page, "Held for a person");
    await shows(held, /the head\s+in place.*licences is left to a person.*run-command tried/s);
    expect(await held.getByRole("link").allInnerTexts()).toEqual(["node01"]);
    writeFileSync(join(home, "spare"), "");
    await confirm(page, "Release the head");
    await shows(region(page, "Outcome"), "The head: released");
    await held.getByRole("link", { name: "node01" }).click();
    await confirm(page, "Release");
    await shows(health(page), "healthy");
    await eventually(async () =>
      expect((await droverJson(["status"], { env })).checks).toMatchObject([{ status: "ok" }]),
    );
    const { name: actor } = await page.evaluate("fetch('api/v1/whoami').then((reply) => reply.json())");
    expect(await droverJson(["events", "--type", "operator.release"], { env })).toMatchObject([
      { node: null, actor },
      { node: "node01", actor },
    ]);
    expect(errors).toEqual([]);
  });
});
