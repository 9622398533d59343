// A part's hosts, as its runner sees them. It serves its own host itself, and starts `span-host` on each of the others.

import type { ChildProcess } from "node:child_process";
import { createHash } from "node:crypto";
import { type Clock, withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { SpanHost } from "../../contracts/span.ts";
import { isThisHost } from "../mpi/allocation.ts";
import { describeAnswer, gather, runChild } from "../mpi/child.ts";
import { HOSTS_OWN, type LaunchPlan } from "../mpi/launcher.ts";
import { remoteArgv } from "../mpi/remote.ts";
import type { Environment, Setting } from "../mpi/request.ts";
import { type Survey, trialMsIn } from "../mpi/trial.ts";
import type { Answer, HostCalls, Outcome, ProxyEnd, Question } from "./calls.ts";
import { Fault } from "./fault.ts";
import { Host } from "./host.ts";
import { Link, type LinkEnd } from "./link.ts";
import { silenceMsIn } from "./settings.ts";

/** More than a host gives its ranks between SIGTERM and SIGKILL. */
const CLOSING_MS = 8000;
const LAST_WORDS_MS = 500;
/** One task that has all of the job's CPUs on its host. Older versions of Slurm would refuse some of the options. */
const WHOLE_HOST = {
  SLURM_OVERLAP: "1",
  SLURM_WHOLE: "1",
  SLURM_CPU_BIND: "none",
  SLURM_CPUS_PER_TASK: undefined,
  SRUN_CPUS_PER_TASK: undefined,
  SLURM_TRES_PER_TASK: undefined,
};

export interface SiteOptions {
  readonly jobId: string;
  readonly index: number;
  readonly site: string;
  readonly folder: string;
  readonly clock: Clock;
  readonly onLost: (fault: Fault) => void;
}

interface Member {
  readonly name: string;
  readonly calls: HostCalls;
  pid(): number | undefined;
  close(outcome?: Outcome): Promise<void>;
}

/** What a host greets with. It gives away nothing of the job. */
export function greetingName(jobId: string, part: number, host: string): string {
  return createHash("sha256").update(`${jobId} ${part} ${host}`).digest("hex");
}

export class SiteHosts {
  private members: Member[] = [];

  constructor(private readonly options: SiteOptions) {}

  /** The children of the runner that are here only to carry ranks. */
  pids(): number[] {
    return this.members.flatMap((member) => member.pid() ?? []);
  }

  async open(plan: LaunchPlan, setting: Setting): Promise<SpanHost[]> {
    const { jobId, index } = this.options;
    const { ranks } = plan.geometry;
    // A batch job runs on its first host, unless Slurm was asked for another.
    const isHere = (name: string) => Number(isThisHost(name) || name === process.env.SLURMD_NODENAME);
    const names = [...ranks.keys()].sort((one, other) => isHere(other) - isHere(one));
    this.members = names.map((name, at) => (at === 0 ? this.here(name) : this.elsewhere(name, plan, setting)));
    return this.ofEach(async ({ name, calls }, at) => {
      const entries = Object.entries(setting.env).flatMap(([key, value]) =>
        value === undefined || (at > 0 && isHostsOwn(key, value)) ? [] : [[key, value] as const],
      );
      const contact = await calls.open({ name: greetingName(jobId, index, name), env: Object.fromEntries(entries) });
      return { name, ranks: ranks.get(name) ?? 0, ...contact };
    });
  }

  async survey(plan: LaunchPlan, question: Question<"look">): Promise<Survey> {
    const seen = await this.ofEach(async ({ name, calls }) => ({ name, ...(await calls.look(question)) }));
    return {
      ranks: plan.geometry.ranks,
      allSeeFolder: seen.every(({ seesMark }) => seesMark),
      withoutProgram: seen.filter(({ programBytes }) => programBytes === null).map(({ name }) => name),
      programSizes: new Set(seen.flatMap(({ programBytes }) => programBytes ?? [])),
    };
  }

  async probe(question: Question<"probe">) {
    return (await this.ofEach(({ calls }) => calls.probe(question))).flat();
  }

  async ping(): Promise<Answer<"ping">> {
    const answers = await this.ofEach(({ calls }) => calls.ping({}));
    return { hasStartedRanks: answers.some(({ hasStartedRanks }) => hasStartedRanks) };
  }

  /** `at` counts this part's hosts. */
  async runProxy(at: number, order: Question<"runProxy">): Promise<ProxyEnd> {
    const member = this.members[at];
    if (member === undefined) throw new DroverError(`${this.options.site} has no host ${at}`);
    return member.calls.runProxy(order).catch((error) => this.blame(member, error));
  }

  /** The hosts' helpers stay until `close`. */
  async endRanks(): Promise<void> {
    await Promise.allSettled(this.members.map(({ calls }) => calls.endRanks({})));
  }

  /** Unless the outcome is an exit code, the other hosts remove their copies of the job's folder. */
  async close(outcome?: Outcome): Promise<void> {
    await Promise.all(this.members.map((member) => member.close(outcome)));
  }

  private ofEach<T>(work: (member: Member, at: number) => Promise<T>): Promise<T[]> {
    return Promise.all(this.members.map((member, at) => work(member, at).catch((error) => this.blame(member, error))));
  }

  private blame({ name }: Member, error: unknown): never {
    throw error instanceof Fault ? error : this.faultOf(name, `: ${messageOf(error)}`);
  }

  private faultOf(host: string, rest: string): Fault {
    return new Fault("lost", [this.options.index], `${host} at ${this.options.site}${rest}`);
  }

  private here(name: string): Member {
    const host = new Host({}, this.options.clock);
    return { name, calls: host.calls, pid: () => host.pid, close: () => host.close() };
  }

  private elsewhere(name: string, { allocation }: LaunchPlan, setting: Setting): Member {
    const { clock, folder, onLost } = this.options;
    const silenceMs = silenceMsIn(setting.env);
    const command = [process.execPath, ...process.argv.slice(1, 2), "span-host", folder, String(silenceMs)];
    const killing = new AbortController();
    let child: ChildProcess | undefined;
    let said = (): string => "";
    // The job's own variables could keep Node from starting, so they follow later.
    const env: Environment = { ...process.env, ...WHOLE_HOST, PATH: setting.env.PATH };
    const exited = runChild(
      remoteArgv(allocation.scheduler, name, command, setting),
      { ...setting, cwd: "/", env, signal: killing.signal },
      {
        stdio: "pipe",
        onStart(started) {
          child = started;
          said = gather(started.stderr);
        },
      },
    ).then((status) => describeAnswer({ status, stdout: "", stderr: said() }), messageOf);
    if (!child?.stdin || !child.stdout) throw this.faultOf(name, ": no process can be started there");

    let loss: Promise<Fault> | undefined;
    const explain = async (end: LinkEnd): Promise<Fault> => {
      if (end.kind === "goodbye") {
        return this.faultOf(name, `: ${end.outcome && "fault" in end.outcome ? end.outcome.fault.message : "it left"}`);
      }
      const detail = await withDeadline(clock, LAST_WORDS_MS, exited).catch(() => undefined);
      killing.abort();
      return this.faultOf(name, ` ${end.how}${detail === undefined ? "" : ` (${detail})`}`);
    };
    const link = new Link({
      input: child.stdout,
      output: child.stdin,
      serves: {},
      clock,
      silenceMs,
      startMs: trialMsIn(setting.env),
      onEnd(end) {
        loss = explain(end);
        void loss.then(onLost);
      },
    });
    const explained = <T>(answer: Promise<T>) => answer.catch(async (error) => Promise.reject((await loss) ?? error));
    const inTime = (work: Promise<unknown>) => withDeadline(clock, CLOSING_MS, work).catch(() => killing.abort());
    return {
      name,
      calls: {
        open: (question) => explained(link.call("open", question)),
        look: (question) => explained(link.call("look", question)),
        probe: (question) => explained(link.call("probe", question)),
        runProxy: (question) => explained(link.call("runProxy", question)),
        endRanks: (question) => inTime(link.call("endRanks", question).catch(() => {})).then(() => ({})),
        ping: (question) => explained(link.call("ping", question)),
      },
      pid: () => child?.pid,
      async close(outcome) {
        link.goodbye(outcome);
        await inTime(exited);
        await exited;
      },
    };
  }
}

/** What the batch system has set for the first host. What the job or its setup has changed is for all. */
function isHostsOwn(name: string, value: string): boolean {
  return HOSTS_OWN.test(name) && !/^(OMPI|PMIX|PRTE)_/.test(name) && process.env[name] === value;
}
