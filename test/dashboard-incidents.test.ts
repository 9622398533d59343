// Incidents in Chromium, on a real head over a simulated cluster.

import { expect, test } from "vitest";
import { confirm, needsChromium, openDialog, region, sharedBrowser, shows } from "./support/browser.ts";
import { expectNoButtons, expectTidy, MARKUP, startStand } from "./support/dashboard-stand.ts";
import { describeWith } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

describeWith([needsChromium], "incidents in the dashboard", () => {
  const browser = sharedBrowser();

  test("a file server's outage is one incident, whose timeline says who did what", async () => {
    const { cluster, controller, signIn } = await startStand(browser(), { incidents: { recovery: "1h" } });
    const { page, errors } = await signIn("operator", "");
    cluster.fileServerUp = false;
    await region(page, "Open incidents").getByRole("link", { name: "file system /home" }).click();
    await shows(region(page, "Nodes"), "8 of 8 still affected");
    const timeline = region(page, "Timeline");
    await shows(timeline, /cpu\[\d-\d\]\S* (not )?drained/);

    const viewer = await signIn("viewer", "#/nodes/gpu1");
    await region(viewer.page, "Repair").getByRole("link", { name: "Incident 1" }).click();
    await shows(region(viewer.page, "Suspended and paused"), "Repairs are suspended on 8 nodes");
    await expectNoButtons(viewer.page);

    await page.getByRole("button", { name: "Acknowledge" }).click();
    await shows(region(viewer.page, "Incident"), /Acknowledged\s+by the-operator/);
    await (await openDialog(page, "Add a note")).getByRole("textbox").fill(MARKUP);
    await page.keyboard.press("Enter");
    await shows(timeline, `the-operator notes: ${MARKUP}`);

    await confirm(page, "Pause gpu");
    await shows(region(page, "Suspended and paused"), /gpu is paused.*paused by the-operator/);
    expect(controller.partitions.get("gpu")).toBe("down");
    await expectTidy(page);
    await confirm(page, "Resume gpu");
    await shows(timeline, /the-operator asks to pause partition gpu.*the-operator asks to resume partition gpu/s);
    await eventually(() => expect(controller.partitions.get("gpu")).toBe("up"));

    cluster.fileServerUp = true;
    await shows(region(page, "Incident").locator(".badge"), "recovering");
    await confirm(page, "Close", "files1 is back");
    await shows(timeline, "closed by the-operator: files1 is back");
    await page.getByRole("link", { name: "Incidents" }).click();
    await shows(region(page, "Closed"), /Incident 1.*8 nodes · lasted/s);
    await shows(region(page, "Open"), "No incident is open");
    expect([...errors, ...viewer.errors]).toEqual([]);
  });
});
