import fc from "fast-check";
import { expect, test } from "vitest";
import { Cells } from "../cells.ts";
import { Layouts } from "../layout.ts";
import { Points } from "../points.ts";
import { Segment, Slabs } from "../segment.ts";
import { ByteWriter, frame, openFrame } from "./bytes.ts";
import { readCells, writeCells } from "./cell-series.ts";
import { readDoubles, writeDoubles } from "./doubles.ts";
import { EntryReader, EntryWriter } from "./journal-entries.ts";

const SEEDED = { seed: 6, numRuns: 300 };

const walks = fc
  .record({
    start: fc
      .integer({ min: -(2 ** 49), max: 2 ** 49 })
      .map((start) => Math.trunc(start / 2 ** (Math.abs(start) % 50))),
    steps: fc.array(fc.oneof(fc.constant(0), fc.constant(0), fc.integer({ min: -9, max: 9 }), fc.integer()), {
      size: "medium",
    }),
    slope: fc.constantFrom(0, 1, -77, 10_000),
    unit: fc.constantFrom(1, 3, 4096, 2 ** 17),
    scale: fc.constantFrom(1, 100, 1e6, 1e15),
  })
  .map(({ start, steps, slope, unit, scale }) => {
    let value = start;
    return [0, ...steps].map((step) => {
      value += slope + unit * step;
      return value / scale;
    });
  });
const edges = fc.constantFrom(
  0,
  -0,
  Number.NaN,
  1 / 0,
  -1 / 0,
  5e-324,
  2 ** 48 - 1,
  1 - 2 ** 48,
  2 ** 53,
  0.1 + 0.2,
  0.3,
);
const runs = fc.oneof(walks, walks, fc.array(edges, { minLength: 1 }), fc.array(fc.double(), { minLength: 1 }));

function encode(values: number[]) {
  const writer = new ByteWriter();
  writeDoubles(writer, new Float64Array(values), values.length);
  return writer.written();
}

test("any doubles come back exactly, and the reader stops at their end", () => {
  const check = (values: number[]) => {
    const bytes = encode(values);
    const reader = openFrame(frame(bytes));
    const read = new Float64Array(values.length + 2);
    readDoubles(reader, values.length, read, 2);
    expect([[...read.slice(2)], reader.offset]).toEqual([values, 1 + bytes.length]);
  };
  fc.assert(fc.property(runs, check), SEEDED);
});

test("a roll-up keeps its least and greatest exactly, and its sum but for rounding", () => {
  const check = (values: number[]) => {
    const points = new Points();
    points.extend(values.length);
    points.times.set([...values.keys()].map((at) => at + (at > 7 ? 20 : 0)));
    points.values.set(values);
    const cells = new Cells().addPoints(points, 4);
    const grid = { start: -8, stepMs: 4 };
    const writer = new ByteWriter();
    writeCells(writer, cells, grid);
    const read = new Cells();
    readCells(openFrame(frame(writer.written())), read, grid);
    const exact = ({ times, counts, lows, highs, length }) =>
      [times, counts, lows, highs].map((c) => c.slice(0, length));
    expect(exact(read)).toEqual(exact(cells));
    const isOff = (sum: number, at: number) => {
      const size = Math.abs(cells.lows[at]) + Math.abs(cells.highs[at]);
      return !Object.is(sum, read.sums[at]) && !(Math.abs(sum - read.sums[at]) <= 1e-12 * size);
    };
    expect([...cells.sums.slice(0, cells.length)].filter(isOff)).toEqual([]);
  };
  fc.assert(fc.property(runs, check), SEEDED);
});

test("the journal gives back any doubles, in whatever entries they fall", () => {
  const layout = new Layouts([]).of("a", ["a.b", "a.same", "a.c"]);
  const check = (values: number[]) => {
    const rounds = values.map((value, time) => [time, value, 7, time / 100 - value]);
    const segment = new Segment(0, { name: "n1" }, layout, 0, new Slabs());
    const [writer, reader, read] = [new EntryWriter(), new EntryReader(), []];
    const endEntry = () => reader.read(writer.takeEntry(), (round) => read.push([round.time, ...round.values]));
    for (const [time, ...row] of rounds) {
      segment.add(time, row);
      writer.add(segment);
      if (time % 7 === 3) endEntry();
    }
    endEntry();
    expect(read).toEqual(rounds);
  };
  fc.assert(fc.property(runs, check), SEEDED);
});

test.each([
  ["a constant", () => 2 ** 37, 7],
  ["a constant that is no decimal", () => Math.PI, 11],
  ["a steady counter", (at) => 5e9 + 1000 * at, 9],
  ["a gauge that changes once", (at) => (at < 100 ? 4096 : 8192), 12],
])("an hour of %s takes a few bytes", (_, valueAt, most) => {
  expect(encode(Array.from({ length: 360 }, (_, at) => valueAt(at))).length).toBeLessThanOrEqual(most);
});
