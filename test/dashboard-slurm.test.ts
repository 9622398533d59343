// The dashboard of a site on real Slurm, in Chromium: jobs, the dialogs that drain and resume, roles and filters.

import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { confirm, launchBrowser, needsChromium, openTab, region, shows } from "./support/browser.ts";
import { describeWith } from "./support/peers.ts";
import { freePort } from "./support/scratch.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const RELAY = `const net = require("net");
  net.createServer((near) => {
    const far = net.connect(7420, "127.0.0.1");
    require("stream").pipeline(near, far, near, () => {});
  }).listen(process.argv[1], () => console.log("relaying"));`;

describeWith([...siteNeeds(), needsChromium], "the dashboard on Slurm", () => {
  let site: Site;
  let browser: Browser;
  let port: number;
  // The lab has no route from outside, so the browser reaches the head through a socket in the shared folder.
  const socket = () => join(site.lab.share, "head.sock");
  const relay = createServer((near) => {
    const far = connect(socket()).on("error", () => near.destroy());
    near.on("error", () => far.destroy());
    near.pipe(far).pipe(near);
  });
  beforeAll(async () => {
    [site, browser, port] = await Promise.all([Site.up(), launchBrowser(), freePort()]);
    await site.start();
    await site.lab.spawn(CONTROLLER, [site.lab.node, "-e", RELAY, socket()]).waitFor(/relaying/);
    relay.listen(port, "127.0.0.1");
  });
  afterAll(async () => {
    await browser?.close();
    relay.close();
    await site?.lab.down();
  });

  async function signIn(role: string, place: string) {
    const token = (await site.succeed("token", "create", `the-${role}`, "--role", role)).trim();
    const tab = await openTab(browser, { ignoreHTTPSErrors: true });
    await tab.page.goto(`https://127.0.0.1:${port}/${place}`);
    await tab.page.getByLabel("Token").fill(token);
    await tab.page.keyboard.press("Enter");
    return tab;
  }

  /** A head lists the jobs at its start, and then only every 30 s. */
  async function listJobsWhen(state: string) {
    await eventually(async () => expect((await site.lab.sh(CONTROLLER, "squeue -ho %T")).trim()).toBe(state));
    await site.stop(CONTROLLER);
    await site.startHead();
  }

  test("an operator drains and resumes a node, and finds it among the events", async () => {
    const { page } = await signIn("operator", "#/nodes/alpha2");
    await page.getByRole("button", { name: "Drain…" }).click();
    await page.getByLabel("Reason").fill("not meant");
    await page.getByRole("button", { name: "Cancel" }).click();
    await confirm(page, "Drain", "new DIMM");
    expect(await site.untilDrained("alpha2")).toContain("new DIMM");
    expect(site.timesDrained("alpha2")).toBe(1);
    await shows(region(page, "Health"), /Reason\s+.*new DIMM/);
    await confirm(page, "Resume");
    await site.untilResumed("alpha2");

    site.breakNode("alpha2");
    await site.untilDrained("alpha2");
    const earlier = new Date(Date.now() - 3_600_000).toISOString();
    const line = `${earlier} alpha2 kernel: INFO: task old:7 blocked for more than 120 seconds.\n`;
    writeFileSync(join(site.lab.share, "messages"), line);
    await site.succeed("import", "syslog", "messages");
    await page.getByRole("link", { name: "All its events" }).click();
    const events = region(page, "Events");
    await shows(events, "log.hung-task");
    await page.getByLabel("Time").selectOption("15m");
    await eventually(async () => expect(await events.innerText()).not.toContain("log.hung-task"));
    await shows(events, /check\.failed.*the-operator.*new DIMM/s);
    await page.getByLabel("Severity").selectOption("critical");
    await eventually(async () => expect(await events.innerText()).not.toContain("new DIMM"));
    await shows(events, "check.failed");
  });

  test("a viewer sees a job's use, phases and end, and no buttons", async () => {
    const phase = `${site.lab.drover.join(" ")} phase`;
    const script = `${phase} staging; ${phase} running; until [ -e done ]; do sleep 0.2; done; exit 3`;
    await site.lab.sh(CONTROLLER, `sbatch -w alpha1 -J fold --wrap '${script}'`, { user: "labuser" });
    await site.succeed("silence", "add", "--nodes", "alpha[1-2]", "--for", "1h", "--comment", "recabling");
    await listJobsWhen("RUNNING");
    const { page } = await signIn("viewer", "");
    await shows(region(page, "Jobs in Slurm"), /1 running, 0 pending\s+main 2 nodes/);
    await page.locator('[data-node="alpha1"]').click();
    await shows(region(page, "Jobs"), /fold\s+labuser\s+running.*\d%\s+[\d.]+ ?[KM]\S*\s+running/s);
    await shows(region(page, "Silenced notifications"), "recabling");
    expect(await page.locator("main").getByRole("button").count()).toBe(0);
    await site.lab.sh(CONTROLLER, "touch done");
    await listJobsWhen("");
    await shows(region(page, "Recent jobs"), /fold\s+labuser\s+failed \(exit 3\).*staging.*running/s);
  });
});
