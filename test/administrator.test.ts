// An administrator sets Drover up on a Slurm cluster, with an unprivileged head, and lives with it.
// The tests are one story, in order; each leaves both nodes well.

import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import type { NodeStory, SiteStatus } from "../src/contracts/api.ts";
import { describeWith, needs } from "./support/peers.ts";
import { CONTROLLER, NODES, PROBE_FAULT, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const CHECK_TCP = "/usr/lib/nagios/plugins/check_tcp";
const IN_SERVICE = { state: "IDLE", reason: undefined };

describeWith([...siteNeeds(), needs.file(CHECK_TCP)], "an administrator's cluster", () => {
  let site: Site;
  let sudoRule: string;
  let eventsSince: Awaited<ReturnType<Site["watchEvents"]>>;

  const why = async (node: string) => (await site.json<NodeStory>("node", "why", node)).explanation.join("\n");
  const installRule = () => site.lab.sh(CONTROLLER, "umask 337; cat >/etc/sudoers.d/drover", { input: sudoRule });
  const doctorOn = async (node: string) =>
    (await site.lab.exec(node, [...site.lab.drover, "doctor"], { env: { DROVER_HOME: site.agentHome(node) } })).stdout;
  const untilEvent = (type: string, ...flags: string[]) =>
    eventually(async () => {
      const [event] = await eventsSince("--type", type, ...flags);
      if (!event) throw new Error(`no ${type} among ${JSON.stringify(await eventsSince(), null, 1)}`);
      return event;
    });

  beforeAll(async () => {
    site = await Site.up({ user: "labuser" });
    sudoRule = `${/^labuser ALL=.*$/m.exec(await site.init())?.[0]}\n`;
    site.writeConfig({ repair: {} });
    await site.enroll("alpha1");
    await site.startHead();
    await site.startAgent("alpha1");
  });
  beforeEach(async ({ onTestFailed }) => {
    onTestFailed(() => console.error(site.logs()));
    eventsSince = await site.watchEvents();
  });
  afterAll(() => site?.lab.down());

  test("a node can be enrolled while the head runs", async () => {
    await site.untilHealth("alpha1", "healthy");
    await site.untilHealth("alpha2", "unknown");
    await site.enroll("alpha2");
    await site.startAgent("alpha2");
    await site.untilWell();
    expect(await site.succeed("status")).toMatch(/Nodes +2 healthy/);
  });

  test("an agent that was given another node's home is ignored, and an event says so", async () => {
    const env = { DROVER_HOME: join(site.lab.share, "copy") };
    await site.lab.sh("alpha1", `cp -r ${site.agentHome("alpha2")} $DROVER_HOME; rm -r $DROVER_HOME/state`, { env });
    await site.stop("alpha2");
    const misplaced = site.lab.spawn("alpha1", [...site.lab.drover, "agent"], { env });
    const { message } = await untilEvent("agent.misplaced", "--node", "alpha2");
    expect(message).toContain("an agent on alpha1 has the DROVER_HOME of alpha2");
    await untilEvent("agent.silent", "--node", "alpha2");
    await misplaced.signal("SIGTERM");
    await site.startAgent("alpha2");
    await site.untilWell();
  });

  test("doctor finds a check whose nodes are mistyped", async () => {
    site.writeConfig({ repair: {}, checks: [{ id: "sshd", check: "process", name: "sshd", nodes: "alhpa[1-2]" }] });
    expect(await site.succeed("doctor")).toContain("the check sshd runs nowhere");
    site.writeConfig({ repair: {} });
  });

  test("doctor asks for the sudo rule that init printed, and is content with it", async () => {
    expect(await site.succeed("doctor")).toContain(sudoRule.trim());
    await installRule();
    expect(await site.succeed("doctor")).toMatch(/^(ok .*\n)+$/);
    expect(await doctorOn("alpha1")).toMatch(/^(ok .*\n)+$/);
  });

  test("observe mode changes nothing; after a reload in act mode the node is drained", async () => {
    site.breakNode("alpha1");
    expect((await untilEvent("repair.would-drain")).message).toContain(`drover: ${PROBE_FAULT}`);
    expect(await why("alpha1")).toContain("repair.mode is observe");
    expect(site.timesDrained("alpha1")).toBe(0);

    await site.reconfigure();
    expect(await site.untilDrained("alpha1")).toBe(`drover: ${PROBE_FAULT}`);
    expect(site.timesDrained("alpha1")).toBe(1);
  });

  test("a failed reload names file, line and cause, and the old configuration goes on working", async () => {
    const line = readFileSync(site.configFile, "utf8").split("\n").length;
    appendFileSync(site.configFile, "intervall: 5s\n");
    await site.head.signal("SIGHUP");
    const place = `${site.configFile}:${line}:1: `;
    const { message } = await untilEvent("head.reload-failed");
    expect(message).toContain(place);
    expect(message).toMatch(/intervall.*interval\b/);
    expect(site.head.output()).toContain(place);
    expect(await site.drover("config", "check")).toMatchObject({ status: 2, stderr: expect.stringContaining(place) });

    site.mendNode("alpha1");
    await site.untilWell();
    site.writeConfig();
  });

  test("a full file system drains the node, jobs avoid it, and it returns once mended", async () => {
    const { lab } = site;
    await lab.sh("alpha1", "mkdir /run/scratch; mount -t tmpfs -o size=1m none /run/scratch");
    const scratch = { id: "scratch", check: "filesystem", mount: "/run/scratch", max_used: "90%", nodes: "alpha1" };
    await site.reconfigure({ checks: [scratch] });
    const follow = lab.spawn(CONTROLLER, [...lab.drover, "events", "--follow", "--node", "alpha1"], {
      user: "labuser",
      env: { DROVER_HOME: site.home },
    });
    await follow.waitFor(/repair\.resumed/);
    const hostOfAJob = async () => (await lab.sh(CONTROLLER, "srun hostname", { user: "labuser2" })).trim();
    expect(await hostOfAJob()).toBe("alpha1");

    await lab.sh("alpha1", "head -c 1M /dev/zero >/run/scratch/big");
    const fault = "scratch: /run/scratch is 100% full (limit 90%)";
    expect(await site.untilDrained("alpha1")).toBe(`drover: ${fault}`);
    expect(await hostOfAJob()).toBe("alpha2");
    await follow.waitFor(/repair\.drained.*scratch/);
    const story = await why("alpha1");
    expect(story).toContain(fault);
    expect(story).toContain("will verify and resume it");

    await lab.sh("alpha1", "rm /run/scratch/big");
    await follow.waitFor(/repair\.drained.*scratch[\s\S]*repair\.resumed/);
    await follow.signal("SIGINT");
    await site.untilWell();
    expect(await hostOfAJob()).toBe("alpha1");
    const types = typesOf(await eventsSince("--node", "alpha1"));
    expect(types.filter((type) => type !== "repair.left-alone")).toEqual([
      "check.failed",
      "repair.drained",
      "check.cleared",
      "repair.verifying",
      "repair.verified",
      "repair.resumed",
    ]);
  });

  test("a killed process and a failing Nagios plugin each drain their node", async () => {
    const { lab } = site;
    await lab.sh("alpha1", "cp /bin/sleep /run/licenced");
    const watched = lab.spawn("alpha1", ["/run/licenced", "infinity"]);
    await lab.verb("start", "alpha2", "sshd");
    await site.reconfigure({
      checks: [
        { id: "licence", check: "process", name: "licenced", nodes: "alpha1" },
        { id: "ssh", check: "command", run: [CHECK_TCP, "-H", "127.0.0.1", "-p", "22"], nodes: "alpha2" },
      ],
    });
    await eventually(async () => expect(await site.succeed("node", "show", "alpha2")).toMatch(/ssh +ok +TCP OK/));

    await watched.signal("SIGKILL");
    await lab.verb("stop", "alpha2", "sshd");
    expect(await site.untilDrained("alpha1")).toMatch(/^drover: licence: .*licenced/);
    expect(await site.untilDrained("alpha2")).toMatch(/^drover: ssh: .*port 22: Connection refused/);

    lab.spawn("alpha1", ["/run/licenced", "infinity"]);
    await lab.verb("start", "alpha2", "sshd");
    await site.untilWell();
  });

  test("max_drained holds, and the waiting node is drained when there is room", async () => {
    await site.reconfigure({ repair: { mode: "act", max_drained: 1 } });
    site.breakNode("alpha1");
    await site.untilDrained("alpha1");
    site.breakNode("alpha2");
    await untilEvent("repair.over-budget", "--node", "alpha2");
    expect(await why("alpha2")).toContain("max_drained allows 1 node");
    expect((await site.json<SiteStatus>("status")).budget).toEqual({ drained: 1, limit: 1 });
    expect(await site.inSlurm("alpha2")).toEqual(IN_SERVICE);

    site.mendNode("alpha1");
    await site.untilDrained("alpha2");
    expect((await site.inSlurm("alpha1")).state).not.toContain("DRAIN");
    site.mendNode("alpha2");
    await site.reconfigure();
    await site.untilWell();
  });

  test("a person's drain, and a reason that a person has edited, are never altered or undone", async () => {
    const edited = `drover: ${PROBE_FAULT}, ticket 4711`;
    await site.update("alpha1", "state=drain reason='replace DIMM'");
    for (const node of NODES) site.breakNode(node);
    await untilEvent("repair.left-alone", "--node", "alpha1");
    await untilEvent("repair.drained", "--node", "alpha2");
    await site.update("alpha2", `reason='${edited}'`);
    await untilEvent("repair.taken-over", "--node", "alpha2");
    const before = NODES.map((node) => site.timesDrained(node));

    for (const node of NODES) site.mendNode(node);
    for (const node of NODES) await site.untilHealth(node, "healthy");
    await site.rounds("alpha2", 3);
    expect(await site.inSlurm("alpha1")).toEqual({ state: "IDLE+DRAIN", reason: "replace DIMM" });
    expect(await site.inSlurm("alpha2")).toEqual({ state: "IDLE+DRAIN", reason: edited });
    expect(NODES.map((node) => site.timesDrained(node))).toEqual(before);
    expect(await why("alpha1")).toContain("not Drover's");
    await site.update("alpha[1-2]", "state=resume");
    await site.untilWell();
  });

  test("a person's resume cancels the plan, and is not fought", async () => {
    site.breakNode("alpha1");
    await untilEvent("repair.drained");
    const before = site.timesDrained("alpha1");
    await site.update("alpha1", "state=resume");
    await untilEvent("repair.cancelled");
    await site.rounds("alpha1", 4);
    expect(await why("alpha1")).toContain("A person resumed it");
    expect(site.timesDrained("alpha1")).toBe(before);
    site.mendNode("alpha1");
    await site.untilWell();
    expect(await eventsSince("--type", "repair.verifying")).toEqual([]);
  });

  test("a silent agent makes its node unknown, and drains nothing", async () => {
    await site.stop("alpha2");
    await untilEvent("agent.silent", "--node", "alpha2");
    await site.untilHealth("alpha2", "unknown");
    expect(await site.succeed("doctor")).toContain("hears no agent on alpha2");
    expect(await doctorOn("alpha2")).toMatch(/warning +agent +not running/);
    expect(await site.drover("node", "verify", "alpha2")).toMatchObject({ status: 1 });
    expect(await site.inSlurm("alpha2")).toEqual(IN_SERVICE);
    await site.startAgent("alpha2");
    await site.untilWell();
    expect(await eventsSince("--type", "repair")).toEqual([]);
  });

  test("while slurmctld is stopped nothing is known of Slurm, and nothing is done", async () => {
    await site.lab.verb("stop", CONTROLLER, "slurmctld", "TERM");
    site.breakNode("alpha1");
    await untilEvent("batch.unreadable");
    await site.untilHealth("alpha1", "failing");
    expect(await site.succeed("status")).toContain("slurm cannot be read");
    expect(await why("alpha1")).toContain("Drover changes nothing");
    expect(await eventsSince("--type", "repair")).toEqual([]);

    await site.lab.verb("start", CONTROLLER, "slurmctld");
    await site.untilDrained("alpha1");
    site.mendNode("alpha1");
    await site.untilWell();
  });

  test("a drain by hand names who asked, and lasts until a person resumes the node", async () => {
    await site.succeed("node", "drain", "alpha[1-2]", "--reason", "new BIOS");
    expect(await site.succeed("node", "verify", "alpha[1-2]")).toBe("alpha[1-2]: verified: no check fails\n");
    await site.rounds("alpha1", 2);
    expect(await site.inSlurm("alpha1")).toEqual({ state: "IDLE+DRAIN", reason: "by labuser: new BIOS" });
    expect(await site.succeed("node", "resume", "alpha[1-2]")).toBe("alpha[1-2]: resumed\n");
    await site.untilWell();
    expect(await eventsSince("--node", "alpha1")).toMatchObject(
      ["drain", "verify", "resume"].map((verb) => ({ type: `operator.${verb}`, actor: "labuser" })),
    );
  });

  test.each(["drain", "resume", "verify", "forget"])("node %s fails for a mistyped name", async (verb) => {
    const { status, stdout } = await site.drover("node", verb, "alhpa1");
    expect({ status, stdout }).toEqual({ status: 1, stdout: "alhpa1: there is no such node\n" });
    expect(await eventsSince()).toEqual([]);
  });

  test("a forgotten node is shut out of the bus, and keeps its events", async () => {
    site.breakNode("alpha2");
    await untilEvent("repair.drained");
    expect(await site.succeed("node", "forget", "alpha2")).toContain("It stays drained");
    await site.succeed("node", "drain", "alpha2", "--reason", "retired");
    await eventually(async () => expect((await site.json<SiteStatus>("status")).budget.drained).toBe(0));
    await site.daemonOn("alpha2").waitFor(/no connection to the bus.*(authorization|authentication)/i);
    expect(await doctorOn("alpha2")).toMatch(/critical +bus .*enroll the node again/);
    await site.untilHealth("alpha2", "unknown");
    expect(await site.succeed("events", "--node", "alpha2")).toMatch(/repair\.drained[\s\S]*operator\.forget/);
  });

  test("without the sudo rule, an event says what to add", async () => {
    await site.lab.sh(CONTROLLER, "rm /etc/sudoers.d/drover");
    site.breakNode("alpha1");
    const { severity, message } = await untilEvent("repair.failed");
    expect(severity).toBe("critical");
    expect(message).toContain(sudoRule.trim());
    expect(await why("alpha1")).toContain("could not drain it, and will try again");
    expect(await site.inSlurm("alpha1")).toEqual(IN_SERVICE);
  });
});
