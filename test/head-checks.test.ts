// Services on the head, through a real `drover up`.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

test("a check on the head fails and clears for the site, and blames no node", async () => {
  const home = scratchDir();
  const broken = join(home, "broken");
  writeFileSync(
    join(home, "drover.yaml"),
    `interval: 200ms
batch: local
default_checks: false
head_checks:
  - { id: licences, check: command, run: [/bin/sh, -c, "test ! -e ${broken} || { echo no licences; exit 2; }"] }
  - { id: memory, check: expression, fail_when: "memory.total_bytes < 1000" }
`,
  );
  const env = { DROVER_HOME: home };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(() => up.stop());
  await up.waitFor(/ready/);
  const until = (licences: string) =>
    eventually(async () => {
      const { checks } = await droverJson(["status"], { env });
      expect(Object.fromEntries(checks.map(({ id, status }) => [id, status]))).toEqual({ licences, memory: "ok" });
    });

  await until("ok");
  writeFileSync(broken, "");
  await until("critical");
  expect((await drover(["status"], { env })).stdout).toMatch(/1 healthy[\s\S]*licences +critical +no licences/);
  rmSync(broken);
  await until("ok");
  expect(await droverJson(["events", "--type", "check"], { env })).toMatchObject([
    { node: null, type: "check.failed", check: "licences" },
    { node: null, type: "check.cleared" },
  ]);
});

test("steps mend checks of the head and of its own agent, and the machine's own file can refuse them", async () => {
  const home = scratchDir();
  const needing = (id: string, step = `{ step: run-command, command: "touch ${home}/${id}" }`) =>
    `  - { id: ${id}, check: command, run: [/bin/sh, -c, "test -e ${home}/${id} || exit 2"], repair: [${step}] }`;
  const lines = [
    "interval: 200ms\nbatch: local\ndefault_checks: false\nrepair: { mode: act }\nagent: { refuse_steps: [stop-service] }",
    `head_checks:\n${needing("of-head")}\n${needing("refused", "{ step: stop-service, service: no-such-service }")}`,
    `checks:\n${needing("of-node")}`,
  ];
  writeFileSync(join(home, "drover.yaml"), lines.join("\n"));
  const env = { DROVER_HOME: home };
  const up = startDaemon(["up", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(() => up.stop());
  await up.waitFor(/ready/);
  const events = (type: string) => droverJson(["events", "--type", type], { env });
  await eventually(async () => {
    expect((await events("check.cleared")).map(({ check }) => check).sort()).toEqual(["of-head", "of-node"]);
    expect(await events("repair.step-failed")).toMatchObject([
      { check: "refused", message: expect.stringContaining("this machine refuses stop-service") },
    ]);
  });
});
