// Version 1 of the format, as it lies in sites' databases. The rows are never made anew: a change needs a new version.

import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, roundOf, SampleModel, START, sampleStand } from "../../../../test/support/sample-stand.ts";
import { onEachStore } from "../../../../test/support/stores.ts";
import { openFrame } from "./bytes.ts";

/** What the rows hold: two hours that are rolled up, and a round in the journal. */
function* rounds() {
  for (const turn of [0, 1, 2, 3, 4, 5, 6, 13, 30]) {
    const time = START + turn * 2 * MINUTE + turn * turn;
    for (let node = 0; node < 16; node++) yield roundOf(`n${node}`, time, { "a.load": (node + turn * turn) / 100 });
    const values = { "b.ratio": 1 / (turn + 3), "b.size{/x}": 4096 * (turn >> 3), "b.size{/y}": 7, "b.odd": -0 };
    yield roundOf("n1", time, { ...values, "b.ticks": turn === 6 ? 2 ** 40 : 1000 * turn + (turn % 3) });
  }
}
const LAST = roundOf("n1", START + 2 * HOUR, { "b.ratio": Math.PI, "b.odd": 0, "b.ticks": 5, "b.size{/x}": 0.25 });

onEachStore((stores) => {
  test("what version 1 stored can be read", async () => {
    const stand = await sampleStand(stores);
    const text = readFileSync(new URL("fixtures/version-1.json", import.meta.url), "utf8");
    const tables = JSON.parse(text, (_, value) => (value?.hex ? Buffer.from(value.hex, "hex") : value));
    for (const [table, rows] of Object.entries(tables)) await stand.store.insertInto(table).values(rows).execute();
    await stand.clock.advance(2 * HOUR);
    const archive = await stand.open();
    const model = new SampleModel();
    for (const round of [...rounds(), LAST]) model.add(round);
    for (const name of ["a", "b"]) {
      const query = { name, since: START, until: START + DAY };
      await model.check(archive, query);
      await model.check(archive, { ...query, stepMs: 5 * MINUTE, range: true });
      await model.check(archive, { ...query, stepMs: 2 * HOUR, range: true, across: "mean" });
    }
    await archive.close();
    expect(stand.told).toEqual([]);
  });
});

test("a version that is not known is named", () => {
  const blob = Buffer.of(2, 0, 0, 0, 0);
  blob.writeUInt32BE(crc32(blob.subarray(0, 1)), 1);
  expect(() => openFrame(blob)).toThrow("its format, version 2, is not known");
});
