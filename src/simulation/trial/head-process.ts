// The real head as a process that can be killed at any instant, over a wire that can be slow or broken.

import { sql } from "kysely";
import { type Clock, sleep } from "../../base/clock.ts";
import { Closers } from "../../base/closers.ts";
import { silentLog } from "../../base/log.ts";
import { BATCH_DEADLINE_MS } from "../../batch/batch-system.ts";
import type { Config } from "../../roles/config.ts";
import { openHeadStore } from "../../roles/head-home.ts";
import type { HeadModules } from "../../roles/head-modules.ts";
import type { Store } from "../../store/store.ts";
import type { Command } from "../cluster.ts";
import { Operator } from "../operator.ts";
import type { Wire } from "../wire.ts";
import type { World } from "../world.ts";

/** `refusing`: commands fail and change nothing. `timing-out`: they take effect, and fail all the same. */
export type Trouble = "slow" | "refusing" | "timing-out" | "unreachable";

export interface Cue {
  readonly command: Command["kind"];
  /** `before`: the head has stored its intent, and the command has not left. */
  readonly when: "before" | "after";
}

interface Life {
  killed: boolean;
  modules?: HeadModules;
  operator?: Promise<Operator>;
}

const INJECTED = "(simulated)";
const SLOW_MS = 15_000;
const AGENTS_COMMANDS: readonly Command["kind"][] = ["step", "clear-jobs", "stop-machine"];

export class HeadProcess {
  /** What a living head has logged as an error, unless it only passes on one of the wire's. */
  readonly errors: string[] = [];
  private life: Life = { killed: true };
  private trouble: { readonly kind: Trouble; readonly until: number } | undefined;
  private slowUntil = Number.NEGATIVE_INFINITY;
  private cues: (Cue & { callback(command: Command): void })[] = [];

  private constructor(
    private readonly world: World,
    private readonly home: string,
    private readonly config: Config,
    readonly store: Store,
    private readonly latencyMs: number,
  ) {}

  static async install(world: World, home: string, config: Config, latencyMs: number): Promise<HeadProcess> {
    const store = await openHeadStore(home, {});
    // Only the process dies here, never its machine.
    await sql`PRAGMA synchronous = OFF`.execute(store);
    return new HeadProcess(world, home, config, store, latencyMs);
  }

  get runs(): boolean {
    return !this.life.killed;
  }

  /** The longest that a reading and the command which follows it can have taken together. */
  get lagMs(): number {
    return 2 * (this.world.cluster.clock.monotonic() < this.slowUntil + 2 * SLOW_MS ? SLOW_MS : this.latencyMs);
  }

  async start(): Promise<void> {
    if (this.runs) return;
    const life: Life = { killed: false };
    this.life = life;
    const error = (message: string): void => {
      if (!life.killed && !message.includes(INJECTED)) this.errors.push(message);
    };
    const context = {
      home: this.home,
      configFile: undefined,
      clock: this.clockOf(life),
      log: { ...silentLog, error },
      closers: new Closers(),
      stopping: new AbortController().signal,
    };
    life.modules = await this.world.startHead(context, this.config, this.storeOf(life), this.wireOf(life));
  }

  /** As SIGKILL: nothing is closed, and what it has sent still arrives. */
  kill(): void {
    this.life.killed = true;
    this.world.dropHead();
  }

  /** Undefined while no head runs. */
  async operator(): Promise<Operator | undefined> {
    const { life } = this;
    if (life.killed || !life.modules) return undefined;
    life.operator ??= Operator.of(life.modules);
    return await life.operator;
  }

  disturb(kind: Trouble, ms: number): void {
    const until = this.world.cluster.clock.monotonic() + ms;
    this.trouble = { kind, until };
    if (kind === "slow") this.slowUntil = Math.max(this.slowUntil, until);
  }

  /** Calls back once. */
  onCue(cue: Cue, callback: (command: Command) => void): void {
    this.cues.push({ ...cue, callback });
  }

  forgetCues(): void {
    this.cues = [];
  }

  private giveCue(when: Cue["when"], command: Command): void {
    const due = this.cues.filter((cue) => cue.when === when && cue.command === command.kind);
    this.cues = this.cues.filter((cue) => !due.includes(cue));
    for (const { callback } of due) callback(command);
  }

  private clockOf(life: Life): Clock {
    const { clock } = this.world.cluster;
    const startedAt = clock.monotonic();
    return {
      now: () => clock.now(),
      monotonic: () => clock.monotonic() - startedAt,
      after: (ms, callback) => clock.after(ms, () => life.killed || callback()),
    };
  }

  /** A transaction that the kill interrupts is rolled back. */
  private storeOf(life: Life): Store {
    return this.store.withPlugin({
      transformQuery({ node }) {
        if (life.killed) throw new Error("the head has been killed");
        return node;
      },
      transformResult: async ({ result }) => result,
    });
  }

  private wireOf(life: Life): Wire {
    const { clock, random } = this.world.cluster;
    const troubleNow = (): Trouble | undefined =>
      this.trouble && clock.monotonic() < this.trouble.until ? this.trouble.kind : undefined;
    const travel = async (trouble: Trouble | undefined): Promise<void> => {
      const ms = random.between(0, trouble === "slow" ? SLOW_MS : this.latencyMs);
      if (ms > 0) await sleep(clock, ms);
    };
    const unlessKilled = async (): Promise<void> => (life.killed ? await new Promise(() => {}) : undefined);
    return {
      read: async (answer) => {
        const trouble = troubleNow();
        if (trouble === "unreachable") throw new Error(`Unable to contact slurm controller ${INJECTED}`);
        const answered = answer();
        await travel(trouble);
        await unlessKilled();
        return answered;
      },
      send: async (command, effect) => {
        if (!life.killed) this.giveCue("before", command);
        if (life.killed) return await unlessKilled();
        const trouble = AGENTS_COMMANDS.includes(command.kind) ? undefined : troubleNow();
        const sentAt = clock.monotonic();
        try {
          await travel(trouble);
          if (trouble === "refusing" || trouble === "unreachable")
            throw new Error(`Access/permission denied ${INJECTED}`);
          effect();
          this.giveCue("after", command);
          if (trouble !== "timing-out") return;
          await sleep(clock, sentAt + BATCH_DEADLINE_MS - clock.monotonic());
          throw new Error(`Socket timed out on send/recv operation ${INJECTED}`);
        } finally {
          await unlessKilled();
        }
      },
    };
  }
}
