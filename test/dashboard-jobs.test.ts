// A researcher's story in Chromium, on a real `drover up`: submit, watch, download and cancel.

import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import type { JobSummary } from "../src/contracts/broker.ts";
import { confirm, gone, needsChromium, openTab, region, sharedBrowser, shows } from "./support/browser.ts";
import { droverJson, startDaemon } from "./support/drover.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

/** A site's prefix: the first 2 MB of a call's input pass, and the rest once the file $0 is there. */
const SLOW_LINK = `{ dd bs=4096 status=none iflag=count_bytes count=2000000; dd bs=1 count=1 status=none >"$0.$$"
  while [ -s "$0.$$" -a ! -e "$0" ]; do sleep 0.1; done; cat "$0.$$" -; } | "$@"`;

async function choose(page: Page, button: string, path: string) {
  const [chooser] = await Promise.all([
    page.waitForEvent("filechooser"),
    page.getByRole("button", { name: `${button}…` }).click(),
  ]);
  await chooser.setFiles(path);
}

async function signIn(browser: Browser, sites: (home: string) => object[] = () => []) {
  const home = scratchDir();
  const listed = sites(home);
  const config = { site: "trial", batch: "local", default_checks: false, ...(listed.length > 0 && { sites: listed }) };
  writeFileSync(join(home, "drover.yaml"), JSON.stringify(config));
  const env = { DROVER_HOME: home };
  const address = `127.0.0.1:${await freePort()}`;
  const up = startDaemon(["up", "--listen", address], { env });
  onTestFinished(async () => void (await up.stop()));
  const [link] = await up.waitFor(/http:\S+\/login\?token=\S+(?=\s)/);
  const { page, errors } = await openTab(browser);
  await page.goto(link);
  const open = (name: string) => page.getByRole("link", { name, exact: true }).click();
  const submit = () => page.getByRole("button", { name: "Submit" }).click();
  return { home, env, address, page, errors, open, submit };
}

describeWith([needsChromium], "the broker's jobs in the dashboard", () => {
  const browser = sharedBrowser();

  test("are submitted, followed, fetched and cancelled", async () => {
    const { home, env, address, page, errors, open, submit } = await signIn(browser());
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

  test("a workflow is drawn and resubmitted, a transfer has a bar, and a sweep is cancelled", async () => {
    const { home, env, page, errors, open, submit } = await signIn(browser(), (home) => [
      {
        name: "far",
        batch: "local",
        exec: ["sh", "-c", SLOW_LINK, `${home}/fast`],
        node: process.execPath,
        workdir: `${home}/far`,
      },
    ]);
    const [group, graph, list] = [region(page, "Group"), region(page, "Graph"), region(page, "Jobs")];
    async function send(text: string, file?: string) {
      await open("Jobs");
      await open("Submit a job");
      await page.getByLabel("Job description").fill(text);
      if (file !== undefined) await choose(page, "Add files", file);
      await submit();
    }

    writeFileSync(join(home, "mesh.dat"), randomBytes(8 << 20));
    await send(
      `Type = "DAG"; Executable = "/bin/true"; Dependencies = { {mesh, solve}, {solve, plot} };
       Nodes = [ mesh = [ InputSandbox = "mesh.dat" ]; plot = [ CpuNumber = 1 ];
                 solve = [ Executable = "/bin/ls"; Arguments = "${home}/mended" ] ];`,
      join(home, "mesh.dat"),
    );
    await shows(graph, /mesh[\s\S]*solve[\s\S]*plot/);
    expect((await graph.boundingBox())?.height).toBeGreaterThan(250);
    expect(await graph.locator("path.link").count()).toBe(2);
    await graph.getByRole("link", { name: "mesh" }).click();
    await shows(region(page, "Job").locator(".transfer"), /^Sending the input to the site: [1-7][\d.]* ?Mi?B? of 8/);
    writeFileSync(join(home, "fast"), "");
    await gone(page.locator(".transfer"));
    await page.goBack();
    await shows(graph, /mesh\s+succeeded at far\s+solve\s+failed at far\s+plot\s+skipped/);
    await shows(region(page, "Failed or held up"), /exit code 2\s+solve/);
    await graph.getByRole("link", { name: "solve" }).focus();
    await shows(graph, "after mesh · before plot");

    writeFileSync(join(home, "mended"), "");
    await confirm(page, "Resubmit");
    await shows(region(page, "Outcome"), "2 jobs will run again");
    await shows(group, "3 succeeded");
    const jobs: JobSummary[] = await droverJson(["job", "list"], { env });
    const mesh = await droverJson(["job", "status", `${jobs.find(({ name }) => name === "mesh")?.id}`], { env });
    expect(mesh.attempts).toHaveLength(1);

    // No site takes these, so they wait.
    await send(`JobType = "Parametric"; Parameters = 500; JobName = "${MARKUP}-_PARAM_";
      Executable = "/bin/true"; Requirements = other.DroverSite == "elsewhere";`);
    await shows(region(page, "Failed or held up"), "and 499 more");
    expect(await graph.locator("a").count()).toBe(500);
    await list.getByLabel("Name").fill("-499");
    await page.keyboard.press("Enter");
    await shows(list.locator("tbody"), /^<img [^\n]*>-499\s+\w+\s+waiting[^<]*$/);
    await confirm(page, "Cancel group");
    await shows(group, "500 cancelled");
    expect(errors).toEqual([]);
  });
});
