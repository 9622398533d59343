// A sweep tests idle nodes in pairs, to name those that break or slow MPI.

import * as z from "zod";
import { MPI_FLAVOURS } from "./job-spec.ts";
import { PROBE_STATUSES, probeFinding } from "./probes.ts";

/** The ids of the conditions that a sweep leaves on a node, which `repair.checks` can name. */
export const SWEEP_CHECKS = { broken: "mpi-broken", slow: "mpi-slow" } as const;

const time = z.iso.datetime().describe("ISO 8601 UTC");

const speed = z.object({ latencyUs: z.number().describe("One way"), bandwidthBytesPerSecond: z.number() });
export type Speed = z.infer<typeof speed>;

const sweptNode = z.object({
  node: z.string(),
  verdict: z.enum(["passed", "broken", "slow", "unclear", "untested"]),
  message: z.string(),
  speed: speed.optional().describe("Its best"),
  usual: speed.optional().describe("Of nodes like it"),
  stage: z.string().optional().describe("Where its last test failed"),
  output: z.string().optional().describe("The end of what that test printed"),
});
export type SweptNode = z.infer<typeof sweptNode>;

const badLink = z.object({ nodes: z.tuple([z.string(), z.string()]), message: z.string() });
export type BadLink = z.infer<typeof badLink>;

const sweepResult = z.object({
  status: z.enum(PROBE_STATUSES),
  summary: z.string(),
  findings: z.array(probeFinding),
  flavour: z.enum(MPI_FLAVOURS).optional().describe("Absent if no test got as far as choosing one"),
  rounds: z.number(),
  tests: z.number(),
  nodes: z.array(sweptNode),
  links: z.array(badLink).describe("Pairs that fail together, although each node passes with others"),
});
export type SweepResult = z.infer<typeof sweepResult>;

export const sweepRequest = z.object({
  nodes: z.string().max(100_000).optional().describe("A hostlist; default: probes.sweep.nodes, or all"),
  flavour: z.enum(MPI_FLAVOURS).optional(),
});
export type SweepRequest = z.infer<typeof sweepRequest>;

export const sweepRun = z.object({
  id: z.number(),
  state: z.enum(["running", "done", "aborted"]),
  actor: z.string().nullable().describe("Null for the schedule"),
  message: z.string().describe("What it is doing, or how it ended"),
  startedAt: time,
  endedAt: time.nullable(),
  result: sweepResult.nullable(),
});
export type SweepRun = z.infer<typeof sweepRun>;
