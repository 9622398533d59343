// A Drover site in a lab of its own, run as an administrator would: through the built command, on Slurm's hosts.

import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { stringify } from "yaml";
import type { EventRecord, NodeSummary } from "../../src/contracts/api.ts";
import type { Health } from "../../src/contracts/health.ts";
import { type Daemon, Lab, type LabOptions, labNeeds, type Outcome, type RunOptions } from "./lab.ts";
import { needs } from "./peers.ts";
import { emptyPostgres } from "./postgres.ts";
import { eventually } from "./wait.ts";

export const CONTROLLER = "alpha-ctl";
export const NODES = ["alpha1", "alpha2"] as const;
/** What the check `probe` says of a node between `site.breakNode` and `site.mendNode`. */
export const PROBE_FAULT = "probe: broken by the test";

/** For `verify.selftest`: it does all its work, briefly, and passes however loaded the machine is. */
export const SHORT_SELFTEST = { duration: "10ms", memory_size: "4M", disk_size: "1M", tolerance: "100%" };

/** Keys of drover.yaml. */
export interface Settings {
  readonly checks?: readonly object[];
  readonly [key: string]: unknown;
}

export interface SiteOptions {
  readonly lab?: LabOptions;
  /** Who runs the head and the commands that talk to it. Default: root. */
  readonly user?: RunOptions["user"];
  /** Agents start at each boot. They are then the lab's daemons `agent`, which `daemonOn` does not know. */
  readonly agentsAtBoot?: boolean;
}

export interface SlurmNode {
  /** Such as `IDLE+DRAIN`. */
  readonly state: string;
  readonly reason: string | undefined;
}

export function siteNeeds(): (string | undefined)[] {
  return [...labNeeds(), needs.program("nats-server")];
}

export function bmcNeeds(): (string | undefined)[] {
  return [...siteNeeds(), needs.program("ipmi_sim"), needs.program("ipmitool")];
}

export class Site {
  readonly home: string;
  readonly configFile: string;
  private readonly probeDir: string;
  private readonly daemons = new Map<string, Daemon>();

  private constructor(
    readonly lab: Lab,
    private readonly user: RunOptions["user"],
    private readonly agentsAtBoot: boolean,
    private readonly store: { url: string } | undefined,
  ) {
    this.home = join(lab.share, "head");
    this.configFile = join(this.home, "drover.yaml");
    this.probeDir = join(lab.share, "probe");
    mkdirSync(this.probeDir);
    chmodSync(this.probeDir, 0o777);
  }

  /** The lab alone: nothing of Drover is set up yet. */
  static async up(options: SiteOptions = {}): Promise<Site> {
    const store = process.env.TEST_STORE === "postgres" ? { url: await emptyPostgres() } : undefined;
    const lab = await Lab.up({ sites: ["alpha"], ...options.lab });
    return new Site(lab, options.user, options.agentsAtBoot ?? false, store);
  }

  /** Sets up a head and an agent on each node, and waits until both nodes are healthy. */
  async start(settings: Settings = {}): Promise<void> {
    await this.init();
    this.writeConfig(settings);
    await this.enroll(NODES.join(","));
    await this.startHead();
    await Promise.all(NODES.map((node) => this.startAgent(node)));
    await this.untilWell();
  }

  /** Gives what it prints. */
  init(): Promise<string> {
    return this.succeed("init", "--site", "alpha", "--address", CONTROLLER);
  }

  enroll(hostlist: string): Promise<string> {
    return this.succeed("enroll", hostlist, "--out", join(this.lab.share, "nodes"));
  }

  agentHome(node: string): string {
    return join(this.lab.share, "nodes", node);
  }

  /** Short rounds, act mode with room for both nodes, and the check `probe`, unless `settings` say otherwise. */
  writeConfig({ checks = [], ...settings }: Settings = {}, path = this.configFile): void {
    const script = `read node </proc/sys/kernel/hostname; cd ${this.probeDir}
      if [ -e $node.broken ]; then echo broken by the test; status=2; else echo fine; status=0; fi
      printf . >>$node.runs; exit $status`;
    for (const node of NODES) {
      writeFileSync(this.runsFile(node), "", { flag: "a" });
      chmodSync(this.runsFile(node), 0o666);
    }
    const config = {
      interval: "500ms",
      store: this.store,
      default_checks: false,
      repair: { mode: "act", max_drained: NODES.length, hold_after: { relapses: 100 } },
      verify: { selftest: SHORT_SELFTEST },
      checks: [{ id: "probe", check: "command", run: ["/bin/sh", "-c", script] }, ...checks],
      ...settings,
    };
    writeFileSync(path, stringify(config));
  }

  /** Writes the configuration, and waits until the running head has read it. */
  async reconfigure(settings: Settings = {}): Promise<void> {
    const reloads = (): number => this.head.output().split("the configuration is reloaded").length;
    const before = reloads();
    this.writeConfig(settings);
    await this.head.signal("SIGHUP");
    await eventually(() => expect(reloads(), this.head.output()).toBeGreaterThan(before));
  }

  get head(): Daemon {
    return this.daemonOn(CONTROLLER);
  }

  /** The head or agent that was started there last. */
  daemonOn(host: string): Daemon {
    const daemon = this.daemons.get(host);
    if (!daemon) throw new Error(`nothing was started on ${host}`);
    return daemon;
  }

  async startHead(env: RunOptions["env"] = {}): Promise<void> {
    const options = { user: this.user, env: { DROVER_HOME: this.home, ...env } };
    await this.spawn(CONTROLLER, "head", options).waitFor(/head is ready/);
  }

  async startAgent(node: string, home = this.agentHome(node)): Promise<void> {
    if (!this.agentsAtBoot) {
      await this.spawn(node, "agent", { env: { DROVER_HOME: home } }).waitFor(/agent is ready/);
      return;
    }
    const earlier = this.lab.logOf(node, "agent").length;
    await this.lab.startAtBoot(node, "agent", ["env", `DROVER_HOME=${home}`, ...this.lab.drover, "agent"]);
    await eventually(() => expect(this.lab.logOf(node, "agent").slice(earlier)).toContain("agent is ready"));
  }

  /** Starts a BMC for each node. Gives the value of `bmc:` that reaches them. */
  async startBmcs(): Promise<object[]> {
    for (const node of NODES) await this.lab.verb("bmc", node);
    const passwordFile = join(this.lab.share, "bmc-password");
    await this.lab.sh(CONTROLLER, `umask 077; echo lab >${passwordFile}`, { user: this.user });
    return [{ nodes: NODES.join(","), user: "admin", password_file: passwordFile, cipher: 3, every: "2s" }];
  }

  spawn(host: string, role: "head" | "agent", options: RunOptions): Daemon {
    const daemon = this.lab.spawn(host, [...this.lab.drover, role], options);
    this.daemons.set(host, daemon);
    return daemon;
  }

  /** Ends the head or agent of a host. */
  async stop(host: string, signal: "SIGTERM" | "SIGKILL" = "SIGTERM"): Promise<void> {
    if (this.agentsAtBoot && !this.daemons.has(host)) {
      await this.lab.verb("stop", host, "agent", signal.replace("SIG", ""));
      return;
    }
    const daemon = this.daemonOn(host);
    await daemon.signal(signal);
    const { status } = await daemon.exited;
    if (signal === "SIGTERM") expect(status, daemon.output()).toBe(0);
  }

  /** A command on the controller, in the head's home. */
  drover(...words: string[]): Promise<Outcome> {
    const options = { user: this.user, env: { DROVER_HOME: this.home } };
    return this.lab.exec(CONTROLLER, [...this.lab.drover, ...words], options);
  }

  /** Gives its standard output. Throws if it fails. */
  async succeed(...words: string[]): Promise<string> {
    const { status, stdout, stderr } = await this.drover(...words);
    if (status !== 0) throw new Error(`drover ${words.join(" ")} exited with status ${status}\n${stdout}${stderr}`);
    return stdout;
  }

  async json<T>(...words: string[]): Promise<T> {
    return JSON.parse(await this.succeed(...words, "--json"));
  }

  /** Call it before something happens. The function that it gives lists the events since then, oldest first. */
  async watchEvents(): Promise<(...flags: string[]) => Promise<EventRecord[]>> {
    const events = (...flags: string[]) => this.json<EventRecord[]>("events", ...flags);
    const last = Math.max(0, ...(await events()).map(({ id }) => id));
    return async (...flags) => (await events(...flags)).filter(({ id }) => id > last);
  }

  untilHealth(node: string, health: Health): Promise<void> {
    return eventually(async () => {
      const nodes = await this.json<NodeSummary[]>("node", "list", node);
      expect(nodes, JSON.stringify(nodes)).toMatchObject([{ health }]);
    });
  }

  /** Until Drover has both nodes as healthy, and Slurm has them in service. */
  untilWell(): Promise<void> {
    const well = NODES.map((name) => ({ name, health: "healthy", batchState: "idle", reason: null }));
    return eventually(async () => {
      const nodes = await this.json<NodeSummary[]>("node", "list");
      expect(nodes, JSON.stringify(nodes)).toMatchObject(well);
      for (const node of NODES) expect((await this.inSlurm(node)).state).toBe("IDLE");
    }, 60_000);
  }

  breakNode(node: string): void {
    writeFileSync(join(this.probeDir, `${node}.broken`), "");
  }

  mendNode(node: string): void {
    rmSync(join(this.probeDir, `${node}.broken`), { force: true });
  }

  /** Until the node has run `probe` so many more times: how a test gives Drover its chance to do the wrong thing. */
  async rounds(node: string, count: number): Promise<void> {
    const runs = (): number => readFileSync(this.runsFile(node)).length;
    const wanted = runs() + count;
    await eventually(() => expect(runs()).toBeGreaterThanOrEqual(wanted));
  }

  /** Asks Slurm itself. */
  async inSlurm(node: string): Promise<SlurmNode> {
    const text = await this.lab.sh(CONTROLLER, `scontrol show node ${node}`);
    return { state: /\bState=(\S+)/.exec(text)?.[1] ?? "", reason: /Reason=(.*) \[\S+\]$/m.exec(text)?.[1] };
  }

  /** Gives the reason. */
  untilDrained(node: string): Promise<string | undefined> {
    return eventually(async () => {
      const { state, reason } = await this.inSlurm(node);
      expect(state).toContain("DRAIN");
      return reason;
    });
  }

  untilResumed(node: string): Promise<void> {
    return eventually(async () => expect((await this.inSlurm(node)).state).toBe("IDLE"));
  }

  /** How often Slurm's own log says that the node was given a reason, by anyone. */
  timesDrained(node: string): number {
    const log = this.lab.logOf(CONTROLLER, "slurmctld");
    return log.split(`update_node: node ${node} reason set to`).length - 1;
  }

  /** `scontrol update`, as a person. */
  async update(node: string, settings: string): Promise<void> {
    await this.lab.sh(CONTROLLER, `scontrol update nodename=${node} ${settings}`);
  }

  /** What the daemons have printed, for a test that has failed. */
  logs(): string {
    const spawned = [...this.daemons].map(([host, daemon]) => `--- ${host}\n${daemon.output()}`);
    const booted = this.agentsAtBoot ? NODES.map((node) => `--- ${node}\n${this.lab.logOf(node, "agent")}`) : [];
    return [...spawned, ...booted].join("");
  }

  private runsFile(node: string): string {
    return join(this.probeDir, `${node}.runs`);
  }
}

export function typesOf(events: readonly EventRecord[]): string[] {
  return events.map(({ type }) => type);
}
