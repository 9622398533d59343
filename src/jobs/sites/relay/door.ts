// The relay's port. Only the holder of a token that has been given out gets past the handshake, and only once.

import { constants, randomBytes, randomInt } from "node:crypto";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type { AddressInfo, Socket } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { createServer, type Server, type TLSSocket } from "node:tls";
import { codeOf, messageOf } from "../../../base/errors.ts";
import type { RelaySettings } from "../../../contracts/site-relay.ts";
import { type Invitation, TLS_SETTINGS } from "../../../runner/relay/invitation.ts";
import { SiteRefused, SiteUnreachable } from "../job-site.ts";

const HANDSHAKE_MS = 10_000;
export const MAX_HANDSHAKES = 256;
const MAX_ADDRESSES = 16;
const LOOPBACK = "127.0.0.1";

interface Pass {
  readonly key: Buffer;
  readonly onEntry: (socket: TLSSocket) => void;
}

export class Door {
  private readonly server: Server;
  /** By the invitation's id. */
  private readonly passes = new Map<string, Pass>();
  private readonly claimed = new WeakMap<TLSSocket, string>();
  /** Connections that have proved nothing yet, oldest first. */
  private readonly strangers = new Map<string, Socket>();

  private constructor(private readonly addresses: readonly string[]) {
    this.server = createServer({
      ...TLS_SETTINGS,
      secureOptions: constants.SSL_OP_NO_TICKET,
      handshakeTimeout: HANDSHAKE_MS,
      noDelay: true,
      pskCallback: (socket, id) => {
        this.claimed.set(socket, id);
        return this.passes.get(id)?.key ?? null;
      },
    });
    this.server.on("connection", (socket: Socket) => this.meet(socket));
    this.server.on("secureConnection", (socket) => this.admit(socket));
    this.server.on("tlsClientError", (_, socket) => socket.destroy());
    // Such as a lack of descriptors, which the runner reports as a failure to connect.
    this.server.on("error", () => {});
  }

  /** `isLocal`: the runners are on this host. */
  static async open({ address, ports }: RelaySettings, isLocal: boolean): Promise<Door> {
    const named = address ?? (isLocal ? LOOPBACK : undefined);
    const door = new Door(named === undefined ? ownAddresses() : [named]);
    await door.listen(named && (await ifOwn(named)), ports);
    return door;
  }

  invite(onEntry: (socket: TLSSocket) => void): Invitation {
    const [id, key] = [randomBytes(12).toString("hex"), randomBytes(32)];
    this.passes.set(id, { key, onEntry });
    const { port } = this.server.address() as AddressInfo;
    return { id, token: key.toString("hex"), host: hostname(), addresses: [...this.addresses], port };
  }

  withdraw({ id }: Invitation): void {
    this.passes.delete(id);
  }

  close(): void {
    this.server.close();
    for (const socket of this.strangers.values()) socket.destroy();
  }

  /** Starts anywhere in the range, since each user of the host may have a relay in it. */
  private async listen(host: string | undefined, ports: RelaySettings["ports"]): Promise<void> {
    const { first, last } = ports ?? { first: 0, last: 0 };
    const count = last - first + 1;
    const start = randomInt(count);
    for (let step = 0; step < count; step++) {
      try {
        await once(this.server.listen({ host, port: first + ((start + step) % count) }), "listening");
        return;
      } catch (cause) {
        if (codeOf(cause) === "EADDRINUSE") continue;
        throw new SiteRefused(`the relay cannot listen on ${hostname()}: ${messageOf(cause)}`, "site", { cause });
      }
    }
    // One may be held by the relay before this one, which is about to exit.
    throw new SiteUnreachable(`every port from ${first} to ${last} is in use on ${hostname()}; widen relay.ports`);
  }

  /** The oldest gives way, so that connections which say nothing cannot keep a runner out. */
  private meet(socket: Socket): void {
    const peer = peerOf(socket);
    this.strangers.set(peer, socket);
    socket.once("close", () => this.strangers.get(peer) === socket && this.strangers.delete(peer));
    const [oldest] = this.strangers;
    if (!oldest || this.strangers.size <= MAX_HANDSHAKES) return;
    this.strangers.delete(oldest[0]);
    oldest[1].destroy();
  }

  private admit(socket: TLSSocket): void {
    const id = this.claimed.get(socket) ?? "";
    const pass = this.passes.get(id);
    this.passes.delete(id);
    this.strangers.delete(peerOf(socket));
    if (pass) pass.onEntry(socket);
    else socket.destroy();
  }
}

function peerOf({ remoteAddress, remotePort, localAddress }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress}`;
}

/** IPv4 first. Those that are good only on one link are of no use without the other host's name for that link. */
function ownAddresses(): string[] {
  const usable = interfaces().filter(({ internal, address }) => !internal && !/^(169\.254\.|fe80:)/i.test(address));
  const addresses = usable.sort((a, b) => a.family.localeCompare(b.family)).map(({ address }) => address);
  return addresses.length > 0 ? addresses.slice(0, MAX_ADDRESSES) : [LOOPBACK];
}

/** Undefined for one that only the nodes know, or that is forwarded here: the relay then listens on all. */
async function ifOwn(name: string): Promise<string | undefined> {
  const { address } = await lookup(name).catch(() => ({ address: "" }));
  const own = interfaces().find((entry) => entry.address === address);
  // Some hosts know their own name as loopback.
  return own && (!own.internal || name === address) ? address : undefined;
}

function interfaces() {
  return Object.values(networkInterfaces()).flatMap((entries = []) => entries);
}
