import fc from "fast-check";
import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { Labeller } from "./labels.ts";

function labelling(nameOf: (rank: number) => string = String) {
  const clock = new ManualClock();
  const state = { text: "", isHeld: false };
  const emit = (chunk: Buffer): void => {
    state.text += chunk.toString("latin1");
  };
  const labeller = new Labeller(clock, nameOf, emit, () => state.isHeld);
  return { clock, state, labeller, write: (text: string) => labeller.write(Buffer.from(text, "latin1")) };
}

const tag = (rank: number): string => `[1,${rank}]<stdout>:`;

test("a prompt is shown after a moment, and what follows its answer has a label again", async () => {
  const { clock, state, labeller, write } = labelling();
  write(`${tag(0)}trips? `);
  expect(state.text).toBe("");
  await clock.advance(30);
  expect(state.text).toBe("[0] trips? ");
  labeller.noteNewline();
  write(`${tag(0)}3 it is\n`);
  expect(state.text).toBe("[0] trips? [0] 3 it is\n");
});

test("another rank does not write into a line that is shown in part", async () => {
  const { clock, state, write } = labelling((rank) => (rank === 0 ? "alpha" : "beta"));
  write(`${tag(0)}working [`);
  await clock.advance(30);
  write(`${tag(0)}.`);
  await clock.advance(30);
  write(`${tag(7)}hello\n${tag(0)}] done\nmpirun says\n`);
  expect(state.text).toBe("[alpha] working [.\n[beta] hello\n[alpha] ] done\nmpirun says\n");
});

test("a line is not broken while its rest waits for a slow reader", async () => {
  const { clock, state, write } = labelling();
  state.isHeld = true;
  write(`${tag(0)}half[1,`);
  await clock.advance(5000);
  write(`1]<stdout>:other\n${tag(0)} and half\n`);
  expect(state.text).toBe("[1] other\n[0] half and half\n");
});

test("after a flood, the rest of a line is waited for longer", async () => {
  const { clock, state, write } = labelling();
  write(`${tag(0)}${"x".repeat(4000)}\n${tag(0)}cut`);
  await clock.advance(900);
  expect(state.text).not.toContain("cut");
  await clock.advance(200);
  expect(state.text).toMatch(/\n\[0\] cut$/);
});

test("lines stay whole and their ranks', wherever the launcher and the pipe cut them", () => {
  const line = fc.stringMatching(/^[a-z[\],<>: 0-9]{0,12}$/).map((text) => `${text}\n`);
  const ranks = fc.array(fc.array(line, { maxLength: 6 }), { minLength: 1, maxLength: 4 });
  const cuts = fc.array(fc.integer({ min: 1, max: 25 }), { minLength: 1 });
  const styles = [
    (rank: number, text: string) => tag(rank) + text.replace(/\n(?!$)/g, `\n${tag(rank)}`),
    (rank: number, text: string) => tag(rank) + text.replaceAll("\n", "\xff"),
    (rank: number, text: string) => `\xfe${rank}\xfe${text.replaceAll("\n", "\xff")}`,
  ];
  const property = fc.property(ranks, cuts, fc.constantFrom(...styles), (lines, sizes, style) => {
    const left = lines.map((own) => own.join(""));
    let [stream, turn] = ["", 0];
    for (let rank = 0; left.some(Boolean); rank = (rank + 1) % left.length) {
      const size = sizes[turn++ % sizes.length];
      if (left[rank]) stream += style(rank, left[rank].slice(0, size));
      left[rank] = left[rank].slice(size);
    }
    const { state, labeller, write } = labelling();
    for (let at = 0; at < stream.length; at += sizes[turn++ % sizes.length]) {
      write(stream.slice(at, at + sizes[turn % sizes.length]));
    }
    labeller.flush();
    const shown = state.text.match(/.*\n/g) ?? [];
    expect(shown).toHaveLength(lines.flat().length);
    for (const [rank, own] of lines.entries()) {
      expect(shown.filter((text) => text.startsWith(`[${rank}] `)).map((text) => text.slice(4))).toEqual(own);
    }
  });
  fc.assert(property, { seed: 10, numRuns: 300 });
});
