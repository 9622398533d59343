// Both ends of a transfer, over loopback.

import { createServer, request } from "node:http";
import { json } from "node:stream/consumers";
import Fastify from "fastify";
import { serializerCompiler, validatorCompiler } from "fastify-type-provider-zod";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../../../test/support/wait.ts";
import { transferRoute } from "../../api/network-routes.ts";
import { systemClock } from "../../base/clock.ts";
import { Reception } from "../reception.ts";
import { networkSchema } from "../settings.ts";
import { TestSlot } from "../test-slot.ts";
import { BusyError, SetupError } from "./errors.ts";
import { measureWithTransfer } from "./send-transfer.ts";
import { steadyRate } from "./time-arrival.ts";

function senderTo(server) {
  const at = { host: "127.0.0.1", port: server.address().port };
  return (token = "alpha", keys = {}) => {
    const bounds = networkSchema().parse({ transfer_size: "2M", ...keys });
    return measureWithTransfer({ url: `http://${at.host}:${at.port}`, token }, at, bounds, systemClock);
  };
}

async function receiver(keys = {}) {
  const settings = networkSchema().parse(keys);
  const head = { slot: new TestSlot(), sockets: [], skippedMs: 0 };
  const clock = { ...systemClock, monotonic: () => systemClock.monotonic() + head.skippedMs };
  const app = Fastify({ forceCloseConnections: true });
  app.setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
  app.setErrorHandler((error, _, reply) => reply.code(error.statusCode).send({ error: error.message }));
  app.addHook("onRequest", async (request) => {
    request.caller = { name: request.headers.authorization.slice("Bearer ".length) };
  });
  const reception = new Reception(head.slot, () => settings, clock);
  await app.register(async (api) => transferRoute(api, reception), { prefix: "/api/v1" });
  app.server.on("connection", (socket) => head.sockets.push(socket));
  await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close());
  return Object.assign(head, { send: senderTo(app.server), port: app.server.address().port });
}

async function stranger(answer) {
  const server = createServer(answer);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return senderTo(server);
}

test("the receiver's bound on bytes holds whatever the sender wants, also for one that it refuses", async () => {
  const head = await receiver({ transfer_size: "4M", transfers_taken: 1 });
  expect(await head.send("alpha", { transfer_size: "16G" })).toBeGreaterThan(0);
  await expect(head.send("alpha", { transfer_size: "16G" })).rejects.toThrow(BusyError);
  await eventually(() => expect(head.sockets.map(({ destroyed }) => destroyed)).toEqual([true, true]));
  expect(head.sockets[0].bytesRead).toBeLessThan(5 * 2 ** 20);
  expect(head.sockets[1].bytesRead).toBeLessThan(2 ** 20);
});

test("a sender that stalls is cut off at the receiver's time, whatever it asks for", async () => {
  const head = await receiver({ transfer_time: "100ms" });
  const headers = { authorization: "Bearer slow", "content-type": "application/octet-stream", "content-length": 1000 };
  const url = `http://127.0.0.1:${head.port}/api/v1/network/transfer?ms=3600000`;
  const response = await new Promise((resolve) => {
    request(url, { method: "POST", headers }, resolve)
      .on("error", () => {})
      .write("abc");
  });
  expect(await json(response)).toEqual({ bytes: 3, bytesPerSecond: null });
  await eventually(() => expect([head.slot.isTaken, head.sockets[0].destroyed]).toEqual([false, true]));
});

test("a head in another test is busy, and one that takes no transfers says so", async () => {
  const head = await receiver();
  await head.slot.take(() => expect(head.send()).rejects.toThrow(BusyError));
  expect(await head.send()).toBeGreaterThan(0);
  await expect((await receiver({ enabled: false })).send()).rejects.toThrow(/takes no test transfers/);
});

test("a caller has so many transfers an hour, and all together ten times that", async () => {
  const head = await receiver({ transfers_taken: 1 });
  await head.send("alpha");
  await expect(head.send("alpha")).rejects.toThrow("takes only 1 transfer an hour from alpha");
  for (let other = 1; other < 10; other++) await head.send(`other${other}`);
  await expect(head.send("late")).rejects.toThrow("takes only 10 transfers an hour");
  head.skippedMs = 3_600_000;
  expect(await head.send("alpha")).toBeGreaterThan(0);
});

test("a redirect is not followed", async () => {
  const paths = [];
  const send = await stranger((request, response) => {
    paths.push(request.url);
    response.writeHead(307, { location: "/elsewhere" }).end();
  });
  await expect(send()).rejects.toThrow("redirects are not followed");
  expect(paths).toHaveLength(1);
});

test.each(["<html>", '{"bytes":1,"bytesPerSecond":-5}'])("the answer %s is no measurement", async (body) => {
  await expect((await stranger((_, response) => response.end(body)))()).rejects.toThrow(SetupError);
});

test("a peer that never answers is given up", async () => {
  const send = await stranger(() => {});
  await expect(send("alpha", { transfer_time: "100ms", timeout: "100ms" })).rejects.toThrow("no answer within 0.3s");
});

test.each([
  ["slow start", [1, 2, 4, 8, 16, 32, 64, ...Array(10).fill(100)]],
  ["a shaper's burst", [500, ...Array(10).fill(100)]],
  ["a reader that was late", [0, 0, 0, 400, ...Array(10).fill(100)]],
  ["a rush after a lost packet", [100, 100, 100, 100, 100, 0, 0, 100, 300, 100, 100, 100, 100]],
])("%s does not mislead", (_, eachSecond) => {
  const marks = [];
  for (const more of eachSecond) marks.push({ ms: 1000 * marks.length, bytes: more + (marks.at(-1)?.bytes ?? 0) });
  expect(steadyRate(marks, marks.at(-1))).toBe(100);
});
