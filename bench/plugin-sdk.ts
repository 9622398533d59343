// What a plugin that is written with an SDK costs to start and to keep, beside its bare interpreter.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { argvOf, environmentOf } from "../src/plugins/external/launch.ts";
import { type Benchmark, type Figure, median } from "./support/benchmark.ts";

const ANSWER = '{"op":"done","id":2}';
const CALLS = [
  { op: "init", id: 1, address: { site: "s", node: "n", plugin: "p" }, config: {}, stateDir: "." },
  { op: "sample", id: 2 },
];

const PYTHON = `from drover import Sensor
class One(Sensor):
    produces = ["metric.one"]
    def sample(self):
        self.metric("one", value=1)
One.run()`;
const JAVASCRIPT = `import { sensor } from "drover-hpc/plugin";
sensor({ produces: ["metric.one"], sample: (plugin) => plugin.metric("one", { value: 1 }) });`;

export const pluginSdk: Benchmark = {
  name: "plugin-sdk",
  rounds: 15,
  describe: (rounds) => `up to the first sample, median of ${rounds}`,
  needs: () => [],
  async measure({ dir, rounds }) {
    writeFileSync(join(dir, "plugin.py"), PYTHON);
    writeFileSync(join(dir, "plugin.mjs"), JAVASCRIPT);
    const python = argvOf({ kind: "python", file: "plugin.py" }, { dir });
    const subjects = {
      "a Python plugin": python,
      "Python alone": [python[0] ?? "", "-c", `import sys; print('${ANSWER}'); sys.stdin.read()`],
      "a TypeScript plugin": argvOf({ kind: "node", file: "plugin.mjs" }, { dir }),
      "Node alone": [process.execPath, "-e", `console.log('${ANSWER}'); process.stdin.resume()`],
    };
    const figures: Figure[] = [];
    for (const [label, argv] of Object.entries(subjects)) {
      const costs = [];
      for (let round = 0; round < rounds; round++) costs.push(await costOf(argv, dir));
      figures.push({ label: `${label}: CPU`, value: median(costs.map(({ cpuMs }) => cpuMs)), unit: "ms" });
      figures.push({ label: `${label}: RSS`, value: median(costs.map(({ rssMb }) => rssMb)), unit: "MB" });
    }
    return figures;
  },
};

async function costOf([program = "", ...words]: string[], dir: string): Promise<{ cpuMs: number; rssMb: number }> {
  const child = spawn(program, words, { env: environmentOf({ dir }), stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  child.stdin.write(CALLS.map((call) => `${JSON.stringify(call)}\n`).join(""));
  for await (const line of createInterface({ input: child.stdout })) {
    if (line === ANSWER) break;
  }
  const read = (name: string): string => readFileSync(`/proc/${child.pid}/${name}`, "utf8");
  const threads = readdirSync(`/proc/${child.pid}/task`);
  const cpuNs = threads.reduce((sum, thread) => sum + Number.parseInt(read(`task/${thread}/schedstat`), 10), 0);
  const rssKib = Number(/VmRSS:\s*(\d+)/.exec(read("status"))?.[1]);
  child.kill();
  await closed;
  return { cpuMs: cpuNs / 1e6, rssMb: (rssKib * 1024) / 1e6 };
}
