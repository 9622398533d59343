// The env probe, org.sam.mpi.EnvSanityCheck: whether what a service publishes lets MPI jobs find and use it.

import { type Clock, DeadlineError, withDeadline } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import { nearest, plural } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { boundResult, type ProbeFinding, type ProbeResult, worstStatus } from "../../contracts/probes.ts";
import { admits } from "../../jobs/matching/vo-access.ts";
import { hostIn, isQueueId } from "./address.ts";
import { flavoursIn } from "./flavour-tags.ts";
import { judgeQueue } from "./judge.ts";
import type { GlueVersion, PublishedQueue } from "./queues.ts";
import { type Reading, readQueues, type Wanted } from "./read.ts";
import { addressOf, type EnvSource } from "./source.ts";

export const ENV_TIMEOUT_MS = 120_000;

export interface EnvRequest extends Wanted {
  readonly source: EnvSource;
  readonly vo?: string;
  readonly timeoutMs?: number;
  /** Ends the reading early; the result is then UNKNOWN. */
  readonly signal?: AbortSignal;
}

interface Verdict {
  readonly summary: string;
  readonly findings: ProbeFinding[];
  readonly queues: readonly PublishedQueue[];
}

/** A source's own timer must not come first, or a timeout would pass for a source that cannot be read. */
const SOURCE_GRACE_MS = 5000;
const SHOWN_NAMES = 5;

/** It never rejects. The result's `flavours` are the published ones, as mpi-start names them: openmpi, mpich2. */
export async function probeEnv(request: EnvRequest, clock: Clock): Promise<ProbeResult> {
  const startedAt = new Date(clock.now()).toISOString();
  const { summary, findings, queues } = await examine(request, clock);
  const host = request.host === undefined ? (queues[0]?.host ?? request.site ?? "") : hostIn(request.host);
  return boundResult({
    probe: "env",
    site: request.site ?? queues[0]?.site ?? host,
    host,
    status: worstStatus(findings.map(({ status }) => status)),
    summary,
    findings,
    flavours: flavoursOf(queues).map((flavour) => ({ flavour, status: "OK" })),
    startedAt,
    endedAt: new Date(clock.now()).toISOString(),
  });
}

async function examine(request: EnvRequest, clock: Clock): Promise<Verdict> {
  const { source, timeoutMs = ENV_TIMEOUT_MS } = request;
  const ended = new AbortController();
  const end = (): void => ended.abort();
  request.signal?.addEventListener("abort", end);
  let reading: Reading;
  try {
    request.signal?.throwIfAborted();
    const limit = { timeoutMs: timeoutMs + SOURCE_GRACE_MS, signal: ended.signal };
    reading = await withDeadline(clock, timeoutMs, readQueues(source, request, limit));
  } catch (error) {
    if (!(error instanceof DeadlineError)) return only("UNKNOWN", "unreadable", `cannot read ${messageOf(error)}`);
    return only(
      "CRITICAL",
      "timeout",
      `timeout: ${addressOf(source)} gave no answer within ${formatDuration(timeoutMs)}`,
    );
  } finally {
    request.signal?.removeEventListener("abort", end);
    end();
  }
  return reading.kind === "found" ? judge(reading.queues, reading.glue, request) : absent(reading.others, request);
}

function absent(others: readonly string[] | undefined, { source, host, site, glue }: EnvRequest): Verdict {
  const what = host === undefined ? `site ${site}` : `${isQueueId(host) ? "queue" : "host"} ${host}`;
  const missing = `${what} is not in ${addressOf(source)}`;
  // A wrong file or base, or a BDII that is still filling, says nothing of the service.
  if (others?.length === 0) {
    return only("UNKNOWN", "unreadable", `${missing}, which has no queue in GLUE ${glue ?? "1.3 or 2"} at all`);
  }
  const names = [...new Set(others)].sort();
  const typed = host === undefined ? (site ?? "") : hostIn(host);
  if (names.includes(typed)) return only("CRITICAL", "not-published", `${missing}: ${typed} has no such queue`);
  const likely = names.find((name) => name.split(".")[0] === typed.split(".")[0]) ?? nearest(typed, names);
  const hint = likely === undefined ? `, which has ${someOf(names)}` : `; did you mean ${likely}?`;
  return only("CRITICAL", "not-published", names.length === 0 ? missing : missing + hint);
}

function judge(published: readonly PublishedQueue[], glue: GlueVersion, { vo, host, site }: EnvRequest): Verdict {
  const subject = host ?? site ?? "the source";
  const queues = published.filter(({ accessRules }) => vo === undefined || admits(accessRules, vo));
  if (queues.length === 0) {
    const rules = someOf([...new Set(published.flatMap(({ accessRules }) => accessRules))]);
    return only("CRITICAL", "no-queue", `no queue of ${subject} admits the VO ${vo}; the access rules are ${rules}`);
  }
  const hasManyHosts = new Set(queues.map((queue) => queue.host)).size > 1;
  const all = queues.flatMap((queue) => judgeQueue(queue, hasManyHosts ? queue.id : queue.name));
  // GLUE 2 often has a share for each VO of one queue.
  const distinct = [...new Map(all.map((finding) => [finding.message, finding])).values()];
  const findings = distinct.sort((one, other) => Number(isCritical(other)) - Number(isCritical(one)));
  const [worst, ...rest] = findings;
  if (worst) {
    const more = rest.length === 0 ? "" : ` (and ${plural(rest.length, "more finding")})`;
    return { summary: worst.message + more, findings, queues };
  }
  const tags = ["MPI-START", ...flavoursOf(queues).map((flavour) => flavour.toUpperCase())].join(", ");
  const summary = `${subject} publishes ${tags} and sane limits for ${plural(queues.length, "queue")} in GLUE ${glue}`;
  return { summary, findings, queues };
}

function isCritical({ status }: ProbeFinding): boolean {
  return status === "CRITICAL";
}

function flavoursOf(queues: readonly PublishedQueue[]): string[] {
  return flavoursIn(queues.flatMap(({ subClusters }) => subClusters.flatMap(({ tags }) => tags)));
}

function someOf(names: readonly string[]): string {
  const more = names.length - SHOWN_NAMES;
  return names.slice(0, SHOWN_NAMES).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function only(status: ProbeFinding["status"], code: string, message: string): Verdict {
  return { summary: message, findings: [{ code, status, message }], queues: [] };
}
