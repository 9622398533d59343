import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { batchNode, checkState } from "../../test/support/repair-stand.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { Closers } from "../base/closers.ts";
import { silentLog } from "../base/log.ts";
import { encodeFrames } from "../bus/frame.ts";
import { InProcessBus } from "../bus/in-process.ts";
import { loadConfig } from "./config.ts";
import { startHeadModules } from "./head-modules.ts";
import { claimHome, reloadHead } from "./head-service.ts";

const played = vi.hoisted(() => ({ batch: undefined, makePlugins: () => [] }));
vi.mock("../batch/open.ts", async (original) => ({ ...(await original()), openBatchSystem: () => played.batch }));
vi.mock("./features/index.ts", () => ({
  HEAD_FEATURES: [{ start: (core) => core.hostPlugins(() => played.makePlugins()) }],
}));

/** The real head, with one agent and a batch system that the test plays. */
async function stand(yaml: string) {
  const home = scratchDir();
  const configFile = join(home, "drover.yaml");
  const clock = new ManualClock();
  const context = { home, configFile, clock, log: silentLog, closers: new Closers() };
  onTestFinished(() => context.closers.close());
  const node = batchNode("n1");
  played.makePlugins = () => [];
  played.batch = {
    nodes: async () => [{ ...node }],
    partitions: async () => [],
    jobs: async () => [],
    drain: async (_, reason) => void Object.assign(node, { drain: true, reason }),
  };
  writeFileSync(configFile, yaml);
  const config = loadConfig(home, configFile);
  const transport = new InProcessBus(clock);
  const parts = {
    store: await claimHome(context, config),
    transport,
    site: "lab",
    membership: { nodes: () => new Set() },
  };
  const head = await startHeadModules(context, config, parts);

  const agent = transport.nodeTransport("n1");
  let settingsVersion = "";
  let sequence = 0;
  agent.start({
    connected() {},
    async request(body) {
      settingsVersion = JSON.parse(body.toString()).parameters.version;
      return Buffer.from(JSON.stringify({ kind: "done", result: null }));
    },
  });
  async function report(...checks) {
    const payload = { settingsVersion, clockMs: clock.monotonic(), checks };
    const envelope = { type: "health.report", time: 0, sequence: ++sequence, creator: "analyzer", incarnation: "a" };
    await agent.send(encodeFrames([{ ...envelope, payload }], () => {})[0], false);
    await clock.advance(0);
  }
  await report();
  return {
    clock,
    node,
    report,
    view: head.view,
    types: async () => (await head.view.sources.events.find({})).map(({ type }) => type),
    async reload(text: string) {
      writeFileSync(configFile, text);
      try {
        reloadHead(context, head, config);
      } finally {
        await clock.advance(0);
      }
    },
  };
}

const limit = (load: number) => `checks: [{ id: busy, check: expression, fail_when: "load.one > ${load}" }]\n`;
const ACT = "repair: { mode: act }\n";

test("a reload that mends a limit and begins to act drains nothing by the old limit", async () => {
  const head = await stand(limit(1));
  await head.report(checkState("busy", "critical"));
  await head.reload(limit(100) + ACT);
  expect(head.node.drain).toBe(false);
  await head.report(checkState("busy", "critical"));
  expect(head.node.drain).toBe(true);
});

test("a shorter interval makes no agent silent that keeps to the old one", async () => {
  const head = await stand("interval: 60s");
  await head.report();
  await head.clock.advance(50_000);
  await head.reload("interval: 5s");
  await head.clock.advance(2000);
  expect(await head.types()).toEqual(["head.reloaded"]);
});

test("a longer interval does not revive the last words of a silent agent", async () => {
  const head = await stand("interval: 5s");
  await head.report(checkState("scratch", "critical"));
  await head.clock.advance(60_000);
  await head.reload("interval: 60s");
  expect(head.view.summary("n1").health).toBe("unknown");
});

const sensor = { kind: "sensor", name: "twin", produces: [] };
test.each([
  ["cannot be made", () => JSON.parse("{")],
  ["share a name", () => [sensor, sensor]],
])("a reload whose plugins %s changes nothing, and is recorded", async (_, makePlugins) => {
  const head = await stand("interval: 5s");
  played.makePlugins = makePlugins;
  await expect(head.reload(`interval: 60s\n${ACT}`)).rejects.toThrow();
  expect(head.view.status()).toMatchObject({ mode: "observe", intervalMs: 5000 });
  expect(await head.types()).toEqual(["head.reload-failed"]);
});
