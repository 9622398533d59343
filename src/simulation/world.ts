// A whole simulated site, and a real head started over it.

import { onBoundaries, type Timer } from "../base/clock.ts";
import { Random } from "../base/random.ts";
import { InProcessBus } from "../bus/in-process.ts";
import type { Config } from "../roles/config.ts";
import type { DaemonContext } from "../roles/daemon.ts";
import type { HeadFeature } from "../roles/head-feature.ts";
import { type HeadModules, startHeadModules } from "../roles/head-modules.ts";
import type { Store } from "../store/store.ts";
import { SimulatedAgent } from "./agent.ts";
import { SimulatedBatch } from "./batch.ts";
import { simulatedBmcs } from "./bmcs.ts";
import { Cluster, type ClusterOptions } from "./cluster.ts";
import { Controller, type ControllerOptions } from "./controller.ts";
import { simulatedInstruments } from "./neighbours.ts";
import { overheard, type Wire } from "./wire.ts";

export interface WorldOptions extends ClusterOptions, ControllerOptions {
  /** The head's `interval`. */
  readonly roundMs: number;
  /** Whether agents send readings besides their checks. */
  readonly readings: boolean;
  /** Of the head. Default: all. */
  readonly features?: readonly HeadFeature[];
}

export class World {
  readonly cluster: Cluster;
  readonly controller: Controller;
  readonly agents: readonly SimulatedAgent[];
  private readonly rounds: Timer;
  private bus: InProcessBus | undefined;

  constructor(private readonly options: WorldOptions) {
    this.cluster = new Cluster(options);
    this.controller = new Controller(this.cluster, options);
    this.agents = this.cluster.machines.map((machine) => new SimulatedAgent(this.cluster, machine));
    this.controller.schedule();
    this.rounds = onBoundaries(options.clock, options.roundMs, () => this.round());
  }

  /** The agents turn to this head, and leave any earlier one. */
  async startHead(context: DaemonContext, config: Config, store: Store, given: Wire): Promise<HeadModules> {
    const { cluster, controller } = this;
    const wire = overheard(given, cluster);
    const transport = new InProcessBus(context.clock);
    this.bus = transport;
    const names = new Set(controller.nodes.keys());
    for (const agent of this.agents) agent.connect(transport.nodeTransport(agent.machine.name), wire);
    return await startHeadModules(context, config, {
      store,
      transport,
      site: "simulated",
      features: this.options.features,
      membership: { nodes: () => names, withdraw: async () => {} },
      equipment: {
        batch: new SimulatedBatch(cluster, controller, wire),
        power: simulatedBmcs(cluster, wire),
        // Chance of its own, so that the seed alone decides what befalls the cluster.
        network: simulatedInstruments(new Random(1)),
      },
    });
  }

  /** The head has died, and the agents find nobody. */
  dropHead(): void {
    void this.bus?.close();
  }

  round(): void {
    this.controller.tick();
    for (const agent of this.agents) {
      const job = this.controller.scheduler.jobOn(agent.machine.name);
      agent.round(this.options.readings ? { job } : undefined);
    }
  }

  close(): void {
    this.rounds.cancel();
  }
}
