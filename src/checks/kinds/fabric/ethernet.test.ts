import { expect, test } from "vitest";
import { stand } from "../../../../test/support/fabric-stand.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";

const link = (name: string, files: Record<string, string | number>) =>
  Object.fromEntries(Object.entries(files).map(([file, text]) => [`sys/class/net/${name}/${file}`, `${text}\n`]));
const NODE = {
  ...link("eth0", { operstate: "up", mtu: 1500, speed: 1000, carrier_changes: 2 }),
  ...link("eth1", { operstate: "down", mtu: 1500, speed: -1, carrier_changes: 0 }),
  ...link("ib0", { operstate: "up", mtu: 2044, speed: -1, type: 32 }),
};

test.each([
  [{ interface: "eth0", speed: "1G", mtu: 1500 }, "ok: eth0 runs at 1 Gb/s"],
  [{ interface: "eth0", speed: 25_000 }, "critical: eth0 runs at 1 Gb/s (minimum 25 Gb/s)"],
  [{ interface: "eth0", mtu: 9000 }, "critical: eth0 has an MTU of 1500 (expected 9000)"],
  [{ interface: "eth1" }, "critical: the link of eth1 is down"],
  [{ interface: "eth1", link: false }, "ok: eth1 exists"],
  [{ interface: "eth2", link: false }, "critical: there is no interface eth2"],
  [{ interface: "ib0", speed: "1G" }, "unknown: the driver of ib0 reports no speed"],
])("%j", async (keys, expected) => {
  expect(await stand({ check: "ethernet", ...keys }, scratchDir(NODE)).verdict()).toBe(expected);
});

test("a link that flaps between two looks is noticed, with the speed that it came back at", async () => {
  const root = scratchDir(NODE);
  const { verdict, sample } = stand({ check: "ethernet", interface: "eth0", max_flaps: 1 }, root);
  expect(await sample("ethernet")).toEqual({
    instances: { eth0: { up: 1, mtu_bytes: 1500, speed_bits_per_second: 1e9 } },
  });
  expect(await verdict(0)).toBe("ok: eth0 is up");
  writeTree(root, link("eth0", { carrier_changes: 8, speed: 100 }));
  expect(await verdict()).toBe("critical: eth0 lost its link 3 times within 10m (limit 1)");
  expect(await sample("ethernet")).toMatchObject({
    instances: { eth0: { speed_bits_per_second: 1e8, carrier_changes_per_second: 0.2 } },
  });
});

test("this kernel's loopback interface is up", async () => {
  expect(await stand({ check: "ethernet", interface: "lo" }, "/").verdict()).toBe("ok: lo is up");
});
