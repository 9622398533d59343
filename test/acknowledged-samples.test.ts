// kill -9 of a real head in mid-stream, over a real nats-server: no sample that the sender saw acknowledged is lost.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { httpRequest } from "../src/base/http-request.ts";
import { encodeFrames } from "../src/bus/frame.ts";
import { NatsNodeTransport } from "../src/bus/nats/node-transport.ts";
import { STREAM } from "../src/bus/nats/subjects.ts";
import { findConnection } from "../src/client/connection.ts";
import { writeHeadDetails } from "../src/roles/head-details.ts";
import { startDaemon } from "./support/drover.ts";
import { natsSite } from "./support/nats.ts";
import { describeWith, needs } from "./support/peers.ts";
import { freePort } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const NODES = ["n1", "n2", "n3"];
const KILLS = 2;
const ROUND_MS = 100;

describeWith([needs.program("nats-server")], "a head that is killed", () => {
  test("has every acknowledged sample, once, and gives a node's last 360 rounds", async () => {
    const site = await natsSite(NODES);
    const { home } = site;
    writeHeadDetails(home, { site: "test", address: "127.0.0.1" });
    const settings = `batch: local\nlisten: 127.0.0.1:${await freePort()}\nbus: { url: "${site.headLink.url}" }\n`;
    writeFileSync(join(home, "drover.yaml"), settings);
    const startHead = async () => {
      const head = startDaemon(["head"], { env: { DROVER_HOME: home } });
      onTestFinished(() => head.signal("SIGKILL"));
      await head.waitFor(/head is ready/);
      return head;
    };
    const get = async (path: string) => {
      const { url, token, ca } = findConnection(home);
      const headers = { authorization: `Bearer ${token}` };
      return JSON.parse((await httpRequest({ url: `${url}/api/v1${path}`, headers, ca, timeoutMs: 20_000 })).body);
    };
    let head = await startHead();
    const observer = await connect({ servers: `127.0.0.1:${site.port}`, tls: site.headLink.credentials() });
    onTestFinished(() => observer.close());
    const { streams } = await jetstreamManager(observer);
    /** Frames up to here are gone from the bus, so only the archive can have them. */
    const released = async () => (await streams.info(STREAM)).state.first_seq;

    const start = Date.now() - 1_800_000;
    const senders = await Promise.all(NODES.map((node) => startSender(site, node, start)));
    for (let kill = 0; kill < KILLS; kill++) {
      const before = await released();
      await eventually(async () => expect(await released()).toBeGreaterThan(before + 600));
      head.signal("SIGKILL");
      await head.exited;
      head = await startHead();
    }
    const acknowledged = await Promise.all(senders.map((sender) => sender.stop()));

    const expected = NODES.map((node, at) => ({ node, metric: "load.one", points: acknowledged[at] }));
    await eventually(async () => expect(await get("/history?name=load.one")).toEqual(expected), 20_000);
    const last = { ...expected[0], points: acknowledged[0].slice(-360) };
    expect(await get("/nodes/n1/metrics?names=load.one,nothing")).toEqual([last]);
    expect((await get("/nodes/n1/metrics")).map(({ metric }) => metric).sort()).toEqual(["load.five", "load.one"]);
  });
});

/** Sends round after round. `stop` gives the points that the bus has acknowledged. */
async function startSender(site, node: string, start: number) {
  const transport = new NatsNodeTransport(node, site.nodeLink(node));
  onTestFinished(() => transport.close());
  await new Promise<void>((connected) => transport.start({ connected, request: async () => undefined }));
  const send = (envelope) =>
    transport.send(encodeFrames([{ creator: "sensor", incarnation: "a", ...envelope }], () => {})[0], false);
  // This makes the node known.
  await send({ type: "fact.system", time: start, sequence: 0, payload: { kernel: "6.1" } });
  const points = [];
  let isStopped = false;
  const sending = (async () => {
    for (let sequence = 1; !isStopped; sequence++) {
      const time = start + sequence * ROUND_MS;
      const payload = { values: { one: sequence / 7, five: 1 } };
      await send({ type: "metric.load", time, sequence, payload });
      points.push([new Date(time).toISOString(), payload.values.one]);
      await pause(5);
    }
  })();
  const stop = async () => {
    isStopped = true;
    await sending;
    return points;
  };
  onTestFinished(stop);
  return { stop };
}
