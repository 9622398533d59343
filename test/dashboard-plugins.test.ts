// Plugins and the inventory in Chromium: the first on a real `drover up`, the second over a simulated cluster.

import { appendFileSync, cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { confirm, gone, needsChromium, openDialog, openTab, region, sharedBrowser, shows } from "./support/browser.ts";
import { expectNoButtons, expectTidy, startStand } from "./support/dashboard-stand.ts";
import { droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";

const PHONE = { viewport: { width: 360, height: 740 } };

/** `drover up`, and a copy of the example sensor that reads `file`. */
async function startSite() {
  const home = scratchDir();
  const [folder, file] = [join(home, "fragmentation"), join(home, "<img src=x>")];
  cpSync(join(REPOSITORY, "examples/plugins/fragmentation"), folder, { recursive: true });
  writeFileSync(file, "Node 0, zone Normal 0 0 0 0 0 0 0 0 0 0 2000\n");
  const settings = {
    batch: "local",
    interval: "1s",
    default_checks: false,
    agent: { plugins: "root", plugin_dir: join(home, "code") },
    groups: { big: "node01" },
    plugins: {
      impact: { every: "1s" },
      fragmentation: { every: "1s", overrides: [{ group: "big", parameters: { file } }] },
    },
  };
  writeFileSync(join(home, "drover.yaml"), JSON.stringify(settings));
  const env = { DROVER_HOME: home, DROVER_NODE: "node01" };
  const daemon = startDaemon(["up", "--listen", `127.0.0.1:${await freePort()}`], { env });
  onTestFinished(async () => void (await daemon.stop()));
  const [link, login] = await daemon.waitFor(/(http:\S+\/login\?token=)\S+(?=\s)/);
  const { token } = await droverJson(["token", "create", "guest", "--role", "viewer"], { env });

  /** Releases a new version, whose source ends in `ending`. */
  async function add(ending: string, ...flags: string[]): Promise<void> {
    appendFileSync(join(folder, "plugin.py"), `${ending}\n`);
    await droverJson(["plugin", "add", folder, "--no-wait", ...flags], { env });
  }
  return { link, viewerLink: `${login}${token}`, file, add };
}

describeWith([needsChromium, needs.program("python3")], "plugins and the inventory in the dashboard", () => {
  const browser = sharedBrowser();

  test("a plugin is followed from its roll-out to its removal, and a viewer only looks on", async () => {
    const { link, viewerLink, file, add } = await startSite();
    const { page, errors } = await openTab(browser(), PHONE);
    await page.goto(`${link}#/plugins`);
    await shows(region(page, "Released"), "drover plugin new sensor");
    await shows(region(page, "CPU used"), /Drover itself\s+\d+\.\d+%/);
    await add("# one", "--canary", "0");
    await shows(region(page, "Released"), /running\s+version 1 on node01/);
    await shows(region(page, "Message types"), /check\.fragmentation\s+fragmentation\s+health/);
    await expectTidy(page);

    await region(page, "Released").getByRole("link", { name: "fragmentation" }).click();
    const [where, rollout, outcome] = [
      region(page, "Where it runs"),
      region(page, "Latest roll-out"),
      region(page, "Outcome"),
    ];
    await shows(region(page, "Declaration"), /min_free\s*size\s+2 GiB/);
    await confirm(page, "Ask for a sample");
    await shows(outcome.getByRole("status"), /node01: .*sampled/);

    await add("# two", "--soak", "1h");
    await shows(rollout.locator("[aria-current]"), /soak\s+1h without a fault/);
    await shows(rollout, "node01: 1 of 1 running");
    await expectTidy(page);
    await confirm(page, "Cancel the roll-out");
    await shows(rollout, "roll-out cancelled");
    await add("# three", "--canary", "0");
    await shows(where, /running\s+version 3/);
    await confirm(page, "Roll back");
    await shows(where, /running\s+version 1/);

    rmSync(file);
    await shows(where, /(failing|disabled)\s+version 1 on node01.*<img src=x>/s);
    await expectTidy(page);
    const viewer = await openTab(browser(), PHONE);
    await viewer.page.goto(`${viewerLink}#/nodes/node01`);
    await shows(region(viewer.page, "Plugins"), /fragmentation version 1.*No such file/s);
    await shows(region(viewer.page, "Inventory"), "os.kernel");
    expect(await region(viewer.page, "Settings").count()).toBe(0);
    await expectNoButtons(viewer.page);
    await region(viewer.page, "Plugins").getByRole("link", { name: "fragmentation" }).click();
    await shows(region(viewer.page, "History"), /rolled plugin fragmentation back to version 1.*registered version 3/s);
    await expectNoButtons(viewer.page);

    writeFileSync(file, "");
    await confirm(page, "Restart");
    await shows(outcome, "starts afresh");
    await shows(where, /running\s+version 1/);
    await where.getByRole("link", { name: "node01" }).first().click();
    await region(page, "Settings").getByRole("searchbox").fill("group big");
    await shows(
      region(page, "Settings").locator("tbody"),
      /^plugins\.fragmentation\.parameters\.file\s+\S+<img src=x>\s+group big$/,
    );
    await expectTidy(page);

    await page.goBack();
    const dialog = await openDialog(page, "Remove");
    await dialog.getByRole("checkbox").check();
    await dialog.getByRole("textbox").fill("node02");
    await shows(dialog, "This site has no node02");
    await dialog.getByRole("checkbox").uncheck();
    await dialog.getByRole("button", { name: "Remove everywhere" }).click();
    await shows(region(viewer.page, "Where it runs"), "assigned to no node");
    expect([...errors, ...viewer.errors]).toEqual([]);
  });

  test("the inventory names the odd node, finds a serial, and shows what a reboot changed", async () => {
    const { signIn } = await startStand(browser());
    const { page, errors } = await signIn("operator", "#/inventory");
    const [differences, values] = [region(page, "Differences"), region(page, "Values")];
    await shows(differences, /partition cpu.*bios\.version\s+2\.1\.0\s+cpu3\s+2\.4\.1\s+usual: 5 nodes/s);
    await shows(differences, /driver\.nvidia\s+no majority/);
    await shows(values, /bmc\.firmware\s+7\.10\s+all 8 nodes/);
    await expectTidy(page);
    const edges = await page
      .locator("nav a")
      .evaluateAll((links) => links.map((link) => link.getBoundingClientRect().right));
    expect(Math.max(...edges), "the top bar wraps on a phone").toBeLessThanOrEqual(360);

    await page.getByRole("searchbox").fill("serial sim-gpu2");
    await shows(values, "Nothing matches");
    await gone(differences);
    await page.getByRole("checkbox").check();
    await shows(values.locator(".rows"), /^machine\.serial\s+SIM-GPU2\s+gpu2$/);

    await page.getByRole("link", { name: "Clear filters" }).click();
    await differences.getByRole("link", { name: "cpu3" }).first().click();
    await shows(region(page, "Inventory"), /bios\.version\s+2\.1\.0\s+Usual for partition cpu: 2\.4\.1/);
    await confirm(page, "Reboot");
    await page.getByRole("link", { name: "Its history" }).click();
    await shows(region(page, "History"), /cpu3\s+driver\.lustre\s+2\.15\.5 → 2\.15\.6/);
    await expectTidy(page);
    expect(errors).toEqual([]);
  });
});
