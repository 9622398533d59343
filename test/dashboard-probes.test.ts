// The probes' registry and availability, in the command line and in Chromium, on a real head.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findConnection } from "../src/client/connection.ts";
import { handInResult } from "../src/client/probes.ts";
import { monthOf } from "../src/contracts/availability-text.ts";
import type { ProbeResult } from "../src/contracts/probes.ts";
import { gone, needsChromium, region, sharedBrowser, shows } from "./support/browser.ts";
import { expectTidy, MARKUP, startStand } from "./support/dashboard-stand.ts";
import { drover, droverJson } from "./support/drover.ts";
import { downtimeXml, resultsXml, serviceXml, startGocdb } from "./support/gocdb.ts";
import { describeWith } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const HOUR = 3_600_000;
const MONTH = monthOf(Date.now(), -1);
const NOTHING_RUNS = { env: "off", simple: "off", complex: "off" };

function result(site: string, status: ProbeResult["status"], time: number, more: Partial<ProbeResult> = {}) {
  const endedAt = new Date(time).toJSON();
  const empty = { summary: "as it is", findings: [], flavours: [] };
  return { probe: "simple", site, host: "", status, startedAt: endedAt, endedAt, ...empty, ...more } as ProbeResult;
}

test("without a head, the registry is read from the configuration or from a given GOCDB", async () => {
  const home = scratchDir({
    "drover.yaml": "site: alpha\nprobes: { services: alpha }\n",
    "goc.xml": resultsXml(serviceXml("FAR", "ce.far.test", { SERVICE_TYPE: "ARC-CE" })),
    "cut.xml": "<results>\n<SERVICE_ENDPOINT>",
  });
  const run = (...args: string[]) => drover(["probe", ...args], { env: { DROVER_HOME: home } });
  const [own, given, cut, month] = await Promise.all([
    run("registry"),
    run("registry", "--gocdb", join(home, "goc.xml"), "--service-type", "arc-ce"),
    run("registry", "--gocdb", join(home, "cut.xml")),
    run("availability", "--month", "May"),
  ]);
  expect(own).toMatchObject({ status: 0, stdout: expect.stringMatching(/alpha +- +configuration +site +reachable/) });
  expect(given.stdout).toMatch(/FAR +ce.far.test +gocdb +ldap:\/\/ce.far.test:2170 +unreachable/);
  expect(cut).toMatchObject({ status: 2, stderr: expect.stringMatching(/cut.xml:2:18: the XML is cut short/) });
  expect(month).toMatchObject({ status: 2, stderr: expect.stringContaining("expected a month such as 2031-05") });
});

describeWith([needsChromium], "MPI probes in the dashboard", () => {
  const browser = sharedBrowser();

  test("with nothing registered, the page says what to do", async () => {
    const { signIn } = await startStand(browser());
    const { page, errors } = await signIn("viewer", "#/sites");
    await page.getByRole("link", { name: "MPI probes" }).click();
    await shows(page.locator("main"), /No MPI service is registered.*probes.services/);
    await expectTidy(page);
    expect(errors).toEqual([]);
  });

  test("sites against probes, a failure's stage and output, and a month that the command line agrees with", async () => {
    const gocdb = await startGocdb();
    const at = (hour: number) => Date.parse(MONTH) + hour * HOUR;
    gocdb.services = [serviceXml("FAR", "ce.far.test")];
    gocdb.downtimes = [
      downtimeXml(1, "ce.far.test", [at(22), at(24)]),
      downtimeXml(2, "ce.far.test", [Date.now() + HOUR, Date.now() + 2 * HOUR], {
        DESCRIPTION: `<![CDATA[${MARKUP}]]>`,
      }),
    ];
    const probes = { ...NOTHING_RUNS, services: "simulated", gocdb: gocdb.url };
    const { home, signIn } = await startStand(browser(), { probes });
    const env = { DROVER_HOME: home };
    expect((await droverJson(["probe", "registry", "--refresh"], { env })).services).toHaveLength(2);

    const measured = { flavour: "openmpi", status: "OK", latencyUs: 1.5, bandwidthBytesPerSecond: 2 ** 33 } as const;
    const broken = { flavour: "mpich", status: "CRITICAL", stage: "compile", output: `cc: ${MARKUP}` } as const;
    const day = { 0: "OK", 9: "OK", 18: "CRITICAL", 20: "UNKNOWN" } as const;
    for (const given of [
      ...Object.entries(day).map(([hour, status]) => result("FAR", status, at(Number(hour)))),
      result("simulated", "CRITICAL", Date.now() - 2000, { summary: MARKUP, flavours: [measured, broken] }),
      result("simulated", "CRITICAL", Date.now() - 1000, { summary: MARKUP, flavours: [measured, broken] }),
    ]) {
      await handInResult(findConnection(home), given);
    }

    const { page, errors } = await signIn("viewer", "#/sites/probes");
    const rows = region(page, "Services").getByRole("listitem");
    await shows(rows.first(), /^simulated.*simple\s+CRITICAL.*openmpi: 1.5\sµs · 8\sGiB\/s\s+mpich: fails at compile/s);
    await shows(rows.last(), /^FAR\s+ce.far.test.*simple\s+out of date/s);
    await region(page, "Not OK now").getByText("simulated, simple, at compile").click();
    await shows(region(page, "Not OK now").locator("pre"), `cc: ${MARKUP}`);
    await shows(region(page, "Downtimes"), MARKUP);
    await expectTidy(page);

    await page.getByLabel("Month").selectOption(MONTH);
    await shows(rows.last(), /81.81% available\s+90% reliable\s+Only [\d.]+% of the time is known/);
    const download = page.waitForEvent("download");
    await page.getByRole("button", { name: "Download CSV" }).click();
    const saved = readFileSync(await (await download).path(), "utf8");
    const ask = ["probe", "availability", "--month", MONTH, "--site", "far"];
    const [table, csv] = await Promise.all([drover(ask, { env }), drover([...ask, "--csv"], { env })]);
    expect(table.stdout).toMatch(/^FAR +81.81% +90% +[\d.]+% +18h +2h +2h$/m);
    expect(csv.stdout).toContain(`\n${MONTH},FAR,81.81818,90,64800,0,7200,`);
    expect(saved.replaceAll("\r", "")).toContain(csv.stdout);

    await page.getByLabel("Search services").fill("critical");
    await gone(rows.filter({ hasText: "FAR" }));
    await page.getByLabel("Month").selectOption({ index: 0 });
    await rows.getByRole("link", { name: "simulated" }).click();
    await shows(region(page, "Availability"), /The site\s+0%\s+0%/);
    await shows(region(page, "Latency over time"), /openmpi 1.5 µs/);
    await shows(region(page, "Failures"), /at compile.*2 times since/s);
    await expectTidy(page);

    gocdb.answer = (_, response) => response.writeHead(503).end();
    const failed = await drover(["probe", "registry", "--refresh"], { env });
    expect(failed).toMatchObject({ status: 1, stdout: expect.stringContaining("ce.far.test") });
    await eventually(async () => {
      expect((await drover(["status"], { env })).stdout).toContain(
        "GOCDB cannot be read, so its last good answer is used",
      );
    });
    await page.getByRole("link", { name: "MPI probes" }).click();
    await shows(page.getByRole("alert").filter({ hasText: "GOCDB" }), /HTTP status 503.*In use is its answer of/);
    expect(errors).toEqual([]);
  });
});
