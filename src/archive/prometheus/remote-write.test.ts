// Queueing, retries and alerts, on the injected clock. test/prometheus.test.ts has the real receivers.

import { uncompress } from "snappyjs";
import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { serveHttp } from "../../../test/support/site-peers.ts";
import { silentLog } from "../../base/log.ts";
import { postWrite } from "./post-write.ts";
import { RemoteWrite } from "./remote-write.ts";
import { PROMETHEUS_KEYS } from "./settings.ts";

const URL = "http://127.0.0.1:1/write";
const NAMES = ["load.one"];
const receivers = (...all) => PROMETHEUS_KEYS.prometheus.parse({ remote_write: all }).remote_write;

function stand(settings = {}) {
  const clock = new ManualClock();
  const far = { outcome: { kind: "taken" }, requests: [], verdicts: [] };
  const remote = new RemoteWrite({
    clock,
    log: silentLog,
    async post(_, body) {
      const text = uncompress(body).toString("latin1");
      const nodes = [...text.matchAll(/node..(n\d+)/gs)].map(([, node]) => node);
      far.requests.push({ at: clock.monotonic(), text, nodes });
      return far.outcome;
    },
    report: ({ results }) => far.verdicts.push(...results),
  });
  remote.configure(receivers({ url: URL, name: "far", ...settings }));
  const add = (node, more = {}) =>
    remote.addRound({ node, group: "load", time: clock.now(), names: NAMES, values: [1], replayed: false, ...more });
  const run = async (seconds) => {
    for (let second = 0; second < seconds; second++) {
      remote.step();
      await clock.advance(1000);
    }
  };
  return { clock, far, remote, add, run, counts: () => remote.counts()[0] };
}

test("a failure is tried again with growing pauses, raises a warning after a while, and loses nothing", async () => {
  const { far, add, run, counts } = stand({ alert_after: "1m" });
  far.outcome = { kind: "try-again", why: "status 503" };
  add("n1");
  await run(60);
  add("n2");
  expect(far.verdicts).toEqual([]);
  await run(2);
  expect(far.requests.map(({ at }) => at / 1000)).toEqual([0, 1, 3, 7, 15, 31, 61]);
  expect(far.verdicts[0]).toEqual({
    id: "remote-write:far",
    status: "warning",
    message: "remote write has failed for 1m: status 503",
  });
  far.outcome = { kind: "taken" };
  await run(31);
  expect(far.requests.slice(-2).map(({ nodes }) => nodes)).toEqual([["n1"], ["n2"]]);
  expect(far.verdicts.at(-1).status).toBe("ok");
  expect(counts()).toMatchObject({ sent: 2, queued: 0, failedRequests: 7 });
});

test("a receiver's own wish for a pause is kept to, except at a stop", async () => {
  const { far, remote, add, run } = stand();
  far.outcome = { kind: "try-again", why: "status 429", afterMs: 45_000 };
  add("n1");
  await run(50);
  await remote.close();
  expect(far.requests.map(({ at }) => at / 1000)).toEqual([0, 45, 50]);
});

test("what is refused is not sent again", async () => {
  const { far, add, run, counts } = stand({ alert_after: "5s" });
  far.outcome = { kind: "refused", status: 401, why: "status 401" };
  add("n1");
  await run(6);
  expect(counts()).toMatchObject({ failedRequests: 1, queued: 0, dropped: { refused: 1 } });
  expect(far.verdicts).toMatchObject([{ status: "warning" }]);
});

test("a full queue gives up its oldest, and requests are of a bounded size", async () => {
  const { far, add, run, counts } = stand({ max_queued: 12_000 });
  far.outcome = { kind: "try-again", why: "down" };
  add("n0");
  await run(1);
  for (let number = 1; number <= 13_000; number++) add(`n${number}`);
  far.outcome = { kind: "taken" };
  await run(5);
  expect(counts()).toMatchObject({ sent: 12_001, queued: 0, dropped: { overflow: 1000 } });
  expect(far.requests.slice(-3).map(({ nodes }) => [nodes[0], nodes.length])).toEqual([
    ["n1001", 5000],
    ["n6001", 5000],
    ["n11001", 2000],
  ]);
});

test("samples that may be refused go apart, in an order that lets them be taken", async () => {
  const { clock, far, add, run, counts } = stand();
  const ago = (seconds) => ({ time: clock.now() - 1000 * seconds, replayed: true });
  add("n1");
  add("n1", ago(10));
  add("n2", ago(20));
  add("n2");
  add("n3", ago(7200));
  add("n4", { time: clock.now() + 3_600_000 });
  await run(1);
  expect(far.requests.map(({ nodes }) => nodes)).toEqual([["n3"], ["n2"], ["n1", "n2"], ["n1"]]);
  expect(counts().dropped).toMatchObject({ clock: 1 });
});

test("a filter chooses by Prometheus's names", async () => {
  const { far, add, run } = stand({ metrics: ["drover_load_*"], except: "*_five" });
  add("n1", { names: ["load.five", "cpu.count", "load.one"], values: [5, 4, 1] });
  await run(1);
  expect(far.requests[0].text.match(/drover_\w+/g)).toEqual(["drover_load_one"]);
  expect(far.requests[0].text).toContain(Buffer.from(Float64Array.of(1).buffer).toString("latin1"));
});

test("a reload keeps what waits, and ends the warning of a receiver that is gone", async () => {
  const { far, remote, add, run, counts } = stand();
  far.outcome = { kind: "try-again", why: "down" };
  add("n1");
  await run(40);
  far.outcome = { kind: "taken" };
  remote.configure(receivers({ url: URL, name: "far", labels: { zone: "west" } }));
  await run(1);
  expect([counts().sent, far.requests.at(-1).text]).toEqual([1, expect.stringContaining("west")]);
  remote.configure([]);
  expect(far.verdicts.at(-1)).toMatchObject({ status: "ok", message: "it is no longer configured" });
});

test("a stop waits only so long for a receiver that hangs", async () => {
  const { clock, far, remote, add } = stand();
  far.outcome = new Promise(() => {});
  add("n1");
  const closed = remote.close();
  await clock.advance(5000);
  await expect(closed).resolves.toBeUndefined();
});

test("5xx and 429 are worth another try, and other statuses are not", async () => {
  const url = await serveHttp((request, _, response) =>
    response.writeHead(Number(request.url.slice(1)), { "retry-after": "7" }).end("no\n"),
  );
  const post = (status, more = {}) => postWrite(receivers({ url: `${url}/${status}`, ...more })[0], Buffer.alloc(0));
  expect(await Promise.all([204, 302, 404, 429, 503].map((status) => post(status)))).toMatchObject([
    { kind: "taken" },
    { kind: "refused" },
    { kind: "refused", why: "status 404 no" },
    { kind: "try-again", afterMs: 7000 },
    { kind: "try-again" },
  ]);
  expect(await post(204, { token_file: "/no/such" })).toEqual({ kind: "try-again", why: "/no/such: no such file" });
});

test.each([
  [{ url: "prometheus:9090" }, "starts with http"],
  [{ url: "http://me:secret@127.0.0.1/" }, "not in the address"],
  [{ metrics: "load.one" }, "such as drover_load_one"],
  [{ labels: { "a-b": "x" } }, "a label's name"],
  [{ labels: { node: "x" } }, "sets the label node itself"],
  [{ headers: { authorization: "x" } }, "token_file"],
  [{ user: "me" }, "go together"],
  [{ user: "me", password: "x", token_file: "/t" }, "either"],
])("%j is refused", (settings, cause) => {
  expect(() => receivers({ url: URL, ...settings })).toThrow(cause);
});

test("a round of some of a sensor's series, as Ganglia gives them, does not mark the others as ended", async () => {
  const { add, run, counts } = stand();
  add("n1", { names: ["load.one", "load.five"], values: [1, 5] });
  await run(1);
  add("n1", { partial: true });
  await run(1);
  expect(counts().sent).toBe(3);
  add("n1");
  await run(1);
  expect(counts().sent).toBe(5);
});
