// The head's inventory of 10,000 nodes with 100 keys each, in a real store and through the real routes.

import { statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import Fastify from "fastify";
import { serializerCompiler, validatorCompiler } from "fastify-type-provider-zod";
import type { App } from "../src/api/app.ts";
import { inventoryRoutes } from "../src/api/inventory-routes.ts";
import { systemClock as clock } from "../src/base/clock.ts";
import { expandHostlist } from "../src/base/hostlist.ts";
import { InventoryBook } from "../src/fleet/inventory/book.ts";
import { InventoryReports } from "../src/fleet/inventory/reports.ts";
import { inventoryMigrations } from "../src/fleet/inventory/tables.ts";
import { openStore } from "../src/store/store.ts";
import { type Benchmark, type Figure, median } from "./support/benchmark.ts";

const NODES = 10_000;
/** Each with text that its answer must hold. */
const QUERIES = [
  ["/inventory", '"count":10000'],
  ["/inventory/diff", '"tie":false'],
  ["/inventory/nodes?node=n00001", '"value":"2"'],
  ["/inventory/history?key=driver", '"to":"2"'],
  ["/inventory/history?node=n00001", '"to":"2"'],
] as const;

/** Twenty keys differ on every node. Of the other eighty, each is odd on one node in 500. */
function readingOf(node: string, index: number, driver: string): string {
  const values: Record<string, string> = { "driver.nvidia": driver };
  for (let part = 0; part < 20; part++) values[`part.${part}.serial`] = `S-${part}-${node}`;
  for (let part = 1; part < 80; part++) {
    values[`part.${part}.firmware`] = index % 500 === part ? "an old version" : "20.39.3560 (MT_0000000223)";
  }
  return JSON.stringify({ values, unread: {}, packages: [], settling: false });
}

async function cpuMsOf(work: () => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

export const inventory: Benchmark = {
  name: "inventory",
  rounds: 5,
  describe: (rounds) => `CPU of the head at ${NODES} nodes; for a query, the median of ${rounds}`,
  needs: () => [],
  async measure({ dir, rounds, closers }) {
    const path = join(dir, "drover.db");
    const store = await openStore(path, inventoryMigrations);
    closers.add(() => store.destroy());
    const options = { store, clock, ignored: () => [], changed: () => {} };
    const book = await InventoryBook.load(options);
    const names = expandHostlist(`n[00001-${NODES}]`);
    const figures: Figure[] = [];
    const time = async (label: string, work: () => Promise<unknown>, runs = 1): Promise<void> => {
      const each: number[] = [];
      for (let run = 0; run < runs; run++) each.push(await cpuMsOf(work));
      figures.push({ label, value: median(each), unit: "ms" });
    };

    const hours = { "every node's first reading": "1", "an hour without a change": "1", "a change on every node": "2" };
    for (const [label, driver] of Object.entries(hours)) {
      await time(label, async () => {
        for (const [index, node] of names.entries()) {
          book.takeReading(node, JSON.parse(readingOf(node, index, driver)), { time: clock.now(), replayed: false });
          await book.flush();
          // As between two messages. Only then are finished statements freed.
          await setImmediate();
        }
      });
    }
    figures.push({ label: "peak RSS so far", value: (process.resourceUsage().maxRSS * 1024) / 1e6, unit: "MB" });
    await time("loading it at a start", () => InventoryBook.load(options));

    const known = new Set(names);
    const layout = { groups: {}, partitionsOf: (node: string) => [`p${Math.floor(Number(node.slice(1)) / 1000)}`] };
    const reports = new InventoryReports({
      book,
      store,
      nodeNames: () => known,
      layout: () => layout,
      perNode: () => [],
    });
    const app = Fastify().setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
    inventoryRoutes(app as unknown as App, reports, async (node) => ({ node, ok: false, message: "it has no agent" }));
    for (const [url, expected] of QUERIES) {
      const ask = async (): Promise<void> => {
        const { body } = await app.inject(url);
        if (!body.includes(expected)) throw new Error(`${url} answered ${body.slice(0, 200)}`);
      };
      await time(`GET ${url}`, ask, rounds);
    }
    return [...figures, { label: "the store", value: statSync(path).size / 1e6, unit: "MB" }];
  },
};
