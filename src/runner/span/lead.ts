// The lead part: it takes the others' connections, checks the network, and runs mpiexec for the whole world.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { basename } from "node:path";
import type { Server, TLSSocket } from "node:tls";
import { sleep, type Timer, withDeadline } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import type { SpanPart } from "../../contracts/span.ts";
import type { SpanLaunch } from "../mpi/span.ts";
import type { Outcome, PartCalls, ProxyEnd } from "./calls.ts";
import { checkPairs, chooseAddresses, hostsOf, type WorldHost } from "./checks.ts";
import { Fault } from "./fault.ts";
import { Latch } from "./latch.ts";
import { Link } from "./link.ts";
import { mpiexecCommand, proxyWords } from "./mpi-settings.ts";
import { freePort, isListening, listen } from "./reach.ts";
import { RemoteShell } from "./remote-shell.ts";
import { outcomeOf, type Role, type RoleSetting } from "./role.ts";
import { leadServer } from "./secure.ts";
import { connectMsIn, portsIn, silenceMsIn } from "./settings.ts";
import { greetingName } from "./site-hosts.ts";

const GOODBYE_MS = 1000;
/** A batch system signals a job's processes one by one, so ranks can die before their runner hears why. */
const SIGNAL_LAG_MS = 500;
const KILLED = 128 + 9;

export interface LeadSetting extends RoleSetting {
  readonly jobId: string;
  readonly launch: SpanLaunch;
  readonly jobsOwn: readonly string[];
  /** For the remote shell. */
  readonly folder: string;
  /** Says that the checks are passed, and resolves when the broker says go. */
  readonly awaitGo: () => Promise<void>;
}

export class Lead implements Role {
  private readonly plan = new Latch<readonly SpanPart[]>();
  private readonly joined = new Latch<void>();
  private readonly members = new Map<number, PartCalls>();
  private readonly links = new Map<TLSSocket, Link>();
  private readonly timers: Timer[] = [];
  private readonly shell: RemoteShell;
  private server: Server | undefined;
  private mpiexec: Promise<unknown> = Promise.resolve();
  /** Of the first. */
  private failedProxy: Fault | undefined;

  constructor(private readonly setting: LeadSetting) {
    this.members.set(0, setting.own);
    this.shell = new RemoteShell(setting.folder, setting.launch.plan.scratch);
  }

  async open(addresses: readonly string[]): Promise<SpanPart["contact"]> {
    const { env } = this.setting;
    const key = randomBytes(32).toString("hex");
    this.server = leadServer(key, connectMsIn(env), (socket) => this.admit(socket));
    return { key, port: await listen(this.server, addresses, portsIn(env)) };
  }

  async play(parts: readonly SpanPart[]): Promise<void> {
    this.plan.set(parts);
    if (parts.length > 1) await this.joined.value;
    this.server?.close();
    const hosts = hostsOf(parts);
    const addresses = await this.checkNetwork(hosts);
    await this.setting.awaitGo();
    await this.ofEach((part) => part.begin({}));
    const exitCode = await this.runMpiexec(hosts, addresses);
    if (exitCode !== 0) await this.checkIsProgramsOwn(exitCode);
    this.setting.end({ exitCode });
  }

  async close(outcome: Outcome): Promise<void> {
    this.server?.close();
    for (const timer of this.timers) timer.cancel();
    this.shell.close();
    const closing = [...this.links].map(async ([socket, link]) => {
      link.goodbye(outcome);
      if (!socket.closed) await withDeadline(this.setting.clock, GOODBYE_MS, once(socket, "close")).catch(() => {});
      socket.destroy();
    });
    await Promise.all([...closing, this.mpiexec]);
  }

  /** A part tries all of this host's addresses, and joins on one connection. The end of another means nothing. */
  private admit(socket: TLSSocket): void {
    const { env, clock, end } = this.setting;
    const address = socket.remoteAddress ?? "";
    let peer: { index: number; parts: readonly SpanPart[] } | undefined;
    const join = async ({ index }: { index: number }) => {
      const parts = await this.plan.value;
      if (index >= parts.length || this.members.has(index)) throw new DroverError(`the lead awaits no part ${index}`);
      peer = { index, parts };
      if (!socket.writable) end(outcomeOf({ kind: "lost", how: "has gone" }, parts, index));
      this.members.set(index, {
        probe: (question) => link.call("probe", question),
        begin: (question) => link.call("begin", question),
        start: (question) => link.call("start", question),
        ping: (question) => link.call("ping", question),
      });
      if (this.members.size === parts.length) this.joined.set();
      return {};
    };
    const link: Link = new Link({
      input: socket,
      output: socket,
      serves: { join },
      clock,
      silenceMs: silenceMsIn(env),
      async isSuspended(withinMs) {
        const port = peer?.parts[peer.index]?.hosts[0]?.port;
        return port !== undefined && isListening(address, port, withinMs);
      },
      onEnd: (how) => peer && end(outcomeOf(how, peer.parts, peer.index)),
    });
    this.links.set(socket, link);
  }

  private ofEach<T>(work: (part: PartCalls) => Promise<T>): Promise<T[]> {
    const inOrder = [...this.members].sort(([one], [other]) => one - other);
    return Promise.all(inOrder.map(([, part]) => work(part)));
  }

  /** Gives each host's address. Only if the quick try finds none are slow addresses waited for. */
  private async checkNetwork(hosts: readonly WorldHost[], isPatient = false): Promise<string[]> {
    const { jobId } = this.setting;
    const targets = hosts.map(({ name, part, addresses, port }) => ({
      name: greetingName(jobId, part, name),
      addresses,
      port,
    }));
    const findings = (await this.ofEach((part) => part.probe({ targets, isPatient }))).flat();
    checkPairs(hosts, findings);
    const chosen = chooseAddresses(hosts, findings);
    if (!(chosen instanceof Fault)) return chosen;
    if (isPatient) throw chosen;
    return this.checkNetwork(hosts, true);
  }

  private async runMpiexec(hosts: readonly WorldHost[], addresses: readonly string[]): Promise<number> {
    const { launch, jobsOwn, env, end } = this.setting;
    const ranks = hosts.map((host) => host.ranks);
    const worldSize = ranks.reduce((sum, count) => sum + count);
    await this.shell.open(hosts.length, async (index, command): Promise<ProxyEnd> => {
      const host = hosts[index];
      const part = host && this.members.get(host.part);
      try {
        if (!host || !part) throw new DroverError(`mpiexec asks for a host ${index}`);
        const order = { host: index, address: addresses[index] ?? "", ranks: host.ranks, worldSize };
        const ended = await part.start({ ...order, words: proxyWords(command) });
        this.judge(host, ended);
        return { ...ended, said: ended.status === 0 || ended.said === "" ? "" : `${host.label}: ${ended.said}` };
      } catch (error) {
        end({ fault: Fault.of(error, host?.part ?? 0).told });
        return { status: 255, said: "" };
      }
    });
    const { installation, scratch: temporary } = launch.plan;
    const range = portsIn(env);
    const port = range && (await freePort(range));
    const [address = ""] = addresses;
    const world = { installation, ranks, address, port, temporary, folder: this.shell.folder, jobsOwn };
    const status = launch.runLauncher(mpiexecCommand(world, env));
    this.mpiexec = status.catch(() => {});
    return status;
  }

  /** A launcher that has lost a host, or could not start, exits like a program that has failed. */
  private async checkIsProgramsOwn(exitCode: number): Promise<void> {
    await sleep(this.setting.clock, SIGNAL_LAG_MS);
    const answers = await this.ofEach((part) => part.ping({}));
    if (answers.some(({ hasStartedRanks }) => hasStartedRanks)) return;
    const reason = `mpiexec exited with status ${exitCode} before any rank had started; the log of stderr has its words`;
    throw this.failedProxy ?? new DroverError(reason);
  }

  private judge(host: WorldHost, { status, said }: ProxyEnd): void {
    if (status === 0) return;
    const { launch, clock, env, end } = this.setting;
    const launcher = basename(launch.plan.installation.launcher.argv[0]);
    const how = status === KILLED ? "was killed" : `exited with status ${status}${said && `: ${said}`}`;
    const fault = new Fault("lost", [host.part], `the proxy of ${launcher} on ${host.label} ${how}`);
    this.failedProxy ??= fault;
    // Hydra waits for ever for a proxy that has never called back, or was killed.
    this.timers.push(clock.after(status === KILLED ? 0 : silenceMsIn(env), () => end({ fault: fault.told })));
  }
}
