// Listens for syslog. Beyond the rate, datagrams are dropped and counted, and connections are made to wait.

import { createSocket, type Socket as UdpSocket } from "node:dgram";
import { createServer, isIPv6, type Server, type Socket } from "node:net";
import type { Clock } from "../../../base/clock.ts";
import { type Endpoint, formatEndpoint } from "../../../base/config-values.ts";
import { codeOf } from "../../../base/errors.ts";
import { MAX_LINE } from "../../logs/line-splitter.ts";
import { Framing } from "./framing.ts";
import type { SyslogSettings } from "./settings.ts";

const MAX_CONNECTIONS = 4096;
const KEEP_ALIVE_MS = 60_000;
const UDP_BUFFER_BYTES = 4 << 20;
const SECOND_MS = 1000;

export class Receiver {
  /** Datagrams, since the start. */
  dropped = 0;
  private udp: UdpSocket | undefined;
  private tcp: Server | undefined;
  private readonly connections = new Set<Socket>();
  private readonly faults = new Map<string, string>();
  private secondEndsAt = 0;
  private spent = 0;

  constructor(
    private readonly settings: SyslogSettings,
    private readonly clock: Clock,
    private readonly take: (message: string) => void,
  ) {}

  /** Opens whatever is not open yet. Gives the reasons why earlier attempts failed. */
  listen(): string[] {
    const { udp, tcp } = this.settings;
    if (udp) this.udp ??= this.listenUdp(udp);
    if (tcp) this.tcp ??= this.listenTcp(tcp);
    return [...this.faults.values()];
  }

  close(): void {
    this.udp?.close();
    this.tcp?.close();
    this.udp = undefined;
    for (const connection of this.connections) connection.destroy();
  }

  private listenUdp(endpoint: Endpoint): UdpSocket {
    const socket = createSocket({ type: isIPv6(endpoint.host) ? "udp6" : "udp4", recvBufferSize: UDP_BUFFER_BYTES });
    socket.on("message", (bytes) => {
      if (this.spend(1) > 0) this.dropped++;
      else this.take(bytes.toString("utf8", 0, MAX_LINE));
    });
    socket.on("error", (error) => {
      if (this.udp !== socket) return;
      this.udp = undefined;
      socket.close();
      this.failed("UDP", endpoint, error);
    });
    return socket.bind(endpoint.port, endpoint.host, () => this.faults.delete("UDP"));
  }

  private listenTcp(endpoint: Endpoint): Server {
    const server = createServer({ keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, (socket) =>
      this.serve(socket),
    );
    server.maxConnections = MAX_CONNECTIONS;
    server.on("error", (error) => {
      this.tcp = undefined;
      server.close();
      this.failed("TCP", endpoint, error);
    });
    return server.listen(endpoint.port, endpoint.host, () => this.faults.delete("TCP"));
  }

  private serve(socket: Socket): void {
    const framing = new Framing();
    const take = (messages: readonly string[]): void => {
      for (const message of messages) this.take(message);
      const waitMs = this.spend(messages.length);
      if (waitMs === 0) return;
      socket.pause();
      const timer = this.clock.after(waitMs, () => {
        socket.off("close", timer.cancel).resume();
      });
      socket.once("close", timer.cancel);
    };
    this.connections.add(socket);
    socket.on("data", (bytes) => take(framing.push(bytes)));
    socket.on("end", () => take(framing.end()));
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.connections.delete(socket));
  }

  /** How long to wait before more may come; 0 within the rate. */
  private spend(messages: number): number {
    const now = this.clock.monotonic();
    if (now >= this.secondEndsAt) {
      this.secondEndsAt = now + SECOND_MS;
      this.spent = 0;
    }
    this.spent += messages;
    return this.spent > this.settings.max_rate ? this.secondEndsAt - now : 0;
  }

  private failed(protocol: string, endpoint: Endpoint, error: Error): void {
    const causes: Record<string, string> = {
      EADDRINUSE: "another program has that port",
      EACCES: "a port below 1024 needs root or CAP_NET_BIND_SERVICE",
    };
    const cause = causes[codeOf(error) ?? ""] ?? error.message;
    this.faults.set(protocol, `cannot listen on ${protocol} ${formatEndpoint(endpoint)}: ${cause}`);
  }
}
