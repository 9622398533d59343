import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { exposition } from "./exposition.ts";
import { seriesOfReading } from "./reading-names.ts";
import { STATE_METRICS } from "./site-state.ts";

const sheet = (node: string, readings: Record<string, number>) => ({
  node,
  series: Object.keys(readings).map(seriesOfReading),
  values: Object.values(readings),
});
const sampleLines = async (...sheets) =>
  String(await exposition(sheets))
    .split("\n")
    .filter((line) => line.startsWith("drover_"));

const ODD = {
  "cpu.count": 4,
  "disk-forecast.secondsLeft{/a b}": 1,
  "disk.forecast_seconds_left{/a b}": 2,
  "site.größe": 3,
  "files.total": 4,
  'queue.depth{a"b\\c\nd{e}}': 5,
  "queue.depth{}": 6,
  "queue.depth": 7,
  "node.health": 8,
  "odd.back\\slash\nline": 9,
  "infiniband.rate_bits_per_second{mlx5_0:1}": 100e9,
};

test.each([
  ["load.one", 'drover_load_one{node="n1"} 8'],
  ["filesystem.used_bytes{/tmp}", 'drover_filesystem_used_bytes{node="n1",mountpoint="/tmp"} 8'],
  ["job.cpu_percent{7}", 'drover_job_cpu_percent{node="n1",job_id="7"} 8'],
  ['queue.depth{a"b\\c\nd}', 'drover_queue_depth{node="n1",item="a\\"b\\\\c\\nd"} 8'],
  ["my-plugin.freeSlots", 'drover_my_plugin_free_slots{node="n1",metric="my-plugin.freeSlots"} 8'],
  ["node.up", 'drover_reading_node_up{node="n1",metric="node.up"} 8'],
  ["wan.in_bits_per_second", 'drover_wan_in_bytes_per_second{node="n1",metric="wan.in_bits_per_second"} 1'],
])("%j is %s", async (name, line) => {
  expect(await sampleLines(sheet("n1", { [name]: 8 }))).toEqual([line]);
});

test("the head's readings have no node, and values are exact", async () => {
  const values = { "a.a": 0.1 + 0.2, "a.b": -0, "a.c": Number.NaN, "a.d": 1 / 0, "a.e": -1 / 0, "a.f": 5e-324 };
  expect((await sampleLines(sheet("@head", values))).join(", ")).toBe(
    "drover_a_a 0.30000000000000004, drover_a_b -0, drover_a_c NaN, drover_a_d +Inf, drover_a_e -Inf, drover_a_f 5e-324",
  );
});

test("no two series get one name, and none gets a name of the head's own", () => {
  const pieces = ["a", "A", "_", "-", ".", "é", "{", "}", "{}", "_bits", "_bytes", "node", "reading"];
  const name = fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 5 });
  const property = fc.property(fc.uniqueArray(name, { minLength: 1000, maxLength: 1000 }), (names) => {
    const all = names.map(seriesOfReading);
    expect(new Set(all.map(({ key }) => key)).size).toBe(names.length);
    expect(all.filter(({ family }) => !/^[a-z0-9_]+$/.test(family.name))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 5 });
  for (const own of Object.keys(STATE_METRICS)) {
    expect(seriesOfReading(own.replace("_", ".")).family.name).toBe(`drover_reading_${own}`);
  }
});

test("a family's lines stand together, however many turns it takes", async () => {
  const sheets = Array.from({ length: 6000 }, (_, index) => sheet(`n${index}`, { "b.x": index, "a.x": index }));
  const names = (await sampleLines(...sheets)).map((line) => line.split("{")[0]);
  expect([names.length, names.lastIndexOf("drover_a_x"), names.indexOf("drover_b_x")]).toEqual([12_000, 5999, 6000]);
});

describeWith([needs.program("promtool")], "promtool", () => {
  test("finds no fault with odd names", async () => {
    const input = await exposition([sheet("n1", ODD), sheet("@head", ODD)]);
    expect(spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" })).toMatchObject({
      status: 0,
      stderr: "",
    });
  });
});
