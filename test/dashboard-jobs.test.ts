// A researcher's story in Chromium, on a real `drover up`: submit, watch, download and cancel.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { confirm, needsChromium, openTab, region, sharedBrowser, shows } from "./support/browser.ts";
import { droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

async function choose(page: Page, button: string, path: string) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByRole("button", { name: `${button}…` }).click(),
  ]);
  await chooser.setFiles(path);
}

describeWith([needsChromium], "the broker's jobs in the dashboard", () => {
  const browser = sharedBrowser();

  test("are submitted, followed, fetched and cancelled", async () => {
    const home = scratchDir({ "drover.yaml": "{ site: trial, batch: local, default_checks: false }" });
    const env = { DROVER_HOME: home };
    const address = `127.0.0.1:${await freePort()}`;
    const up = startDaemon(["up", "--listen", address], { env });
    onTestFinished(async () => void (await up.stop()));
    const [link] = await up.waitFor(/http:\S+\/login\?token=\S+(?=\s)/);
    const { page, errors } = await openTab(browser());
    await page.goto(link);
    const open = (name: string) => page.getByRole("link", { name, exact: true }).click();
    const submit = () => page.getByRole("button", { name: "Submit" }).click();
    const [reading, job, log] = [region(page, "What will run"), region(page, "Job"), region(page, "Log")];
    await open("Jobs");
    await shows(region(page, "Jobs"), "No job has been submitted yet");

    // The example, from its file and its folder.
    await open("Submit a job");
    await choose(page, "Open a JDL file", join(REPOSITORY, "examples/jobs/serial/count-words.jdl"));
    await shows(reading, /count-words\.jdl:\d+:\d+: InputSandbox: add "count-words\.sh"/);
    expect(await page.getByRole("button", { name: "Submit" }).isDisabled()).toBe(true);
    await choose(page, "Add a folder", join(REPOSITORY, "examples/jobs/serial"));
    await shows(region(page, "Input files"), /sweep\.jdl\s+not sent/);
    await submit();
    await shows(job.locator(".badge"), /^done$/);
    await shows(log, "counted 30 words");
    await shows(region(page, "Attempts"), /Attempt 1 at trial[\s\S]*stage-in 3 files[\s\S]*stage-out 3 files/);
    await shows(region(page, "Timeline"), /submitted[\s\S]*done/);
    const [download] = await Promise.all([page.waitForEvent("download"), open("counts.txt")]);
    expect(download.suggestedFilename()).toBe("counts.txt");
    expect(readFileSync(await download.path(), "utf8")).toMatch(/^the 8\nherd 3\n/);

    // A typed job, which waits for a file and then for its cancellation.
    const wait = (file: string) => `while [ -d ${home} -a ! -e ${home}/${file} ]; do sleep 0.1; done`;
    const script = `#!/bin/sh\necho "$1"; echo careful >&2; ${wait("go")}; echo second; ${wait("never")}\n`;
    const text = `Executable = "talk.sh";\nInputSandbox = "talk.sh";\nArguments = "'${MARKUP}'";`;
    await open("Jobs");
    await open("Submit a job");
    await page.getByLabel("Job description").fill(text.replace(";", ""));
    await shows(reading, /job\.jdl:\d+:\d+: .*;/);
    await page.getByLabel("Job description").fill(text);
    await choose(page, "Add files", join(scratchDir({ "talk.sh": script }), "talk.sh"));
    await submit();
    await shows(log.locator("pre"), /^<img [^\n]*>\n$/);
    writeFileSync(join(home, "go"), "");
    await shows(log.locator("pre"), `${MARKUP}\nsecond\n`);
    await log.getByLabel("Stream").selectOption("Standard error");
    await shows(log.locator("pre"), /^careful\n$/);
    await shows(job.locator(".badge"), "running");
    await confirm(page, "Cancel job");
    await shows(job.locator(".badge"), "cancelled");

    await open("Jobs");
    await shows(region(page, "Jobs").locator("tbody"), /job\s+cancelled[\s\S]*count-words\s+done/);
    expect(errors).toEqual([]);

    // Others have no part in them.
    for (const [role, sight] of [
      ["user", "No job has been submitted yet"],
      ["viewer", "A viewer has no jobs"],
    ] as const) {
      const { token } = await droverJson(["token", "create", "ann", "--role", role], { env });
      await page.goto(`http://${address}/login?token=${token}`);
      await open("Jobs");
      await shows(page.getByRole("main"), sight);
    }
  });
});
