// Hears `drover phase`. Node cannot ask a socket for its peer, so the caller proves which process it is by taking
// a random name: no process can rename another. Its job is then the one that this process is in.

import { createServer, type Server, type Socket } from "node:net";
import type { Clock, Timer } from "../../../base/clock.ts";
import { messageOf } from "../../../base/errors.ts";
import type { JobPhase } from "../../../contracts/job-phase.ts";
import { PHASE_ACCEPTED, PHASE_NAME } from "../../../contracts/phase-socket.ts";
import type { Census, NodeJobs } from "./node-jobs.ts";

interface Request {
  readonly socket: Socket;
  readonly proof: string;
  readonly phase: string;
}

const MAX_CALLERS = 256;
const MAX_REQUEST_LENGTH = 64;
const CALL_DEADLINE_MS = 3000;
// However many call, /proc is read no more often than this.
const CENSUS_GAP_MS = 200;
const MAX_PHASES_A_JOB = 1000;

export class PhaseServer {
  private server: Server | undefined;
  private readonly callers = new Set<Socket>();
  private waiting: Request[] = [];
  private timer: Timer | undefined;
  private nextCensusAt = 0;
  /** By the job's id. */
  private readonly marked = new Map<string, { readonly phase: string; readonly count: number }>();

  constructor(
    private readonly jobs: NodeJobs,
    private readonly clock: Clock,
    private readonly publish: (phase: JobPhase) => void,
  ) {}

  get listening(): boolean {
    return this.server !== undefined;
  }

  async listen(path: string): Promise<void> {
    const server = createServer((socket) => this.greet(socket)).unref();
    server.maxConnections = MAX_CALLERS;
    this.server = server;
    await new Promise<void>((resolve, reject) => server.on("error", reject).listen(path, resolve)).catch((cause) => {
      this.server = undefined;
      throw new Error("`drover phase` cannot reach this agent: another process holds the socket @drover-phase", {
        cause,
      });
    });
  }

  /** A job that is requeued onto this node begins afresh. */
  forgetEnded({ jobs }: Census): void {
    for (const id of this.marked.keys()) if (!jobs.has(id)) this.marked.delete(id);
  }

  close(): void {
    this.timer?.cancel();
    this.server?.close();
    for (const socket of this.callers) socket.destroy();
  }

  private greet(socket: Socket): void {
    // 15 characters, which is all that the kernel keeps. Importing node:crypto would slow every `drover check`.
    const proof = `drv${Buffer.from(crypto.getRandomValues(new Uint8Array(9))).toString("base64url")}`;
    const deadline = this.clock.after(CALL_DEADLINE_MS, () => socket.destroy());
    this.callers.add(socket);
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      deadline.cancel();
      this.callers.delete(socket);
    });
    let heard = "";
    socket.setEncoding("latin1").on("data", (text: string) => {
      const wasComplete = heard.includes("\n");
      heard += text;
      if (wasComplete || heard.length > MAX_REQUEST_LENGTH) return void socket.destroy();
      if (!heard.includes("\n")) return;
      this.waiting.push({ socket, proof, phase: heard.trim() });
      this.timer ??= this.clock.after(Math.max(0, this.nextCensusAt - this.clock.monotonic()), () => this.answer());
    });
    socket.write(`${proof}\n`);
  }

  private answer(): void {
    const requests = this.waiting;
    this.waiting = [];
    this.timer = undefined;
    this.nextCensusAt = this.clock.monotonic() + CENSUS_GAP_MS;
    try {
      const census = this.jobs.take();
      for (const request of requests) request.socket.end(`${this.mark(request, census)}\n`);
    } catch (error) {
      for (const { socket } of requests) socket.end(`${messageOf(error)}\n`);
    }
  }

  private mark({ proof, phase }: Request, { processes, jobOf }: Census): string {
    if (!PHASE_NAME.test(phase)) return "that is not the name of a phase";
    const caller = [...processes.values()].find(({ name }) => name === proof);
    const job = caller && jobOf.get(caller.pid);
    if (!caller || !job) return "this process is in no job on this node";
    if (job.id === "") return "the agent cannot tell which job this is";
    if ((job.cgroup?.owner ?? caller.uid) !== caller.uid) return `job ${job.id} belongs to another user`;
    const { phase: current, count = 0 } = this.marked.get(job.id) ?? {};
    if (phase === current) return PHASE_ACCEPTED;
    if (count >= MAX_PHASES_A_JOB) return `job ${job.id} has reached the limit of ${MAX_PHASES_A_JOB} phases`;
    this.marked.set(job.id, { phase, count: count + 1 });
    this.publish({ job: job.id, phase });
    return PHASE_ACCEPTED;
  }
}
