// The throttles of one visit, one on each host, as the host's runner sees them. If one dies, it mends what that has left.

import { type ChildProcess, spawn } from "node:child_process";
import { type Clock, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Environment } from "../job-environment.ts";
import { gather } from "../mpi/child.ts";
import { remoteArgv } from "../mpi/remote.ts";
import type { SharedAllocation, SharedHost } from "./allocation.ts";
import { Census } from "./census.ts";
import { mend } from "./mend.ts";
import { fromThrottle, listen, type Parties, say, type ToThrottle } from "./messages.ts";

/** A step can be slow to start. After that, a throttle reports each second. */
const SECONDS_TO_START = 60;
const SILENT_SECONDS = 15;
const LEAVE_MS = 5000;
const MEND_MS = 30_000;
const MEND_TRIES = 3;

export interface ThrottleSetting {
  readonly allocation: SharedAllocation;
  readonly parties: Parties;
  readonly performanceLoss: number;
  readonly env: Environment;
  readonly clock: Clock;
  /** The guest cannot stay. */
  readonly onTrouble: (reason: string) => void;
}

interface Link {
  readonly host: SharedHost;
  readonly child: ChildProcess;
  /** Undefined if it has left everything in order. */
  readonly fault: Promise<string | undefined>;
}

interface Post extends Link {
  /** Once it has gone, and its host is in order. */
  readonly over: Promise<void>;
  isBusy: boolean;
  patience: number;
}

export class Throttles {
  private posts: Post[] = [];
  private isClosing = false;

  constructor(private readonly setting: ThrottleSetting) {}

  /** Nothing here may throw: this is the batch job's runner. */
  start(): void {
    try {
      for (const host of this.setting.allocation.hosts) this.posts.push(this.post(host));
    } catch (error) {
      this.setting.onTrouble(`a throttle cannot be started: ${messageOf(error)}`);
    }
  }

  /** Each second that this process runs, so that a suspension is no silence. One that hangs may hold the job stopped. */
  tick(): void {
    for (const post of this.posts) if (--post.patience === 0) post.child.kill("SIGKILL");
  }

  rest(): void {
    this.tell({ kind: "rest" });
  }

  /** Kills what is left of the guest. `mayHaveSpread`: also on other hosts, where no throttle has been started. */
  async close(mayHaveSpread: boolean): Promise<void> {
    this.isClosing = true;
    const { allocation } = this.setting;
    if (this.posts.length === 0) {
      const hosts = mayHaveSpread ? allocation.hosts : [];
      await Promise.all(hosts.map((host) => this.mendHost(host)));
      return;
    }
    await Promise.all(this.posts.map((post) => this.dismiss(post, LEAVE_MS).then(() => post.over)));
  }

  private post(host: SharedHost): Post {
    const { performanceLoss, onTrouble } = this.setting;
    const link = this.launch(host);
    const over = link.fault.then(async (fault) => {
      if (!this.isClosing) onTrouble(`the throttle on ${host.name} has ended${fault ? `: ${fault}` : ""}`);
      if (fault !== undefined) await this.mendHost(host);
    });
    const post = { ...link, over, isBusy: false, patience: SECONDS_TO_START };
    const { stdin, stdout } = link.child;
    const { memoryLimit } = host;
    say<ToThrottle>(stdin, { kind: "begin", parties: this.partiesOn(host), performanceLoss, memoryLimit });
    if (!stdout) return post;
    listen(stdout, fromThrottle, (message) => {
      post.patience = SILENT_SECONDS;
      if (message.kind === "demand") this.noteDemand(post, message.isBusy);
      else onTrouble(`memory ran short in the shared allocation on ${host.name}: ${message.detail}`);
    });
    return post;
  }

  private noteDemand(post: Post, isBusy: boolean): void {
    const isAnyBusy = () => this.posts.some((each) => each.isBusy);
    const before = isAnyBusy();
    post.isBusy = isBusy;
    if (this.posts.length > 1 && isAnyBusy() !== before) this.tell({ kind: "demand", isBusy: !before });
  }

  private async mendHost(host: SharedHost): Promise<void> {
    const parties = this.partiesOn(host);
    if (parties.runners) return mend(new Census(parties));
    for (let tries = 0; tries < MEND_TRIES; tries++) {
      try {
        const link = this.launch(host);
        say<ToThrottle>(link.child.stdin, { kind: "mend", parties });
        if ((await this.dismiss(link, MEND_MS)) === undefined) return;
      } catch {
        // No process could be started, as when memory is short.
      }
    }
  }

  private dismiss({ child, fault }: Link, patienceMs: number): Promise<string | undefined> {
    child.stdin?.end();
    return withDeadline(this.setting.clock, patienceMs, fault).catch(() => {
      child.kill("SIGKILL");
      return fault;
    });
  }

  private launch(host: SharedHost): Link {
    const { allocation, env } = this.setting;
    const command = [process.execPath, ...process.argv.slice(1, 2), "throttle"];
    const isHere = host === allocation.hosts[0];
    const [name = "", ...words] = isHere
      ? command
      : remoteArgv(allocation.scheduler, host.name, command, { env, cwd: "/" });
    const child = spawn(name, words, { cwd: "/", env: { ...env, SLURM_OVERLAP: "1" } });
    child.stdin?.on("error", () => {});
    const complaint = gather(child.stderr);
    const fault = new Promise<string | undefined>((resolve) => {
      child.on("error", (error) => resolve(error.message));
      child.on("exit", (status, signal) => {
        resolve(status === 0 ? undefined : (signal ?? (oneLine(complaint(), 300) || `status ${status}`)));
      });
    });
    return { host, child, fault };
  }

  private partiesOn(host: SharedHost): Parties {
    const { parties, allocation } = this.setting;
    return host === allocation.hosts[0] ? parties : { ...parties, runners: null };
  }

  private tell(message: ToThrottle): void {
    for (const { child } of this.posts) say(child.stdin, message);
  }
}
