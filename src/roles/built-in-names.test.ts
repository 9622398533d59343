import { expect, onTestFinished, test, vi } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { Closers } from "../base/closers.ts";
import { InProcessBus } from "../bus/in-process.ts";
import { Coordinator } from "../plugins/coordinator.ts";
import { builtInDeclarations } from "./built-in-names.ts";
import { watchNode } from "./node-watch.ts";

test("the head knows the name of every plugin that an agent hosts", async () => {
  const add = vi.spyOn(Coordinator.prototype, "add").mockImplementation(() => {});
  onTestFinished(() => add.mockRestore());
  const [home, clock, closers] = [scratchDir(), new ManualClock(), new Closers()];
  const transport = new InProcessBus(clock).nodeTransport("n1");
  const options = { node: "n1", transport, stateDir: home, spoolBytes: 1 << 20, commands: { kind: "refuse" } };
  watchNode({ home, clock, closers, log: console }, options);
  await closers.close();

  const hosted = add.mock.calls.map(([{ name }]) => name);
  expect(hosted).toContain("health");
  expect(builtInDeclarations([]).map(({ name }) => name)).toEqual(expect.arrayContaining(hosted));
});
