import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { eventually } from "../../../test/support/wait.ts";
import { silentLog } from "../../base/log.ts";
import { assignment, type Tuning, type VerdictSource } from "../../contracts/plugins.ts";
import { TypeRegistry } from "../../contracts/registry.ts";
import { Coordinator } from "../../plugins/coordinator.ts";
import { type Permit, PluginHost } from "./host.ts";

const FILES = assignment.parse({
  name: "files",
  version: 1,
  hash: "0a",
  launch: { kind: "python", file: "plugin.py" },
  description: { kind: "sensor", produces: ["check.files"] },
  config: {},
});

async function hosting(permit: () => Promise<Permit>, tuning: Tuning = {}) {
  const clock = new ManualClock();
  const log = silentLog;
  const coordinator = new Coordinator({ sender: "n1", clock, log, types: new TypeRegistry(), send() {} });
  let sources: readonly VerdictSource[] = [];
  const host = new PluginHost({ node: "n1", coordinator, clock, log, permit, setSources: (all) => (sources = all) });
  onTestFinished(() => host.close());
  await host.apply({ site: "alpha", intervalMs: 10_000, plugins: [FILES], tuning: { files: tuning } });
  return { clock, fault: () => sources[0]?.fault };
}

test("a refusal is looked at again, since its cause may pass", async () => {
  let dir: string | undefined;
  const { clock, fault } = await hosting(async () => {
    if (dir === undefined) throw new Error("no such user");
    return { dir, account: undefined };
  });
  expect(fault()).toBe("is refused: no such user");
  dir = scratchDir();
  await clock.advance(60_000);
  await eventually(() => expect(fault()).toBe("has not arrived"));
});

test("a plugin that is not enabled is off, also where it would be refused", async () => {
  const { fault } = await hosting(() => Promise.reject(new Error("this node refuses plugins")), { enabled: false });
  expect(fault()).toBe("is off");
});
