// The demo's whole story, on a clock that does not wait.

import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { Closers } from "../base/closers.ts";
import { silentLog } from "../base/log.ts";
import { VirtualClock } from "../base/virtual-clock.ts";
import { openHeadStore } from "../roles/head-home.ts";
import { stageDemo } from "./demo.ts";

test("the first nine minutes show every kind of repair", { timeout: 600_000 }, async () => {
  const clock = new VirtualClock();
  const complaints: string[] = [];
  const complain = (message: string) => void complaints.push(message);
  const home = scratchDir();
  const closers = new Closers();
  onTestFinished(() => closers.close());
  const store = await openHeadStore(home, {});
  closers.add(() => store.destroy());
  const context = { home, clock, closers, log: { ...silentLog, warn: complain, error: complain } };
  const { head, begin } = await stageDemo(context, store, { nodes: 64, seed: 1 });
  const events = () => head.view.sources.events.find({ limit: 100_000 });
  const typesOf = (found) => found.map(({ type }) => type);
  begin();

  await clock.advance(30_000);
  expect(typesOf(await events())).toEqual(
    expect.arrayContaining(["repair.drained", "repair.step", "repair.held", "operator.silence", "maintenance.planned"]),
  );

  await clock.advance(505_000);
  const all = await events();
  const beforeHeat = all.slice(0, typesOf(all).indexOf("heat.hot"));
  const storyOf = (pattern: RegExp) => {
    const { node } = all.find(({ message }) => pattern.test(message)) ?? {};
    const lines = beforeHeat.filter((event) => event.node === node).map(({ type, message }) => `${type} ${message}`);
    return lines.join("\n");
  };
  expect(storyOf(/drover: sshd/)).toMatch(/step restart-service.*repair.resumed/s);
  expect(storyOf(/drover: gpu/)).toMatch(/reset-gpu failed.*step reboot.*test-passed.*repair.resumed/s);
  expect(storyOf(/drover: hung/)).toMatch(/step power-cycle.*test-passed.*repair.resumed/s);
  expect(storyOf(/drover: hung/)).toMatch(/job-requeued.*job-cleared/s);
  expect(storyOf(/drover: ib/)).toMatch(/step reboot.*test-failed.*repair.held/s);
  expect(storyOf(/drover: maintenance/)).toMatch(/agent.booted.*test-passed.*repair.resumed/s);
  expect(typesOf(all)).toEqual(
    expect.arrayContaining([
      "incident.opened",
      "incident.acknowledged",
      "incident.closed",
      "heat.stopped",
      "heat.shutdown",
    ]),
  );
  expect(all.filter(({ message }) => /^(remount|reboot) for home/.test(message))).toEqual([]);
  expect(complaints).toEqual([]);

  // Back after the heat, but for the three that wait for a technician.
  const out = [...head.view.sources.batch.nodes.values()].filter(({ drain, down }) => drain || down);
  expect(out.map(({ reason }) => reason.split(":")[1].trim()).sort()).toEqual(["dimms", "fans", "verification"]);
});
