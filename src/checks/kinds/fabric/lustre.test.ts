import { describe, expect, test } from "vitest";
import { stand } from "../../../../test/support/fabric-stand.ts";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";

const START = new ManualClock().now() / 1000;
const LAYOUTS = [
  { version: "2.10", states: "proc/fs/lustre", active: "proc/fs/lustre", nis: "proc/sys/lnet/nis" },
  { version: "2.15", states: "proc/fs/lustre", active: "sys/fs/lustre", nis: "sys/kernel/debug/lnet/nis" },
  { version: "2.17", states: "sys/kernel/debug/lustre", active: "sys/fs/lustre", nis: "sys/kernel/debug/lnet/nis" },
];

describe.each(LAYOUTS)("Lustre $version", (layout) => {
  const target = (name: string, history: string[], active = 1) => {
    const kind = name.startsWith("MDT") ? "mdc" : "osc";
    const folder = `${kind}/scratch-${name}-${kind}-ffff9c5e3a7d1000`;
    const rows = history.map((state) => ` - [ ${START + 20}, ${state} ]\n`).join("");
    return {
      [`${layout.states}/${folder}/state`]: `current_state: ${history.at(-1)}\nstate_history:\n${rows}`,
      [`${layout.active}/${folder}/active`]: `${active}\n`,
    };
  };
  const lnet = (status: string) => ({
    [layout.nis]: `nid status alive refs\n0@lo up 0 2\n${`10.1.0.7@o2ib       ${status}    -1    1\n`.repeat(2)}`,
  });
  const healthy = { ...target("MDT0000", ["FULL"]), ...target("OST000a", ["FULL", "IDLE"]), ...lnet("up") };
  const retired = target("OST0001", ["DISCONN"], 0);

  test.each([
    [{ filesystem: "scratch", lnet: "o2ib0", targets: 2 }, {}, "ok: connected to 2 targets"],
    [{}, target("OST000a", ["IDLE", "CONNECTING"]), "ok: connected to 2 targets"],
    [
      {},
      target("OST000a", ["DISCONN", "CONNECTING"]),
      "critical: scratch-OST000a is CONNECTING (expected FULL or IDLE)",
    ],
    [{}, retired, "critical: scratch-OST0001 is inactive"],
    [{ optional: true }, retired, "ok: connected to 2 targets"],
    [{ allow_inactive: "scratch-OST0001", targets: 3 }, retired, "critical: connected to 2 targets (minimum 3)"],
    [{}, lnet("down"), "critical: the LNet interface 10.1.0.7@o2ib is down"],
    [{ lnet: ["tcp1"] }, {}, "critical: LNet has no interface on tcp1"],
    [{ filesystem: "home" }, {}, "critical: the Lustre file system home is not mounted"],
  ])("%j, case %#", async (keys, files, expected) => {
    expect(await stand({ check: "lustre", ...keys }, scratchDir({ ...healthy, ...files })).verdict()).toBe(expected);
  });

  test("an eviction is remembered after Lustre has forgotten it, for the window", async () => {
    const root = scratchDir({ ...healthy, ...target("OST000a", ["DISCONN", "EVICTED", "RECOVER", "FULL"]) });
    const { verdict, sample } = stand({ check: "lustre" }, root);
    const evicted = "warning: evicted 1 time by scratch-OST000a within 10m (limit 0)";
    expect(await verdict()).toBe(evicted);
    expect(await sample("lustre")).toEqual({
      values: { lnet_interfaces_down: 0 },
      instances: { scratch: { targets: 2, disconnected_targets: 0, inactive_targets: 0, evictions_last_hour: 1 } },
    });
    writeTree(root, healthy);
    expect([await verdict(), await verdict(600_000)]).toEqual([evicted, "ok: connected to 2 targets"]);
  });
});

test.each([
  [{}, {}, /^ok: Lustre: not present/],
  [{}, { "proc/fs/lustre/osc/a-OST0000-osc-MDT0000/state": "current_state: DISCONN\n" }, /^ok: Lustre: not present/],
  [{}, { "proc/fs/lustre/mdc/a-MDT0000-mdc-ffff/state": "?\n" }, /^unknown: .*state holds no current_state/],
  [{}, { "sys/fs/lustre/mdc/a-MDT0000-mdc-ffff/active": "1\n" }, /^unknown: .*takes root/],
  [{ optional: true }, { "sys/fs/lustre/mdc/a-MDT0000-mdc-ffff/active": "1\n" }, /^ok: not checked/],
])("no client, or none that can be read: case %#", async (keys, files, expected) => {
  expect(await stand({ check: "lustre", ...keys }, scratchDir(files)).verdict()).toMatch(expected);
});
