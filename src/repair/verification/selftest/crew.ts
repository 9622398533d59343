// One thread for each CPU, bound to it where `taskset` is installed. They all do the same thing at the same time.

import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { runCommand } from "../../../base/command.ts";
import { type Kernels, makeKernels, type Round } from "./kernels.ts";

const BIND_TIMEOUT_MS = 10_000;

// The second number in schedstat is the nanoseconds spent on a run queue. Not every kernel has the file.
const threadSource = (): string => `
  const { parentPort } = require("node:worker_threads");
  const { existsSync, readFileSync, readlinkSync } = require("node:fs");
  const kernels = (${makeKernels})();
  const file = "/proc/thread-self/schedstat";
  const waitedMs = () => (existsSync(file) ? readFileSync(file, "utf8").split(" ")[1] / 1e6 : 0);
  parentPort.on("message", ([name, task]) => {
    const [start, before] = [performance.now(), waitedMs()];
    const round = kernels[name](task);
    parentPort.postMessage({ ...round, waited: (waitedMs() - before) / (performance.now() - start) });
  });
  parentPort.postMessage(readlinkSync("/proc/thread-self").split("/").pop());`;

export class Crew {
  private constructor(
    private readonly workers: readonly Worker[],
    /** For each thread: `CPU 7`, or `thread 7` if it is not bound. */
    readonly names: readonly string[],
  ) {}

  static async start(cpus: readonly number[]): Promise<Crew> {
    const workers: Worker[] = [];
    try {
      const names = cpus.map((cpu) => {
        const worker = new Worker(threadSource(), { eval: true });
        workers.push(worker);
        return bind(worker, cpu);
      });
      return new Crew(workers, await Promise.all(names));
    } catch (error) {
      await new Crew(workers, []).close();
      throw error;
    }
  }

  all<Name extends keyof Kernels>(name: Name, task: Parameters<Kernels[Name]>[0]): Promise<Round[]> {
    return Promise.all(
      this.workers.map(async (worker) => {
        worker.postMessage([name, task]);
        const [round] = await once(worker, "message");
        return round;
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }
}

async function bind(worker: Worker, cpu: number): Promise<string> {
  const [threadId] = await once(worker, "message");
  const result = await runCommand(["taskset", "-pc", String(cpu), threadId], { timeoutMs: BIND_TIMEOUT_MS });
  return result.kind === "exited" && result.status === 0 ? `CPU ${cpu}` : `thread ${cpu}`;
}
