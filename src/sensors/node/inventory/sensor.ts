// The agent's part of the inventory: it starts `drover inventory read` now and then, and passes on what that prints.

import type { Clock, Timer } from "../../../base/clock.ts";
import { type CommandResult, describeFailure, type RunCommand, runCommand } from "../../../base/command.ts";
import { packagePath } from "../../../base/package.ts";
import { oneLine } from "../../../base/text.ts";
import {
  INVENTORY,
  type InventoryReading,
  type InventoryWishes,
  READ_INVENTORY,
  READING_LIMITS,
  READING_TIMEOUT_MS,
  SETTLING_MS,
} from "../../../contracts/inventory-reading.ts";
import type { Effector, PluginContext, Sensor } from "../../../plugins/plugin.ts";

export const INVENTORY_SENSOR = { name: "inventory", kind: "sensor", everyMs: 3_600_000 } as const;

// A read that hangs keeps its thread, and must leave some for the others.
const THREADS = "16";

export class InventorySensor implements Sensor {
  readonly kind = INVENTORY_SENSOR.kind;
  readonly name = INVENTORY_SENSOR.name;
  readonly everyMs = INVENTORY_SENSOR.everyMs;
  readonly produces = [INVENTORY];
  readonly onRequest: Effector<null> = {
    kind: "effector",
    ...READ_INVENTORY,
    produces: [INVENTORY],
    perform: (_, context) => this.read(context),
  };
  /** Undefined until the head has said. */
  private wishes: InventoryWishes | undefined;
  private timer: Timer | undefined;
  private underWay: Promise<InventoryReading> | undefined;
  private stuck = false;
  private closed = false;

  /** `sampleNow` has the coordinator call `sample`, unless the sensor is switched off. */
  constructor(
    private readonly clock: Clock,
    private readonly sampleNow: () => void,
    private readonly run: RunCommand = runCommand,
  ) {}

  configure(wishes: InventoryWishes = { packages: [], mpi: [] }): void {
    if (JSON.stringify(wishes) === JSON.stringify(this.wishes)) return;
    this.wishes = wishes;
    this.sampleAfter(0);
  }

  async sample(context: PluginContext): Promise<void> {
    if (this.wishes !== undefined) await this.read(context);
  }

  close(): void {
    this.closed = true;
    this.timer?.cancel();
  }

  private sampleAfter(ms: number): void {
    this.timer?.cancel();
    if (!this.closed) this.timer = this.clock.after(ms, this.sampleNow);
  }

  private read(context: PluginContext): Promise<InventoryReading> {
    if (this.underWay) return this.underWay;
    const { wishes } = this;
    if (wishes === undefined) return Promise.reject(new Error("the agent has not had its settings yet"));
    this.timer?.cancel();
    this.underWay = this.runReader(wishes).then((reading) => {
      this.underWay = undefined;
      if (wishes !== this.wishes) this.sampleAfter(0);
      else if (reading.settling || "*" in reading.unread) this.sampleAfter(SETTLING_MS);
      context.publish(INVENTORY, reading);
      return reading;
    });
    return this.underWay;
  }

  private async runReader({ packages, mpi }: InventoryWishes): Promise<InventoryReading> {
    const failed = (cause: string): InventoryReading => ({
      values: {},
      unread: { "*": oneLine(cause, READING_LIMITS.valueLength) },
      packages,
      settling: false,
    });
    if (this.stuck) return failed("an earlier reading still hangs");
    const flags = [...packages.map((name) => `--package=${name}`), ...mpi.map((folder) => `--mpi=${folder}`)];
    const argv = [process.execPath, packagePath("dist/drover.js"), "inventory", "read", "--json", ...flags];
    const env = { PATH: process.env.PATH, UV_THREADPOOL_SIZE: THREADS };
    const result = await this.run(argv, { timeoutMs: READING_TIMEOUT_MS, cwd: "/", env });
    if (result.kind === "timed-out") {
      this.stuck = true;
      void result.gone.then(() => {
        this.stuck = false;
      });
    }
    return readingIn(result) ?? failed(describeFailure("the reader", result));
  }
}

/** A reader that cannot exit has still printed all that it could read. */
function readingIn(result: CommandResult): InventoryReading | undefined {
  try {
    return result.kind === "not-started" ? undefined : JSON.parse(result.stdout);
  } catch {
    return undefined;
  }
}
