import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { expandHostlist } from "../../base/hostlist.ts";
import { silentLog } from "../../base/log.ts";
import type { NewEvent } from "../../contracts/events.ts";
import type { InventoryReading } from "../../contracts/inventory-reading.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import { Announcer } from "./announcer.ts";
import { InventoryBook } from "./book.ts";
import { InventoryReports } from "./reports.ts";
import { CHANGES_A_KEY, CHANGES_A_NODE, inventoryMigrations } from "./tables.ts";

type Values = Record<string, string>;

async function openHead(reopened?: string, clock = new ManualClock()) {
  const path = reopened ?? (await projectStores.place());
  const store = await projectStores.open(inventoryMigrations, path);
  const told: NewEvent[] = [];
  const events: EventWriter = {
    record: (event) => told.push(event),
    async commit(some, change) {
      await change?.(store);
      told.push(...some);
    },
  };
  const config = { ignore: [] as string[], perNode: [] as string[], groups: {} as Record<string, Set<string>> };
  const partitions: Record<string, string> = {};
  const announcer = new Announcer({ store, events, clock, log: silentLog });
  const book = await InventoryBook.load({
    store,
    clock,
    ignored: () => config.ignore,
    changed: () => announcer.wake(),
  });
  const reports = new InventoryReports({
    book,
    store,
    nodeNames: () => new Set(expandHostlist("n[1-100]")),
    perNode: () => config.perNode,
    layout: () => ({
      groups: config.groups,
      partitionsOf: (node) =>
        Object.keys(partitions).filter((name) => expandHostlist(partitions[name] ?? "").includes(node)),
    }),
  });
  const read = (nodes: string, values: Values, more: Partial<InventoryReading> = {}) => {
    const reading = { values, unread: {}, packages: [], settling: false, ...more };
    for (const node of expandHostlist(nodes)) book.takeReading(node, reading, { time: clock.now(), replayed: false });
    return book.flush();
  };
  const valuesOf = (node: string) =>
    Object.fromEntries(reports.nodes({ node }).flatMap(({ items }) => items.map(({ key, value }) => [key, value])));
  const history = async (query = {}) => {
    await book.flush();
    return (await reports.history(query)).map(({ node, key, from, to }) => `${node} ${key} ${from}>${to}`);
  };
  return { path, clock, book, reports, announcer, told, config, partitions, read, valuesOf, history };
}

test("changes are kept with their times, across a restart; the first reading is none", async () => {
  const first = await openHead();
  await first.read("n1", { "bios.version": "1", "cpu.model": "X", "ib.a.model": "M" });
  await first.clock.advance(5000);
  await first.read("n1", { "bios.version": "2", "cpu.model": "X", "driver.lustre": "2.15" });
  first.announcer.close();

  const head = await openHead(first.path, first.clock);
  expect(await head.history()).toEqual(["n1 driver.lustre null>2.15", "n1 ib.a.model M>null", "n1 bios.version 1>2"]);
  expect(head.reports.nodes({ node: "n1", key: "bios,CPU" })[0]?.items).toMatchObject([
    { key: "bios.version", since: "2030-01-01T00:00:05.000Z" },
    { key: "cpu.model", since: "2030-01-01T00:00:00.000Z" },
  ]);
  head.announcer.wake();
  await head.clock.advance(10_000);
  expect(head.told).toMatchObject([
    { node: "n1", message: "bios.version changed from 1 to 2; ib.a.model is gone; driver.lustre is now 2.15" },
  ]);
});

test.each<[string, Partial<InventoryReading>]>([
  ["its section fails", { unread: { nic: "EIO" } }],
  ["its tool is missing", { unread: { "nic.*.firmware": "no ethtool" } }],
  ["the reader fails", { unread: { "*": "killed" } }],
  ["the node has just booted", { settling: true }],
])("a value stays when %s, and goes when a good reading lacks it", async (_, failure) => {
  const head = await openHead();
  await head.read("n1", { "cpu.model": "X", "nic.eth0.firmware": "4" });
  await head.read("n1", { "cpu.model": "X" }, failure);
  expect([head.valuesOf("n1")["nic.eth0.firmware"], await head.history()]).toEqual(["4", []]);
  await head.read("n1", { "cpu.model": "X" });
  expect(await head.history()).toEqual(["n1 nic.eth0.firmware 4>null"]);
});

test("looking at more or less is no change in the node", async () => {
  const head = await openHead();
  await head.read(
    "n1",
    { "cpu.model": "X", "package.a": "1" },
    { packages: ["a", "c"], unread: { machine: "denied" } },
  );
  await head.read(
    "n1",
    { "cpu.model": "X", "machine.serial": "S", "package.b": "1", "package.c": "1" },
    { packages: ["b", "c"] },
  );
  expect(await head.history()).toEqual(["n1 package.c null>1"]);
  expect(head.valuesOf("n1")).not.toHaveProperty(["package.a"]);
});

test("a reading from a spool does not undo a later one", async () => {
  const head = await openHead();
  await head.read("n1", { "bios.version": "2" });
  const old = { values: { "bios.version": "1" }, unread: {}, packages: [], settling: false };
  head.book.takeReading("n1", old, { time: head.clock.now() - 1, replayed: true });
  expect(head.valuesOf("n1")).toEqual({ "bios.version": "2" });
});

test("facts count, a plugin's too, but not those that are volatile or ignored", async () => {
  const head = await openHead();
  head.config.ignore = ["fact.lic.checked"];
  await head.read("n1", { "gpu.0.address": "0000:07:00.0", "gpu.1.address": "0000:0a:00.0" });
  const facts = (turn: string) => ({
    "system.boot_id": turn,
    "system.kernel": `6.${turn}`,
    "mounts./": turn,
    "cpu.cores": "8",
    "gpu.gpu0": "A100 at 00000000:0A:00.0, serial 165",
    "lic.version": turn,
    "lic.checked": turn,
  });
  head.book.takeFacts("n1", facts("1"), ["fact.lic"]);
  head.book.takeFacts("n1", facts("2"), ["fact.lic"]);
  const { "fact.lic.version": ofPlugin, ...builtIn } = head.valuesOf("n1");
  expect([ofPlugin, Object.keys(builtIn).join(" ")]).toEqual([
    "2",
    "cpu.cores gpu.0.address gpu.1.address gpu.1.serial os.kernel",
  ]);

  head.book.takeFacts("n1", { "lic.version": "2" }, []);
  expect(head.valuesOf("n1")).toEqual(builtIn);
  expect(await head.history()).toEqual(["n1 fact.lic.version 1>2", "n1 os.kernel 6.1>6.2"]);
});

test("history is filtered, is bounded by key and by node, and goes with a forgotten node", async () => {
  const head = await openHead();
  await head.read("n[1-2]", { "bios.version": "1", "a_b.c": "0" });
  await head.read("n2", { "bios.version": "2", "a_b.c": "0" });
  await head.clock.advance(1000);
  for (let turn = 1; turn <= 40; turn++) await head.read("n2", { "bios.version": "2", "a_b.c": String(turn) });
  expect(await head.history({ key: "a_b" })).toHaveLength(CHANGES_A_KEY);
  expect(await head.history({ key: "B*S" })).toEqual(["n2 bios.version 1>2"]);
  for (const key of ["bio", "b_os", "%"]) expect(await head.history({ key })).toEqual([]);
  expect(await head.history({ key: "bios", since: "2030-01-01T00:00:01Z" })).toEqual([]);

  await head.read("n1", Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`k.${index}`, "1"])));
  expect(await head.history({ node: "n1" })).toHaveLength(CHANGES_A_NODE);
  await head.book.forget("n1");
  const again = await openHead(head.path);
  expect([again.valuesOf("n1"), await again.history({ node: "n1" })]).toEqual([{}, []]);
});

test("an upgrade that rolls over a hundred nodes makes three events", async () => {
  const head = await openHead();
  await head.read("n[1-100]", { "driver.nvidia": "535" });
  for (let node = 1; node <= 100; node++) {
    await head.read(`n${node}`, { "driver.nvidia": "550" });
    await head.clock.advance(7000);
  }
  await head.clock.advance(3_600_000);
  expect(head.told.map(({ message }) => message)).toEqual(
    ["n[1-2]", "n[3-88]", "n[89-100]"].map((nodes) => `driver.nvidia changed from 535 to 550 on ${nodes}`),
  );
});

test("a diff names the odd nodes and the ties, but no per-node or unread value", async () => {
  const head = await openHead();
  head.config.perNode = ["rack"];
  const usual = { "bios.version": "2", "ib.a.model": "M" };
  for (const node of expandHostlist("n[1-4]")) {
    const own = { "machine.serial": node, "address.eth0": node, "nic.e.mac": node, "rack.slot": node };
    await head.read(node, { ...usual, ...own, "cpu.microcode": node < "n3" ? "a" : "b" });
  }
  await head.read("n5", { "bios.version": "1" }, { unread: { cpu: "EIO" } });
  head.book.takeFacts("n6", { "system.kernel": "6" }, []);
  const share = (value: string | null, count: number, nodes: string) => ({ value, count, nodes });
  expect(head.reports.diff({})).toEqual([
    {
      group: "site",
      kind: "site",
      count: 6,
      nodes: "n[1-6]",
      differences: [
        { key: "bios.version", tie: false, majority: share("2", 4, "n[1-4]"), others: [share("1", 1, "n5")] },
        { key: "cpu.microcode", tie: true, majority: null, others: [share("a", 2, "n[1-2]"), share("b", 2, "n[3-4]")] },
        { key: "ib.a.model", tie: false, majority: share("M", 4, "n[1-4]"), others: [share(null, 1, "n5")] },
      ],
    },
  ]);
  const { count, missing, keys } = head.reports.summary({});
  expect([count, missing, keys.map(({ key }) => key)]).toEqual([
    6,
    "n[7-100]",
    ["bios.version", "cpu.microcode", "ib.a.model", "os.kernel"],
  ]);
});

test("a node is compared in its group, else its smallest partition, else with the rest", async () => {
  const head = await openHead();
  head.config.groups = { fat: new Set(["n1", "n2"]) };
  Object.assign(head.partitions, { all: "n[1-7]", gpu: "n[2-4]" });
  await head.read("n[1-9]", { "bios.version": "2" });
  const groups = (group?: string) => head.reports.diff({ group }).map((one) => `${one.kind} ${one.group} ${one.nodes}`);
  expect(groups()).toEqual(["group fat n[1-2]", "partition all n[5-7]", "partition gpu n[3-4]", "site site n[8-9]"]);
  expect([...groups("GPU"), ...groups("site")]).toEqual(["partition gpu n[2-4]", "site site n[1-9]"]);
  expect(() => groups("fatt")).toThrow('did you mean "fat"?');
});
