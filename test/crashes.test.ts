// Daemons are killed and cables pulled at awkward moments. No event is lost or doubled, and no backlog is acted on.

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { findProgram } from "../src/base/programs.ts";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, NODES, PROBE_FAULT, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const ONE_FAULT = ["check.failed", "check.cleared"];

describeWith(siteNeeds(), "crashes", () => {
  let site: Site;
  let eventsSince: Awaited<ReturnType<Site["watchEvents"]>>;

  const untilTypes = (family: string, types: readonly string[]) =>
    eventually(async () => expect(typesOf(await eventsSince("--type", family))).toEqual(types));
  const timesOf = async (type: string) => (await eventsSince("--type", type)).length;

  /** One round more than each debounce needs, since a run is counted before the agent has its result. */
  async function faultComesAndGoes(node: string): Promise<void> {
    site.breakNode(node);
    await site.rounds(node, 4);
    site.mendNode(node);
    await site.rounds(node, 5);
  }

  async function killBus(): Promise<void> {
    const pid = Number.parseInt(readFileSync(join(site.home, "nats/nats-server.pid"), "utf8"), 10);
    await site.lab.sh(CONTROLLER, `kill -KILL ${pid}`);
  }

  beforeAll(async () => {
    site = await Site.up();
    await site.start();
  });
  beforeEach(async ({ onTestFailed }) => {
    onTestFailed(() => console.error(site.logs()));
    eventsSince = await site.watchEvents();
  });
  afterAll(() => site?.lab.down());

  test("a fault that came and went while the head was dead is history, even if the bus died too", async () => {
    await site.stop(CONTROLLER, "SIGKILL");
    await faultComesAndGoes("alpha1");
    // The bus has acknowledged both events, so only its files hold them now.
    await killBus();
    await site.startHead();
    await untilTypes("check", ONE_FAULT);
    await site.untilWell();
    expect(await eventsSince("--type", "repair")).toEqual([]);
    expect(site.timesDrained("alpha1")).toBe(0);
  });

  test("a fault that came and went on a cut-off node is history, even if its agent was killed meanwhile", async () => {
    await site.lab.verb("cut", "alpha1");
    await faultComesAndGoes("alpha1");
    await site.stop("alpha1", "SIGKILL");
    await site.startAgent("alpha1");
    expect(await eventsSince("--type", "check")).toEqual([]);
    await site.lab.verb("heal", "alpha1");
    await untilTypes("check", ONE_FAULT);
    await site.untilWell();
    expect(await eventsSince("--type", "repair")).toEqual([]);
  });

  test("a killed bus is started again, and a fault of that moment is told and drained once", async () => {
    const before = site.timesDrained("alpha2");
    site.breakNode("alpha2");
    await site.rounds("alpha2", 1);
    await killBus();
    expect(await site.untilDrained("alpha2")).toBe(`drover: ${PROBE_FAULT}`);
    site.mendNode("alpha2");
    await site.untilWell();
    await untilTypes("check", ONE_FAULT);
    expect(site.timesDrained("alpha2")).toBe(before + 1);
  });

  test("a drain outlives its agent and its head, and ends only when the fault does", async () => {
    const before = site.timesDrained("alpha1");
    site.breakNode("alpha1");
    await untilTypes("repair", ["repair.drained"]);
    await Promise.all([site.stop("alpha1", "SIGKILL"), site.stop(CONTROLLER, "SIGKILL")]);
    await Promise.all([site.startAgent("alpha1"), site.startHead()]);
    await site.untilHealth("alpha1", "failing");
    await site.rounds("alpha1", 3);
    expect(typesOf(await eventsSince("--type", "repair"))).toEqual(["repair.drained"]);
    site.mendNode("alpha1");
    await site.untilWell();
    expect(await timesOf("check.cleared")).toBe(1);
    expect(await timesOf("repair.resumed")).toBe(1);
    expect(site.timesDrained("alpha1")).toBe(before + 1);
  });

  test("a head killed while scontrol is outstanding observes the outcome, and does not send it again", async () => {
    const dir = join(site.lab.share, "slow");
    const [calls, gate] = [join(dir, "calls"), join(dir, "gate")];
    const wrapper = `#!/bin/sh
      if [ "$1" = update ]; then echo "$3" >>${calls}; until [ -e ${gate} ]; do sleep 0.1; done; fi
      PATH=\${PATH#*:} exec scontrol "$@"\n`;
    mkdirSync(dir);
    writeFileSync(join(dir, "scontrol"), wrapper, { mode: 0o755 });
    const env = { PATH: `${dir}:${(await site.lab.sh(CONTROLLER, "printenv PATH")).trim()}` };
    const sent = () => (existsSync(calls) ? readFileSync(calls, "utf8").trim().split("\n") : []);

    async function killDuring(commands: readonly string[], health: "failing" | "verifying"): Promise<void> {
      await eventually(() => expect(sent()).toEqual(commands));
      await site.stop(CONTROLLER, "SIGKILL");
      await site.startHead(env);
      await site.untilHealth("alpha1", health);
      await site.rounds("alpha1", 3);
      writeFileSync(gate, "");
    }

    await site.stop(CONTROLLER);
    await site.startHead(env);
    site.breakNode("alpha1");
    await killDuring(["State=drain"], "failing");
    await untilTypes("repair", ["repair.drained"]);
    rmSync(gate);
    site.mendNode("alpha1");
    await killDuring(["State=drain", "State=resume"], "verifying");
    await site.untilWell();
    await untilTypes("repair", ["repair.drained", "repair.verifying", "repair.verified", "repair.resumed"]);
    expect(sent()).toEqual(["State=drain", "State=resume"]);
  });

  test("with bus.url, the head uses a server that someone else runs from the generated configuration", async () => {
    await Promise.all([CONTROLLER, ...NODES].map((host) => site.stop(host)));
    site.writeConfig({ bus: { url: `tls://${CONTROLLER}:4222` } });
    const words = [findProgram("nats-server") ?? "", "--config", join(site.home, "nats/nats.conf")];
    const server = site.lab.spawn(CONTROLLER, words);
    await server.waitFor(/Server is ready/);
    await Promise.all([site.startHead(), ...NODES.map((node) => site.startAgent(node))]);
    site.breakNode("alpha2");
    expect(await site.untilDrained("alpha2")).toBe(`drover: ${PROBE_FAULT}`);
    expect(site.head.output()).toContain("only once it has reloaded");
    // The head stops only a server of its own.
    await site.stop(CONTROLLER);
    await server.signal("SIGHUP");
    await server.waitFor(/Reloaded server configuration/);
  });
});
