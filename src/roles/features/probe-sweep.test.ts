import { fastify } from "fastify";
import { serializerCompiler, validatorCompiler } from "fastify-type-provider-zod";
import { expect, onTestFinished, test } from "vitest";
import { MAIN_PARTITION, PAIR_FAILS, pairRuns } from "../../../test/support/pair-stand.ts";
import { repairStand } from "../../../test/support/repair-stand.ts";
import { Closers } from "../../base/closers.ts";
import { findingMigrations, OutsideChecks } from "../../checks/outside-checks.ts";
import { sweepSchema } from "../../probes/sweep/settings.ts";
import { sweepMigrations } from "../../probes/sweep/tables.ts";
import { probeSweepWith } from "./probe-sweep.ts";

const NAMES = ["n1", "n2", "n3", "n4", "n5", "n6"];

/** The feature, with the real repair engine, on a batch system and an MPI that the test plays. */
async function head(repair = {}, sweep = {}) {
  const stand = await repairStand(NAMES, repair);
  const { options, clock } = stand;
  const { store, events, log, influences } = options;
  for (const { up } of Object.values({ ...findingMigrations, ...sweepMigrations })) await up(store);
  const played = { broken: new Set<string>(), slow: new Set<string>(), gate: Promise.resolve(), pairs: [] };
  const partners = new Map<string, string[]>();
  const reservations = {
    list: async () => [...partners.keys()].map((name) => ({ name })),
    create: async (name, nodes) => void partners.set(name, nodes),
    remove: async (name) => void partners.delete(name),
  };
  const means = {
    nodes: async () =>
      [...stand.nodes.values()].map((node) => ({
        ...node,
        reserved: stand.reserved.has(`drover-verify-${node.name}`),
      })),
    partitions: async () => [MAIN_PARTITION],
    async runPairs({ pairs, reservation }) {
      await played.gate;
      return pairs.map(({ first, second }) => {
        played.pairs.push({ first, second, reservation });
        const isIn = (nodes: Set<string>) => nodes.has(first) || nodes.has(second);
        return { first, second, outcome: isIn(played.broken) ? PAIR_FAILS : pairRuns(isIn(played.slow) ? 0.1 : 1) };
      });
    },
  };
  let [outside, api, closers] = [];
  options.watched.currentChecks = (node) => stand.checks.get(node) && [...stand.checks.get(node), ...outside.of(node)];
  async function start() {
    closers = new Closers();
    outside = await OutsideChecks.load({ store, events, clock, log, changed: () => stand.engine.wake() });
    api = fastify().setValidatorCompiler(validatorCompiler).setSerializerCompiler(serializerCompiler);
    api.addHook("onRequest", async (request) => void Object.assign(request, { caller: { name: "ada" } }));
    await probeSweepWith(() => means).start({
      ...{ store, events, clock, log, outside, closers },
      batch: { name: "slurm", reservations },
      batchView: { nodes: stand.nodes },
      config: () => ({ probes: { sweep: sweepSchema().parse(sweep) } }),
      repairs: {
        planOf: (node) => stand.engine.planOf(node),
        wake: () => stand.engine.wake(),
        tryWith: (trials) => void Object.assign(influences, { trials }),
      },
      serve: (routes) => routes(api),
    });
    await api.ready();
  }
  await start();
  onTestFinished(() => closers.close());

  const call = async (method: string, path: string, payload?: object) =>
    (await api.inject({ method, url: `/probe-sweeps${path}`, payload })).json();
  return {
    ...{ stand, played, partners, call },
    faults: (node: string) => outside.of(node).map(({ id, status }) => `${id} ${status}`),
    clear: (node: string) => outside.clear(node, "cleared by ada"),
    phase: (node: string) => stand.engine.planOf(node).phase,
    async sweep(request = {}) {
      const { id } = await call("POST", "", request);
      while ((await call("GET", `/${id}`)).state === "running") await stand.round(1000);
      await stand.round(1000);
      return (await call("GET", `/${id}`)).result;
    },
    async restart() {
      await closers.close();
      await start();
      await stand.restart();
    },
  };
}

test("a named node is drained, tested again each hour without ever being held, and resumed once it passes", async () => {
  const { stand, played, partners, sweep, faults, phase } = await head();
  played.broken.add("n2");
  expect((await sweep()).summary).toBe("n2 breaks MPI; 5 nodes passed in 3 rounds");
  expect(stand.nodes.get("n2").reason).toMatch(/^drover: mpi-broken: openmpi fails with n.*which pass with others/);

  played.pairs.length = 0;
  const minutesPass = async (minutes: number) => {
    stand.clock.stepWall(minutes * 60_000);
    await stand.rounds(2);
  };
  await minutesPass(50);
  expect(played.pairs).toEqual([]);
  for (let hour = 0; hour < 4; hour++) await minutesPass(60);
  expect((await stand.story("n2")).filter((type) => type === "verify-failed").length).toBe(4);
  expect(new Set(played.pairs.map(({ reservation }) => reservation))).toEqual(new Set(["drover-sweep-n2"]));
  expect([phase("n2"), faults("n2")]).toEqual(["drained", ["mpi-broken critical"]]);

  played.broken.clear();
  await minutesPass(60);
  expect([stand.drained(), faults("n2"), phase("n2")]).toEqual([[], [], "none"]);
  expect([stand.reserved.size, partners.size]).toEqual([0, 0]);
});

test("it is tested after each step of its ladder, held at the end, and tested again when it is released", async () => {
  const steps = [{ step: "restart-service", service: "opensm" }, "reboot"];
  const { stand, played, sweep, phase, restart } = await head({ checks: { "mpi-slow": { steps } } });
  played.slow.add("n3");
  await sweep();
  await stand.rounds(12);
  const tried = ["restart-service n3", "reserve n3", "resume n3", "drain n3", "unreserve n3"];
  expect(stand.commands).toEqual(["drain n3", ...tried, "reboot n3"]);

  await restart();
  stand.boot("n3");
  await stand.rounds(12);
  expect([phase("n3"), stand.commands.slice(-4)]).toEqual(["held", tried.slice(1)]);
  expect((await sweep()).findings[0].message).toBe(
    "n3 not tested: it is held until `drover node release`; mpi-slow stands",
  );

  played.slow.clear();
  await stand.byHand.release(["n3"], "ada");
  await stand.rounds(3);
  expect([phase("n3"), stand.drained()]).toEqual(["none", []]);
});

test("after a reboot that mends it, the verification jobs run too", async () => {
  const { stand, played, sweep } = await head({ checks: { "mpi-broken": { steps: ["reboot"] } } });
  const verified = [];
  stand.options.influences.jobs = {
    wanted: (_, after) => after === "boot",
    run: async (node) => ({ ok: verified.push(node) > 0 }),
  };
  played.broken.add("n1");
  await sweep();
  await stand.rounds(6);
  played.broken.clear();
  stand.boot("n1");
  await stand.rounds(3);
  expect([verified, stand.drained()]).toEqual([["n1"], []]);
});

test("a sweep tests the drained nodes too; without an idle partner they stay out", async () => {
  const { stand, played, sweep, faults } = await head();
  played.broken.add("n2");
  await sweep();
  expect((await sweep({ nodes: "n2" })).summary).toMatch(/^n2 breaks MPI/);

  played.broken.clear();
  const others = NAMES.filter((name) => name !== "n2");
  for (const name of others) stand.set(name, { busy: true });
  const alone = await sweep({ nodes: "n2" });
  expect(alone).toMatchObject({ status: "UNKNOWN", summary: expect.stringContaining("no other node is idle") });
  expect([stand.drained(), faults("n2")]).toEqual([["n2"], ["mpi-broken critical"]]);

  for (const name of others) stand.set(name, { busy: false });
  expect((await sweep()).summary).toMatch(/^6 nodes passed/);
  expect(stand.drained()).toEqual([]);
});

test("the budget and the mode hold, and only a pass with the same flavour or a person clears a condition", async () => {
  const { stand, played, sweep, faults, clear, restart } = await head({
    checks: { "mpi-broken": { max_drained: 1 }, "mpi-slow": { mode: "observe" } },
  });
  played.broken.add("n1").add("n4");
  played.slow.add("n6");
  await sweep();
  expect(stand.drained()).toEqual(["n1"]);
  expect(await stand.story("n4")).toContain("over-budget");
  expect(await stand.story("n6")).toContain("would-drain");

  clear("n4");
  await restart();
  expect([faults("n4"), faults("n6")]).toEqual([[], ["mpi-slow critical"]]);
  played.slow.clear();
  await sweep({ nodes: "n[2,3,5,6]", flavour: "mpich" });
  expect(faults("n6")).toEqual(["mpi-slow critical"]);
  await sweep({ nodes: "n[2,3,5,6]" });
  expect(faults("n6")).toEqual([]);
});

test("the schedule keeps its period over a restart", async () => {
  const { stand, played, call, restart } = await head({}, { every: "1d" });
  await stand.clock.advance(120_000);
  expect(await call("GET", "/last")).toMatchObject({ id: 1, actor: null, result: { status: "OK" } });
  await restart();
  await stand.clock.advance(3_600_000);
  expect(played.pairs).toHaveLength(3);
  stand.clock.stepWall(86_400_000);
  await stand.clock.advance(60_000);
  expect(await call("GET", "/last")).toMatchObject({ id: 2 });
});

test("one sweep runs at a time, and one that is cancelled blames nobody", async () => {
  const { stand, played, call, faults } = await head();
  let open = () => {};
  played.gate = new Promise((resolve) => {
    open = resolve;
  });
  played.broken.add("n2");
  await call("POST", "", {});
  await stand.settle();
  expect((await call("POST", "", {})).message).toMatch(/^a sweep is under way \(round 1: 3 pairs\)/);
  const cancelled = call("POST", "/cancel", {});
  await call("GET", "/1");
  await stand.settle();
  open();
  expect(await cancelled).toMatchObject({ state: "aborted", message: "cancelled by ada", result: null });
  expect(faults("n2")).toEqual([]);
});
