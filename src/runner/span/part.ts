// One site's part of a spanning job, from the runner's start to the job's end. docs/span.md has the whole picture.
//
// `mpi start` goes through its stages as for any job, and comes here to look at the hosts and to launch.

import { join } from "node:path";
import type { Clock, Timer } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import type { AttemptOrder } from "../../contracts/attempt.ts";
import type { RunnerRelay } from "../../contracts/relay.ts";
import { SPAN_LIMITS, type SpanCommand, type SpanHost, type SpanOrder, type SpanPart } from "../../contracts/span.ts";
import { describeInstallation } from "../mpi/installation.ts";
import type { LaunchPlan } from "../mpi/launcher.ts";
import type { Setting } from "../mpi/request.ts";
import type { Span, SpanLaunch } from "../mpi/span.ts";
import type { Survey } from "../mpi/trial.ts";
import type { RunEnd } from "../recorder.ts";
import { BrokerSide } from "./broker-side.ts";
import type { Outcome, PartCalls } from "./calls.ts";
import { buildOf, checkBuilds, hostsOf } from "./checks.ts";
import { Fault } from "./fault.ts";
import { Follower } from "./follower.ts";
import { Latch } from "./latch.ts";
import { Lead } from "./lead.ts";
import { findProxy } from "./mpi-settings.ts";
import type { Role } from "./role.ts";
import { SiteHosts } from "./site-hosts.ts";

export interface PartOptions {
  readonly order: AttemptOrder;
  readonly span: SpanOrder;
  /** The attempt's. */
  readonly folder: string;
  readonly relay: RunnerRelay;
  readonly clock: Clock;
  /** Says that the runner is being stopped, and `stop` makes it so. */
  readonly signal: AbortSignal;
  readonly stop: (reason: string) => void;
}

export class Part implements Span {
  private readonly broker: BrokerSide;
  private readonly site: SiteHosts;
  private readonly plan = new Latch<readonly SpanPart[]>();
  private readonly go = new Latch<void>();
  private readonly ended = new Latch<Outcome>();
  private hasEnded = false;
  private parts: readonly SpanPart[] = [];
  private hosts: Promise<SpanHost[]> | undefined;
  private deadline: Timer | undefined;

  constructor(private readonly options: PartOptions) {
    const { order, span, folder, relay, clock, signal } = options;
    this.broker = new BrokerSide(relay, clock, (command) => this.obey(command));
    this.site = new SiteHosts({ ...span, jobId: order.jobId, folder, clock, onLost: (fault) => this.fail(fault) });
    signal.addEventListener("abort", () => this.failHere(messageOf(signal.reason)));
  }

  /** Children of the runner that a signal for the program must not reach. */
  helpers(): number[] {
    return this.site.pids();
  }

  siteOf(rank: number): string | undefined {
    let end = 0;
    for (const { site, hosts } of this.parts) {
      for (const { ranks } of hosts) end += ranks;
      if (rank < end) return site;
    }
    return undefined;
  }

  refuse(reason: string): never {
    throw this.fail(new Fault("job", [], reason));
  }

  async survey(plan: LaunchPlan, setting: Setting, mark: string, program: string): Promise<Survey> {
    const { installation, geometry } = plan;
    const { index, site } = this.options.span;
    if (installation.launcher.kind !== installation.flavour) {
      const reason = `${site} has no mpiexec that belongs to its MPI, only ${describeInstallation(installation)}`;
      throw this.fail(new Fault("build", [index], reason));
    }
    if (geometry.ranks.size > SPAN_LIMITS.hosts) this.refuse(`a job spans at most ${SPAN_LIMITS.hosts} hosts`);
    this.hosts ??= this.site.open(plan, setting);
    await this.unlessEnded(this.hosts);
    return this.unlessEnded(this.site.survey(plan, { mark, program }));
  }

  async launch(launch: SpanLaunch): Promise<number> {
    const { order, span, folder, clock } = this.options;
    const { installation } = launch.plan;
    const hosts = (await this.hosts) ?? [];
    const jobsOwn = order.payload.environment.map(([name]) => name);
    let part: SpanPart = { site: span.site, hosts, build: buildOf(installation) };
    const enter = (phase: "up" | "checking" | "checked" | "running") => this.broker.tell({ phase, part });
    const own = this.ownCalls(launch, jobsOwn, () => enter("running"));
    const setting = { index: span.index, env: launch.setting.env, clock, own, end: (end: Outcome) => this.end(end) };
    const awaitGo = (): Promise<void> => {
      enter("checked");
      return this.go.value;
    };
    const role: Role =
      span.index === 0
        ? new Lead({ ...setting, jobId: order.jobId, launch, jobsOwn, folder: join(folder, "span"), awaitGo })
        : new Follower(setting);
    const play = async (): Promise<void> => {
      if (role instanceof Lead) part = { ...part, contact: await role.open(hosts[0]?.addresses ?? []) };
      this.deadline = clock.after(1000 * span.waitSeconds, () => this.giveUp());
      launch.onProgress(`waits for the other parts of ${span.parts}`);
      enter("up");
      const parts = await this.plan.value;
      this.parts = parts;
      enter("checking");
      this.checkPlan(parts, part);
      await role.play(parts);
    };
    play().catch((error) => this.fail(Fault.of(error, span.index)));
    const outcome = await this.ended.value;
    this.deadline?.cancel();
    // After a fault, the hosts keep their copies of the folder until the runner has tried to rescue what they wrote.
    await Promise.all([role.close(outcome), "fault" in outcome ? this.site.endRanks() : this.site.close(outcome)]);
    if ("fault" in outcome) throw Fault.from(outcome.fault);
    return outcome.exitCode;
  }

  /** After the last stage, whichever that was. */
  async close(end: RunEnd): Promise<void> {
    if (end.kind === "failed") this.failHere(end.reason);
    await Promise.all([this.site.close(), this.broker.close()]);
  }

  private ownCalls(launch: SpanLaunch, jobsOwn: string[], onBegin: () => void): PartCalls {
    const { plan, setting, script } = launch;
    const { flavour } = plan.installation;
    const here = { flavour, proxy: findProxy(plan.installation, setting), cwd: setting.cwd, script, jobsOwn };
    return {
      probe: (question) => this.site.probe(question),
      ping: () => this.site.ping(),
      begin: async () => {
        const parts = await this.plan.value;
        const ranks = hostsOf(parts).reduce((sum, host) => sum + host.ranks, 0);
        this.deadline?.cancel();
        await launch.begin().catch((error) => Promise.reject(this.failHere(messageOf(error))));
        launch.onProgress(`one world of ${plural(ranks, "rank")} at ${parts.map(({ site }) => site).join(", ")}`);
        onBegin();
        return {};
      },
      start: async (order) => {
        const first = hostsOf(await this.plan.value).findIndex(({ part }) => part === this.options.span.index);
        return this.site.runProxy(order.host - first, { ...order, ...here });
      },
    };
  }

  private checkPlan(parts: readonly SpanPart[], own: SpanPart): void {
    const { span } = this.options;
    const planned = parts[span.index]?.hosts.map(({ name, port }) => `${name}:${port}`).join();
    if (parts.length !== span.parts || planned !== own.hosts.map(({ name, port }) => `${name}:${port}`).join()) {
      throw new DroverError(`the broker's plan does not have ${span.site} as part ${span.index} of ${span.parts}`);
    }
    if (hostsOf(parts).length > SPAN_LIMITS.hosts) this.refuse(`a job spans at most ${SPAN_LIMITS.hosts} hosts`);
    checkBuilds(parts);
  }

  private obey(command: SpanCommand): void {
    if (command.kind === "abort") this.fail(new Fault("released", [], command.reason));
    else if (command.kind === "plan" && this.broker.phase === "up") this.plan.set(command.parts);
    else if (command.kind === "go" && this.broker.phase === "checked") this.go.set();
  }

  private giveUp(): void {
    const { span, relay } = this.options;
    const trouble = relay.trouble();
    const reason = `the other parts have not started within ${formatDuration(1000 * span.waitSeconds)}`;
    this.fail(new Fault("released", [], trouble === undefined ? reason : `${reason}: ${trouble}`));
  }

  private async unlessEnded<T>(work: Promise<T>): Promise<T> {
    const stopped = this.ended.value.then(() => Promise.reject(this.options.signal.reason));
    return Promise.race([
      work.catch((error) => Promise.reject(this.fail(Fault.of(error, this.options.span.index)))),
      stopped,
    ]);
  }

  private failHere(reason: string): Fault {
    const { index, site } = this.options.span;
    return this.fail(new Fault("lost", [index], `at ${site}: ${reason}`));
  }

  private fail(fault: Fault): Fault {
    this.end({ fault: fault.told });
    return fault;
  }

  private end(outcome: Outcome): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.ended.set(outcome);
    this.broker.tell("fault" in outcome ? { phase: "failed", ...outcome } : { phase: "ended", ...outcome });
    if ("fault" in outcome) this.options.stop(outcome.fault.message);
  }
}
