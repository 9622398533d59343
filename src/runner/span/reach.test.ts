import { connect, createServer, type Server } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { greeter, isListening, listen, probe } from "./reach.ts";
import { dialLead, leadServer } from "./secure.ts";

const HERE = "127.0.0.1";
const PATIENCE_MS = 20_000;

function serve(server: Server): Promise<number> {
  onTestFinished(() => void server.close());
  return listen(server, [HERE]);
}

async function causeAt(port: number, timeoutMs = PATIENCE_MS): Promise<string | undefined> {
  return (await probe([{ name: "wanted", addresses: [HERE], port }], timeoutMs, true)).failure?.cause;
}

test("a host is known by its greeting", async () => {
  const port = await serve(greeter("wanted"));
  expect(await probe([{ name: "wanted", addresses: [HERE], port }], PATIENCE_MS, false)).toEqual({ reached: [1] });
  expect(await causeAt(await serve(greeter("another")))).toMatch(/^127.0.0.1 port \d+: something else answers there$/);
});

test("what talks without end is no host", async () => {
  const port = await serve(createServer((socket) => socket.on("error", () => {}).write("x".repeat(1000))));
  expect(await causeAt(port)).toContain("something else answers there");
});

test("silence is told from an answer, though the process is there", async () => {
  const port = await serve(createServer((socket) => socket.on("error", () => {}).resume()));
  expect(await causeAt(port, 50)).toContain("no answer within 50ms");
  expect(await isListening(HERE, port, PATIENCE_MS)).toBe(true);
});

test.skipIf(process.platform !== "linux")("a changed source address is named as NAT", async () => {
  const port = await serve(greeter("wanted"));
  const gateway = createServer((socket) => connect({ host: HERE, port, localAddress: "127.0.0.2" }).pipe(socket));
  expect(await causeAt(await serve(gateway))).toContain("from 127.0.0.1 arrives from 127.0.0.2, through NAT");
});

test("a range whose ports are taken is named", async () => {
  const port = await serve(createServer());
  await expect(listen(createServer(), [HERE], { first: port, last: port })).rejects.toThrow(
    `all ports from ${port} to ${port} are in use`,
  );
});

test("the lead takes only those that have the key", async () => {
  const key = "1".repeat(64);
  let taken = 0;
  const port = await serve(leadServer(key, PATIENCE_MS, (socket) => socket.end(String(++taken))));
  await expect(dialLead([HERE], { port, key: "2".repeat(64) }, PATIENCE_MS)).rejects.toThrow("not have this job's key");
  expect((await (await dialLead([HERE], { port, key }, PATIENCE_MS)).toArray()).join("")).toBe("1");
});
