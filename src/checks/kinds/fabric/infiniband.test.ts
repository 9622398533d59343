import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pciCard, stand, standInPrograms } from "../../../../test/support/fabric-stand.ts";
import { describeWith, needs, SAMPLES } from "../../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";
import { parsePerfquery } from "../../../sensors/node/fabric/infiniband-ports.ts";
import { checkList } from "../../definitions.ts";

const UP = { state: "4: ACTIVE", phys_state: "5: LinkUp", rate: "200 Gb/sec (4X HDR)", link_layer: "InfiniBand" };
const DOWN = { ...UP, state: "1: DOWN", phys_state: "2: Polling", rate: "10 Gb/sec (4X SDR)" };

function port(name: string, files: Record<string, string | number>) {
  const folder = `sys/class/infiniband/${name.replace(":", "/ports/")}`;
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [`${folder}/${file}`, `${text}\n`]));
}
const counters = (values: Record<string, number>) =>
  port("mlx5_0:1", Object.fromEntries(Object.entries(values).map(([name, value]) => [`counters/${name}`, value])));
const ONE_CABLE = { ...port("mlx5_0:1", UP), ...port("mlx5_1:1", DOWN) };
const ib = (keys: object, root: string, stateDir?: string) => stand({ check: "infiniband", ...keys }, root, stateDir);

test.each([
  [{}, "ok: mlx5_0:1 is active at 200 Gb/s"],
  [{ rate: "200 Gb/s" }, "ok: mlx5_0:1 is active at 200 Gb/s"],
  [{ rate: 200, device: "mlx5_0:1" }, "ok: mlx5_0:1 is active at 200 Gb/s"],
  [
    { rate: 400, device: "mlx5_0" },
    "critical: expected 1 active port at 400 Gb/s, found 0: mlx5_0:1 is active at 200 Gb/s",
  ],
  [{ ports: 2 }, "critical: expected 2 active ports, found 1: mlx5_1:1 is DOWN (Polling)"],
  [{ device: "mlx5_0:2" }, "critical: there is no InfiniBand device mlx5_0:2"],
])("with one of two ports cabled, %j", async (keys, expected) => {
  expect(await ib(keys, scratchDir(ONE_CABLE)).verdict()).toBe(expected);
});

test("absent hardware is a fault only where it is asked for", async () => {
  const { verdict, sample } = ib({}, scratchDir());
  expect([await verdict(), await sample("infiniband")]).toEqual(["ok: InfiniBand: not present", undefined]);
  expect(await ib({ rate: 200 }, scratchDir()).verdict()).toBe("critical: there is no InfiniBand device");
});

test("an adapter needs a device, unless it is a guest's or for Ethernet", async () => {
  const root = scratchDir({
    ...pciCard("0000:3b:00.0", "15b3", "020700"),
    ...pciCard("0000:5e:00.0", "15b3", "020000"),
  });
  const { verdict } = ib({ optional: true }, root);
  expect(await verdict()).toBe("critical: there is an InfiniBand adapter at 0000:3b:00.0, but no driver has taken it");
  symlinkSync("../../drivers/vfio-pci", join(root, "sys/bus/pci/devices/0000:3b:00.0/driver"));
  expect(await verdict()).toBe("ok: InfiniBand: not present");
});

test("a port without a subnet manager fails a check of one's own, but not the default", async () => {
  const root = scratchDir(port("mlx5_0:1", { ...UP, state: "2: INIT" }));
  expect(await ib({}, root).verdict()).toMatch(/^critical: .* is INIT \(LinkUp, waiting for a subnet manager\)/);
  expect(await ib({ optional: true }, root).verdict()).toBe("ok: no port is in use");
});

test("a port that was active stays missed over a restart, until it is cleared", async () => {
  const [root, state] = [scratchDir({ ...ONE_CABLE, ...port("mlx5_1:1", UP) }), scratchDir()];
  expect(await ib({ optional: true }, root, state).verdict()).toMatch(/^ok/);
  writeTree(root, ONE_CABLE);
  const restarted = ib({ optional: true }, root, state);
  expect(await restarted.verdict()).toBe("critical: mlx5_1:1 was active and is now DOWN (Polling)");
  restarted.clear();
  expect(await restarted.verdict()).toMatch(/^ok/);
});

test("errors count from when they are first seen, through resets, and within the window", async () => {
  const root = scratchDir({ ...ONE_CABLE, ...counters({ symbol_error: 5000, link_downed: 9, port_rcv_data: 0 }) });
  const { verdict, sample } = ib({ max_errors: 50 }, root);
  const rates = async () =>
    ((await sample("infiniband")) as { instances: Record<string, object> }).instances["mlx5_0:1"];
  expect(await verdict()).toMatch(/^ok/);
  await rates();
  writeTree(root, counters({ symbol_error: 5 }));
  expect(await verdict()).toMatch(/^ok/);
  expect(await rates()).not.toHaveProperty("errors_per_second");
  writeTree(root, counters({ symbol_error: 65, port_rcv_data: 300 }));
  expect(await verdict()).toBe("critical: mlx5_0:1 had 60 errors (symbol_error) within 10m (limit 50)");
  expect(await rates()).toMatchObject({ errors_per_second: 2, receive_bytes_per_second: 40, active: 1 });
  writeTree(root, counters({ link_downed: 12 }));
  expect(await verdict(600_000)).toBe("warning: mlx5_0:1 lost its link 3 times within 10m (limit 2)");
});

test("a saturated counter does not pass for a quiet one", async () => {
  const { verdict, sample } = ib(
    { max_errors: 0 },
    scratchDir({ ...ONE_CABLE, ...counters({ symbol_error: 65_535 }) }),
  );
  await sample("infiniband");
  expect(await verdict()).toBe("warning: symbol_error of mlx5_0:1 is stuck at 65535; reset it with perfquery -R");
  expect(await sample("infiniband")).toHaveProperty(["instances", "mlx5_0:1"], {
    active: 1,
    rate_bits_per_second: 200e9,
    saturated_counters: 1,
  });
});

test("a limit on counters that a port lacks is unknown", async () => {
  expect(await ib({ max_errors: 0 }, scratchDir(ONE_CABLE)).verdict()).toBe("unknown: mlx5_0:1 has no error counters");
});

test("what cannot be parsed is unknown", async () => {
  expect(await ib({}, scratchDir(port("mlx5_0:1", { state: "?" }))).verdict()).toMatch(/^unknown: .*state holds "\?"/);
  const rateless = scratchDir(port("mlx5_0:1", { ...UP, rate: "?" }));
  expect(await ib({ rate: 200 }, rateless).verdict()).toBe("unknown: mlx5_0:1 is active, but its rate cannot be read");
  standInPrograms({ ibstat: "echo nonsense" });
  expect(await ib({ source: "ibstat" }, scratchDir()).verdict()).toBe('unknown: ibstat printed "nonsense"');
});

test.each([{ rate: "fast" }, { device: "../x" }, { device: "mlx5_0:1", ports: 2 }])("%j is refused", (keys) => {
  expect(checkList.safeParse([{ id: "x", check: "infiniband", ...keys }]).success).toBe(false);
});

describeWith([needs.samples()], "recorded InfiniBand", () => {
  const recorded = (name: string) => readFileSync(join(SAMPLES, "infiniband", name), "utf8");

  test("sysfs, with counters that are not numbers", async () => {
    const { verdict, sample } = ib({ rate: 40 }, join(SAMPLES, "procfs/node1"));
    await sample("infiniband");
    expect(await verdict()).toMatch(/^ok: .*mlx4_0:1 is active at 40 Gb\/s/);
    const readings = await sample("infiniband");
    expect(readings).toHaveProperty(["instances", "i40iw0:1"], { active: 1, rate_bits_per_second: 10e9 });
    expect(readings).toHaveProperty(["instances", "mlx4_0:1", "errors_per_second"], 0);
  });

  test.each([
    ["a100.all.active.0", { rate: 200, ports: 8 }, /^ok/],
    ["h100.all.active.0", { rate: 400, ports: 8 }, /^ok/],
    ["h100.some.down.0", { rate: 400, ports: 8 }, /^ok/],
    ["h100.some.down.0", { ports: 12 }, /^critical: expected 12 active ports, found 9: mlx5_2:1 is DOWN/],
    ["h100.some.down.with.polling.1", { rate: 400, ports: 8 }, /^critical: .*DOWN \(Polling\)/],
  ])("ibstat %s with %j", async (name, keys, expected) => {
    const files = { ports: recorded(`ibstat-${name}.txt`), counters: recorded("perfquery.txt") };
    standInPrograms({ ibstat: "cat ports", perfquery: "cat counters" }, files);
    expect(await ib({ source: "ibstat", ...keys }, scratchDir()).verdict()).toMatch(expected);
  });

  test("perfquery", () => {
    expect(parsePerfquery(recorded("perfquery.txt"))).toMatchObject({ symbol_error: 0, port_rcv_data: 12279028775751 });
  });
});
