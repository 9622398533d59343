// The page of a node with hardware, in Chromium. Head, bus and agent are real; the agent reads a made-up machine.

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../src/base/clock.ts";
import { Closers } from "../src/base/closers.ts";
import { silentLog } from "../src/base/log.ts";
import { startAgent } from "../src/roles/agent.ts";
import { confirm, health, launchBrowser, needsChromium, openTab, region, shows } from "./support/browser.ts";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { gpuNode } from "./support/gpu-node.ts";
import { describeWith, needs } from "./support/peers.ts";
import { freePort, scratchDir, writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

// An agent has no setting for another root than /.
const machine = vi.hoisted(() => ({ root: "" }));
vi.mock("../src/checks/node-checks.ts", async (original) => {
  const real = await original<typeof import("../src/checks/node-checks.ts")>();
  class NodeChecks extends real.NodeChecks {
    constructor(options: ConstructorParameters<typeof real.NodeChecks>[0]) {
      super({ ...options, root: machine.root });
    }
  }
  return { ...real, NodeChecks };
});

/** Gives the head's environment, and a link that signs an operator in. */
async function startSite(settings: object) {
  const [home, homes] = [scratchDir(), scratchDir()];
  const env = { DROVER_HOME: home };
  const listen = `127.0.0.1:${await freePort()}`;
  const bus = { listen: `127.0.0.1:${await freePort()}` };
  writeTree(home, { "drover.yaml": JSON.stringify({ listen, bus, batch: "local", interval: "1s", ...settings }) });
  await droverJson(["init", "--site", "trial", "--address", "127.0.0.1"], { env });
  await droverJson(["enroll", "g1", "--out", homes], { env });
  const head = startDaemon(["head"], { env });
  const closers = new Closers();
  closers.add(() => head.stop());
  onTestFinished(() => closers.close());
  await head.waitFor(/head is ready/);
  const stopping = new AbortController().signal;
  const context = { configFile: undefined, clock: systemClock, log: silentLog, closers, stopping };
  await startAgent({ ...context, home: join(homes, "g1") });
  await eventually(async () => expect((await droverJson(["node", "show", "g1"], { env })).checks).not.toEqual([]));
  const { stdout } = await drover(["login"], { env });
  return { env, link: /https:\S+/.exec(stdout)?.[0] ?? "no link was printed" };
}

describeWith([needsChromium, needs.program("nats-server")], "a GPU node's page", () => {
  test("shows its hardware and log, lets an operator clear and silence it, and the site shows its own checks", async () => {
    machine.root = gpuNode();
    const checks = [
      { id: "kernel-log", check: "kernel-log" },
      { id: "optional", check: "filesystem", mount: "/absent", optional: true },
    ];
    const licences = { id: "licences", check: "command", run: ["/bin/sh", "-c", "echo none left; exit 2"] };
    const { env, link } = await startSite({ default_checks: false, checks, head_checks: [licences] });
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, errors } = await openTab(browser, { ignoreHTTPSErrors: true, viewport: { width: 360, height: 740 } });
    await page.goto(link);
    await shows(region(page, "Needs attention"), /licences\s+critical.*none left/s);
    await shows(region(page, "Site checks"), "0 of 1 pass");

    await page.getByRole("link", { name: "All about g1" }).click();
    const panels = {
      Checks: /1 of 1 pass.*Not present: optional/s,
      "Processors, memory and clock": /Sockets\s+2.*2\.4 GHz.*corrected\s+12.*offset\s+-0\.42ms/s,
      "Temperatures and fans": /Tctl\s+61\.5 °C.*temp1\s+sensor fault.*fan1\s+5,400 RPM/s,
      GPUs: /A100.*96%\s+48 GiB of 80 GiB\s+78 °C\s+348 W/s,
      InfiniBand: /mlx5_0:1\s+active\s+200 Gb\/s/,
      Ethernet: /eno1\s+up\s+25 Gb\/s\s+9000/,
      Disks: /nvme0\s+38 °C\s+7%/,
      Lustre: /scratch\s+1\s+0/,
      "Temperature over time": "61.5 °C",
    };
    for (const [name, text] of Object.entries(panels)) await shows(region(page, name), text);
    expect(await region(page, "GPUs").locator(".alarm").allInnerTexts()).toEqual(["2"]);
    for (const name of ["BMC", "Kernel log and BMC", "Recent jobs"]) expect(await region(page, name).count()).toBe(0);

    const line = "NVRM: Xid (PCI:0000:65:00): 79, pid=7, GPU has fallen off the bus.";
    appendFileSync(join(machine.root, "dev/kmsg"), `3,1,863000000000,-;${line}\n`);
    await shows(region(page, "Kernel log and BMC"), /log\.xid-79.*fallen off the bus/s);
    await shows(health(page), "failing");
    await confirm(page, "Clear faults");
    await shows(health(page), "healthy");

    await confirm(page, "Silence", "<b>new</b> riser");
    await shows(region(page, "Silenced notifications"), /g1 until .*<b>new<\/b> riser/);
    const [{ nodes, since, until }] = await droverJson(["silence", "list"], { env });
    expect([nodes, Date.parse(until) - Date.parse(since)]).toEqual(["g1", 4 * 3_600_000]);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    await page.getByRole("button", { name: "Remove" }).click();
    await eventually(async () => expect(await region(page, "Silenced notifications").count()).toBe(0));
    expect(await droverJson(["silence", "list"], { env })).toEqual([]);
    expect(errors).toEqual([]);
  });
});
