import { EventEmitter } from "node:events";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { silentLog } from "./log.ts";
import { Supervisor } from "./supervisor.ts";

// Out of file descriptors, Node gives a child without streams, and emits the error afterwards.
vi.mock("node:child_process", () => ({
  spawn() {
    const child = new EventEmitter();
    process.nextTick(() => child.emit("error", new Error("spawn server EMFILE")));
    return child;
  },
}));

test("a server that cannot be started for want of file descriptors is an error, not a crash", async () => {
  const recordPath = join(scratchDir(), "pid");
  const options = { program: "server", words: [], recordPath, clock: new ManualClock(), log: silentLog };
  await expect(new Supervisor(options).start()).rejects.toThrow("EMFILE");
});
