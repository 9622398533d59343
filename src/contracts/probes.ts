// What the MPI site probes find. Other capabilities learn of it from here, from `probe.result` and from the head.

import * as z from "zod";
import { oneLine } from "../base/text.ts";
import type { MessageType } from "./envelope.ts";

export const PROBES = ["env", "simple", "complex"] as const;
export type ProbeName = (typeof PROBES)[number];
export type JobProbeName = Exclude<ProbeName, "env">;

/** Each at the index of its exit status as a Nagios plugin. */
export const PROBE_STATUSES = ["OK", "WARNING", "CRITICAL", "UNKNOWN"] as const;
export type ProbeStatus = (typeof PROBE_STATUSES)[number];

/** Characters of a text, or items of a list. */
export const PROBE_LIMITS = { name: 255, message: 500, output: 4000, findings: 100, flavours: 16, hosts: 16 } as const;

const name = z.string().max(PROBE_LIMITS.name);
const message = z.string().max(PROBE_LIMITS.message);
const status = z.enum(PROBE_STATUSES);
const time = z.iso.datetime().describe("ISO 8601 UTC");

export const probeFinding = z.object({
  code: name.describe("A stable word for the kind of finding"),
  status,
  message,
  flavour: name.optional(),
  stage: name.optional(),
  queue: name.optional(),
});
export type ProbeFinding = z.infer<typeof probeFinding>;

export const flavourResult = z.object({
  flavour: name,
  status,
  stage: name.optional().describe("Where it failed"),
  output: z.string().max(PROBE_LIMITS.output).optional().describe("The end of what that stage printed"),
  latencyUs: z.number().min(0).optional().describe("One way, between two hosts"),
  bandwidthBytesPerSecond: z.number().min(0).optional(),
  hosts: z.array(name).max(PROBE_LIMITS.hosts).optional(),
  jobId: name.optional(),
  validUntil: time.optional().describe("Of one that is carried over from an earlier result"),
});
export type FlavourResult = z.infer<typeof flavourResult>;

export const probeResult = z.object({
  probe: z.enum(PROBES),
  site: name.describe("As the broker calls it; else as the registry or the directory does"),
  host: name.describe("The service's host; empty where the service is the whole site"),
  status,
  summary: message,
  findings: z.array(probeFinding).max(PROBE_LIMITS.findings),
  flavours: z.array(flavourResult).max(PROBE_LIMITS.flavours),
  startedAt: time,
  endedAt: time,
  validUntil: time.optional().describe("When it no longer says anything of the present; a head always sets it"),
  recordedBy: name.optional().describe("Who handed it to the head; absent for a run of the head's own"),
});
export type ProbeResult = z.infer<typeof probeResult>;

export const PROBE_RESULT: MessageType<ProbeResult> = { name: "probe.result", schema: probeResult, headOnly: true };

const GRAVITY: readonly ProbeStatus[] = ["OK", "WARNING", "UNKNOWN", "CRITICAL"];

/** A known fault outweighs what could not be told. OK if there are none. */
export function worstStatus(statuses: readonly ProbeStatus[]): ProbeStatus {
  return GRAVITY.findLast((candidate) => statuses.includes(candidate)) ?? "OK";
}

/** Whether the service counts as up. */
export function isPassing(outcome: ProbeStatus): boolean {
  return outcome === "OK" || outcome === "WARNING";
}

/** Cuts a result to the limits. Of too many findings or flavours, the gravest stay. */
export function boundResult(result: ProbeResult): ProbeResult {
  return {
    ...withShortNames(result, ["site", "host"]),
    summary: oneLine(result.summary, PROBE_LIMITS.message),
    findings: gravest(result.findings, PROBE_LIMITS.findings).map((finding) => ({
      ...withShortNames(finding, ["code", "flavour", "stage", "queue"]),
      message: oneLine(finding.message, PROBE_LIMITS.message),
    })),
    flavours: gravest(result.flavours, PROBE_LIMITS.flavours).map(boundFlavour),
  };
}

function boundFlavour(flavour: FlavourResult): FlavourResult {
  const { output, hosts } = flavour;
  return {
    ...withShortNames(flavour, ["flavour", "stage", "jobId"]),
    ...(output !== undefined && { output: output.slice(-PROBE_LIMITS.output).replace(/^[\udc00-\udfff]/, "") }),
    ...(hosts && { hosts: hosts.slice(0, PROBE_LIMITS.hosts).map((host) => oneLine(host, PROBE_LIMITS.name)) }),
  };
}

function withShortNames<T extends object>(item: T, keys: readonly (keyof T)[]): T {
  const short = keys.flatMap((key) => {
    const value = item[key];
    return typeof value === "string" ? [[key, oneLine(value, PROBE_LIMITS.name)]] : [];
  });
  return { ...item, ...Object.fromEntries(short) };
}

function gravest<T extends { readonly status: ProbeStatus }>(items: readonly T[], most: number): T[] {
  if (items.length <= most) return [...items];
  return items.toSorted((one, other) => GRAVITY.indexOf(other.status) - GRAVITY.indexOf(one.status)).slice(0, most);
}
