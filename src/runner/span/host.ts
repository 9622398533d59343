// What a spanning job does on each of its hosts: it answers and tries the network, then runs the MPI's proxy.

import { existsSync, mkdtempSync, statSync } from "node:fs";
import type { Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Clock, withDeadline } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { gather, isExecutable, runChild } from "../mpi/child.ts";
import { removeCopiesHere } from "../mpi/copies.ts";
import type { Environment } from "../mpi/request.ts";
import { switchIn } from "../mpi/variables.ts";
import { listProcesses } from "../process-table.ts";
import { removeTree } from "../remove-tree.ts";
import type { HostCalls, ProxyEnd, Question } from "./calls.ts";
import { proxyEnvironment } from "./mpi-settings.ts";
import { greeter, listen, probe } from "./reach.ts";
import { connectMsIn, type OwnAddress, ownAddresses, portsIn } from "./settings.ts";

const TERM_GRACE_MS = 5000;
const MAX_SAID_LENGTH = 800;

export class Host {
  /** Of the proxy, while it runs. */
  pid: number | undefined;
  private env: Environment = {};
  private addresses: OwnAddress[] = [];
  private server: Server | undefined;
  private running: Promise<unknown> = Promise.resolve();
  private readonly folders: string[] = [];
  private started: string | undefined;
  private mark: string | undefined;
  private isClosed = false;

  /** `ownEnv` is what the job's variables are added to. */
  constructor(
    private readonly ownEnv: Environment,
    private readonly clock: Clock,
  ) {}

  readonly calls: HostCalls = {
    open: async ({ name, env }) => {
      this.env = { ...this.ownEnv, ...env };
      this.addresses = ownAddresses(this.env);
      const addresses = this.addresses.map(({ address }) => address);
      this.server = greeter(name).unref();
      return { addresses, port: await listen(this.server, addresses, portsIn(this.env)) };
    },
    look: async ({ mark, program }) => {
      this.mark = mark;
      return { seesMark: existsSync(mark), programBytes: isExecutable(program) ? statSync(program).size : null };
    },
    probe: async ({ targets, isPatient }) => [await probe(targets, connectMsIn(this.env), isPatient)],
    runProxy: (order) => {
      const end = this.runProxy(order);
      this.running = end.catch(() => {});
      return end;
    },
    endRanks: () => this.close().then(() => ({})),
    ping: async () => ({ hasStartedRanks: this.started !== undefined && existsSync(this.started) }),
  };

  /** Ends the proxy and its ranks. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.server?.close();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (this.pid === undefined) break;
      signalTree(this.pid, signal);
      await withDeadline(this.clock, TERM_GRACE_MS, this.running).catch(() => {});
    }
    for (const folder of this.folders.splice(0)) removeTree(folder);
  }

  /** Of the job's folder and program, if this host has been sent any. */
  async removeCopies(): Promise<void> {
    if (this.mark !== undefined && !switchIn(this.env, "MPI_START_DISABLE_CLEANUP")) await removeCopiesHere(this.mark);
  }

  private async runProxy(order: Question<"runProxy">): Promise<ProxyEnd> {
    const own = this.addresses.find(({ address }) => address === order.address);
    if (own === undefined) throw new DroverError(`${order.address} is not its address`);
    if (this.isClosed) throw new DroverError("the job has ended");
    const temporary = this.makeFolder([this.env.TMPDIR ?? tmpdir(), "/tmp"]);
    const sharedMemory = this.makeFolder(["/dev/shm", temporary]);
    this.started = join(temporary, "started");
    const env = proxyEnvironment(order, { own, temporary, sharedMemory, started: this.started }, this.env);
    let said = (): string => "";
    const status = await runChild(
      [order.proxy, ...order.words],
      { cwd: "/", env, stdio: ["ignore", "ignore", "ignore"] },
      {
        stdio: ["ignore", "ignore", "pipe"],
        onStart: (child) => {
          this.pid = child.pid;
          said = gather(child.stderr);
        },
      },
    ).finally(() => {
      this.pid = undefined;
    });
    return {
      status,
      said: oneLine(
        said()
          .slice(0, 4000)
          .replace(/-{10,}|\s+/g, " "),
        MAX_SAID_LENGTH,
      ).trim(),
    };
  }

  /** In the first of these that can hold it. */
  private makeFolder(parents: readonly string[]): string {
    for (const parent of parents) {
      try {
        const folder = mkdtempSync(join(parent, "drover-span-"));
        this.folders.push(folder);
        return folder;
      } catch {
        // A job inherits the TMPDIR of the host that it was submitted on.
      }
    }
    throw new DroverError(`no folder can be made in ${parents.join(" or ")}`);
  }
}

/** Ranks lead process groups of their own. */
function signalTree(root: number, signal: NodeJS.Signals): void {
  const all = listProcesses();
  const tree = new Set([root]);
  for (const member of tree) for (const { pid, parent } of all) if (parent === member) tree.add(pid);
  for (const pid of tree) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended meanwhile.
    }
  }
}
