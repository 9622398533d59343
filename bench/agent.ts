// A real agent, reporting to a real head over NATS with mutual TLS, beside node_exporter scraped as often.

import { appendFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { needs } from "../test/support/peers.ts";
import type { Benchmark, Run } from "./support/benchmark.ts";
import { Background, drover, freeEndpoint, runToEnd } from "./support/processes.ts";

const INTERVAL_MS = 10_000;
// V8 compacts its heap once, within a minute of the start. That is reported with the start.
const WARM_UP_ROUNDS = 6;
const EXPORTER = "prometheus-node-exporter";
/**
 * Those that read what the agent's sensors read in every round. The sensors of links, heat, ECC and fabrics look once
 * in 30 s at most, so their collectors, which would look at each scrape, are left out.
 */
const COLLECTORS = ["cpu", "stat", "loadavg", "meminfo", "pressure", "filesystem", "diskstats", "netdev"];

interface Exporter {
  readonly process: Background;
  scrape(): Promise<void>;
}

async function startAgent({ dir, closers }: Run): Promise<{ agent: Background; assertReporting(): void }> {
  const home = join(dir, "head");
  runToEnd(drover(home, "init", "--site", "bench", "--address", "127.0.0.1"));
  const settings = `batch: local\nlisten: ${await freeEndpoint()}\nbus: { listen: "${await freeEndpoint()}" }\n`;
  appendFileSync(join(home, "drover.yaml"), settings);
  runToEnd(drover(home, "enroll", "n1", "--out", dir));
  await new Background(drover(home, "head"), closers).says(/ready/);
  const agent = new Background(drover(join(dir, "n1"), "agent"), closers);
  await agent.says(/connected to the bus/);
  const assertReporting = (): void => {
    const [{ health }] = JSON.parse(runToEnd(drover(home, "node", "show", "n1", "--json")));
    if (health !== "healthy") throw new Error(`the head finds the node ${health}`);
  };
  return { agent, assertReporting };
}

async function startExporter({ closers }: Run, encoding: string, ...flags: string[]): Promise<Exporter> {
  const endpoint = await freeEndpoint();
  const collectors = ["--collector.disable-defaults", ...COLLECTORS.map((name) => `--collector.${name}`)];
  const argv = [EXPORTER, `--web.listen-address=${endpoint}`, ...collectors, ...flags] as const;
  const exporter = new Background({ argv }, closers);
  await exporter.says(/Listening on/);
  const options = { agent: new Agent({ keepAlive: true }), headers: { "accept-encoding": encoding } };
  const scrape = (): Promise<void> =>
    new Promise((resolve, reject) => {
      get(`http://${endpoint}/metrics`, options, (response) => {
        if (response.statusCode === 200) buffer(response).then(() => resolve(), reject);
        else reject(new Error(`node_exporter answered ${response.statusCode}`));
      }).on("error", reject);
    });
  return { process: exporter, scrape };
}

/** A round runs from halfway between two of the agent's samples to the same point after the next. */
async function scrapeFor(rounds: number, exporters: readonly Exporter[]): Promise<void> {
  for (let round = 0; round < rounds; round++) {
    for (const exporter of exporters) await exporter.scrape();
    await pause(INTERVAL_MS * 1.5 - (Date.now() % INTERVAL_MS));
  }
}

export const agent: Benchmark = {
  name: "agent",
  rounds: 30,
  describe: (rounds) => `${rounds} rounds of ${INTERVAL_MS / 1000} s, after ${WARM_UP_ROUNDS} to warm up`,
  needs: () => [needs.program("nats-server"), needs.program(EXPORTER), needs.program("pgrep")],
  async measure(run) {
    const { agent, assertReporting } = await startAgent(run);
    const usual = await startExporter(run, "gzip");
    const leanest = await startExporter(run, "identity", "--web.disable-exporter-metrics");
    await scrapeFor(WARM_UP_ROUNDS, [usual, leanest]);
    assertReporting();

    const startMs = agent.cpuMs();
    const meters = [agent, usual.process, leanest.process].map((measured) => {
      const before = measured.cpuMs();
      return () => (measured.cpuMs() - before) / run.rounds;
    });
    await scrapeFor(run.rounds, [usual, leanest]);
    const [own = Number.NaN, usualMs = Number.NaN, leanestMs = Number.NaN] = meters.map((read) => read());
    assertReporting();
    return [
      { label: "CPU a round: drover agent", value: own, unit: "ms" },
      { label: "CPU a round: node_exporter, gzip", value: usualMs, unit: "ms" },
      { label: "CPU a round: node_exporter, leanest", value: leanestMs, unit: "ms" },
      { label: "Drover / node_exporter, gzip", value: own / usualMs, unit: "x", atMost: 0.5 },
      { label: "Drover / node_exporter, leanest", value: own / leanestMs, unit: "x" },
      { label: "CPU to start and warm up: drover agent", value: startMs, unit: "ms" },
      { label: "peak RSS: drover agent and children", value: agent.peakRssMb(), unit: "MB", atMost: 65 },
      { label: "peak RSS: node_exporter, gzip", value: usual.process.peakRssMb(), unit: "MB" },
    ];
  },
};
