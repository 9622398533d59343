// One contract for both transports, then what only NATS has: permissions, a backlog, and a server that can die.

import { connect } from "@nats-io/transport-node";
import { describe, expect, onTestFinished, test } from "vitest";
import { systemClock } from "../src/base/clock.ts";
import { silentLog } from "../src/base/log.ts";
import { HeadBus } from "../src/bus/head-bus.ts";
import { InProcessBus } from "../src/bus/in-process.ts";
import { NatsHeadTransport } from "../src/bus/nats/head-transport.ts";
import { reconnectDelay } from "../src/bus/nats/link.ts";
import { NatsNodeTransport } from "../src/bus/nats/node-transport.ts";
import { NodeBus } from "../src/bus/node-bus.ts";
import { Spool } from "../src/bus/spool.ts";
import { BusError, MAX_FRAME_BYTES } from "../src/bus/transport.ts";
import { EVENT, HEAD_EVENTS } from "../src/contracts/events.ts";
import { METRIC } from "../src/contracts/readings.ts";
import { TypeRegistry } from "../src/contracts/registry.ts";
import { Authority } from "../src/identity/authority.ts";
import { pkiFiles } from "../src/identity/pki-files.ts";
import { ManualClock } from "./support/manual-clock.ts";
import { natsSite } from "./support/nats.ts";
import { describeWith, needs } from "./support/peers.ts";
import { scratchDir } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const NODES = ["n1", "n2.example.org"];
const types = new TypeRegistry([METRIC, EVENT, ...HEAD_EVENTS]);

const event = (sequence: number, message = `event ${sequence}`) => ({
  type: "event.check.failed",
  time: 1000 + sequence,
  sender: "whoever it claims",
  creator: "analyzer",
  incarnation: "abc",
  sequence,
  payload: { severity: "critical", message },
  replayed: false,
});
const request = (node: string) => ({
  id: "r",
  node,
  effector: "e",
  parameters: 7,
  epoch: 1,
  incarnation: "abc",
  expiresAtMs: 1,
});

async function startHead(transport, handle = (_envelope) => {}, clock = systemClock) {
  const bus = new HeadBus(transport, types, silentLog, clock);
  const heard = [];
  onTestFinished(() => transport.close());
  await bus.start((envelope) => {
    handle(envelope);
    heard.push(envelope);
  });
  return { bus, heard, messages: () => heard.map(({ payload }) => payload.message) };
}

function startNode(transport, dir = scratchDir()) {
  const spool = new Spool(dir, 1 << 20, silentLog);
  const bus = new NodeBus({ transport, spool, types, clock: systemClock, log: silentLog });
  const asked = [];
  bus.start({
    connected() {},
    async request(body) {
      asked.push(body);
      return { kind: "done", result: `${body.node} got ${body.parameters}` };
    },
  });
  onTestFinished(() => bus.close());
  return { bus, spool, asked, transport, connected: () => eventually(() => expect(transport.connected).toBe(true)) };
}

function contract(open) {
  async function running(handle?) {
    const transports = await open();
    const head = await startHead(transports.head, handle);
    const [first, second] = NODES.map((name) => startNode(transports.node(name)));
    await Promise.all([first.connected(), second.connected()]);
    return { head, first, second };
  }

  test("delivers envelopes whole and in order, from the sender that the transport knows", async () => {
    const { head, first, second } = await running();
    await first.bus.send([event(1, "größe\n☃"), event(2)]);
    await second.bus.send([event(1)]);
    await eventually(() => expect(head.heard).toHaveLength(3));
    expect(head.heard).toEqual([
      { ...event(1, "größe\n☃"), sender: "n1" },
      { ...event(2), sender: "n1" },
      { ...event(1), sender: "n2.example.org" },
    ]);
    expect(first.spool.entries()).toEqual([]);
  });

  test("drops a repeat, also out of order, and counts it", async () => {
    const { head, first } = await running();
    for (const sequence of [1, 3, 1, 2, 3, 4]) await first.bus.send([event(sequence)]);
    await eventually(() => expect(head.heard.map(({ sequence }) => sequence)).toEqual([1, 3, 2, 4]));
    expect(head.bus.dropped.duplicate).toBe(2);
  });

  test("drops and counts what is malformed, oversized, unregistered or not a node's to say", async () => {
    const { head, first } = await running();
    const huge = JSON.stringify({ severity: "info", message: "x".repeat(300_000) });
    await first.transport.send(Buffer.from("rubbish"), false);
    await first.transport.send(Buffer.from(`1 abc\n${huge.length} 1 9 sensor event.big\n${huge}\n`), false);
    await first.bus.send([
      { ...event(1), payload: { severity: "dire" } },
      { ...event(2), type: "nosuch.type" },
      { ...event(3), type: "event.repair.drained" },
      event(4),
    ]);
    await eventually(() => expect(head.messages()).toEqual(["event 4"]));
    expect(head.bus.dropped).toEqual({
      malformed: 2,
      oversized: 1,
      unregistered: 1,
      forbidden: 1,
      duplicate: 0,
      flood: 0,
    });
    await expect(first.transport.send(Buffer.alloc(MAX_FRAME_BYTES + 1), false)).rejects.toThrow(BusError);
  });

  test("brings a message again, as history, if the head could not handle it", async () => {
    let failures = 1;
    const { head, first } = await running(({ sequence }) => {
      if (sequence === 2 && failures-- > 0) throw new Error("disk full");
    });
    await first.bus.send([event(1), event(2)]);
    await eventually(() => expect(head.messages()).toEqual(["event 1", "event 2"]));
    expect(head.heard[1].replayed).toBe(true);
  });

  test("a request reaches its node alone, and its reply comes back", async () => {
    const { head, first, second } = await running();
    // The second node is surely subscribed once its report has arrived.
    await second.bus.send([event(1)]);
    expect(await head.bus.request(request(NODES[1]), 20_000)).toEqual({ kind: "done", result: "n2.example.org got 7" });
    expect([first.asked.length, second.asked.length]).toEqual([0, 1]);
  });

  test("a request to a node that is away fails, and is never delivered later", async () => {
    const transports = await open();
    const head = await startHead(transports.head);
    await expect(head.bus.request(request("n1"), 100)).rejects.toThrow(/n1: no answer/);
    const node = startNode(transports.node("n1"));
    await node.connected();
    await node.bus.send([event(1)]);
    await head.bus.request({ ...request("n1"), id: "later" }, 20_000);
    expect(node.asked.map(({ id }) => id)).toEqual(["later"]);
  });

  test("what a node sent before there was a head, even in an earlier run, arrives as history", async () => {
    const transports = await open();
    const dir = scratchDir();
    const earlier = startNode(transports.node("n1"), dir);
    await earlier.bus.send([event(1)]);
    await earlier.bus.send([{ ...event(2), type: "metric.cpu", payload: { values: { count: 4 } } }]);
    await earlier.bus.close();

    const node = startNode(transports.node("n1"), dir);
    const head = await startHead(transports.head);
    await eventually(() => expect(head.heard.map(({ replayed }) => replayed)).toEqual([true, true]));
    await node.bus.send([event(3)]);
    await eventually(() => expect(head.heard[2]).toMatchObject({ sequence: 3, replayed: false }));
    expect(node.spool.entries()).toEqual([]);
  });
}

describe("the in-process transport", () => {
  contract(async () => {
    const bus = new InProcessBus(systemClock);
    return { head: bus, node: (name) => bus.nodeTransport(name) };
  });
});

describeWith([needs.program("nats-server")], "the NATS transport", () => {
  contract(async () => {
    const site = await natsSite(NODES);
    return {
      head: new NatsHeadTransport(site.headLink),
      node: (name) => new NatsNodeTransport(name, site.nodeLink(name)),
    };
  });

  const rawClient = (site, tls) => connect({ servers: `127.0.0.1:${site.port}`, tls, reconnect: false });

  test("a node may use only its own subjects", async () => {
    const site = await natsSite(NODES);
    const head = await startHead(new NatsHeadTransport(site.headLink));
    const client = await rawClient(site, await site.credentialsOf("n1"));
    onTestFinished(() => client.close());
    const refusals = [];
    void (async () => {
      for await (const status of client.status()) {
        if (status.type === "error") refusals.push(`${status.error.operation} ${status.error.subject}`);
      }
    })();

    const publishes = [
      "drover.report.n2~example~org",
      "drover.report.@head",
      "drover.request.n1",
      "$JS.API.STREAM.LIST",
    ];
    const subscriptions = ["drover.request.n2~example~org", "drover.request.*", "drover.report.n1", "_INBOX.>"];
    for (const subject of publishes) client.publish(subject, "1 abc\n");
    for (const subject of subscriptions) client.subscribe(subject, { callback() {} });
    await eventually(() =>
      expect(refusals).toEqual([
        ...publishes.map((subject) => `publish ${subject}`),
        ...subscriptions.map((subject) => `subscription ${subject}`),
      ]),
    );
    expect(head.heard).toEqual([]);
  });

  test("refuses no certificate, a node that is not enrolled, and another authority", async () => {
    const site = await natsSite(NODES);
    const { ca } = await site.credentialsOf("n1");
    const foreign = await Authority.loadOrCreate(pkiFiles(scratchDir(), "head"), "test", Date.now());
    await expect(rawClient(site, { ca })).rejects.toThrow();
    await expect(rawClient(site, await site.credentialsOf("stranger"))).rejects.toThrow(/authorization/i);
    await expect(rawClient(site, await site.credentialsOf("n1", foreign))).rejects.toThrow();
  });

  test("what the bus took while the head was away survives kill -9 of the server, and is history", async () => {
    const site = await natsSite(NODES);
    const before = new NatsHeadTransport(site.headLink);
    await startHead(before);
    await before.close();
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    await node.connected();
    for (let sequence = 1; sequence <= 20; sequence++) await node.bus.send([event(sequence)]);
    expect(node.spool.entries()).toEqual([]);

    site.killServer();
    const head = await startHead(new NatsHeadTransport(site.headLink));
    await eventually(() => expect(head.heard).toHaveLength(20));
    expect(head.heard.every(({ replayed }) => replayed)).toBe(true);
  });

  test("both ends find a server that was killed, and lose nothing meanwhile", async () => {
    const site = await natsSite(NODES);
    const head = await startHead(new NatsHeadTransport(site.headLink));
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    await node.connected();
    for (let sequence = 1; sequence <= 30; sequence++) {
      const sent = node.bus.send([event(sequence)]);
      if (sequence === 10) site.killServer();
      await sent;
    }
    await eventually(() => expect(new Set(head.messages()).size).toBe(30));
    expect(head.heard).toHaveLength(30);
  });

  test("a node, which sends no pings, gives up a silent server when a report is not acknowledged", async () => {
    const site = await natsSite(NODES);
    const head = await startHead(new NatsHeadTransport(site.headLink));
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    await node.connected();
    const thaw = site.freezeServer();
    await node.bus.send([event(1)]);
    const connected = node.transport.connected;
    thaw();
    expect(connected).toBe(false);
    await eventually(() => expect(node.spool.entries()).toEqual([]));
    await eventually(() => expect(head.messages()).toEqual(["event 1"]));
  });

  test("a frame that waits to be stored holds up no other, and comes again unless it was stored", async () => {
    const site = await natsSite(NODES);
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    const stored = { soon: deferred(), never: deferred() };
    const heard = [];
    const listen = async (transport) => {
      onTestFinished(() => transport.close());
      await transport.start(async ({ frame }) => {
        heard.push(Buffer.from(frame).toString());
        return { stored: heard.length > 3 ? undefined : stored[heard.at(-1)]?.promise };
      });
    };
    const first = new NatsHeadTransport(site.headLink);
    await listen(first);
    await node.connected();
    for (const frame of ["never", "soon", "at once"]) await node.transport.send(Buffer.from(frame), false);
    await eventually(() => expect(heard).toEqual(["never", "soon", "at once"]));
    stored.soon.resolve();
    await first.close();

    await listen(new NatsHeadTransport(site.headLink));
    await node.transport.send(Buffer.from("last"), false);
    await eventually(() => expect(heard.slice(3)).toEqual(["never", "last"]));
  });

  test("a backlog of several pulls comes whole and in order", async () => {
    const site = await natsSite(NODES);
    const before = new NatsHeadTransport(site.headLink);
    await startHead(before);
    await before.close();
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    await node.connected();
    const sequences = Array.from({ length: 1000 }, (_, index) => index + 1);
    await Promise.all(sequences.map((sequence) => node.bus.send([{ ...event(sequence), type: "metric.a" }])));
    const head = await startHead(new NatsHeadTransport(site.headLink));
    await eventually(() => expect(head.heard.map(({ sequence }) => sequence)).toEqual(sequences));
  });

  test("reports that a stalled head comes to late are history", async () => {
    const site = await natsSite(NODES);
    let stalledMs = 0;
    const clock = { ...systemClock, monotonic: () => systemClock.monotonic() + stalledMs };
    const transport = new NatsHeadTransport({ ...site.headLink, clock });
    const node = startNode(new NatsNodeTransport("n1", site.nodeLink("n1")));
    const replayed = [];
    const bothSent = deferred();
    onTestFinished(() => transport.close());
    await transport.start(async (delivery) => {
      replayed.push(delivery.replayed);
      await bothSent.promise;
      stalledMs = 60_000;
      return {};
    });
    await node.connected();
    await node.bus.send([event(1)]);
    await eventually(() => expect(replayed).toEqual([false]));
    await node.bus.send([event(2)]);
    bothSent.resolve();
    await eventually(() => expect(replayed).toEqual([false, true]));
  });
});

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

test("a flood of events is cut off and counted, for its sender alone and only while it lasts", async () => {
  const clock = new ManualClock();
  const bus = new InProcessBus(clock);
  const head = await startHead(bus, undefined, clock);
  const [loud, quiet] = NODES.map((name) => startNode(bus.nodeTransport(name)));
  await loud.bus.send(Array.from({ length: 2500 }, (_, index) => event(index + 1)));
  await quiet.bus.send([event(1, "quiet")]);
  await clock.advance(1000);
  await loud.bus.send([event(3000, "later")]);
  expect(head.messages().slice(1999)).toEqual(["event 2000", "quiet", "later"]);
  expect(head.bus.dropped.flood).toBe(500);
});

test("reconnection backs off to ten seconds, and is spread by chance", () => {
  expect([0, 1, 5, 50].map((failures) => reconnectDelay(failures, 1))).toEqual([250, 500, 8000, 10_000]);
  expect(reconnectDelay(50, 0)).toBe(2500);
});
