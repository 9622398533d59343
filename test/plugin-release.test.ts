// The release of plugins from end to end: a real head, NATS, Slurm and root agents. Each test goes on from the last.

import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import type { EventRecord, NodeDetail } from "../src/contracts/api.ts";
import type { MessageTypeRecord, PluginDetail } from "../src/contracts/plugin-api.ts";
import { digestOf } from "../src/identity/keys.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { CONTROLLER, NODES, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const NAME = "fragmentation";
const WELL = "free memory is not fragmented";

describeWith([...siteNeeds(), needs.program("python3")], "releasing plugins", () => {
  let site: Site;
  let since: (...flags: string[]) => Promise<EventRecord[]>;
  const shared = (...names: string[]): string => join(site.lab.share, ...names);
  const settings = (parameters: object = {}, more: object = {}) => ({
    groups: { second: "alpha2" },
    plugins: {
      [NAME]: { every: "500ms", deadline: "1m", parameters: { file: shared("whole"), ...parameters }, ...more },
    },
  });

  /** The example, with a message that tells which version speaks. */
  const writeVersion = (label: string, firstLineOfSample = "pass"): void => {
    const source = readFileSync(join(REPOSITORY, "examples/plugins", NAME, "plugin.py"), "utf8");
    const labelled = source.replace(WELL, `${WELL}, says ${label}`);
    writeFileSync(
      shared(NAME, "plugin.py"),
      labelled.replace("def sample(self):\n", `$&        ${firstLineOfSample}\n`),
    );
  };
  const detail = (name = NAME) => site.json<PluginDetail>("plugin", "list", name);
  const standings = async (name = NAME): Promise<string[]> =>
    (await detail(name)).running.map(({ nodes, version, state }) => `${nodes} ${version} ${state}`).sort();
  const untilStandings = (...wanted: string[]) => eventually(async () => expect(await standings()).toEqual(wanted));
  const checkOn = async (node: string, id = NAME) =>
    (await site.json<NodeDetail[]>("node", "show", node))[0].checks.find((check) => check.id === id);
  const untilSays = (node: string, label: string) =>
    eventually(async () => expect((await checkOn(node))?.message).toBe(`${WELL}, says ${label}`));
  const usersOn = async (host: string): Promise<string[]> =>
    (await site.lab.sh(host, "ps -eww -o user:20,args"))
      .split("\n")
      .flatMap((line) => /^(\S+) +\S*python3 \S*plugin\.py/.exec(line)?.[1] ?? []);
  /** The lab's hosts also see the folders of whatever has run on the machine itself. */
  const shelfOf = (host: string): string => {
    const [home, name] = host === CONTROLLER ? [site.home, "@head"] : [site.agentHome(host), host];
    return `/var/lib/drover-plugins/${name}-${digestOf(join(home, "state", name)).slice(0, 8)}`;
  };
  const keptOn = async (node: string): Promise<string[]> =>
    (await site.lab.sh(node, `ls ${shelfOf(node)}/code/${NAME}`)).trim().split("\n");
  const setOwnRules = async (node: string, rules: string): Promise<void> => {
    writeFileSync(join(site.agentHome(node), "drover.yaml"), `agent: { ${rules} }\n`);
    await site.daemonOn(node).signal("SIGHUP");
  };

  beforeAll(async () => {
    site = await Site.up();
    writeFileSync(shared("whole"), "Node 0, zone Normal 0 0 0 0 0 0 0 0 0 0 2000\n");
    writeFileSync(shared("broken-up"), "Node 0, zone Normal 2000000 0 0 0 0 0 0 0 0 0 0\n");
    for (const name of [NAME, "save-evidence"]) {
      cpSync(join(REPOSITORY, "examples/plugins", name), shared(name), { recursive: true });
    }
    await site.start(settings());
  });
  beforeEach(async () => {
    since = await site.watchEvents();
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.log(site.logs(), (await site.drover("events")).stdout);
  });
  afterAll(() => site?.lab.down());

  test("an example reaches a canary and then every node, where it runs as nobody from root's files", async () => {
    writeVersion("one");
    const added = await site.json("plugin", "add", shared(NAME), "--nodes", "alpha[1-2]", "--soak", "500ms");
    expect(added).toMatchObject({ version: 1, phase: "done", running: [{ nodes: "alpha[1-2]", state: "running" }] });
    for (const node of NODES) {
      await untilSays(node, "one");
      expect(await usersOn(node)).toEqual(["nobody"]);
    }
    const writable = `find ${shelfOf("alpha1")} -name state -prune -o \\( ! -user root -o -perm /022 \\) -print`;
    expect(await site.lab.sh("alpha1", writable)).toBe("");
    expect((await detail()).history.toReversed()).toMatchObject([
      { action: "register", actor: "root" },
      { action: "canary", target: "alpha1" },
      { action: "assign", target: "alpha[1-2]" },
    ]);
    expect(await site.json("plugin", "add", shared(NAME))).toMatchObject({ version: 1, rollout: null });
    expect(await site.json<MessageTypeRecord[]>("plugin", "types")).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: `check.${NAME}`, origin: "plugin", producers: [NAME], consumers: ["health"] }),
        expect.objectContaining({ name: "metric.memory", origin: "built-in", producers: ["memory"] }),
      ]),
    );
  });

  test("parameters and `enabled` are applied live", async () => {
    const pid = () => site.lab.sh("alpha1", "pgrep -u nobody python3");
    const before = await pid();
    const overrides = [{ group: "second", enabled: false }];
    await site.reconfigure(settings({ file: shared("broken-up") }, { overrides }));
    await eventually(async () => expect((await checkOn("alpha1"))?.status).toBe("warning"));
    await untilStandings("alpha1 1 running", "alpha2 1 off");
    await eventually(async () => expect(await usersOn("alpha2")).toEqual([]));
    expect(await pid()).toBe(before);
    await site.reconfigure(settings());
    await untilStandings("alpha[1-2] 1 running");
  });

  test("an upgrade in many chunks outlasts a head that is killed while the canary is tried", async () => {
    writeFileSync(shared("hold"), "");
    writeVersion("two", `while os.path.exists("${shared("hold")}"): __import__("time").sleep(0.05)`);
    const blocks = Array.from({ length: 30_000 }, (_, index) => createHash("sha256").update(`${index}`).digest());
    writeFileSync(shared(NAME, "table.bin"), Buffer.concat(blocks));
    const adding = site.drover("plugin", "add", shared(NAME), "--canary", "alpha2", "--soak", "500ms");
    await untilStandings("alpha1 1 running", "alpha2 2 starting");
    await site.stop(CONTROLLER, "SIGKILL");
    rmSync(shared("hold"));
    await site.startHead();
    expect(await adding).toMatchObject({ status: 0, stdout: expect.stringMatching(/2 +running +alpha\[1-2\]/) });
    for (const node of NODES) await untilSays(node, "two");
    expect(await since("--severity", "warning")).toEqual([]);
    await site.lab.sh("alpha1", `cmp ${shelfOf("alpha1")}/code/${NAME}/*/table.bin ${shared(NAME, "table.bin")}`);
    rmSync(shared(NAME, "table.bin"));
  });

  test.each([
    [3, "crashes", "os._exit(7)", /on the canary alpha1, it failed: it exited with status 7/],
    [4, "fails its check", `return self.check("${NAME}", "critical", "nonsense")`, /began to fail: nonsense/],
  ])("version %i %s, is stopped by its canary, and never reaches the other node", async (version, _, line, why) => {
    writeVersion("bad", line);
    const { status, stderr } = await site.drover("plugin", "add", shared(NAME), "--soak", "1h");
    expect([status, stderr]).toEqual([1, expect.stringMatching(why)]);
    const [stopped] = await since("--type", "rollout");
    expect(stopped).toMatchObject({ type: "rollout.stopped", severity: "warning", actor: "root" });
    expect(stopped.message).toMatch(new RegExp(`version ${version} .*alpha1 went back to version 2`));
    await untilStandings("alpha[1-2] 2 running");
    await untilSays("alpha1", "two");
    expect(await keptOn("alpha2")).not.toContain((await detail()).versions[0].hash);
    expect(await keptOn("alpha1")).toHaveLength(2);
    await site.untilWell();
  });

  test("a rollback passes over the stopped versions, and a node that was down and lost its files catches up", async () => {
    await site.stop("alpha2");
    expect(await usersOn("alpha2")).toEqual([]);
    await site.lab.sh("alpha2", `rm -r ${shelfOf("alpha2")}`);
    await untilStandings("alpha1 2 running", "alpha2 2 silent");
    expect(await site.json("plugin", "rollback", NAME)).toMatchObject({ version: 1 });
    await untilSays("alpha1", "one");
    await site.startAgent("alpha2");
    await untilStandings("alpha[1-2] 1 running");
    await untilSays("alpha2", "one");
  });

  test("a node's own file can refuse plugins, which passes it over as a canary, or let them be root", async () => {
    await setOwnRules("alpha1", "plugins: refuse");
    await untilStandings("alpha1 1 refused", "alpha2 1 running");
    await eventually(async () => expect(await usersOn("alpha1")).toEqual([]));
    await eventually(async () => expect((await checkOn("alpha1"))?.status).toBe("unknown"));

    await site.succeed("plugin", "add", shared("save-evidence"), "--soak", "0");
    expect(typesOf(await since("--type", "rollout"))).toEqual(["rollout.canary-replaced", "rollout.done"]);
    expect(await standings("save-evidence")).toEqual(["alpha1 1 refused", "alpha2 1 running"]);
    expect(await site.lab.sh("alpha1", `ls ${shelfOf("alpha1")}/code`)).toBe(`${NAME}\n`);

    await setOwnRules("alpha1", "plugins: root");
    await eventually(async () => expect(await usersOn("alpha1")).toEqual(["root", "root"]));
  });

  test("a released effector is a step of a ladder", async () => {
    const repair = [{ plugin: "save-evidence", deadline: "20s" }];
    const run = ["/bin/sh", "-c", `[ ! -e /run/stuck ] || [ -d ${shared("evidence")}/alpha2 ] || exit 2`];
    mkdirSync(shared("evidence"));
    await site.lab.sh("alpha2", `chown nobody ${shared("evidence")}`);
    const { plugins, groups } = settings();
    const parameters = { folder: shared("evidence"), commands: ["id -un"] };
    await site.reconfigure({
      groups,
      plugins: { ...plugins, "save-evidence": { parameters } },
      checks: [{ id: "stuck", check: "command", run, repair }],
    });
    await site.lab.sh("alpha2", "touch /run/stuck");
    await eventually(async () => expect(typesOf(await since())).toContain("repair.resumed"), 60_000);
    expect(typesOf(await since("--node", "alpha2"))).toEqual(
      expect.arrayContaining(["repair.drained", "repair.step", "evidence.saved"]),
    );
    expect(await site.lab.sh("alpha2", `zcat ${shared("evidence")}/alpha2/*`)).toMatch(/^alpha2: stuck: .*nobody\n$/s);
  });

  test("a plugin on the head judges nodes, and removal leaves no process, check or file", async () => {
    mkdirSync(shared("outside"));
    writeFileSync(
      shared("outside", "plugin.py"),
      `from drover import Sensor
class Outside(Sensor):
    produces = ["check.outside"]
    def sample(self):
        self.check("outside", "warning", "seen from " + self.address.node, node="alpha2")
Outside.run()
`,
    );
    await site.succeed("plugin", "add", shared("outside"), "--head", "--soak", "0");
    await eventually(async () => expect((await checkOn("alpha2", "outside"))?.message).toBe("seen from @head"));
    expect([await standings("outside"), await usersOn(CONTROLLER)]).toEqual([["@head 1 running"], ["nobody"]]);

    await site.succeed("plugin", "remove", NAME, "--nodes", "alpha2");
    await untilStandings("alpha1 1 running");
    for (const name of [NAME, "save-evidence", "outside"]) await site.succeed("plugin", "remove", name);
    for (const host of [...NODES, CONTROLLER]) {
      await eventually(async () => expect(await site.lab.sh(host, `ls ${shelfOf(host)}/code`)).toBe(""));
      expect(await usersOn(host)).toEqual([]);
    }
    await eventually(async () => expect(await checkOn("alpha1")).toBeUndefined());
    expect(await site.json("plugin", "list")).toEqual([]);
  });
});
