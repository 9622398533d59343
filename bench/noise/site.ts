// A real head and enrolled agents, each pinned to a rank's CPU, whose rounds can be retimed, shifted and frozen.

import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../src/base/package.ts";
import { Client } from "../../src/client/client.ts";
import { findConnection } from "../../src/client/connection.ts";
import type { Run } from "../support/benchmark.ts";
import { Background, drover, freeEndpoint, runToEnd, until } from "../support/processes.ts";

export interface Agent {
  readonly node: string;
  readonly process: Background;
  /** From the round after its next, it wakes this long after each boundary. */
  setPhase(ms: number): void;
}

export interface Site {
  readonly head: Background;
  readonly agents: readonly Agent[];
  setInterval(ms: number): void;
  untilHealthy(): Promise<void>;
}

export const AGENTS = 4;
/** An example sensor in Python. The last agent runs it. */
const PLUGIN = "fragmentation";

export async function startSite(run: Run, cpus: readonly number[], intervalMs: number): Promise<Site> {
  const home = join(run.dir, "head");
  runToEnd(drover(home, "init", "--site", "bench", "--address", "127.0.0.1"));
  const file = join(home, "drover.yaml");
  const endpoints = `listen: ${await freeEndpoint()}\nbus: { listen: "${await freeEndpoint()}" }`;
  const settings = `${readFileSync(file, "utf8")}batch: local\n${endpoints}\n`;
  const configure = (ms: number): void => {
    const inEachRound = `plugins: { ${PLUGIN}: { every: ${ms}ms, parameters: { min_percent: 0 } } }`;
    writeFileSync(file, `${settings}interval: ${ms}ms\n${inEachRound}\n`);
  };
  configure(intervalMs);
  runToEnd(drover(home, "enroll", `n[1-${AGENTS}]`, "--out", run.dir));
  const head = new Background(drover(home, "head"), run.closers);
  await head.says(/ready/);

  const agents = Array.from({ length: AGENTS }, (_, index) =>
    startAgent(run, `n${index + 1}`, cpus[index % cpus.length] ?? 0),
  );
  for (const agent of agents) await agent.process.says(/connected to the bus/);
  // The plugin does not run as root.
  chmodSync(run.dir, 0o755);
  runToEnd(
    drover(home, "plugin", "add", packagePath("examples", "plugins", PLUGIN), "--nodes", `n${AGENTS}`, "--canary", "0"),
  );
  const client = new Client(findConnection(home));
  return {
    head,
    agents,
    setInterval(ms) {
      configure(ms);
      head.signal("SIGHUP");
    },
    async untilHealthy() {
      for (const { node } of agents) {
        await until(
          async () => (await client.node(node)).health === "healthy",
          () => `the head to find ${node} healthy`,
        );
      }
      await until(
        async () => (await client.node(`n${AGENTS}`)).checks.some(({ id, status }) => id === PLUGIN && status === "ok"),
        () => `the plugin ${PLUGIN} to pass`,
      );
    },
  };
}

function startAgent({ dir, closers }: Run, node: string, cpu: number): Agent {
  const lagFile = join(dir, `${node}.lag`);
  const { argv, env } = drover(join(dir, node), "agent");
  const [runtime, ...words] = argv;
  const preload = ["--require", packagePath("bench", "noise", "shifted-clock.cjs")];
  const process = new Background(
    { argv: ["taskset", "-c", `${cpu}`, runtime, ...preload, ...words], env: { ...env, CLOCK_LAG_FILE: lagFile } },
    closers,
  );
  return {
    node,
    process,
    setPhase(ms) {
      writeFileSync(lagFile, `${ms}`);
      process.signal("SIGUSR2");
    },
  };
}
