import { expect, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { repairStand } from "../../../test/support/repair-stand.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { eventually } from "../../../test/support/wait.ts";
import { EventLog, eventMigrations } from "../../archive/event-log.ts";
import { silentLog } from "../../base/log.ts";
import { Records, verificationMigrations } from "./records.ts";
import { verifySchema } from "./settings.ts";
import { Verifier } from "./verifier.ts";

const NEVER = new AbortController().signal;

/** The real verifier and store, with agents that the test plays. */
async function verifierStand(settings = {}) {
  const clock = new ManualClock();
  const store = await projectStores.open({ ...eventMigrations, ...verificationMigrations });
  const ask = async (node: string, { name }, request) => {
    stand.asked.push(`${name} ${node}`);
    return name === "run-job" ? stand.answer(request) : null;
  };
  const events = new EventLog(store, clock, silentLog);
  const verifier = new Verifier({
    store,
    events,
    clock,
    batch: {},
    ask,
    settings: () => verifySchema().parse(settings),
  });
  const stand = {
    verifier,
    records: new Records(store),
    asked: [] as string[],
    answer: async (_request): Promise<object> => ({}),
    machine: "64 CPUs",
    virtual: false,
    disturbed: undefined as number | undefined,
    /** Each try of the self-test finds the next of these speeds, or problems; the last repeats. */
    async run(node: string, ...finds: (number | string)[]) {
      stand.answer = async () => report(finds.length > 1 ? finds.shift() : finds[0], stand);
      const outcome = await verifier.run(node, undefined, NEVER);
      return outcome.ok ? "passed" : outcome.cause;
    },
  };
  return stand;
}

function report(found: number | string | undefined, { machine, virtual, disturbed }) {
  const figures = [{ name: "speed", value: typeof found === "number" ? found : 100, unit: "Gflop/s" }];
  const problem = typeof found === "string" ? found : undefined;
  const line = JSON.stringify({ machine, virtual, tests: [{ name: "cpu", setup: "", figures, problem, disturbed }] });
  return { kind: "exited", status: problem ? 1 : 0, stdout: `{a prolog}\n${line}\n`, stderr: "", truncated: false };
}

const SLOW = "cpu: speed is 70 Gflop/s (limit 75, 25% below its usual 100)";

test("a slow node goes on failing, until its past is reset", async () => {
  const stand = await verifierStand();
  expect(await stand.run("n1", 100)).toBe("passed");
  for (let count = 0; count < 6; count++) expect(await stand.run("n1", 70)).toBe(SLOW);
  await stand.records.reset("n1");
  expect(await stand.run("n1", 70)).toBe("passed");
});

test("neither a slide nor one lucky run moves what is usual, but a lasting gain does", async () => {
  const stand = await verifierStand();
  for (const speed of [100, 200, 90, 80, 76, 76, 76, 76]) expect(await stand.run("n1", speed)).toBe("passed");
  expect(await stand.run("n1", 70)).toBe(SLOW);
  for (const speed of [160, 160, 160]) await stand.run("n1", speed);
  expect(await stand.run("n1", 100)).toContain("its usual 160");
});

test("a node with no past is judged by three peers that are built alike, and does not learn a poor start", async () => {
  const stand = await verifierStand();
  for (const [index, speed] of [100, 40, 104].entries()) expect(await stand.run(`n${index}`, speed)).toBe("passed");
  const behindPeers = "cpu: speed is 70 Gflop/s (limit 75, 25% below its peers at 100)";
  expect(await stand.run("new", 70)).toBe(behindPeers);
  expect(await stand.run("new", 78)).toBe("passed");
  expect(await stand.run("new", 70)).toBe(behindPeers);

  await stand.records.reset("new");
  expect(await stand.run("new", 70)).toBe("passed");
  stand.machine = "8 CPUs";
  expect(await stand.run("small", 12)).toBe("passed");
  expect(await stand.run("n0", 70)).toBe(SLOW);
});

test("a reset lasts until a run has been learnt from", async () => {
  const stand = await verifierStand();
  for (const node of ["n1", "n2", "n3"]) await stand.run(node, 100);
  await stand.records.reset("slower");
  stand.disturbed = 50;
  expect(await stand.run("slower", 60)).toBe("passed");
  stand.disturbed = undefined;
  expect(await stand.run("slower", 70)).toBe("passed");
});

test("without the self-test, a node is judged by its past and not by nodes that may be built otherwise", async () => {
  const values = [{ name: "rate", pattern: "(\\d+)", tolerance: "10%" }];
  const stand = await verifierStand({ selftest: { enabled: false }, jobs: [{ id: "own", run: ["tool"], values }] });
  const passes = async (node: string, stdout: string) => {
    stand.answer = async () => ({ kind: "exited", status: 0, stdout, stderr: "", truncated: false });
    return (await stand.verifier.run(node, undefined, NEVER)).ok;
  };
  for (const node of ["n1", "n2", "n3"]) await passes(node, "100");
  expect([await passes("small", "50"), await passes("small", "40")]).toEqual([true, false]);
});

test("a slow self-test gets three tries, and a wrong result only one", async () => {
  const stand = await verifierStand();
  await stand.run("n1", 100);
  expect(await stand.run("n1", 30, 50, 99)).toBe("passed");
  expect(await stand.run("n1", 30, 50, 70, 99)).toBe(SLOW);
  expect(await stand.run("n1", "1 wrong product on CPU 3", 100)).toBe("cpu: 1 wrong product on CPU 3");
});

test("a run that other work disturbed is not learnt from, and its failure says so", async () => {
  const stand = await verifierStand();
  stand.disturbed = 50;
  expect([await stand.run("n1", 200), await stand.run("n1", 70)]).toEqual(["passed", "passed"]);
  expect((await stand.records.runs(["n1"], 1))[0]?.message).toBe("cpu 70 Gflop/s (other work took 50% of a CPU)");
  stand.disturbed = undefined;
  await stand.run("n1", 100);
  stand.disturbed = 50;
  expect(await stand.run("n1", 70)).toContain("cpu: other work took 50% of a CPU, and speed is 70");
});

test.each([
  [undefined, "passed"],
  [{ disk: "10%" }, "passed"],
  ["25%", SLOW],
])("a virtual machine that is 30%% slower, with the tolerance %j: %s", async (tolerance, verdict) => {
  const stand = await verifierStand({ selftest: { tolerance } });
  stand.virtual = true;
  await stand.run("n1", 100);
  expect(await stand.run("n1", 70)).toBe(verdict);
});

test("nothing is learnt from a run in which another job failed", async () => {
  const stand = await verifierStand({ jobs: [{ id: "gpu", run: ["diag"], require: ["fine"] }] });
  await stand.run("n1", 100);
  expect(await stand.run("n1", 70)).toBe("gpu: it printed no line that matches fine");
});

test("a job that cannot start is stored as no verdict, and the node does not pass", async () => {
  const stand = await verifierStand({ jobs: [{ id: "gpu", run: ["diag"] }] });
  stand.answer = () => Promise.reject(new Error("n1 does not answer"));
  const cause = "selftest did not start: n1 does not answer";
  expect(await stand.verifier.run("n1", undefined, NEVER)).toEqual({ ok: false, cause, noVerdict: true });
  expect(await stand.records.runs(["n1"], 9)).toMatchObject([{ state: "aborted", message: cause, tests: [] }]);
});

test.each([
  [true, "none"],
  [false, "held"],
])("after five jobs that do not pass, with noVerdict %s, the node's phase is %s", async (noVerdict, phase) => {
  const stand = await repairStand(["n1"]);
  let runs = 0;
  const run = async () => (++runs <= 5 ? { ok: false, cause: "no", noVerdict } : { ok: true });
  stand.options.influences.jobs = { wanted: () => true, run };
  stand.fail("n1");
  await stand.round();
  stand.mend("n1");
  await stand.rounds(60);
  expect([stand.engine.planOf("n1").phase, runs]).toEqual([phase, noVerdict ? 6 : 3]);
});

test("a second run of a node stops the first, and its job", async () => {
  const stand = await verifierStand();
  stand.answer = () => new Promise(() => {});
  const first = stand.verifier.run("n1", undefined, NEVER);
  await eventually(() => expect(stand.asked).toEqual(["run-job n1"]));
  expect(await stand.run("n1", 100)).toBe("passed");
  expect(await first).toMatchObject({ ok: false, cause: "it was stopped" });
  expect(stand.asked).toEqual(["run-job n1", "end-job n1", "run-job n1"]);
});

test("each node keeps its newest 100 runs", async () => {
  const { records } = await verifierStand();
  await records.begin("other", undefined, 0);
  for (let count = 0; count < 102; count++) await records.begin("n1", undefined, count);
  const runs = await records.runs(undefined, 1000);
  expect([runs.length, runs[0]?.id, runs[99]?.id, runs[100]?.node]).toEqual([101, 103, 4, "other"]);
});

test.each([
  [{}, ["boot"]],
  [{ after: "never" }, []],
  [{ after: "repair" }, ["boot", "repair"]],
  [{ after: "always" }, ["boot", "repair", "drain"]],
  [{ selftest: { enabled: false }, jobs: [{ id: "gpu", nodes: "g[1-4]", run: ["diag"] }] }, []],
  [{ selftest: { nodes: "g1" }, jobs: [{ id: "fabric", nodes: "n[1-4]", run: ["bw"] }] }, ["boot"]],
])("with %j, a job is wanted after %j", async (settings, occasions) => {
  const { verifier } = await verifierStand(settings);
  expect((["boot", "repair", "drain"] as const).filter((after) => verifier.wanted("n1", after))).toEqual(occasions);
});
