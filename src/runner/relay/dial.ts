// Follows an invitation: tries the relay's addresses, the nearest first, and keeps the one on which it is greeted.

import { BlockList, isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { connect, type TLSSocket } from "node:tls";
import type { Clock } from "../../base/clock.ts";
import { codeOf, DroverError } from "../../base/errors.ts";
import { type Invitation, TLS_SETTINGS } from "./invitation.ts";

export const DIAL_MS = 4000;
const NEXT_ADDRESS_MS = 100;
const NOT_THE_RELAY = "something else answers there";
const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: "refused",
  ECONNRESET: "hung up",
  ENETUNREACH: "no route",
  EHOSTUNREACH: "no route",
  ENOTFOUND: "unknown name",
  EAI_AGAIN: "unknown name",
  EACCES: "forbidden",
  EPERM: "forbidden",
};

export function dial(invitation: Invitation, clock: Clock, signal: AbortSignal): Promise<TLSSocket> {
  const addresses = nearestFirst(invitation.addresses, ownNetworks());
  const sockets = new Set<TLSSocket>();
  const failures = new Map<string, string>();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const settle = (winner?: TLSSocket): void => {
      for (const timer of timers) timer.cancel();
      signal.removeEventListener("abort", giveUp);
      for (const socket of sockets) if (socket !== winner) socket.destroy();
      sockets.clear();
      if (winner) resolve(winner);
      else reject(new DroverError(whyNone(invitation, addresses, failures)));
    };
    const giveUp = (): void => settle();
    const attempt = (address: string): void => {
      const socket = connectTo(address, invitation);
      sockets.add(socket);
      const fail = (cause: string): void => {
        if (!sockets.delete(socket)) return;
        socket.destroy();
        failures.set(address, cause);
        if (failures.size === addresses.length) settle();
      };
      socket.on("error", (error) => fail(causeOf(error)));
      socket.once("close", () => fail("hung up"));
      // Several addresses may lead to the relay. It speaks on one, and hangs up on the others.
      socket.once("data", (greeting: Buffer) => {
        socket.pause().unshift(greeting);
        settle(socket);
      });
    };
    const timers = [
      clock.after(DIAL_MS, giveUp),
      ...addresses.slice(1).map((address, index) => clock.after((index + 1) * NEXT_ADDRESS_MS, () => attempt(address))),
    ];
    signal.addEventListener("abort", giveUp);
    if (addresses[0] !== undefined) attempt(addresses[0]);
  });
}

function connectTo(host: string, { id, token, port }: Invitation): TLSSocket {
  return connect({
    ...TLS_SETTINGS,
    host,
    port,
    pskCallback: () => ({ identity: id, psk: Buffer.from(token, "hex") }),
    // These count only for a server that shows a certificate in place of the token. No authorities are loaded, and
    // the NODE_TLS_REJECT_UNAUTHORIZED that a job may inherit has no say.
    rejectUnauthorized: true,
    ca: [],
    checkServerIdentity: () => new Error(NOT_THE_RELAY),
  }).setNoDelay();
}

function causeOf(error: Error): string {
  const code = codeOf(error) ?? "";
  return CAUSES[code] ?? ("syscall" in error ? code : NOT_THE_RELAY);
}

function whyNone({ host, port }: Invitation, addresses: readonly string[], failures: Map<string, string>): string {
  const tried = addresses.map((address) => `${address}: ${failures.get(address) ?? "no answer"}`);
  return `${hostname()} cannot connect to port ${port} of ${host} (${tried.join("; ")})`;
}

/** `networks` are this host's, as ADDRESS/BITS. */
export function nearestFirst(addresses: readonly string[], networks: readonly string[]): string[] {
  const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");
  const near = new BlockList();
  for (const network of networks) {
    const [address = "", bits] = network.split("/");
    near.addSubnet(address, Number(bits), familyOf(address));
  }
  const isNear = (address: string): boolean => isIP(address) !== 0 && near.check(address, familyOf(address));
  return [...new Set([...addresses.filter(isNear), ...addresses])];
}

function ownNetworks(): string[] {
  return Object.values(networkInterfaces()).flatMap((entries = []) => entries.flatMap(({ cidr }) => cidr ?? []));
}
