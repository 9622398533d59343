// The newcomer's story in Chromium: `drover up`, the link that it prints, and this machine's live health.

import { rmSync, writeFileSync } from "node:fs";
import { release, totalmem } from "node:os";
import { join } from "node:path";
import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { formatSize } from "../src/base/units.ts";
import { health, launchBrowser, needsChromium, openTab, region, shows } from "./support/browser.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const MARKUP = `<img src=x onerror="alert(1)"> <b>down</b> &amp; out`;

/** `drover up` on this machine, with a check that fails while the file `fault` exists. */
async function startSite() {
  const home = scratchDir();
  const fault = join(home, "fault");
  const script = 'if [ -e "$0" ]; then cat "$0"; exit 2; fi; echo fine';
  const checks = [{ id: "licence", check: "command", run: ["/bin/sh", "-c", script, fault] }];
  // The default checks would judge a test machine that is busy with other tests.
  const settings = { site: "trial", batch: "local", interval: "1s", default_checks: false, checks };
  writeFileSync(join(home, "drover.yaml"), JSON.stringify(settings));
  const env = { DROVER_HOME: home, DROVER_NODE: "node01" };
  const address = `127.0.0.1:${await freePort()}`;

  async function start() {
    const daemon = startDaemon(["up", "--listen", address], { env });
    onTestFinished(async () => {
      daemon.signal("SIGCONT");
      await daemon.stop();
    });
    const [link, token = ""] = await daemon.waitFor(/http:\S+\/login\?token=(\S+)(?=\s)/);
    return { daemon, link, token };
  }
  return { ...(await start()), restart: start, url: `http://${address}/`, env, fault };
}

const connection = (page: Page) => page.getByRole("status", { name: "Connection" });

async function changes(read: () => Promise<string>) {
  const before = await read();
  await eventually(async () => expect(await read()).not.toBe(before));
}

async function tabTo(page: Page, target: Locator) {
  await target.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    if ((await target.and(page.locator(":focus-visible")).count()) === 1) return;
  }
  throw new Error(`Tab never reaches ${target}`);
}

describeWith([needsChromium], "the dashboard of drover up", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  async function followLink(options: BrowserContextOptions = {}) {
    const site = await startSite();
    const tab = await openTab(browser, options);
    await tab.page.goto(site.link);
    await shows(health(tab.page), "healthy");
    return { ...site, ...tab };
  }

  test("the printed link shows this machine's live readings and health, as the command line does", async () => {
    const { page, errors, env, token } = await followLink();
    expect(page.url()).not.toContain(token);
    await shows(page.getByRole("heading", { level: 1 }), "trial");
    await shows(region(page, "Repair mode"), "Observe only");
    await shows(region(page, "CPU"), /\d%/);
    await shows(region(page, "Memory"), `of ${formatSize(totalmem())}`);
    await shows(region(page, "Checks"), /ok\s+licence/);
    await shows(region(page, "Memory over time"), /used \d/);
    const chart = region(page, "CPU over time").locator("canvas");
    await changes(() => chart.evaluate((canvas) => canvas.toDataURL()));

    const status = await droverJson(["status"], { env });
    expect(status).toMatchObject({ site: "trial", mode: "observe", nodes: { total: 1, byHealth: { healthy: 1 } } });
    expect(await droverJson(["node", "list"], { env })).toMatchObject([{ name: "node01", health: "healthy" }]);

    await page.getByRole("link", { name: "All about node01" }).click();
    await shows(region(page, "Facts"), release());
    await page.getByLabel("Search readings").fill("UPTIME");
    const rows = region(page, "All readings").locator("tbody");
    await shows(rows, /^system\.uptime_seconds[^\n]*\s*$/);
    await changes(() => rows.innerText());
    expect(errors).toEqual([]);
  });

  test("a check that starts to fail appears without a reload, its message as plain text, and clears", async () => {
    const { page, errors, env, fault } = await followLink();
    writeFileSync(fault, MARKUP);
    await shows(health(page), "failing");
    for (const name of ["Health", "Checks", "Recent events"]) await shows(region(page, name), MARKUP);
    expect(await page.locator("main img").count()).toBe(0);
    const conditions = [{ id: "licence", message: expect.stringContaining(MARKUP) }];
    expect(await droverJson(["node", "list"], { env })).toMatchObject([{ health: "failing", conditions }]);

    await page.getByRole("link", { name: "All events" }).click();
    const events = region(page, "Events");
    await shows(events, "head.started");
    await page.getByLabel("Type").fill("check");
    await page.keyboard.press("Enter");
    await eventually(async () => expect(await events.locator("code").allInnerTexts()).toEqual(["check.failed"]));
    rmSync(fault);
    await shows(events, "check.cleared");
    await page.getByRole("link", { name: "Overview" }).click();
    await shows(health(page), "healthy");
    expect(errors).toEqual([]);
  });

  test("the keyboard reaches the pages and an operator's actions", async () => {
    const { page, errors } = await followLink();
    await tabTo(page, page.getByRole("link", { name: "All about node01" }));
    await page.keyboard.press("Enter");
    await tabTo(page, page.getByRole("button", { name: "Verify" }));
    await page.keyboard.press("Enter");
    await shows(region(page, "Outcome"), "node01: verified");
    await tabTo(page, page.getByRole("link", { name: "All its events" }));
    await page.keyboard.press("Enter");
    expect(await page.getByLabel("Nodes").inputValue()).toBe("node01");
    expect(errors).toEqual([]);
  });

  test("the theme follows the system until the other is chosen, and a phone needs no sideways scrolling", async () => {
    const { page, errors } = await followLink({ colorScheme: "dark", viewport: { width: 360, height: 740 } });
    async function looks(expected: "dark" | "light") {
      await eventually(async () => {
        const background = await page.evaluate<string>("getComputedStyle(document.body).backgroundColor");
        expect(Number(/\d+/.exec(background)) < 128 ? "dark" : "light").toBe(expected);
      });
    }
    await looks("dark");
    await page.emulateMedia({ colorScheme: "light" });
    await looks("light");
    await page.getByRole("button", { name: "Switch to dark theme" }).click();
    await page.reload();
    await page.getByRole("link", { name: "All about node01" }).click();
    await region(page, "All readings").waitFor();
    await looks("dark");
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    expect(errors).toEqual([]);
  });

  test("without a session there is only the sign-in page, which takes a pasted token", async () => {
    const { url, token } = await startSite();
    const { page } = await openTab(browser);
    await page.goto(`${url}#/nodes/nowhere`);
    await shows(page.locator("main"), "drover login");
    await page.getByLabel("Token").fill("not-a-token");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("alert"), "wrong, expired or revoked");
    await page.getByLabel("Token").fill(` ${token} `);
    await page.keyboard.press("Enter");
    await shows(page.locator("main"), "no node named “nowhere”");

    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Token").waitFor();
    await page.reload();
    await shows(page.getByRole("heading"), "Sign in");
  });

  test("a head that freezes or stops is shown as lost, and the page catches up by itself", async () => {
    const { page, daemon, restart, fault, env } = await followLink();
    // Unlike the link of `drover up`, this one outlasts a restart.
    const { stdout } = await drover(["login"], { env });
    await page.goto(/http:\S+/.exec(stdout)?.[0] ?? "no link was printed");
    await shows(health(page), "healthy");
    daemon.signal("SIGSTOP");
    await shows(connection(page), "Offline");
    daemon.signal("SIGCONT");
    await shows(connection(page), "Live");

    await daemon.stop();
    await shows(page.getByRole("alert").first(), /No connection to the head.*how things were at/);
    writeFileSync(fault, "broke meanwhile");
    await restart();
    await shows(connection(page), "Live");
    await shows(region(page, "Checks"), "broke meanwhile");
    // The new start, above what came before it: the first start, or what the freeze has caused.
    await shows(region(page, "Recent events"), /head\.started.*(head\.started|agent\.returned)/s);
    await eventually(async () => expect(await page.getByRole("alert").count()).toBe(0));
  });

  test("a session that ends while the page is open leads back to the sign-in page", async () => {
    const { page, daemon, restart } = await followLink();
    await daemon.stop();
    await restart();
    await shows(page.getByRole("alert").first(), "Your session has ended");
    expect(await page.locator("main").innerText()).not.toContain("node01");
  });

  // Only the list of nodes is made up here: `drover up` has one, and a grid needs many.
  test("a grid of 10,000 nodes has one tab stop, follows the arrow keys, and filters", async () => {
    const { page, errors, env } = await followLink();
    const [real] = await droverJson(["node", "list"], { env });
    const others = Array.from({ length: 9999 }, (_, index) => ({
      ...real,
      name: `n${index + 1}`,
      health: index === 4999 ? "failing" : "healthy",
    }));
    await page.route("**/api/v1/nodes", (route) => route.fulfill({ json: [...others, real] }));
    await page.reload();
    const cells = page.locator(".node-grid > a");
    const focused = () => page.locator(":focus").getAttribute("aria-label");
    await tabTo(page, page.locator('[data-node="n1"]'));
    expect(await cells.count()).toBe(10_000);
    await shows(page.locator(".attention"), /n5000\s+failing/);

    await page.keyboard.press("ArrowRight");
    expect(await focused()).toBe("n2 healthy");
    const above = await page.locator(":focus").boundingBox();
    await page.keyboard.press("ArrowDown");
    const below = await page.locator(":focus").boundingBox();
    expect(below?.x).toBe(above?.x);
    expect(await focused()).not.toBe("n2 healthy");
    await page.keyboard.press("End");
    await shows(page.locator(".inspector"), "node01");
    await page.keyboard.press("Shift+Tab");
    expect(await focused()).toBe("0 unknown");

    await page.getByLabel("Filter nodes").fill("n[4999-5001]");
    await eventually(async () => expect(await cells.count()).toBe(3));
    await page.getByRole("button", { name: "1 failing" }).click();
    await eventually(async () => expect(await cells.locator("b").allInnerTexts()).toEqual(["n5000"]));
    expect(errors).toEqual([]);
  });
});
