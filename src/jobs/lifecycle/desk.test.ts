// Submissions, who sees what, and the lease.

import { spawnSync } from "node:child_process";
import { Readable } from "node:stream";
import { sql } from "kysely";
import { expect, test, vi } from "vitest";
import { ANN, asking, BOB, BrokerStand, orderOf, quiet } from "../../../test/support/broker-stand.ts";
import { sha256 } from "../../../test/support/simulated-job-site.ts";
import { DroverError, NotFoundError } from "../../base/errors.ts";
import { startBroker } from "./broker.ts";
import { LEASE_MS, LeaseHeld, LeaseLost } from "./lease.ts";

const DAY = 86_400_000;

test("the same key gives the same jobs, also at once or after a restart, and is refused for others", async () => {
  const stand = await BrokerStand.up();
  const wishes = Array(11).fill({});
  const [first, second] = await Promise.all([stand.submitAll(wishes, "the key"), stand.submitAll(wishes, "the key")]);
  expect(second).toEqual(first);
  expect([first.jobs[0], first.jobs[10]]).toEqual([`${first.id}00`, `${first.id}10`]);
  await stand.restartAfter(0);
  expect(await stand.submitAll(wishes, "the key")).toEqual(first);
  await expect(stand.submitAll([{}], "the key")).rejects.toThrow(`key was used for ${first.id}, which differs`);
  expect((await stand.submitAll([{ owner: BOB }], "the key")).id).not.toBe(first.id);
  await stand.untilIdle();
  expect([...stand.alpha.runs, ...stand.beta.runs]).toHaveLength(12);
});

test("a submission with one bad job is refused whole", async () => {
  const stand = await BrokerStand.up({ max_open_jobs: 3, max_input_size: 10 });
  await stand.submit({ input: "sixsix" });
  const { spec, inputs } = orderOf({ input: "sixsix", name: "bad" });
  const [file] = inputs;
  const empty = { ...file, bytes: 0, sha256: sha256("") };
  await stand.broker.takeInput(ANN, empty.sha256, Readable.from([]));
  const submit = (given: object[], owner = ANN) =>
    stand.broker.submit(owner, { key: "some key", jobs: [orderOf(), { spec, inputs: given }] });
  await expect(submit([file], BOB)).rejects.toThrow("bad: the input in has not been sent to the broker");
  await expect(submit([{ ...file, bytes: 5 }])).rejects.toThrow("the input in has 6 bytes, not 5");
  await expect(submit([file, empty])).rejects.toThrow("two inputs are named in");
  await expect(submit([{ ...empty, path: "in/x" }, file])).rejects.toThrow("in is both a file and a folder");
  await expect(submit([file, { ...file, path: "b" }])).rejects.toThrow("have 12 B, and may have 10 B");
  await expect(stand.submitAll([{}, {}, {}])).rejects.toThrow("ann may have 3 open jobs (broker.max_open_jobs), has 1");
  expect(await stand.broker.list(asking(ANN, true), { everyone: true, limit: 10 })).toHaveLength(1);
});

test("another's job is not found; an operator sees and cancels it, but reads none of its files", async () => {
  const stand = await BrokerStand.up();
  const { broker } = stand;
  const done = await stand.submit({ input: "secret" });
  await stand.untilIdle();
  const group = await stand.submitAll([{}, {}]);
  const own = await stand.submit({ owner: BOB });
  const listed = async (asker, filter = {}) => (await broker.list(asker, { limit: 10, ...filter })).map(({ id }) => id);
  for (const refused of [
    () => broker.show(asking(BOB), done),
    () => broker.cancel(asking(BOB), group.id),
    () => broker.cancel(asking(BOB), group.jobs[0]),
    () => broker.readOutput(BOB, done, "out"),
    () => broker.readLog(BOB, done, { stream: "stdout", offset: 0 }),
  ]) {
    await expect(refused()).rejects.toSatisfy(
      (e) => e instanceof NotFoundError && /^there is no job \w+$/.test(e.message),
    );
  }
  expect(await broker.hasInput(BOB, sha256("secret"))).toBe(false);
  expect(await listed(asking(BOB), { everyone: true })).toEqual([own]);
  expect(await listed(asking(BOB), { group: group.id })).toEqual([]);
  expect(await listed(asking(BOB, true))).toEqual([own]);
  expect(await listed(asking(BOB, true), { everyone: true, limit: 3 })).toEqual([own, ...group.jobs.toReversed()]);
  expect(await listed(asking(ANN), { states: ["done", "aborted"] })).toEqual([done]);
  expect(await broker.cancel(asking(BOB, true), group.jobs[0])).toMatchObject([{ reason: "cancelled by bob" }]);
  await expect(broker.readOutput(ANN, done, "../out")).rejects.toThrow("has no output ../out");
});

test("output is removed after its time, and later the job and all its rows", async () => {
  const stand = await BrokerStand.up({ keep_outputs: 2 * DAY, keep_jobs: 4 * DAY });
  const id = await stand.submit({ input: "x" });
  await stand.untilIdle();
  const after = async (days: number) => {
    await stand.restartAfter(days * DAY);
    await stand.pass(4000);
  };
  await after(1.9);
  expect(await stand.output(id)).toBe("x");
  await after(0.2);
  expect(await stand.show(id)).toMatchObject({
    state: "done",
    outputs: [],
    warnings: [expect.stringMatching(/removed/)],
  });
  await expect(stand.output(id)).rejects.toThrow("have been removed (broker.keep_outputs)");
  expect(stand.files()).toEqual([]);
  await after(2);
  for (const table of ["jobs", "attempts", "orders", "timeline", "submissions", "inputs"]) {
    expect(await stand.store.selectFrom(`broker_${table}`).selectAll().execute(), table).toEqual([]);
  }
});

test("a second broker is refused while the first lives, and starts at once when it has closed", async () => {
  const stand = await BrokerStand.up();
  const second = startBroker(stand.options()).catch((error) => error);
  await stand.pass(3000);
  expect(await second).toBeInstanceOf(LeaseHeld);
  expect((await second).message).toContain(`(process ${process.pid} on `);
  await stand.restartAfter(0);
  expect((await stand.show(await stand.submit())).state).toBe("scheduled");
});

test("the lease of a dead process is taken at once, and that of a silent machine after a wait", async () => {
  const stand = await BrokerStand.up();
  await sql`update broker_lease set holder = 'dead', pid = ${spawnSync("true").pid}`.execute(stand.store);
  await stand.restartAfter(0);
  await sql`update broker_lease set holder = 'far', host = 'elsewhere'`.execute(stand.store);
  const started = vi.fn();
  void stand.restartAfter(0).then(started);
  await stand.pass(LEASE_MS - 1000);
  expect(started).not.toHaveBeenCalled();
  await stand.pass(2000);
  expect(started).toHaveBeenCalled();
});

test("a broker that has been taken over commits nothing more, and is told", async () => {
  const stand = await BrokerStand.up();
  const onSuperseded = vi.fn();
  await stand.broker.close();
  await stand.start({ onSuperseded });
  const old = stand.broker;
  const id = await stand.submit();
  await stand.start({ takeOver: true });
  await expect(old.cancel(asking(ANN), id)).rejects.toThrow(LeaseLost);
  expect(onSuperseded).toHaveBeenCalledOnce();
  await old.close();
  await stand.untilIdle();
  expect(await stand.outcomes(id)).toEqual(["alpha exited"]);
});

test("while the store cannot be written, nothing is sent or forgotten", async () => {
  const stand = await BrokerStand.up();
  let isFull = false;
  const store = stand.store.withPlugin({
    transformQuery({ node }) {
      if (isFull && node.kind === "InsertQueryNode") throw Object.assign(new Error("full"), { code: "SQLITE_FULL" });
      return node;
    },
    transformResult: async ({ result }) => result,
  });
  await stand.broker.close();
  await stand.start({ store });
  const running = await stand.submit();
  stand.sites = [];
  const waiting = await stand.submit();
  isFull = true;
  stand.sites = [stand.beta];
  await expect(stand.submit()).rejects.toEqual(
    new DroverError("the disk of the broker's store is full", { cause: expect.anything() }),
  );
  await stand.pass(30_000);
  expect([stand.beta.count("submit"), stand.alpha.folders.size]).toEqual([0, 1]);
  isFull = false;
  await quiet();
  await stand.untilIdle();
  expect([await stand.outcomes(running), await stand.outcomes(waiting)]).toEqual([["alpha exited"], ["beta exited"]]);
});
