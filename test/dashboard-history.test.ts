// History, batch jobs, sites and the network in Chromium, on a real head over a simulated cluster.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needsChromium, region, sharedBrowser, shows } from "./support/browser.ts";
import { expectTidy, MARKUP, startStand } from "./support/dashboard-stand.ts";
import { element, gangliaXml, host, metric } from "./support/ganglia-xml.ts";
import { describeWith } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { sampleSite } from "./support/site-model.ts";
import { serveHttp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

const go = (page, place: string) => page.evaluate(`location.hash = ${JSON.stringify(place)}`);
/** Pages ask again only every few seconds. */
const showsAfresh = (page, locator, text) =>
  eventually(async () => {
    await page.reload();
    await locator.filter({ hasText: text }).waitFor({ timeout: 1500 });
  });

describeWith([needsChromium], "history and sites in the dashboard", () => {
  const browser = sharedBrowser();

  test("a metric is zoomed, compared and saved, and a job shows its phases and its own use", async () => {
    const running = { state: "running", startedAt: Date.now(), runMs: 3_600_000, size: 2, cpus: 128 };
    const job = { id: "77", name: MARKUP, user: "user1", partition: "cpu", ...running };
    const stand = await startStand(browser(), {}, ({ controller: { scheduler } }) => {
      scheduler.jobs.set(job.id, job);
      scheduler.start(job, ["cpu1", "cpu2"]);
    });

    const { page, errors } = await stand.signIn("viewer", "#/nodes/cpu1");
    await page.getByRole("link", { name: "History of its readings" }).click();
    const chart = region(page, "cpu.busy_percent over time");
    await showsAfresh(page, chart, /cpu1 [\d.]+%.*Steps of 10s/s);
    await page.locator(".u-over").scrollIntoViewIfNeeded();
    const { x, y, width } = await page.locator(".u-over").boundingBox();
    await page.mouse.move(x + 0.9 * width, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + width, y + 20, { steps: 3 });
    await page.mouse.up();
    await shows(chart, /Steps of [12]s/);
    await page.reload();
    await shows(chart, /cpu1.*Steps of [12]s/s);
    await page.getByRole("link", { name: "Reset zoom" }).click();
    await shows(chart, "Steps of 10s");

    await page.getByLabel("Nodes").fill("cpu[2-3]");
    await page.keyboard.press("Enter");
    await shows(chart, /cpu2 \d\d%\s+cpu3 [\d.]+%/);
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
    expect(readFileSync(await download.path(), "utf8")).toMatch(/Z,cpu3,cpu\.busy_percent(,[\d.]+){3}\r\n/);
    await page.getByLabel("Show").selectOption("mean");
    await shows(chart, /mean [\d.]+% \([\d.]+% to \d\d%\)/);
    await expectTidy(page);

    await go(page, "/history/jobs?node=cpu2");
    await showsAfresh(page, region(page, "Batch jobs"), MARKUP);
    await expectTidy(page);
    await page.getByRole("link", { name: "77", exact: true }).click();
    await shows(region(page, "The job's memory over time"), /staging.*cpu1 [\d.]+ GiB\s+cpu2/s);
    await shows(page.locator(".page-head"), MARKUP);
    await expectTidy(page);
    await go(page, "/history/jobs/78");
    await shows(page.locator("main"), "The history has no job 78");
    expect(errors).toEqual([]);

    await go(page, "/history?group=cpv");
    await shows(page.getByRole("alert"), /no group.*cpv/);
  });

  test("sites, sub-clusters, links and a node from Ganglia are shown, with others' words as text", async () => {
    const rttSeconds = { latest: 0.02, time: new Date().toISOString(), forecast: 0.021, scored: 9 };
    const link = { from: "beta", to: "simulated", state: "degraded", message: MARKUP, bytesPerSecond: null };
    const links = [{ ...link, rttSeconds: { ...rttSeconds, error: 0.003, naiveError: 0.004 }, route: [MARKUP, null] }];
    const beta = sampleSite({ name: "beta", location: { place: MARKUP, latitude: 60, longitude: 20 }, links });
    const url = await serveHttp((_request, _body, response) => response.end(JSON.stringify(beta)));
    const times = { cpu_user: 35, cpu_nice: 0, cpu_system: 5, cpu_wio: 0, cpu_idle: 60 };
    const cpu = Object.entries(times).map(([name, value]) => metric(name, value));
    const readings = [metric("load_one", 1.5), metric("cpu_num", 4), ...cpu];
    const now = Math.floor(Date.now() / 1000);
    const legacy = host("legacy1", { REPORTED: now - 15, TN: 15 }, ...readings);
    const dir = scratchDir({ "ganglia.xml": gangliaXml(element("CLUSTER", { NAME: "old", LOCALTIME: now }, legacy)) });
    const stand = await startStand(browser(), {
      info: { location: { latitude: 50, longitude: 9 }, subclusters: [{ name: MARKUP, nodes: "cpu[1-6]" }] },
      sites: [
        { name: "beta", url },
        { name: "gamma", ldif: join(dir, "absent.ldif") },
      ],
      network: { peers: [{ name: "simulated-west", host: "simulated-west.invalid" }], every: "250ms" },
      ganglia: join(dir, "ganglia.xml"),
    });

    const { page, errors } = await stand.signIn("operator", "#/sites");
    const site = (name) => region(page, "Sites").getByRole("listitem").filter({ hasText: name });
    await showsAfresh(page, site("beta"), "168 of 256");
    await shows(site("beta"), MARKUP);
    await shows(site("gamma"), /unread.*never.*absent\.ldif/s);
    await shows(region(page, "Queues"), /beta\s+main\s+production\s+168\s+256\s+3\s+0\s+2d/i);
    await expectTidy(page);

    await page.getByRole("link", { name: "Sub-clusters" }).click();
    await shows(region(page, MARKUP), /384 free.*0 not usable.*SI00\s+2,600 \(estimate\)/s);
    await region(page, MARKUP).getByRole("link", { name: "Hourly history" }).click();
    await shows(page.locator("h1"), MARKUP);
    await expectTidy(page);
    await page.getByRole("link", { name: "Metrics of its nodes" }).click();
    await shows(page.locator(".legend"), /^cpu1.*cpu6 [\d.]+%$/s);

    await go(page, "/sites/network");
    await region(page, "Map").getByRole("link", { name: "beta to simulated: degraded" }).locator(".arrow").click();
    await shows(region(page, "Link"), /20 ms.*21 ms\s+3 ms\s+4 ms\s+25% better, over 9/s);
    await shows(region(page, "Link"), `Route: ${MARKUP} → no answer`);
    await shows(region(page, "Map"), /By latitude and longitude.*hollow/);
    await region(page, "Matrix").getByRole("link", { name: "simulated to simulated-west: ok" }).click();
    await shows(region(page, "Round trip over time"), /@head 1[\d.]+ms/);
    await expectTidy(page);

    await go(page, "/nodes/legacy1");
    await shows(region(page, "Health"), /Without an agent, read from\s+Ganglia/);
    await shows(region(page, "CPU"), /40%\s+4 CPUs/);
    expect(await region(page, "Health").getByRole("button").allInnerTexts()).toEqual(["Verify", "Silence…"]);
    await expectTidy(page);

    await page.setViewportSize({ width: 1280, height: 720 });
    const bar = page.getByRole("navigation", { name: "Pages" });
    expect(await bar.evaluate((nav) => nav.scrollWidth - nav.clientWidth), "what the top bar hides").toBe(0);
    expect(errors).toEqual([]);
  });
});
