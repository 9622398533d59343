// `drover demo`, as a newcomer meets it. src/simulation/story.test.ts follows the story to its end.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { drover, droverJson, startDaemon } from "./support/drover.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

function startDemo(env: Record<string, string>) {
  const demo = startDaemon(["demo", "--nodes", "16", "--listen", "127.0.0.1:0"], { env });
  onTestFinished(async () => void (await demo.stop()));
  return demo;
}

test("the demo says that it is simulated, holds a node, needs no other program, and leaves nothing", async () => {
  const env = { DROVER_HOME: scratchDir(), PATH: "" };
  const demo = startDemo(env);
  await demo.waitFor(/ready.*simulated cluster of 16 nodes.*http:\/\/127\.0\.0\.1:\d+\/login/);

  expect((await drover(["status"], { env })).stdout).toMatch(/simulated/i);
  await eventually(async () => {
    const nodes = await droverJson(["node", "list"], { env });
    expect(nodes).toHaveLength(16);
    expect(nodes).toContainEqual(expect.objectContaining({ health: "held", reason: expect.stringMatching(/DIMM/) }));
  });

  expect(await demo.stop()).toBe(0);
  expect(readdirSync(env.DROVER_HOME)).toEqual([]);
});

test("beside a real head's home it keeps to one of its own", async () => {
  const env = { DROVER_HOME: scratchDir({ "head.json": "the site's", "drover.yaml": "not: [read" }) };
  const demo = startDemo(env);
  const [, home] = await demo.waitFor(/`DROVER_HOME=(\S+) drover status`/);

  expect(await droverJson(["status"], { env: { DROVER_HOME: home } })).toMatchObject({ simulated: true });
  expect(readdirSync(env.DROVER_HOME).sort()).toEqual(["drover.yaml", "head.json"]);
  expect(readFileSync(join(env.DROVER_HOME, "head.json"), "utf8")).toBe("the site's");
});

test.each([
  [["--nodes", "15"], '--nodes: expected a whole number from 16 to 2000, not "15"'],
  [["--nodes", "many"], '--nodes: expected a whole number from 16 to 2000, not "many"'],
  [["--seed", "1.5"], "--seed: expected a whole number"],
])("%j is refused", async (flags, message) => {
  const { status, stderr } = await drover(["demo", ...flags], { env: { DROVER_HOME: scratchDir() } });
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
});
