// An NHC site's cut-over, as docs/nhc.md has it: on real Slurm, under root agents, with the default checks on.
// `scontrol` stands in for NHC's drains, and a FIFO inside each lab host for the kernel's log.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import type { EventRecord } from "../src/contracts/api.ts";
import type { Daemon } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { CONTROLLER, NODES, type Settings, Site, siteNeeds, typesOf } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const SITE_CHECK = `check_flag() {
  [[ ! -e $FLAGS/$HOSTNAME_S ]] || die 1 "check_flag: the flag is set"
}\n`;
const RECEIVER = `require("http").createServer(async (request, response) => {
  console.log((await require("stream/consumers").json(request)).subject);
  response.end();
}).listen(9099, "127.0.0.1", () => console.log("listening"))`;
const NOTIFY = {
  group_wait: "100ms",
  group_interval: "100ms",
  receivers: [{ name: "ops", webhook: "http://127.0.0.1:9099" }],
};

describeWith(siteNeeds(), "the cut-over from NHC", () => {
  let site: Site;
  let receiver: Daemon;
  let flags: string;
  let imported: Settings & { repair: object };

  const nhcDrains = (node: string, why: string) => site.update(node, `state=drain reason='NHC: ${why}'`);
  const told = (events: EventRecord[]) => events.map(({ node, message }) => `${node}: ${message}`);

  async function importConfiguration(): Promise<typeof imported> {
    const folder = join(site.lab.share, "nhc");
    mkdirSync(join(folder, "scripts"), { recursive: true });
    writeFileSync(join(folder, "scripts/site.nhc"), SITE_CHECK);
    const lines = [
      `export FLAGS=${flags}`,
      "check_fs_mount_rw -f /",
      "check_ps_service -u root -S munged",
      "check_flag",
    ];
    writeFileSync(join(folder, "nhc.conf"), lines.map((line) => `* || ${line}\n`).join(""));
    return parse(await site.succeed("import", "nhc", join(folder, "nhc.conf")));
  }

  /** What was imported, at a test's pace. */
  function settings(repair: object): Settings {
    const checks = imported.checks?.map((check) => ({ ...check, every: "500ms" }));
    return { default_checks: true, checks, notify: NOTIFY, repair: { ...imported.repair, max_drained: 2, ...repair } };
  }

  /** The slowest default checks need two minutes for their first three passes, unless rounds are asked for. */
  async function settle(node: string): Promise<void> {
    const round = `${site.lab.drover.join(" ")} check --drain`;
    await site.lab.sh(node, `${round}; ${round}`, { env: { DROVER_HOME: site.agentHome(node) } });
  }

  beforeAll(async () => {
    site = await Site.up();
    flags = join(site.lab.share, "flags");
    mkdirSync(flags);
    const privateLog = "mkfifo -m 600 /run/kmsg; mount --bind /run/kmsg /dev/kmsg";
    const holdOpen = "setsid -f sleep infinity <>/run/kmsg >/dev/null 2>&1";
    await Promise.all(NODES.map((node) => site.lab.sh(node, `${privateLog}; ${holdOpen}`)));
    receiver = site.lab.spawn(CONTROLLER, [site.lab.node, "-e", RECEIVER]);
    imported = await importConfiguration();
    await site.start(settings({ disagree_after: "500ms" }));
    await Promise.all(NODES.map(settle));
  });
  afterEach(({ task }) => {
    if (task.result?.state === "fail") console.log(site.logs());
  });
  afterAll(() => site?.lab.down());

  test("while it observes, Drover tells where it differs from NHC, and drains nothing", async () => {
    const events = await site.watchEvents();
    writeFileSync(join(flags, "alpha1"), "");
    await nhcDrains("alpha2", "check_gone");
    await eventually(async () => {
      expect(told(await events("--type", "repair.disagreement")).sort()).toEqual([
        "alpha1: Drover would drain it, but NHC has not: flag: check_flag: the flag is set",
        "alpha2: NHC holds it drained, but no check of Drover's fails: NHC: check_gone",
      ]);
    });
    expect(site.timesDrained("alpha1")).toBe(0);
  });

  test("once it acts, it keeps NHC's sick node out, and resumes the others that it may adopt", async () => {
    await nhcDrains("alpha1", "check_flag: the flag is set");
    await site.reconfigure(settings({ mode: "act", adopt_reasons: ["NHC:", "Kill task failed"] }));
    await site.untilResumed("alpha2");
    await eventually(async () => {
      expect((await site.inSlurm("alpha1")).reason).toBe("drover: flag: check_flag: the flag is set");
    });
    rmSync(join(flags, "alpha1"));
    await site.untilWell();
  });

  test("a line of the kernel log drains the node and is told once, until a person clears it", async () => {
    const events = await site.watchEvents();
    const record = "3,1,1000,-;EXT4-fs (sdb1): Remounting filesystem read-only";
    await site.lab.sh("alpha2", `echo '${record}' >/run/kmsg`);
    expect(await site.untilDrained("alpha2")).toMatch(/^drover: kernel-log: .*sdb1/);
    await receiver.waitFor(/CRITICAL alpha2: kernel-log: .*sdb1/);
    await site.succeed("node", "clear", "alpha2");
    await site.untilResumed("alpha2");
    await receiver.waitFor(/RECOVERED alpha2: kernel-log/);
    expect(typesOf(await events("--type", "log"))).toEqual(["log.read-only-remount"]);
    expect(receiver.output()).not.toMatch(/CRITICAL alpha2: a file system/);
  });
});
