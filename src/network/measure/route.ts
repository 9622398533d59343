// The route to a peer, by traceroute or tracepath. Neither needs privilege.

import { isIP } from "node:net";
import { describeFailure, runCommand } from "../../base/command.ts";
import { findProgram } from "../../base/programs.ts";
import type { Link } from "../../contracts/links.ts";
import { TRACERS, type Tracer } from "../settings.ts";
import { SetupError } from "./errors.ts";

export type Route = Link["route"];

const MAX_HOPS = 30;
const TIMEOUT_MS = 20_000;
const FLAGS: Readonly<Record<Tracer, readonly string[]>> = { traceroute: ["-q", "1", "-w", "2"], tracepath: [] };

/** Empty where neither is installed. */
export async function traceRoute(address: string, wanted: Tracer | undefined): Promise<Route> {
  const tracer = wanted ?? TRACERS.find(findProgram);
  if (tracer === undefined) return [];
  const argv = [tracer, "-n", "-m", String(MAX_HOPS), ...FLAGS[tracer], address];
  const result = await runCommand(argv, { timeoutMs: TIMEOUT_MS });
  // Behind a firewall tracepath waits for every hop that is left, so what it has said by the deadline counts.
  const route = result.kind === "not-started" ? [] : parseRoute(result.stdout);
  if (route.length > 0 || result.kind === "timed-out" || (result.kind === "exited" && result.status === 0))
    return route;
  throw new SetupError(describeFailure(tracer, result));
}

/** It ends with the last hop that answered. */
export function parseRoute(output: string): Route {
  const hops = new Map<number, string>();
  for (const [, number, address = ""] of output.matchAll(/^ *(\d{1,2}):? +(\S+)/gm)) {
    if (isIP(address) && !hops.has(Number(number))) hops.set(Number(number), address);
  }
  return Array.from({ length: Math.max(0, ...hops.keys()) }, (_, index) => hops.get(index + 1) ?? null);
}

/** Routers often leave a probe unanswered, so a silent hop is no change. */
export function hasChanged(before: Route, now: Route): boolean {
  return now.some((hop, index) => {
    if (hop === null || hop === before[index]) return false;
    return typeof before[index] === "string" || before.includes(hop);
  });
}
