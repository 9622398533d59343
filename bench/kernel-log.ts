// From a line in the real kernel log until the head has stored the failed check, over NATS with mutual TLS.

import { randomUUID } from "node:crypto";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../src/client/client.ts";
import { findConnection } from "../src/client/connection.ts";
import { needs } from "../test/support/peers.ts";
import { type Benchmark, median } from "./support/benchmark.ts";
import { Background, drover, freeEndpoint, runToEnd, until } from "./support/processes.ts";

export const kernelLog: Benchmark = {
  name: "kernel-log",
  rounds: 20,
  describe: (rounds) => `${rounds} lines written to /dev/kmsg, with rounds of 10 s`,
  needs: () => [needs.root(), needs.file("/dev/kmsg"), needs.program("nats-server")],
  async measure({ dir, rounds, closers }) {
    // The log is the whole machine's, so the line means nothing to any rule but this one.
    const line = `drover benchmark line ${randomUUID()}`;
    const home = join(dir, "head");
    runToEnd(drover(home, "init", "--site", "bench", "--address", "127.0.0.1"));
    const settings = [
      `batch: local\nlisten: ${await freeEndpoint()}\nbus: { listen: "${await freeEndpoint()}" }`,
      `checks: [{ id: kernel-log, check: kernel-log, rules: [{ reason: bench, match: ^${line}, severity: critical }] }]`,
    ];
    appendFileSync(join(home, "drover.yaml"), `${settings.join("\n")}\n`);
    runToEnd(drover(home, "enroll", "n1", "--out", dir));
    await new Background(drover(home, "head"), closers).says(/ready/);
    await new Background(drover(join(dir, "n1"), "agent"), closers).says(/connected to the bus/);

    const client = new Client(findConnection(home));
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      runToEnd(drover(home, "node", "clear", "n1"));
      await until(
        async () => (await client.node("n1")).health === "healthy",
        () => "the node to be healthy",
      );
      times.push(await msUntilFailed(client, line));
    }
    return [
      { label: "line to failed check at the head, median", value: median(times), unit: "ms" },
      { label: "line to failed check at the head, longest", value: Math.max(...times), unit: "ms", atMost: 1000 },
    ];
  },
};

async function msUntilFailed(client: Client, line: string): Promise<number> {
  let writtenAt: number | undefined;
  for await (const message of client.stream()) {
    if (writtenAt === undefined) {
      writtenAt = performance.now();
      writeFileSync("/dev/kmsg", `${line}\n`);
    } else if (message.name === "event" && message.data.type === "check.failed") {
      return performance.now() - writtenAt;
    }
  }
  throw new Error("the head stopped before the check failed");
}
