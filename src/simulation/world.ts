// A whole simulated site, and a real head started over it.

import { onBoundaries, type Timer } from "../base/clock.ts";
import { InProcessBus } from "../bus/in-process.ts";
import type { Config } from "../roles/config.ts";
import type { DaemonContext } from "../roles/daemon.ts";
import { type HeadModules, startHeadModules } from "../roles/head-modules.ts";
import type { Store } from "../store/store.ts";
import { SimulatedAgent } from "./agent.ts";
import { SimulatedBatch, type Wire } from "./batch.ts";
import { simulatedBmcs } from "./bmcs.ts";
import { Cluster, type ClusterOptions } from "./cluster.ts";
import { Controller, type ControllerOptions } from "./controller.ts";

export interface WorldOptions extends ClusterOptions, ControllerOptions {
  /** The head's `interval`. */
  readonly roundMs: number;
  /** Whether agents send readings besides their checks. */
  readonly readings: boolean;
}

export class World {
  readonly cluster: Cluster;
  readonly controller: Controller;
  private readonly agents: readonly SimulatedAgent[];
  private readonly rounds: Timer;

  constructor(private readonly options: WorldOptions) {
    this.cluster = new Cluster(options);
    this.controller = new Controller(this.cluster, options);
    this.agents = this.cluster.machines.map((machine) => new SimulatedAgent(this.cluster, machine));
    this.controller.schedule();
    this.rounds = onBoundaries(options.clock, options.roundMs, () => this.round());
  }

  /** The agents turn to this head, and leave any earlier one. */
  async startHead(context: DaemonContext, config: Config, store: Store, wire: Wire): Promise<HeadModules> {
    const { cluster, controller } = this;
    const transport = new InProcessBus(context.clock);
    const names = new Set(controller.nodes.keys());
    for (const agent of this.agents) agent.connect(transport.nodeTransport(agent.machine.name));
    return await startHeadModules(context, config, {
      store,
      transport,
      site: "simulated",
      membership: { nodes: () => names, withdraw: async () => {} },
      equipment: { batch: new SimulatedBatch(cluster, controller, wire), power: simulatedBmcs(cluster, wire) },
    });
  }

  round(): void {
    this.controller.tick();
    for (const agent of this.agents) {
      const busy = this.controller.scheduler.jobOn(agent.machine.name) !== undefined;
      agent.round(this.options.readings ? busy : undefined);
    }
  }

  close(): void {
    this.rounds.cancel();
  }
}
