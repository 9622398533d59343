// The agent of a simulated machine. It debounces as the real one does, and speaks the same frames over the bus.

import { sleep } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { encodeFrames, parseJson } from "../bus/frame.ts";
import type { NodeTransport } from "../bus/transport.ts";
import { changeEvent } from "../checks/change-event.ts";
import { type DebounceState, debounce, USUAL_RULE } from "../checks/debounce.ts";
import type { Envelope } from "../contracts/envelope.ts";
import { HEALTH_REPORT } from "../contracts/health.ts";
import { INVENTORY, type InventoryReading, READ_INVENTORY } from "../contracts/inventory-reading.ts";
import { JOB_PHASE } from "../contracts/job-phase.ts";
import {
  CLEAR_FAULTS,
  CONFIGURE,
  type EffectorReply,
  type EffectorRequest,
  effectorRequest,
  RUN_CHECKS,
} from "../contracts/requests.ts";
import { CLEAR_JOBS, PERFORM_STEP, STOP_MACHINE } from "../contracts/steps.ts";
import { END_JOB, LOCATE_DROVER, RUN_JOB } from "../contracts/verification-requests.ts";
import type { Cluster, Machine } from "./cluster.ts";
import { inventoryOf } from "./inventory.ts";
import { type Job, phaseOf } from "./scheduler.ts";
import { factsOf, runCheck, sample } from "./senses.ts";
import { PROGRAM_SECONDS, runTestProgram } from "./test-programs.ts";
import { SOUND_WIRE, type Wire } from "./wire.ts";

/** From the agent's start to its end, or its machine's. */
interface Run {
  readonly incarnation: string;
  readonly bootId: string;
  sequence: number;
  settingsVersion: string;
  checks: Map<string, DebounceState | undefined>;
  /** The head that has had its facts. */
  introducedTo: NodeTransport | undefined;
}

type Message = readonly [type: string, payload: unknown];

const STEP_MS = 1500;

export class SimulatedAgent {
  private transport: NodeTransport | undefined;
  private wire = SOUND_WIRE;
  private run: Run | undefined;
  private lastMark = "";
  private readonly firstBootId: string;

  constructor(
    private readonly cluster: Cluster,
    readonly machine: Machine,
  ) {
    this.firstBootId = machine.bootId;
  }

  /** It forgets its settings, the state of its checks, and the request that it was at. */
  restart(): void {
    this.run = undefined;
  }

  connect(transport: NodeTransport, wire: Wire): void {
    this.wire = wire;
    this.transport = transport;
    transport.start({ connected: () => {}, request: (body) => this.answer(body) });
  }

  /** `work`: what runs on the machine. Undefined sends no readings, which spares a long simulation their cost. */
  round(work: { readonly job: Job | undefined } | undefined): void {
    const { cluster, machine } = this;
    const run = this.currentRun();
    if (!run) return;
    const messages = this.runChecks(run);
    if (!this.isConnected()) return;
    if (run.introducedTo !== this.transport) {
      messages.unshift(...grouped("fact", factsOf(machine)));
      if (work) messages.push([INVENTORY.name, this.inventory()]);
    }
    run.introducedTo = this.transport;
    if (work) messages.push(...grouped("metric", sample(cluster, machine, work.job)), ...this.markPhase(work.job));
    const checks = [...run.checks.values()].flatMap((state) => state?.check ?? []);
    const clockMs = Math.round(cluster.clock.monotonic());
    this.send(run, [...messages, [HEALTH_REPORT.name, { settingsVersion: run.settingsVersion, clockMs, checks }]]);
  }

  /** A job's script runs on its first node. */
  private markPhase(job: Job | undefined): Message[] {
    if (job?.nodes[0] !== this.machine.name) return [];
    const phase = phaseOf(job, this.cluster.clock.now());
    const mark = `${job.id} ${job.startedAt} ${phase}`;
    if (mark === this.lastMark) return [];
    this.lastMark = mark;
    return [[JOB_PHASE.name, { job: job.id, phase }]];
  }

  private inventory(): InventoryReading {
    return inventoryOf(this.machine, this.machine.bootId !== this.firstBootId);
  }

  private currentRun(): Run | undefined {
    const { cluster, machine } = this;
    if (!cluster.runs(machine) || machine.faults.some(({ kind }) => kind === "agent-dead")) {
      this.run = undefined;
    } else if (this.run?.bootId !== machine.bootId) {
      this.run = {
        incarnation: cluster.random.hex(16),
        bootId: machine.bootId,
        sequence: 0,
        settingsVersion: "",
        checks: new Map(),
        introducedTo: undefined,
      };
    }
    return this.run;
  }

  private isConnected(): boolean {
    return this.transport?.connected === true && this.cluster.answers(this.machine) && !this.cluster.headCutOffFrom;
  }

  /** Gives the events of those that have changed. */
  private runChecks(run: Run): Message[] {
    const { clock } = this.cluster;
    const now = { monotonic: clock.monotonic(), wall: clock.now() };
    const events: Message[] = [];
    for (const [id, before] of run.checks) {
      const state = debounce(before, runCheck(this.cluster, this.machine, id), USUAL_RULE, now);
      run.checks.set(id, state);
      if (state.check.status === (before?.check.status ?? "ok")) continue;
      const { type, ...occurrence } = changeEvent(state.check);
      events.push([`event.${type}`, occurrence]);
    }
    return events;
  }

  private send(run: Run, messages: readonly Message[]): void {
    const time = this.cluster.clock.now();
    const envelopes = messages.map(
      ([type, payload]): Envelope => ({
        type,
        payload,
        time,
        sender: this.machine.name,
        creator: "sensor",
        incarnation: run.incarnation,
        sequence: ++run.sequence,
        replayed: false,
      }),
    );
    // It has no spool: what a stopping head does not take is lost.
    for (const frame of encodeFrames(envelopes, () => {})) this.transport?.send(frame, false).catch(() => {});
  }

  private async answer(body: Uint8Array): Promise<Uint8Array | undefined> {
    const run = this.currentRun();
    if (!run || !this.isConnected()) return undefined;
    const request = effectorRequest.parse(parseJson(body));
    let reply: EffectorReply = { kind: "refused", cause: "the agent has restarted since it was made" };
    try {
      if (request.incarnation === run.incarnation) reply = { kind: "done", result: await this.perform(run, request) };
    } catch (error) {
      reply = { kind: "failed", cause: messageOf(error) };
    }
    return this.currentRun() === run ? Buffer.from(JSON.stringify(reply)) : undefined;
  }

  private async perform(run: Run, { effector, parameters }: EffectorRequest): Promise<unknown> {
    const { cluster, machine, wire } = this;
    const nodes = [machine.name];
    switch (effector) {
      case CONFIGURE.name: {
        const { version, checks } = CONFIGURE.parameters.parse(parameters);
        const ids = checks.map((check) => (check as { id: string }).id);
        run.checks = new Map(ids.map((id) => [id, run.checks.get(id)]));
        run.settingsVersion = version;
        return null;
      }
      case RUN_CHECKS.name:
        return [...run.checks.keys()].map((id) => runCheck(cluster, machine, id));
      case READ_INVENTORY.name:
        return this.inventory();
      case CLEAR_FAULTS.name:
        return [];
      case PERFORM_STEP.name: {
        const { step } = PERFORM_STEP.parameters.parse(parameters);
        await wire.send({ kind: "step", nodes, step }, () => cluster.treat(machine, step));
        await sleep(cluster.clock, STEP_MS);
        return `${step} was performed (simulated)`;
      }
      case CLEAR_JOBS.name:
        await wire.send({ kind: "clear-jobs", nodes }, () => {});
        return `ended what was left of job ${CLEAR_JOBS.parameters.parse(parameters).jobs.join(", ")} (simulated)`;
      case STOP_MACHINE.name: {
        const { how } = STOP_MACHINE.parameters.parse(parameters);
        await wire.send({ kind: "stop-machine", nodes, how }, () => {
          if (how === "reboot") cluster.reboot(machine);
          else cluster.switchOff(machine, true);
        });
        return null;
      }
      case LOCATE_DROVER.name:
        return ["drover"];
      case RUN_JOB.name: {
        await sleep(cluster.clock, PROGRAM_SECONDS * 1000);
        if (this.currentRun() !== run) return null;
        const stdout = runTestProgram(cluster, machine, RUN_JOB.parameters.parse(parameters).argv);
        return { kind: "exited", status: 0, stdout, stderr: "", truncated: false };
      }
      case END_JOB.name:
        return null;
      default:
        throw new Error(`there is no effector called ${effector}`);
    }
  }
}

function grouped(family: string, groups: Record<string, unknown>): Message[] {
  return Object.entries(groups).map(([group, payload]) => [`${family}.${group}`, payload]);
}
