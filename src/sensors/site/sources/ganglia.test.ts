import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { cluster, element, gangliaXml, host, metric, REPORTED } from "../../../../test/support/ganglia-xml.ts";
import { describeWith, needs, SAMPLES } from "../../../../test/support/peers.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { InputError } from "../../../base/errors.ts";
import { readGanglia, readGangliaReport } from "./ganglia.ts";
import { gangliaMapping } from "./ganglia-mapping.ts";
import { compileFormula } from "./mapping.ts";
import { nameHosts } from "./node-names.ts";

function saved(content: string | Buffer): string {
  const path = join(scratchDir(), "ganglia.xml");
  writeFileSync(path, content);
  return path;
}

async function served(answer): Promise<string> {
  const server = createServer((socket) => answer(socket.on("error", () => {})));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

const read = (...parts: string[]) => readGanglia(saved(gangliaXml(...parts)));
const report = (...parts: string[]) => readGangliaReport(saved(gangliaXml(...parts)), gangliaMapping([]));
const metrics = (values) => Object.entries(values).map(([name, value]) => metric(name, value));
const ONE_HOST = gangliaXml(cluster("Zürich", host("n1", {}, metric("load_one", 1.5), metric("os_name", "Lïnux"))));

describe("the mapping", () => {
  test("gives Drover's names and units, and does not count the cache as used", async () => {
    const cpu = { cpu_num: 8, cpu_user: 10, cpu_nice: 5, cpu_system: 2.5, cpu_wio: 30, cpu_speed: 2400 };
    const memory = { mem_total: 1000, mem_free: 100, mem_cached: 600, mem_buffers: 50, swap_total: 10, swap_free: 4 };
    const rest = { disk_total: 2, disk_free: 0.5, boottime: REPORTED - 60, machine_type: "x86_64", os_release: "5.10" };
    const { nodes } = await read(cluster("c", host("n1", {}, ...metrics({ ...cpu, ...memory, ...rest }))));
    expect(nodes[0].readings).toEqual({
      "cpu.count": 8,
      "cpu.busy_percent": 17.5,
      "cpu.user_percent": 15,
      "cpu.system_percent": 2.5,
      "cpu.iowait_percent": 30,
      "memory.total_bytes": 1_024_000,
      "memory.available_bytes": 768_000,
      "memory.used_bytes": 256_000,
      "memory.used_percent": 25,
      "memory.swap_total_bytes": 10_240,
      "memory.swap_used_bytes": 6144,
      "filesystem.size_bytes{all}": 2e9,
      "filesystem.free_bytes{all}": 5e8,
      "filesystem.used_bytes{all}": 1.5e9,
      "filesystem.used_percent{all}": 75,
      "system.uptime_seconds": 60,
    });
    expect(nodes[0].hardware).toEqual({ cpuMhz: 2400, architecture: "x86_64", osRelease: "5.10", kernel: "5.10" });
  });

  test("takes a site's rows, which add, replace and switch off", async () => {
    const rows = { "ib.errors{0}": "'IB.port-0' * 2", "load.one": "load_five", "load.five": "undefined" };
    const own = Object.entries(rows).map(([name, from]) => ({ name, from: compileFormula(from) }));
    const path = saved(gangliaXml(host("n1", {}, ...metrics({ "ib.port-0": 3, load_one: 1, load_five: 5 }))));
    expect((await readGanglia(path, own)).nodes[0].readings).toEqual({ "ib.errors{0}": 6, "load.one": 5 });
  });

  test("has no reading for a value that is not a number", async () => {
    const odd = [metric("load_one", "-nan", { TYPE: "float" }), metric("load_five", "", { TYPE: "float" })];
    expect((await read(host("n1", {}, ...odd, metric("cpu_num", "four")))).nodes[0].readings).toEqual({});
  });
});

describe("ages", () => {
  test("a sample has the time at which it was measured", async () => {
    const { hosts } = await report(host("n1", { TN: 7 }, metric("load_one", 1, { TN: 37 })));
    expect(hosts[0].samples.get("load.one")).toEqual({ value: 1, time: (REPORTED - 30) * 1000 });
  });

  test("a host is stale from four times its TMAX, and keeps its last values", async () => {
    const old = metric("load_one", 2, { TN: 9010 });
    const hosts = [host("a", { TN: 79 }), host("b", { TN: 80 }), host("c", { TN: 9000 }, old)];
    const { nodes } = await read(...hosts, host("d", { TN: 31, DMAX: 30 }), host("e", { TN: 2 ** 32 - 1 }));
    expect(nodes.map(({ stale }) => stale)).toEqual([false, true, true, true, false]);
    expect(nodes[2].readings).toEqual({ "load.one": 2 });
  });

  test("a stale metric gives no reading, nor does what is made of it; a constant does not go stale", async () => {
    const loads = [metric("load_one", 1, { TN: 240 }), metric("load_five", 1, { TN: 11, DMAX: 10 })];
    const memory = [metric("mem_total", 8, { TN: 9999, SLOPE: "zero" }), metric("mem_cached", 4, { TN: 999 })];
    const { nodes } = await read(host("n1", {}, ...loads, ...memory, metric("mem_free", 1)));
    expect(nodes[0].readings).toEqual({ "memory.total_bytes": 8192 });
  });
});

describe("grids and clusters", () => {
  const summary = (up: number) =>
    element("HOSTS", { UP: up, DOWN: 1 }) +
    element("METRICS", { NAME: "cpu_num", SUM: 4 * up, NUM: up }) +
    element("METRICS", { NAME: "cpu_speed", SUM: 2000 * up, NUM: up });

  test("totals are given for what lists no parts, so that nothing counts twice", async () => {
    const far = element("GRID", { NAME: "far" }, summary(3));
    const near = element("GRID", { NAME: "near" }, cluster("a", host("a1", {})), cluster("sums", summary(2)));
    const { nodes, totals } = await read(element("GRID", { NAME: "top" }, summary(6), far, near));
    expect(nodes).toMatchObject([{ name: "a1", cluster: "a" }]);
    expect(totals.map(({ reportedAt }) => reportedAt)).toEqual([undefined, REPORTED * 1000]);
    expect(totals).toMatchObject([
      { name: "far", hostsUp: 3, hostsDown: 1, meanCpuMhz: 2000, readings: { "cpu.count": { sum: 12, count: 3 } } },
      { name: "sums", hostsUp: 2, hostsDown: 1, meanCpuMhz: 2000, readings: { "cpu.count": { sum: 8, count: 2 } } },
    ]);
  });

  test("a host in two clusters is one node, and two machines of one name are two", async () => {
    const first = cluster("old", host("n1", { TN: 500 }), host("n2", { IP: "10.0.0.2" }));
    const { nodes } = await read(first, cluster("new one", host("n1", {}), host("n2", { IP: "10.1.0.2" })));
    expect(nodes.map(({ name, cluster, stale }) => [name, cluster, stale])).toEqual([
      ["n1", "new one", false],
      ["old_n2", "old", false],
      ["new_one_n2", "new one", false],
    ]);
  });

  test("whole names and addresses become the batch system's names", async () => {
    const names = ["N1.Example.org", "n2", "10.0.0.3", "10.0.0.4", "login.example.org", "n5.a.org", "n5.b.org"];
    const { hosts } = await report(cluster("c", ...names.map((name) => host(name, {}))));
    const naming = { known: ["n1", "n2.example.org", "n3", "n5"], aliases: new Map([["10.0.0.3", "n3"]]) };
    const nodes = ["n1", "n2.example.org", "n3", "10.0.0.4", "login", "c_n5.a.org", "c_n5.b.org"];
    expect([...nameHosts(hosts, naming).keys()]).toEqual(nodes);
  });
});

describe("the bytes", () => {
  const expected = [{ name: "n1", cluster: "Zürich", readings: { "load.one": 1.5 }, hardware: { osName: "Lïnux" } }];

  test.each([
    ["ISO-8859-1", Buffer.from(ONE_HOST, "latin1")],
    ["UTF-8 that is declared as ISO-8859-1", ONE_HOST],
    ["UTF-8 with a mark and CRLF", `\ufeff${ONE_HOST.replace("ISO-8859-1", "UTF-8").replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\ufeff${ONE_HOST}`, "utf16le")],
    ["gzip", gzipSync(ONE_HOST)],
    ["a telnet session", `Trying ::1...\nEscape character is '^]'.\n${ONE_HOST}Connection closed by foreign host.\n`],
  ])("%s", async (_, content) => {
    expect((await readGanglia(saved(content))).nodes).toMatchObject(expected);
    expect((await readGanglia(await served((socket) => socket.end(content)))).nodes).toMatchObject(expected);
  });

  test.each([
    ["cut short", ONE_HOST.slice(0, ONE_HOST.indexOf("</HOST>")), /xml:13:1: the XML is cut short inside <HOST>$/],
    ["a wrong tag", `\n${ONE_HOST.replace("</HOST>", "</GUEST>")}`, /xml:14:8: unexpected close tag$/],
    ["an entity", ONE_HOST.replace("]>", '<!ENTITY a "b">]>'), /xml:5:17: the DTD declares entities/],
    ["an unknown entity", ONE_HOST.replace("n1", "&a;"), /xml:8:15: undefined entity$/],
    ["two documents", ONE_HOST + ONE_HOST, /xml:16:\d+: /],
    ["other XML", "<html></html>", /xml:1:6: this is not Ganglia's XML/],
    ["a bad age", gangliaXml(host("n1", { TN: "soon" })), /xml:7:\d+: TN should be a whole number, not "soon"/],
    ["nothing", "", /xml:1:1: it is empty/],
    ["deep nesting", gangliaXml('<GRID NAME="g">'.repeat(40)), /nested deeper than the limit of 32/],
    ["an endless value", `<GANGLIA_XML A="${"x".repeat(2 << 20)}`, /no tag within 1/],
    ["half a gzip", gzipSync(ONE_HOST).subarray(0, 200), /the gzip data is cut short/],
    ["too many hosts", gangliaXml('<CLUSTER><HOSTS UP="1"/></CLUSTER>'.repeat(50_001)), /more than 50000 hosts/],
  ])("refuses %s, and says where", async (_, content, message) => {
    const error = await readGanglia(saved(content)).catch((cause) => cause);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });

  test("the limit of size holds for what is unpacked", async () => {
    const path = saved(gzipSync(gangliaXml("<A/>".repeat(100_000))));
    await expect(readGangliaReport(path, [], { maxBytes: 100_000 })).rejects.toThrow("larger than the limit");
  });

  test("a server that stalls, one that says nothing, and a missing file are named", async () => {
    const stalling = await served((socket) => socket.write("<GANGLIA_XML>"));
    await expect(readGangliaReport(stalling, [], { timeoutMs: 100 })).rejects.toThrow("no whole answer within");
    await expect(readGanglia(await served((socket) => socket.end()))).rejects.toThrow("trusted_hosts");
    await expect(readGanglia(join(scratchDir(), "none.xml"))).rejects.toThrow("none.xml: no such file");
  });
});

describeWith([needs.samples()], "recorded output", () => {
  const sample = (name: string) => readGanglia(join(SAMPLES, "ganglia", name));

  test("gmond, saved from telnet", async () => {
    const { nodes } = await sample("gmond-3.1.7-single-host.xml");
    expect(nodes).toMatchObject([{ name: "localhost", stale: false, hardware: { cpuMhz: 2800 } }]);
    expect(nodes[0].readings["memory.used_bytes"]).toBe((374_336 - 82_292 - 184_000 - 20_492) * 1024);
  });

  test("gmetad with two clusters and a nested grid", async () => {
    const { nodes, totals } = await sample("gmetad-1-output.xml");
    expect(nodes.map(({ cluster }) => cluster)).toEqual(["c-1-2", "c-1-2", "c-1-1", "c-1-1"]);
    expect(totals).toMatchObject([{ name: "Grid2", hostsUp: 4, meanCpuMhz: 2494 }]);
  });

  test("the summary of a cluster", async () => {
    const { nodes, totals } = await sample("gmetad-1-cluster-summary.xml");
    expect(nodes).toEqual([]);
    expect(totals).toMatchObject([{ name: "c-1-1", hostsUp: 2, readings: { "load.one": { sum: 0.34, count: 2 } } }]);
  });
});
