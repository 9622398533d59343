// The work of `drover probe simple` and `complex`.

import { systemClock } from "../base/clock.ts";
import { DroverError, InputError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine, sameName } from "../base/text.ts";
import type { JobProbeName, ProbeResult } from "../contracts/probes.ts";
import { keepVerdicts } from "../info/verdicts/folder.ts";
import { brokerOverApi } from "../probes/job/probe-broker.ts";
import { ProbeMemory } from "../probes/job/probe-memory.ts";
import { Prober } from "../probes/job/prober.ts";
import { JOB_PROBES, type JobProbeRequest } from "../probes/job/request.ts";
import { hostOf } from "../probes/registry/listing.ts";
import { brokerFor } from "./job-broker.ts";
import { note } from "./output.ts";
import type { SiteProbeFlags } from "./probe-plugin.ts";
import { recorded } from "./probe-record.ts";

/** Durations are in milliseconds. */
export interface JobProbeFlags extends SiteProbeFlags {
  readonly flavour?: readonly string[];
  readonly queue?: string;
  readonly mpiStart?: boolean | string;
  readonly attributes?: string;
  readonly runLimit?: number;
  readonly poll?: boolean;
  readonly every?: number;
  readonly retry?: number;
}

const RETRY_MS = 15 * 60_000;
/** How long a call that must return at once waits for a directory. */
const POLL_READING_MS = 5000;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** The env probe's findings that leave the flavours unknown. */
const UNREAD = ["unreadable", "timeout", "not-published", "no-queue"];

export async function runJobProbe(probe: JobProbeName, flags: JobProbeFlags): Promise<ProbeResult> {
  const { host, queue, vo, flavour: flavours, mpiStart, attributes, every, retry } = flags;
  if (host === undefined && flags.site === undefined) throw new InputError("give --host CE or --site NAME");
  if (!flags.poll && (every ?? retry) !== undefined) throw new InputError("--every and --retry need --poll");
  const home = droverHome();
  const site = flags.site ?? (await configuredSiteOf(flags, home));
  const limits = { timeoutMs: flags.timeout, runLimitMs: flags.runLimit };
  const request: JobProbeRequest = { probe, site, host, queue, vo, flavours, mpiStart, attributes, ...limits };
  const memory = new ProbeMemory(home, request);
  const prober = new Prober({
    request,
    broker: brokerOverApi(brokerFor(flags.config, { placesJobs: true })),
    memory,
    clock: systemClock,
    published: () => publishedFlavours(flags),
    onResult: (result) => keepVerdicts(home, result, { everyFlavour: flavours === undefined }),
    note: (text) => note(`drover: ${oneLine(text)}`),
    progress: (text) => process.stderr.isTTY && note(oneLine(text)),
  });
  const pace = { everyMs: every ?? JOB_PROBES[probe].intervalMs, retryMs: retry ?? RETRY_MS };
  const answer = await (flags.poll ? prober.poll(pace) : untilSignal((signal) => prober.wait(signal)));
  // What is printed may be of a job that is pending or was interrupted. The head takes the same result only once.
  return flags.record ? await recorded(answer, memory.state.last) : answer;
}

/** The queues of a site that is reached over ssh do not name its host, nor need they name a registered one. */
async function configuredSiteOf({ host, config }: JobProbeFlags, home: string): Promise<string | undefined> {
  const { sites = [], probes } = (await import("../roles/config.ts")).loadConfig(home, config);
  const service = probes?.services?.find((entry) => sameName(entry.host, host));
  return service?.site ?? sites.find((entry) => sameName(hostOf(entry), host))?.name;
}

async function publishedFlavours(flags: JobProbeFlags): Promise<Pick<JobProbeRequest, "flavours" | "unlisted">> {
  if (flags.ldap === undefined && flags.ldif === undefined) return {};
  const { runEnvProbe } = await import("./probe-env-run.ts");
  const timeout = flags.poll ? POLL_READING_MS : undefined;
  const { findings, flavours } = await runEnvProbe({ ...flags, timeout, record: false });
  const fault = findings.find(({ code }) => UNREAD.includes(code));
  // A directory that is merely slower than a poll may wait must not keep the site from ever being tested.
  if (fault && (flags.flavour || (flags.poll && fault.code === "timeout"))) return { unlisted: fault.message };
  if (fault) throw new DroverError(`${fault.message}; with --flavour the job is sent all the same`);
  return { flavours: flags.flavour ?? flavours.map(({ flavour }) => flavour) };
}

/** A second signal ends the command at once; the next call then cancels the job. */
async function untilSignal<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stopping = new AbortController();
  const stopListening = (): void => {
    for (const name of SIGNALS) process.off(name, stop);
  };
  const stop = (name: NodeJS.Signals): void => {
    stopListening();
    stopping.abort(name);
  };
  for (const name of SIGNALS) process.on(name, stop);
  return await work(stopping.signal).finally(stopListening);
}
