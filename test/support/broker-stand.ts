// A real broker on a real store and disk, with two simulated sites and a clock that moves when told to.

import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { sql } from "kysely";
import { onTestFinished } from "vitest";
import { silentLog } from "../../src/base/log.ts";
import type { Owner, Submission } from "../../src/contracts/broker.ts";
import type { JobSpec } from "../../src/contracts/job-spec.ts";
import type { WorkflowGraph } from "../../src/contracts/workflow-graph.ts";
import { type Broker, type BrokerOptions, startBroker } from "../../src/jobs/lifecycle/broker.ts";
import { brokerMigrations } from "../../src/jobs/lifecycle/tables.ts";
import type { Placer } from "../../src/jobs/matching/placement.ts";
import { type BrokerSettings, DEFAULT_BROKER_SETTINGS } from "../../src/jobs/settings.ts";
import type { Store } from "../../src/store/store.ts";
import { ManualClock, settle } from "./manual-clock.ts";
import { scratchDir } from "./scratch.ts";
import { SimulatedSite, sha256 } from "./simulated-job-site.ts";
import { projectStores } from "./stores.ts";

const person = (name: string): Owner => ({ key: `user:${name}`, name, account: name, runsBroker: false });
export const [ANN, BOB] = [person("ann"), person("bob")];
export const asking = (owner: Owner, oversees = false) => ({ owner, oversees });

export interface JobWish extends Partial<JobSpec> {
  readonly exitCode?: number;
  readonly seconds?: number;
  readonly input?: string;
  readonly owner?: Owner;
  /** The names of its parents. It takes each one's `out`. */
  readonly after?: readonly string[];
  /** Of the whole submission, on its first job. */
  readonly graph?: Partial<WorkflowGraph>;
}

/** `requirements` is the name of the one site that it matches. */
export function orderOf({ exitCode = 0, seconds = 5, input, owner: _, after, graph: __, ...more }: JobWish = {}) {
  const payload = {
    executable: "/bin/work",
    arguments: [`${exitCode}`, `${seconds}`],
    launch: "once",
    environment: [],
  };
  const unused = { stdin: null, stdout: null, stderr: null, prologue: null, epilogue: null };
  const limits = { hosts: null, cpusAHost: null, wallSeconds: null, memoryBytes: null, gpuModel: null, account: null };
  const spec = {
    name: "work",
    payload: { ...payload, ...unused, outputs: input === undefined && after === undefined ? [] : ["out"] },
    resources: { cpus: 1, wholeNodes: false, gpus: 0, ...limits },
    ...{ vo: null, requirements: null, rank: null, fuzzyRank: false, ad: "[]", expiresAt: null },
    retries: { deep: 0, shallow: 0 },
    ...more,
  } as JobSpec;
  const inputs =
    input === undefined ? [] : [{ path: "in", bytes: input.length, sha256: sha256(input), executable: false }];
  return { spec, inputs };
}

export function submissionOf(wishes: readonly JobWish[], key: string = randomUUID()) {
  const dependencies = wishes.flatMap(({ name: child, after = [] }) =>
    after.map((parent) => ({ parent, child, files: [{ path: "out", as: parent }] })),
  );
  const isWorkflow = dependencies.length > 0 || wishes[0].graph !== undefined;
  const graph = isWorkflow ? { type: "dag", maxRunning: null, dependencies, ...wishes[0].graph } : undefined;
  return { key, jobs: wishes.map(orderOf), graph } as Submission;
}

export const streamOf = (content: string) => Readable.from([Buffer.from(content)]);

/** Waits for promises, the store and the disk. */
export async function quiet() {
  for (let calm = 0; calm < 2; ) {
    await settle();
    calm = process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq|FileHandleCloseReq)/.test(name))
      ? 0
      : calm + 1;
  }
}

export class BrokerStand {
  readonly clock = new ManualClock();
  readonly alpha = new SimulatedSite("alpha", this.clock);
  readonly beta = new SimulatedSite("beta", this.clock);
  /** Best first. */
  sites = [this.alpha, this.beta];
  settings: BrokerSettings = DEFAULT_BROKER_SETTINGS;
  broker: Broker;

  readonly placer: Placer = {
    place: async ({ spec, barred, tried, onlyAt }) => {
      const lastTry = (name: string) => tried.findLastIndex(({ site }) => site === name);
      const names = this.sites.map(({ name }) => name).filter((name) => (spec.requirements ?? name) === name);
      const [site] = names
        .filter((name) => !barred.has(name) && (onlyAt ?? name) === name)
        .sort((a, b) => lastTry(a) - lastTry(b));
      if (site !== undefined) return { site, queue: "main", subCluster: null, hostlist: null };
      return { unmatched: ["no queue matches", ...[...barred].map((entry) => entry.join(": "))].join("; ") };
    },
    survey: async (wish) => {
      const placement = await this.placer.place(wish);
      if ("unmatched" in placement) return { openings: [], whyNone: placement.unmatched };
      return {
        openings: [{ placement, freeCpus: wish.spec.resources.cpus, overtakes: false, count() {} }],
        whyNone: "",
      };
    },
    explain: async ({ barred }) => ({ matches: [], rejected: [], cpuMs: 0, warnings: [...barred.values()] }),
  };

  constructor(
    readonly store: Store,
    readonly home: string,
  ) {}

  static async up(settings: Partial<BrokerSettings> = {}, home = scratchDir()) {
    const stand = new BrokerStand(await projectStores.open(brokerMigrations), home);
    // No test here cuts the power.
    if (projectStores.kind === "SQLite") await sql`pragma synchronous = off`.execute(stand.store);
    stand.settings = { ...DEFAULT_BROKER_SETTINGS, ...settings };
    await stand.start();
    onTestFinished(async () => {
      await stand.broker.close();
      await quiet();
    });
    return stand;
  }

  options(more: Partial<BrokerOptions> = {}): BrokerOptions {
    const { store, home, clock, placer, settings } = this;
    const sites = { whyNot: () => undefined, open: (name: string) => this[name] };
    return { store, home, clock, placer, settings, sites, log: silentLog, ...more };
  }

  async start(more: Partial<BrokerOptions> = {}) {
    this.broker = await startBroker(this.options(more));
  }

  /** The broker is away for so long by the wall clock. */
  async restartAfter(ms: number) {
    await this.broker.close();
    this.clock.stepWall(ms);
    await this.start();
  }

  async submitAll(wishes: readonly JobWish[], key: string = randomUUID()) {
    const owner = wishes[0].owner ?? ANN;
    for (const input of new Set(wishes.flatMap(({ input }) => input ?? []))) {
      await this.broker.takeInput(owner, sha256(input), streamOf(input));
    }
    return await this.broker.submit(owner, submissionOf(wishes, key));
  }

  async submit(wish: JobWish = {}) {
    const { id } = await this.submitAll([wish]);
    await quiet();
    return id;
  }

  show(id: string) {
    return this.broker.show(asking(ANN, true), id);
  }

  async outcomes(id: string) {
    return (await this.show(id)).attempts.map(({ site, outcome }) => `${site} ${outcome}`);
  }

  async output(id: string) {
    return await text(await this.broker.readOutput(ANN, id, "out"));
  }

  async stdout(id: string, part: { offset?: number; attempt?: number } = {}) {
    return await text(await this.broker.readLog(ANN, id, { stream: "stdout", offset: 0, ...part }));
  }

  /** The paths of all that the broker keeps on its disk. */
  files() {
    const entries = readdirSync(this.home, { recursive: true, withFileTypes: true });
    return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  }

  async pass(ms: number) {
    const step = Math.max(500, ms / 50);
    for (let left = ms; left > 0; left -= step) {
      await quiet();
      await this.clock.advance(Math.min(step, left));
    }
    await quiet();
  }

  async untilIdle(mostMs = 600_000) {
    const end = this.clock.monotonic() + mostMs;
    await quiet();
    while (!this.broker.isIdle()) {
      if (this.clock.monotonic() > end) throw new Error(`the broker is still busy after ${mostMs} ms`);
      await this.pass(1000);
    }
  }
}
