// Tries whether hosts reach each other as MPI needs it: directly, and under their own addresses.
//
// A host greets whoever connects with its name and the caller's address. The name tells it from another machine with the
// same private address, and the address shows NAT.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import { formatDuration } from "../../base/units.ts";
import { onLines } from "../lines.ts";
import type { Finding, Target } from "./calls.ts";
import type { PortRange } from "./settings.ts";

const TARGETS_AT_ONCE = 32;
const MAX_GREETING_BYTES = 200;
/** How much longer than its quickest address a host's others may take. One that drops packets must not cost seconds. */
const HASTY_MS = 150;
const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "the connection is refused",
  EHOSTUNREACH: "no route to the host",
  ENETUNREACH: "no route to the network",
  ECONNRESET: "the connection is reset",
};

export function greeter(name: string): Server {
  return createServer((socket) => {
    socket.on("error", () => {}).end(`${name} ${socket.remoteAddress}\n`, () => socket.destroy());
  });
}

/** Gives the port. */
export async function listen(server: Server, addresses: readonly string[], range?: PortRange): Promise<number> {
  const host = addresses.length === 1 ? addresses[0] : "0.0.0.0";
  const count = range ? range.last - range.first + 1 : 1;
  const offset = randomInt(count);
  for (let tried = 0; tried < count; tried++) {
    try {
      await once(server.listen({ host, port: range ? range.first + ((offset + tried) % count) : 0 }), "listening");
      const bound = server.on("error", () => {}).address();
      if (bound !== null && typeof bound === "object") return bound.port;
    } catch (error) {
      if (codeOf(error) !== "EADDRINUSE") throw error;
    }
  }
  throw new DroverError(range ? `all ports from ${range.first} to ${range.last} are in use` : "no port is free");
}

export async function freePort(range: PortRange): Promise<number> {
  const server = createServer();
  const port = await listen(server, [], range);
  await once(server.close(), "close");
  return port;
}

export function causeOf(error: unknown): string {
  return CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
}

/** It gives up at the first target that cannot be reached, since the job then fails anyway. */
export async function probe(targets: readonly Target[], timeoutMs: number, isPatient: boolean): Promise<Finding> {
  const finding: Finding = { reached: targets.map(() => 0) };
  const waiting = targets.entries();
  const worker = async (): Promise<void> => {
    for (const [index, target] of waiting) {
      const causes = await tryAddresses(target, timeoutMs, isPatient);
      finding.reached[index] = causes.reduce((bits, cause, at) => (cause === undefined ? bits | (1 << at) : bits), 0);
      if (finding.reached[index] === 0 && index < (finding.failure?.target ?? targets.length)) {
        const cause = causes.map((one, at) => `${target.addresses[at]} port ${target.port}: ${one}`).join("; ");
        finding.failure = { target: index, cause };
      }
      if (finding.failure) return;
    }
  };
  await Promise.all(Array.from({ length: TARGETS_AT_ONCE }, worker));
  return finding;
}

/** Why each has failed; undefined for those that have not. */
function tryAddresses(target: Target, timeoutMs: number, isPatient: boolean): Promise<(string | undefined)[]> {
  const enough = new AbortController();
  const timers = [setTimeout(() => enough.abort(), timeoutMs)];
  const tries = target.addresses.map(async (address) => {
    try {
      await expectGreeting(target, address, enough.signal);
      if (!isPatient) timers.push(setTimeout(() => enough.abort(), HASTY_MS));
      return undefined;
    } catch (error) {
      return enough.signal.aborted ? `no answer within ${formatDuration(timeoutMs)}` : causeOf(error);
    }
  });
  return Promise.all(tries).finally(() => timers.forEach(clearTimeout));
}

async function expectGreeting({ name, port }: Target, host: string, signal: AbortSignal): Promise<void> {
  const socket = connect({ host, port, signal });
  try {
    const greeting = await new Promise<string>((resolve, reject) => {
      onLines(socket, MAX_GREETING_BYTES, resolve);
      socket.on("error", reject).on("close", () => resolve(""));
    });
    const [answerer, seenAs = ""] = greeting.split(" ");
    if (answerer !== name) throw new DroverError("something else answers there");
    if (seenAs !== socket.localAddress) {
      throw new DroverError(`the connection from ${socket.localAddress} arrives from ${seenAs}, through NAT`);
    }
  } finally {
    socket.destroy();
  }
}

/** The kernel accepts a connection for a process that is stopped, and for none that has gone. */
export async function isListening(host: string, port: number, timeoutMs: number): Promise<boolean> {
  const socket = connect({ host, port }).on("error", () => {});
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(timeoutMs) });
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
