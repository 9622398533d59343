import { once } from "node:events";
import { PassThrough } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../../../test/support/wait.ts";
import { systemClock } from "../../base/clock.ts";
import { SlotLine } from "./slot-line.ts";

test("a channel that has broken before it is handed over is opened again", async () => {
  const [broken, whole] = [new PassThrough(), new PassThrough()];
  await once(broken.destroy(), "close");
  whole.write(`${JSON.stringify({ kind: "slot", offer: null, guest: "abcdef-1" })}\n`);
  const channels = [broken, whole];
  const line = new SlotLine(systemClock, { open: async () => channels.shift(), hear() {} });
  onTestFinished(() => line.close());
  await eventually(() => expect(line.state).toEqual({ kind: "taken", guest: "abcdef-1" }));
});
