// Heat, power and maintenance in Chromium, on a real head over a simulated cluster.

import { expect, test } from "vitest";
import { INLET_SENSOR } from "../src/simulation/senses.ts";
import { confirm, gone, needsChromium, openDialog, region, sharedBrowser, shows } from "./support/browser.ts";
import { expectNoButtons, expectTidy, MARKUP, startStand } from "./support/dashboard-stand.ts";
import { describeWith } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

describeWith([needsChromium], "heat, power and maintenance in the dashboard", () => {
  const browser = sharedBrowser();

  test("an operator switches named nodes off and on, and the whole site is never the default", async () => {
    const { cluster, signIn, actorsOf } = await startStand(browser(), { power: { boot_every: "100ms" } });
    const { page, errors } = await signIn("operator", "#/power");
    const off = () => cluster.machines.filter(({ power }) => power === "off").map(({ name }) => name);
    const dialog = await openDialog(page, "Power off");
    await dialog.getByLabel("Reason").fill(MARKUP);
    expect(await dialog.locator("[type=submit]").isDisabled()).toBe(true);
    await dialog.getByRole("textbox", { name: "Nodes" }).fill("cpu[1-2]");
    await dialog.getByRole("button", { name: "Power off 2 nodes" }).click();
    const switching = region(page, "Off or being switched");
    await shows(switching, /cpu\[1-2\]\s+off\s+on request \(by the-operator\)/);
    await shows(switching, MARKUP);
    expect(off()).toEqual(["cpu1", "cpu2"]);
    await expectTidy(page);

    await confirm(page, "Power on");
    await shows(switching, "Drover is switching no node");
    expect(off()).toEqual([]);
    for (const type of ["operator.power-off", "operator.power-on"]) {
      expect(await actorsOf(type), type).toEqual(["the-operator"]);
    }
    expect(errors).toEqual([]);
  });

  test("a heat emergency shows on every page; a refusal stays in its dialog; an operator calls it off", async () => {
    const heat = {
      mode: "act",
      sensors: [{ name: INLET_SENSOR, max_celsius: 35 }],
      for: "250ms",
      shutdown_after: "1h",
    };
    const { cluster, signIn, actorsOf } = await startStand(browser(), { heat });
    const { page } = await signIn("operator", "#/events");
    cluster.airCelsius = 41;
    const banner = region(page, "Heat emergency");
    await shows(banner, /Heat emergency.*8 of 8 nodes are too hot.*Shutdown: .* left/s);
    await banner.getByRole("link").click();
    await shows(region(page, "Heat").locator("td.alarm").first(), /4[01].* °C/);
    await expectTidy(page);
    const viewer = await signIn("viewer", "#/power");
    await shows(region(viewer.page, "Heat"), "8 of 8 nodes");
    await expectNoButtons(viewer.page);

    const dialog = await openDialog(page, "Power on");
    await dialog.getByRole("textbox").fill("cpu1");
    await page.keyboard.press("Enter");
    await shows(dialog.getByRole("alert"), "nothing is switched on");
    expect(await dialog.getByRole("textbox").inputValue()).toBe("cpu1");
    await page.keyboard.press("Escape");

    await confirm(page, "Call off", "the sensors are being calibrated");
    await shows(region(page, "Heat"), /Heat is ignored\s+until .*\(by the-operator\)/);
    await gone(banner);
    expect(await actorsOf("heat.called-off")).toEqual(["the-operator"]);
  });

  test("a maintenance is planned in local time and called off; another begins at once and is ended", async () => {
    const { controller, signIn, actorsOf } = await startStand(browser());
    const { page, errors } = await signIn("operator", "#/maintenance");
    const day = new Date(Date.now() + 7 * 86_400_000).toISOString().slice(0, 10);
    async function plan(nodes: string, start: string) {
      const dialog = await openDialog(page, "Plan a maintenance");
      await dialog.getByRole("textbox", { name: "Nodes" }).fill(nodes);
      await dialog.getByLabel("Start").fill(start);
      await dialog.getByLabel("Reason").fill(MARKUP);
      await page.keyboard.press("Enter");
    }
    const open = region(page, "Planned and under way");
    await plan("gpu[1-2]", `${day}T09:00`);
    await shows(open, /planned.*09:00:00 to .*13:00:00.*gpu\[1-2\].*planned by the-operator/s);
    expect(await open.locator("time").first().getAttribute("datetime")).toBe(`${day}T03:30:00.000Z`);
    await shows(open, MARKUP);
    await expectTidy(page);
    const viewer = await signIn("viewer", "#/maintenance");
    await shows(region(viewer.page, "Planned and under way"), "gpu[1-2]");
    await expectNoButtons(viewer.page);
    await confirm(page, "Call off");
    await shows(region(page, "Over"), "Cancelled by the-operator");

    await plan("cpu1", "");
    await shows(open, /running.*1 of 1 nodes? (is|are) drained and idle/s);
    await confirm(page, "End");
    await shows(region(page, "Over"), "Ended by the-operator");
    await eventually(() => expect(controller.nodes.get("cpu1")?.drain).toBe(false));
    expect(await actorsOf("maintenance.planned")).toEqual(["the-operator"]);
    expect(errors).toEqual([]);
  });
});
