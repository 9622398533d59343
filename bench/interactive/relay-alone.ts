// One channel through a real relay process on loopback. This process is both the broker and the runner.

import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { systemClock } from "../../src/base/clock.ts";
import { createJobSites } from "../../src/jobs/sites/job-sites.ts";
import { Trunks } from "../../src/jobs/sites/relay/trunks.ts";
import { RelayLink } from "../../src/runner/relay/relay-link.ts";
import { type Figure, median, type Run } from "../support/benchmark.ts";

const ATTEMPT = "bench1-1";
const OWNER = { key: "own", name: "own", account: "own", runsBroker: true };
const ROUND_TRIPS = 2000;
const HOPS = 4;
const CHUNK = Buffer.alloc(64 << 10);
const FLOOD_BYTES = 1 << 30;

async function flood(channel: Duplex): Promise<void> {
  for (let sent = 0; sent < FLOOD_BYTES; sent += CHUNK.length) if (!channel.write(CHUNK)) await once(channel, "drain");
  channel.end();
}

export async function relayAlone({ dir, closers }: Run): Promise<Figure[]> {
  const folder = join(dir, "jobs", ATTEMPT);
  mkdirSync(folder, { recursive: true });
  const sites = createJobSites({ home: dir, config: () => ({ name: "here", batch: "local" }) });
  const [trunks, link] = [new Trunks(sites, systemClock), new RelayLink(folder, systemClock)];
  closers.add(() => trunks.close());
  closers.add(() => link.close());
  link.serve("console", (channel) => channel.pipe(channel));
  link.serve("share", flood);
  const { signal } = new AbortController();

  const echo = await trunks.open("here", OWNER, ATTEMPT, "console", signal);
  const trips: number[] = [];
  while (trips.length < ROUND_TRIPS) {
    const began = performance.now();
    echo.write("k");
    await once(echo, "data");
    trips.push(performance.now() - began);
  }

  const began = performance.now();
  let bytes = 0;
  for await (const chunk of await trunks.open("here", OWNER, ATTEMPT, "share", signal)) bytes += chunk.length;
  if (bytes !== FLOOD_BYTES) throw new Error(`${bytes} of ${FLOOD_BYTES} bytes have arrived`);
  return [
    { label: "the relay alone: one hop", value: median(trips) / HOPS, unit: "ms", atMost: 1 },
    { label: "the relay alone: output", value: bytes / 1000 / (performance.now() - began), unit: "MB/s", atLeast: 100 },
  ];
}
