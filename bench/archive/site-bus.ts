// A nats-server with a head's configuration, and one connection that stands for all its agents.

import { setTimeout as pause } from "node:timers/promises";
import { type JetStreamManager, jetstreamManager } from "@nats-io/jetstream";
import { connect, createInbox, type Msg, type NatsConnection } from "@nats-io/transport-node";
import type { Closers } from "../../src/base/closers.ts";
import { serverConfigPath } from "../../src/bus/nats/server-config.ts";
import { CONSUMER, nodeOfSubject, replySubject, reportSubject, STREAM } from "../../src/bus/nats/subjects.ts";
import { CONFIGURE, effectorRequest } from "../../src/contracts/requests.ts";
import { pkiFiles, readCredentials } from "../../src/identity/pki-files.ts";
import { natsDir } from "../../src/roles/head-home.ts";
import { Background, until } from "../support/processes.ts";
import { nodeName } from "./workload.ts";

const POLL_MS = 20;

export class SiteBus {
  /** What the head last configured an agent with. */
  settingsVersion: string | undefined;
  private readonly inbox = createInbox();
  private unanswered = 0;
  private refusal: string | undefined;

  private constructor(
    readonly server: Background,
    private readonly connection: NatsConnection,
    private readonly manager: JetStreamManager,
  ) {
    connection.subscribe(this.inbox, { callback: (_, answer) => this.takeAnswer(answer) });
    connection.subscribe("drover.request.*", { callback: (_, request) => this.takeRequest(request) });
  }

  static async start(home: string, endpoint: string, closers: Closers): Promise<SiteBus> {
    const server = new Background({ argv: ["nats-server", "--config", serverConfigPath(natsDir(home))] }, closers);
    await server.says(/Server is ready/);
    // Only the head's certificate may publish under every node's name.
    const tls = { ...readCredentials(pkiFiles(home, "head")) };
    const connection = await connect({ servers: endpoint, tls, reconnect: false, noAsyncTraces: true });
    closers.add(() => connection.close());
    return new SiteBus(server, connection, await jetstreamManager(connection));
  }

  send(node: number, frame: Uint8Array): void {
    this.unanswered += 1;
    this.connection.publish(reportSubject(nodeName(node)), frame, { reply: this.inbox });
  }

  /** A head that fell behind would take the reports for history, and spare itself judging them. */
  async untilBacklogAtMost(frames: number): Promise<void> {
    await this.connection.flush();
    const backlog = async (): Promise<number> =>
      (await this.manager.consumers.info(STREAM, CONSUMER)).num_pending + this.unanswered;
    while ((await backlog()) > frames) await pause(POLL_MS);
    if (this.refusal !== undefined) throw new Error(`the bus refused a frame: ${this.refusal}`);
  }

  untilAllAcknowledged(): Promise<void> {
    return until(
      async () => this.unanswered === 0 && (await this.manager.streams.info(STREAM)).state.messages === 0,
      () => "the head to acknowledge every frame",
    );
  }

  private takeAnswer(answer: Msg): void {
    this.unanswered -= 1;
    if (!answer.string().startsWith('{"stream"')) this.refusal = answer.string();
  }

  private takeRequest(message: Msg): void {
    const { effector, parameters } = effectorRequest.parse(message.json());
    if (effector === CONFIGURE.name) this.settingsVersion = CONFIGURE.parameters.parse(parameters).version;
    const reply = JSON.stringify({ kind: "done", result: null });
    this.connection.publish(replySubject(nodeOfSubject(message.subject)), reply, { headers: message.headers });
  }
}
