// Gives the same reports, at the same time, to heads and to VictoriaMetrics.

import { setTimeout as pause } from "node:timers/promises";
import { until } from "../support/processes.ts";
import { AgentFrames } from "./frames.ts";
import type { Head } from "./head.ts";
import { REPORTS_A_REQUEST, type Victoria } from "./victoria.ts";
import { type Report, ROUND_MS, type Workload } from "./workload.ts";

const MOST_FRAMES_WAITING = 2000;

export class Feeder {
  private readonly frames = new AgentFrames();

  constructor(
    private readonly workload: Workload,
    private readonly heads: readonly Head[],
    private readonly victoria: Victoria,
  ) {}

  /** Like nodes get like settings, so one asks for all. */
  async learnSettings(): Promise<void> {
    const greeting = this.frames.greetingOf(0);
    for (const { bus } of this.heads) bus.send(0, greeting);
    await until(
      () => this.heads.every(({ bus }) => bus.settingsVersion !== undefined),
      () => "the agents' settings",
    );
    this.frames.settingsVersion = this.heads[0]?.bus.settingsVersion ?? "";
  }

  /** As fast as the slowest takes them. */
  async burst(rounds: number): Promise<void> {
    let heard = 0;
    for (let round = 0; round < rounds; round++) {
      const reports = this.workload.nextRound();
      for (const report of reports) this.sendFrame(report);
      const keepingUp = this.heads.map(({ bus }) => bus.untilBacklogAtMost(MOST_FRAMES_WAITING));
      await Promise.all([this.victoria.send(reports), ...keepingUp]);
      heard = reports.length;
    }
    for (const head of this.heads) {
      await head.bus.untilAllAcknowledged();
      await head.assertHeard(heard);
    }
  }

  /** In real time, and spread evenly over each round: the worst for a head, which real agents wake together. */
  async paced(rounds: number): Promise<void> {
    const began = performance.now();
    for (let round = 0; round < rounds; round++) {
      const reports = this.workload.nextRound();
      let unsent: Report[] = [];
      for (const [index, report] of reports.entries()) {
        await pause(began + (round + index / reports.length) * ROUND_MS - performance.now());
        this.sendFrame(report);
        if (unsent.push(report) < REPORTS_A_REQUEST && index < reports.length - 1) continue;
        await this.victoria.send(unsent);
        unsent = [];
      }
    }
  }

  private sendFrame(report: Report): void {
    const frame = this.frames.frameOf(report);
    for (const { bus } of this.heads) bus.send(report.node, frame);
  }
}
