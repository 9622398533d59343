// From the registry's services to what is asked of the probes, and from a typed name to services.

import { NotFoundError } from "../../base/errors.ts";
import { didYouMean, oneLine, sameName } from "../../base/text.ts";
import type { JobProbeName, ProbeName, ProbeResult } from "../../contracts/probes.ts";
import type { JobProbeRequest } from "../job/request.ts";
import type { Subject } from "../latest-results.ts";
import type { Service, ServiceName } from "../registry/service.ts";
import type { ProbeSettings } from "../settings.ts";

export function subjectOf({ site, host = "" }: ServiceName, probe: ProbeName): Subject {
  return { site, host, probe };
}

/** `env` is the service's latest result of that probe, which names the flavours that it publishes. */
export function jobRequestOf(
  service: Service,
  probe: JobProbeName,
  settings: ProbeSettings,
  env?: ProbeResult,
): JobProbeRequest {
  const { site, host, queue, vo = settings.vo, flavours = env?.flavours.map(({ flavour }) => flavour) } = service;
  const { mpi_start: mpiStart, attributes } = settings;
  return { probe, site, host, queue, vo, flavours, mpiStart, attributes, timeoutMs: settings[probe].timeout };
}

/** Those with that site or host. Throws if there are none. */
export function named<T extends ServiceName>(typed: string, all: readonly T[]): T[] {
  const found = all.filter(({ site, host }) => sameName(site, typed) || sameName(host, typed));
  if (found.length > 0) return found;
  const names = all.flatMap(({ site, host }) => (host ? [site, host] : [site]));
  const hint = didYouMean(typed, names) || "; `probes.services` says which are";
  throw new NotFoundError(`no service called ${oneLine(typed, 100)} is probed${hint}`);
}
