// The dashboard's console in Chromium, on a real `drover up` and under its content security policy.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { needsChromium, openTab, region, sharedBrowser, shows } from "./support/browser.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { describeWith } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const SHELL = 'JobType = "Interactive"; Executable = "/bin/bash"; Arguments = "--norc"; Environment = "PS1=job>";';

describeWith([needsChromium], "the console in the dashboard", () => {
  const browser = sharedBrowser();

  test("is a terminal, passes to and from the command line, and is the owner's alone", async () => {
    const home = scratchDir();
    writeFileSync(join(home, "drover.yaml"), JSON.stringify({ site: "trial", batch: "local", default_checks: false }));
    const env = { DROVER_HOME: home };
    const address = `127.0.0.1:${await freePort()}`;
    const up = startDaemon(["up", "--listen", address], { env });
    onTestFinished(async () => {
      for (const { id } of await droverJson(["job", "list"], { env })) await drover(["job", "cancel", id], { env });
      await up.stop();
    });
    const [link] = await up.waitFor(/http:\S+\/login\?token=\S+(?=\s)/);
    const { page, errors } = await openTab(browser());
    const fetched: string[] = [];
    page.on("request", (request) => fetched.push(request.url()));
    await page.goto(link);
    const panel = region(page, "Console");
    const [screen, standing] = [panel.locator(".xterm-rows"), panel.getByRole("status")];
    const enter = (line: string) => page.keyboard.type(`${line}\n`);
    const press = (name: string) => panel.getByRole("button", { name, exact: true }).click();

    // A job that is submitted here is attached to at once. Only then is the terminal's code fetched.
    await page.goto(`http://${address}/#/jobs/new`);
    await page.getByLabel("Job description").fill(SHELL);
    expect(fetched.filter((url) => url.includes("console-screen"))).toEqual([]);
    await page.getByRole("button", { name: "Submit" }).click();
    await shows(screen, "job>");
    expect(fetched.join()).toContain("console-screen");
    const id = page.url().split("/").at(-1) ?? "";

    await enter(String.raw`printf '\e[38;2;255;160;0m%s\e[32m%s\e[m\n' '<b>'amber '<i>'green`);
    const colourOf = (text: string) => screen.getByText(text).evaluate((span) => getComputedStyle(span).color);
    await eventually(async () =>
      expect([await colourOf("<b>amber"), await colourOf("<i>green")]).toEqual(["rgb(255, 160, 0)", "rgb(78, 154, 6)"]),
    );

    await enter('was=$(stty size); until [ "$(stty size)" != "$was" ]; do sleep 0.1; done; echo new$((1+1))');
    await enter("sh -c 'echo sleeps$((1+1)); exec sleep 600'");
    let width = 1000;
    await eventually(async () => {
      width -= 10;
      await page.setViewportSize({ width, height: 720 });
      expect(await screen.innerText()).toMatch(/new2.*sleeps2/s);
    });
    await page.keyboard.press("Control+c");
    await shows(screen, /\^C\s+job>/);
    await page.keyboard.press("Control+]");
    await shows(standing, "detached");

    // Not even an operator gets in.
    const other = await openTab(browser());
    const { token } = await droverJson(["token", "create", "ann", "--role", "operator"], { env });
    await other.page.goto(`http://${address}/login?token=${token}`);
    await other.page.goto(`http://${address}/#/jobs/${id}`);
    await region(other.page, "Console").getByRole("button", { name: "Attach" }).click();
    await shows(region(other.page, "Console").getByRole("status"), "not attached");

    await press("Attach");
    await shows(standing, /^attached/);
    await shows(screen, "sleeps2");
    expect(await drover(["job", "attach", id], { env, input: "exit 5\n" })).toMatchObject({ status: 5 });
    await shows(standing, "taken by another console");
    await shows(region(page, "Job").locator(".badge"), "done, exit 5");

    // One that was started with pipes gets a line at a time.
    const piped = await droverJson(["run", "-d", "--json", "sh", "-c", "printf 'Name: '; tr a-z A-Z"], { env });
    await page.goto(`http://${address}/#/jobs/${piped.id}`);
    await press("Attach");
    await shows(screen, "Name:");
    await panel.getByLabel("A line for the job").fill("ann");
    await page.keyboard.press("Enter");
    await press("End the input");
    await shows(screen, /Name: ann\nANN/);
    await shows(standing, "ended");
    expect(errors).toEqual([]);
  });
});
