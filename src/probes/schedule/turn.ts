// When one probe of one service runs next. Pure.
// Results outlive the head, so this goes by the wall clock. A step of that costs one early run at most.

import { isPassing, type ProbeName } from "../../contracts/probes.ts";
import type { Downtime, Service } from "../registry/service.ts";
import type { StoredResult } from "../results.ts";
import type { ProbeSettings } from "../settings.ts";
import { isUnreachable } from "./outcomes.ts";

export interface Situation {
  readonly service: Service;
  readonly settings: ProbeSettings;
  readonly outage: Downtime | undefined;
  readonly now: number;
  /** When the head last took a configuration. */
  readonly configuredAt: number;
  /** The service's latest, valid or not. */
  resultOf(probe: ProbeName): StoredResult | undefined;
}

export type Turn =
  | { readonly state: "due" | "waiting"; readonly at: number; readonly why?: undefined }
  | { readonly state: "downtime"; readonly at: number; readonly why: string }
  | { readonly state: "blocked" | "unscheduled"; readonly at?: undefined; readonly why: string };

/** Before all that are merely overdue. */
const NEVER_RUN = 0;

export function isOn(probe: ProbeName, settings: ProbeSettings): boolean {
  return Number.isFinite(settings[probe].every);
}

export function turnOf(probe: ProbeName, situation: Situation): Turn {
  const { service, settings, outage, now } = situation;
  if (!isOn(probe, settings)) return { state: "unscheduled", why: "it is off" };
  if (outage) return { state: "downtime", at: outage.end, why: outage.reason };
  const why = probe === "env" || service.unreachable !== undefined ? undefined : whyBlocked(situation);
  if (why !== undefined) return { state: "blocked", why };
  const at = dueAt(probe, situation);
  return { state: at <= now ? "due" : "waiting", at };
}

/** With env off, its results may still be handed in. */
function whyBlocked({ settings, now, resultOf }: Situation): string | undefined {
  const env = resultOf("env");
  if (env && Date.parse(env.validUntil) > now) return isPassing(env.status) ? undefined : `env is ${env.status}`;
  return isOn("env", settings) ? "env has yet to run" : undefined;
}

function dueAt(probe: ProbeName, { service, settings, now, configuredAt, resultOf }: Situation): number {
  const last = resultOf(probe);
  if (last === undefined || Date.parse(last.endedAt) > now) return NEVER_RUN;
  const [startedAt, endedAt] = [Date.parse(last.startedAt), Date.parse(last.endedAt)];
  const { every, retry } = settings[probe];
  const usual = startedAt + every;
  if (isUnreachable(last)) return service.unreachable === undefined ? endedAt : usual;
  if (isPassing(last.status)) return usual;
  // UNKNOWN mostly comes from a wrong address or account, which may have been put right.
  if (last.status === "UNKNOWN" && startedAt < configuredAt && configuredAt <= now) return endedAt;
  // A site that runs the simple job again has most likely been mended.
  const simple = probe === "complex" ? resultOf("simple") : undefined;
  if (simple?.status === "OK" && Date.parse(simple.startedAt) > endedAt) return endedAt;
  return Math.min(usual, endedAt + retry);
}
