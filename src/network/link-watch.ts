// One link: runs its tests, and turns their results into history, findings and events.

import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Findings } from "../contracts/findings.ts";
import type { CheckState, CheckStatus } from "../contracts/health.ts";
import { formatRoute, type Link } from "../contracts/links.ts";
import type { EventWriter } from "../store/event-writer.ts";
import { published } from "./forecast.ts";
import type { Instruments } from "./instruments.ts";
import { judge, type Quantity, type Verdict } from "./judge.ts";
import type { LinkHistory } from "./link-history.ts";
import { BusyError, SetupError } from "./measure/errors.ts";
import { hasChanged } from "./measure/route.ts";
import type { Peer } from "./peers.ts";
import type { NetworkSettings } from "./settings.ts";
import { type Ending, type Test, Timetable } from "./timetable.ts";
import { NOTHING_USUAL } from "./usual.ts";

export interface Surroundings {
  readonly clock: Clock;
  readonly events: Pick<EventWriter, "record">;
  readonly instruments: Instruments;
  settings(): NetworkSettings;
  /** The head's findings as it has debounced them. A link's state is read from these, so it agrees with the alerts. */
  standing(): readonly CheckState[];
}

export const FINDING_PREFIX = "link:";
// A finding is withdrawn when its link is, and never for its age: tests may be days apart.
const VALID_MS = 365 * 86_400_000;
const WORST_FIRST: readonly [CheckStatus, Link["state"]][] = [
  ["critical", "failed"],
  ["warning", "degraded"],
  ["unknown", "unknown"],
];

export function targetOf({ host, port, bandwidthBy }: Peer): string {
  return `${host} ${port} ${bandwidthBy.kind}`;
}

export class LinkWatch {
  history: LinkHistory;
  private readonly timetable = new Timetable();
  private address: string | undefined;
  private isBandwidthLost = false;

  constructor(
    public peer: Peer,
    stored: LinkHistory | undefined,
    private readonly around: Surroundings,
    private readonly report: (findings: Findings) => void,
  ) {
    this.history = stored?.target === targetOf(peer) ? stored : { target: targetOf(peer), route: [] };
    const measuredAt = this.history.bandwidth?.series.time;
    if (measuredAt === undefined || this.finding("bandwidth")) return;
    // A head that restarts often sends no more for it.
    const { clock } = around;
    this.timetable.note("bandwidth", "measured", clock.monotonic() - Math.max(0, clock.now() - measuredAt));
  }

  /** A reload may have mended what was wrong. */
  reconfigure(peer: Peer): void {
    this.peer = peer;
    this.timetable.forgetFailures();
  }

  dueAt(test: Test): number {
    const { every, route_every } = this.around.settings();
    return this.timetable.dueAt(test, { rtt: every, bandwidth: this.peer.bandwidth_every, route: route_every });
  }

  /** Whether the test is on, and can be run now. */
  canRun(test: Test): boolean {
    return this.dueAt(test) !== Number.POSITIVE_INFINITY;
  }

  findingIds(): string[] {
    return Number.isFinite(this.peer.bandwidth_every) ? [this.idOf("rtt"), this.idOf("bandwidth")] : [this.idOf("rtt")];
  }

  /** Gives why there is no result, if there is none. */
  async run(test: Test): Promise<string | undefined> {
    const began = this.around.clock.monotonic();
    try {
      const ending = test === "route" ? await this.trace() : this.takeValue(test, await this.measure(test));
      this.timetable.note(test, ending, began);
      return undefined;
    } catch (error) {
      const message = oneLine(messageOf(error));
      this.timetable.note(test, error instanceof BusyError ? "busy" : "no-figure", began);
      if (error instanceof BusyError || test === "route") return message;
      if (test === "bandwidth") this.isBandwidthLost = true;
      this.say(test, { status: error instanceof SetupError ? "unknown" : "critical", message });
      return message;
    }
  }

  /** Forgets what was usual, so that the link is judged by what it is from now on. */
  relearn(): void {
    for (const quantity of ["rtt", "bandwidth"] as const) {
      const past = this.history[quantity];
      if (past) this.history = { ...this.history, [quantity]: { ...past, usual: NOTHING_USUAL } };
    }
  }

  link(from: string): Link {
    const { rtt, bandwidth, route } = this.history;
    return {
      from,
      to: this.peer.name,
      ...this.state(),
      rttSeconds: published(rtt?.series),
      bytesPerSecond: published(bandwidth?.series),
      route,
    };
  }

  /** What could not be measured is left out, and so is a gap in the archive. */
  readings(): Record<string, number> {
    const rtt = this.history.rtt?.series.recent.at(-1);
    const bandwidth = this.history.bandwidth?.series.recent.at(-1);
    if (rtt === undefined || !this.timetable.gaveFigure("rtt")) return {};
    if (bandwidth === undefined || this.isBandwidthLost || !this.canRun("bandwidth")) return { rtt_seconds: rtt };
    return { rtt_seconds: rtt, bytes_per_second: bandwidth };
  }

  private state(): Pick<Link, "state" | "message"> {
    const findings = [this.finding("rtt"), this.finding("bandwidth")];
    for (const [status, state] of WORST_FIRST) {
      const found = findings.find((finding) => finding?.status === status);
      if (found) return { state, message: found.message };
    }
    if (this.history.rtt) return { state: "ok", message: "" };
    return { state: "unknown", message: findings[0]?.message ?? "it has not been measured yet" };
  }

  private async measure(quantity: Quantity): Promise<number> {
    const { instruments } = this.around;
    if (quantity === "bandwidth") return await instruments.bandwidth(this.peer);
    const { seconds, address } = await instruments.rtt(this.peer);
    this.address = address;
    return seconds;
  }

  private takeValue(quantity: Quantity, value: number): Ending {
    const measurement = { quantity, value, time: this.around.clock.now() };
    const { past, verdict, relearned } = judge(this.history[quantity], measurement, this.around.settings(), this.peer);
    this.history = { ...this.history, [quantity]: past };
    if (quantity === "bandwidth") this.isBandwidthLost = false;
    if (relearned) this.record("link.relearned", "warning", `to ${this.peer.name}, ${relearned}`);
    const isDoubtful = verdict.status !== (this.finding(quantity)?.status ?? "ok");
    this.say(quantity, verdict);
    return isDoubtful ? "doubtful" : "measured";
  }

  private async trace(): Promise<Ending> {
    const before = this.history.route;
    const route = await this.around.instruments.route(this.address ?? this.peer.host);
    if (route.length > 0) this.history = { ...this.history, route };
    if (hasChanged(before, route)) {
      const [was, is] = [before, route].map(formatRoute);
      this.record("link.route-changed", "info", `the route to ${this.peer.name} is now ${is}; it was ${was}`);
    }
    return "measured";
  }

  private say(quantity: Quantity, verdict: Verdict): void {
    // A wrong token does not come and go, so one look is enough to say so, and one to take it back.
    const failAfter = verdict.status === "unknown" ? 1 : undefined;
    const clearAfter = this.finding(quantity)?.status === "unknown" ? 1 : undefined;
    this.report({ results: [{ id: this.idOf(quantity), ...verdict }], validMs: VALID_MS, failAfter, clearAfter });
  }

  private record(type: string, severity: "info" | "warning", message: string): void {
    this.around.events.record({ type, severity, message: oneLine(message, 2000) });
  }

  private idOf(quantity: Quantity): string {
    return `${FINDING_PREFIX}${oneLine(this.peer.name, 100)}${quantity === "rtt" ? "" : ":bandwidth"}`;
  }

  private finding(quantity: Quantity): CheckState | undefined {
    const wanted = this.idOf(quantity);
    return this.around.standing().find(({ id }) => id === wanted);
  }
}
