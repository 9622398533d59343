// A real broker and real matching, with simulated sites that have so many slots and whose runners play parts of a job.

import { Duplex } from "node:stream";
import type { Clock } from "../../src/base/clock.ts";
import type { AttemptOrder } from "../../src/contracts/attempt.ts";
import type { Link } from "../../src/contracts/links.ts";
import type { PartState, SpanCommand, SpanFault } from "../../src/contracts/span.ts";
import type { KnownSite } from "../../src/info/directory/known-site.ts";
import type { BrokerOptions } from "../../src/jobs/lifecycle/broker.ts";
import { createPlacer } from "../../src/jobs/matching/placer.ts";
import type { BrokerSettings } from "../../src/jobs/settings.ts";
import { BrokerStand, type JobWish, orderOf } from "./broker-stand.ts";
import { knownSite } from "./matching.ts";
import { SimulatedSite, sha256 } from "./simulated-job-site.ts";

const LOOK_EVERY_MS = 100;
export const SILENCE_MS = 20_000;

/** One queue, `main`, on hosts of 4 CPUs. */
export function siteWith(name: string, free: number, { slots = Math.max(8, free), links = [] as Link[] } = {}) {
  const hosts = Math.ceil(slots / 4);
  const size = { nodes: hosts, usableNodes: hosts, freeNodes: Math.floor(free / 4), slots, usableSlots: slots };
  return knownSite(name, (model) => {
    const [thin] = model.subClusters;
    const capacity = { ...size, freeSlots: free };
    model.subClusters = [{ ...thin, ...capacity, host: { ...thin.host, logicalCpus: 4, cores: 4 } }];
    const [main] = model.queues;
    const policy = { ...main.policy, maxSlotsPerJob: null };
    model.queues = [
      { ...main, ...capacity, policy, vos: [], parts: [{ ...capacity, hostlist: "n1", subCluster: "thin" }] },
    ];
    model.links = links;
  });
}

export function spanning(cpus: number, more: JobWish = {}): JobWish {
  const { payload: given, ...rest } = more;
  const { spec } = orderOf(rest);
  const payload = { ...spec.payload, launch: "openmpi" as const, ...given };
  return { ...more, span: true, resources: { ...spec.resources, cpus }, payload };
}

/** It keeps the promises of contracts/span.ts. */
class Runner {
  state: PartState;
  private readonly channels = new Set<Duplex>();
  private set: Runner[] = [];

  constructor(
    readonly site: PartSite,
    readonly order: AttemptOrder,
    private readonly job,
    private readonly folder,
  ) {
    const hosts = [{ name: `${site.name}1`, ranks: order.resources.cpus, addresses: ["127.0.0.1"], port: 1 }];
    const build = { flavour: "openmpi", version: site.build, device: "", processor: order.id } as const;
    this.state = { phase: "up", part: { site: site.name, hosts, build } };
    site.time.after(order.span.waitSeconds * 1000, () => {
      if (this.state.phase !== "running") this.fail({ kind: "released", parts: [], message: "it has waited in vain" });
    });
  }

  get isAlive() {
    return this.job.state === "running";
  }

  connect(): Duplex {
    const channel = new Duplex({
      read() {},
      write: (line, _, done) => {
        if (this.site.down !== "all") this.obey(JSON.parse(line.toString()));
        done();
      },
    });
    this.channels.add(channel);
    channel.push(`${JSON.stringify(this.state)}\n`);
    return channel;
  }

  /** Its batch job is over. The others of a running set notice that after so long. */
  die(state: string, noticedAfterMs = 0) {
    if (this.isAlive) this.job.state = state;
    for (const channel of this.channels) channel.destroy();
    this.beMissed(noticedAfterMs);
  }

  beMissed(afterMs: number) {
    const fault: SpanFault = { kind: "lost", parts: [this.order.span.index], message: `${this.site.name} has gone` };
    this.site.time.after(afterMs, () => {
      for (const runner of this.set) runner.fail(fault);
    });
  }

  private obey(command: SpanCommand) {
    if (!this.isAlive) return;
    if (command.kind === "abort") this.fail({ kind: "released", parts: [], message: command.reason });
    if (command.kind === "plan" && this.state.phase === "up") this.check(command);
    if (command.kind === "go" && this.state.phase === "checked") this.run();
  }

  private check({ parts }) {
    this.set = parts.map(({ build }) => this.site.everywhere.get(build.processor));
    this.enter("checking");
    if (!this.set.every(({ state }) => state.phase === "checking")) return;
    const other = parts.findIndex(({ build }) => build.version !== parts[0].build.version);
    if (other < 0) return this.set[0].enter("checked");
    const message = `the MPI builds differ at ${parts[0].site} and ${parts[other].site}`;
    for (const runner of this.set) runner.fail({ kind: "build", parts: [0, other], message });
  }

  private run() {
    const [exitCode, seconds] = this.order.payload.arguments.map(Number);
    const run = { jobId: this.order.jobId, began: this.site.time.monotonic() };
    this.site.runs.push(run);
    this.folder.stdout = `${this.set.map(({ order }) => order.resources.cpus).join("+")} ranks\n`;
    for (const runner of this.set) {
      runner.folder.record.payloadStarted = true;
      runner.enter("running");
    }
    this.site.time.after(seconds * 1000, () => {
      if (!this.set.every((runner) => runner.isAlive)) return;
      Object.assign(run, { completed: true });
      for (const runner of this.set) runner.exit(exitCode);
    });
  }

  /** Each part makes `out` alike, `mine` in its own way, and a file named after its site. */
  private exit(exitCode: number) {
    const { name } = this.site;
    const { files, record } = this.folder;
    files.set("mine", Buffer.from(name)).set(`${name}.dat`, Buffer.from(name));
    for (const path of this.order.payload.outputs) {
      const content = files.get(path);
      if (content) record.outputs.push({ path, bytes: content.length, sha256: sha256(content), executable: false });
      else record.warnings.push(`the output ${path} was not made`);
    }
    this.end({ phase: "ended", exitCode }, { kind: "exited", exitCode }, exitCode === 0 ? "completed" : "failed");
  }

  private fail(fault: SpanFault) {
    if (!this.isAlive) return;
    this.end({ phase: "failed", fault }, { kind: "failed", reason: fault.message }, "failed");
    for (const runner of this.set) runner.fail(fault);
  }

  private end(state: PartState, end: object, batch: string) {
    this.tell(state);
    this.folder.record.end = end;
    this.job.state = batch;
    for (const channel of this.channels) channel.push(null);
  }

  private enter(phase: "checking" | "checked" | "running") {
    this.tell({ ...this.state, phase } as PartState);
  }

  private tell(state: PartState) {
    this.state = state;
    if (this.site.down !== "all") for (const channel of this.channels) channel.push(`${JSON.stringify(state)}\n`);
  }
}

export class PartSite extends SimulatedSite {
  slots = 8;
  /** That others use, and the site's figures show. */
  used = 0;
  /** That others use, though the figures do not show it. */
  hidden = 0;
  build = "4.1.4";
  private readonly cpus = new Map<string, number>();

  constructor(
    name: string,
    readonly time: Clock,
    /** The runners at all sites, by attempt. */
    readonly everywhere: Map<string, Runner>,
  ) {
    super(name, time);
    this.queueMs = 300;
  }

  get free() {
    const running = this.batchJobs.filter(({ state }) => state === "running");
    return running.reduce((left, { name }) => left - this.cpus.get(name), this.slots - this.used);
  }

  get runners() {
    return [...this.everywhere.values()].filter((runner) => runner.site === this && runner.isAlive);
  }

  async submit(orders, open) {
    if (orders[0].immediate) this.queueMs = 0;
    const isBusy = orders[0].immediate && this.free - this.hidden < orders[0].resources.cpus;
    return isBusy ? [{ kind: "busy", message: "it is full" }] : await super.submit(orders, open);
  }

  async cancel(attempts) {
    const runners = this.runners.filter(({ order }) => attempts.some(({ id }) => id === order.id));
    await super.cancel(attempts);
    for (const runner of runners) runner.die("cancelled");
  }

  /** Nothing reaches it, or comes from it. */
  cut() {
    this.down = "all";
    for (const runner of this.runners) runner.beMissed(SILENCE_MS);
  }

  start(job, order: AttemptOrder, fate) {
    if (job.state !== "pending") return;
    this.cpus.set(order.id, order.resources.cpus);
    if (this.free - this.hidden >= order.resources.cpus) super.start(job, order, fate);
    else this.time.after(LOOK_EVERY_MS, () => this.start(job, order, fate));
  }

  runPayload(job, order: AttemptOrder, folder, fate) {
    if (order.span) this.everywhere.set(order.id, new Runner(this, order, job, folder));
    else super.runPayload(job, order, folder, fate);
  }
}

export type GangStand = BrokerStand & { alpha: PartSite; beta: PartSite; gamma: PartSite; sites: PartSite[] };

/** The sites alpha and beta; add `gamma` to `sites` for a third. With `beside`, a second broker for the same sites. */
export async function gangStand(settings: Partial<BrokerSettings> = {}, beside?: GangStand): Promise<GangStand> {
  const stand = (await BrokerStand.up(settings)) as GangStand;
  await stand.broker.close();
  const { clock } = beside ?? stand;
  const runners = beside?.alpha.everywhere ?? new Map();
  const [alpha, beta, gamma] = ["alpha", "beta", "gamma"].map(
    (name) => beside?.[name] ?? new PartSite(name, clock, runners),
  );
  Object.assign(stand, { clock, alpha, beta, gamma, sites: [alpha, beta] });

  const readings = new Map<string, KnownSite>();
  const read = (name: string) => {
    const { free, slots } = stand[name];
    readings.set(name, {
      ...siteWith(name, free, { slots }),
      source: "direct",
      readAt: new Date(clock.now()).toISOString(),
    });
    return readings.get(name);
  };
  const usual = stand.options.bind(stand);
  stand.options = (more: Partial<BrokerOptions> = {}) => {
    const own = more.clock ?? clock;
    const placer = createPlacer({
      clock: own,
      sites: () => stand.sites.map(({ name }) => readings.get(name) ?? read(name)),
      reread: async (names) => names.filter((name) => !stand[name].down).map(read),
    });
    return usual({ placer, channels: channelsTo(runners, own), ...more });
  };
  await stand.start();
  return stand;
}

function channelsTo(runners: ReadonlyMap<string, Runner>, clock: Clock) {
  const open = (_site, _owner, id: string, _service, signal: AbortSignal) =>
    new Promise<Duplex>((resolve, reject) => {
      const look = () => {
        const runner = runners.get(id);
        if (signal.aborted) reject(signal.reason);
        else if (runner?.isAlive && runner.site.down !== "all") resolve(runner.connect());
        else clock.after(LOOK_EVERY_MS, look);
      };
      look();
    });
  return { open, close() {} };
}
