import { expect, test, vi } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { batchNode } from "../../../test/support/repair-stand.ts";
import { projectStores } from "../../../test/support/stores.ts";
import { BatchError, NotRequeueable } from "../../batch/batch-system.ts";
import { hungPolicy, repairSettings } from "../settings.ts";
import { closeUnanswered } from "./ending.ts";
import { LostJobs } from "./lost-jobs.ts";
import { LostRuns, lostRunMigrations } from "./lost-runs.ts";

const NAMES = ["n1", "n2", "n3"];
const ROUND_MS = 30_000;

/** Job 7 runs on three nodes of a batch system that the test plays. */
async function standWith(hung = {}) {
  const clock = new ManualClock();
  const store = await projectStores.open(lostRunMigrations);
  const stand = {
    clock,
    nodes: new Map(NAMES.map((name) => [name, batchNode(name, { busy: true })])),
    job: { id: "7", user: "ann", state: "running", nodes: NAMES, startedAt: 1000 },
    lives: new Map(),
    plans: new Map(),
    obstacles: {},
    commands: [],
    story: [],
    listings: 0,
    beforeReading() {},
    async answer(_how) {
      stand.job = { ...stand.job, state: "pending", nodes: [], startedAt: null };
    },
    set: (name, changes) => stand.nodes.set(name, { ...stand.nodes.get(name), ...changes }),
    silence(name, life = "dead") {
      stand.set(name, { responding: false });
      stand.lives.set(name, life);
    },
    revive(name) {
      stand.set(name, { responding: true });
      stand.lives.delete(name);
    },
    async restart() {
      const runs = await LostRuns.load(store, events, clock.now());
      await closeUnanswered(runs);
      lostJobs = new LostJobs({ ...surroundings, runs });
    },
    async rounds(count = 3) {
      for (let round = 0; round < count; round++) {
        await lostJobs.endLost();
        await lostJobs.clearNodes();
        await clock.advance(ROUND_MS);
      }
    },
  };
  const events = {
    record: ({ type, node }) => stand.story.push(`${type.replace("repair.", "")} ${node}`),
    async commit(list, change) {
      await change?.(store);
      for (const event of list) events.record(event);
    },
  };
  const surroundings = {
    clock,
    events,
    policy: () => hungPolicy(repairSettings.parse({ hung })),
    lastNodes: () => stand.nodes,
    batch: {
      async jobs() {
        stand.listings += 1;
        if (stand.obstacles.unreadable) throw new BatchError("no answer");
        return [stand.job];
      },
      endJobs(ids, how) {
        stand.commands.push(`${how} ${ids}`);
        return stand.answer(how);
      },
      setDown: async (names, reason) => stand.commands.push(`down ${names} ${reason}`),
    },
    async ask(node, _effector, { jobs }) {
      stand.commands.push(`clear ${node} ${jobs}`);
      return "no process was left";
    },
    repairs: {
      planOf: (name) => stand.plans.get(name) ?? { phase: "none" },
      lifeOf: (name) => stand.lives.get(name) ?? "heard",
      whyCutOff: () => stand.obstacles.cutOff,
      whyPaused: () => stand.obstacles.paused,
      whyNotAct: () => stand.obstacles.paused ?? stand.obstacles.observing,
      whySuspended: () => stand.obstacles.incident,
      async readNodes() {
        stand.beforeReading();
        return stand.nodes;
      },
      exclusively: (work) => work(),
    },
  };
  let lostJobs: LostJobs;
  await stand.restart();
  return stand;
}

test("the queue is not listed while all nodes answer", async () => {
  const stand = await standWith();
  await stand.rounds();
  expect(stand.listings).toBe(0);
});

test.each(["requeue", "cancel"])("%s ends the job once, and clears it from its other nodes", async (jobs) => {
  const stand = await standWith({ jobs });
  stand.job.idOnNodes = "9";
  stand.silence("n1");
  await stand.rounds();
  expect(stand.commands).toEqual([`${jobs} 7`, "clear n2 9", "clear n3 9"]);
  const { listings } = stand;
  await stand.rounds();
  expect(stand.listings).toBe(listings);
  stand.revive("n1");
  await stand.rounds(1);
  expect(stand.commands.at(-1)).toBe("clear n1 9");
});

test("a job that loses two nodes at once is requeued once", async () => {
  const stand = await standWith();
  stand.silence("n1");
  stand.silence("n3");
  await stand.rounds();
  expect(stand.commands).toEqual(["requeue 7", "clear n2 7"]);
});

test.each(["unclear", "agent-dead", "heard"])("nothing is done for a node whose life is %s", async (life) => {
  const stand = await standWith();
  stand.silence("n1", life);
  await stand.rounds();
  expect([stand.commands, stand.story]).toEqual([[], []]);
});

test("a node whose power cycle has begun first still counts as dead", async () => {
  const stand = await standWith();
  const climb = { attempts: [{ step: { step: "power-cycle" } }], running: {} };
  stand.plans.set("n1", { phase: "repairing", reason: "drover: hung: silent", climb });
  stand.silence("n1", "unclear");
  await stand.rounds();
  expect(stand.commands[0]).toBe("requeue 7");
});

test("leave does not even list the queue", async () => {
  const stand = await standWith({ jobs: "leave" });
  stand.silence("n1");
  await stand.rounds();
  expect([stand.commands, stand.listings]).toEqual([[], 0]);
});

test.each(["paused", "observing", "cutOff", "incident", "unreadable"])("%s holds it back", async (obstacle) => {
  const stand = await standWith();
  stand.obstacles[obstacle] = "so it is";
  stand.silence("n1");
  await stand.rounds();
  expect(stand.commands).toEqual([]);
  expect(stand.story).toEqual(obstacle === "observing" ? ["would-repair n1"] : []);
  stand.obstacles = {};
  await stand.rounds();
  expect(stand.commands[0]).toBe("requeue 7");
});

test("a node that answers in the fresh listing keeps its job", async () => {
  const stand = await standWith();
  stand.silence("n1");
  stand.beforeReading = () => stand.set("n1", { responding: true });
  await stand.rounds();
  expect(stand.commands).toEqual([]);
});

test("the next run of a job is neither ended nor cleared", async () => {
  const stand = await standWith();
  stand.silence("n1");
  stand.beforeReading = () => {
    stand.job = { ...stand.job, nodes: ["n2", "n4"], startedAt: 2000 };
  };
  await stand.rounds();
  expect(stand.commands).toEqual(["clear n3 7"]);
  expect(stand.story).toEqual(["job-lost n1", "job-cleared n3"]);
});

test("a job that the batch system ended first is cleared where it sticks, once it has had its time", async () => {
  const stand = await standWith({ after: "2m" });
  stand.silence("n1", "unclear");
  await stand.rounds();
  stand.job = { ...stand.job, state: "completing", nodes: ["n3"], startedAt: 5000 };
  stand.set("n1", { down: true, busy: false });
  stand.silence("n1");
  await stand.rounds(4);
  expect(stand.commands).toEqual(["clear n2 7"]);
  await stand.rounds(1);
  expect(stand.commands).toEqual(["clear n2 7", "clear n3 7"]);
});

test("a job that goes on without the node is left alone", async () => {
  const stand = await standWith();
  stand.silence("n3", "unclear");
  await stand.rounds();
  stand.job = { ...stand.job, nodes: ["n1", "n2"] };
  stand.silence("n3");
  await stand.rounds();
  expect([stand.commands, stand.story]).toEqual([[], []]);
});

test.each([
  ["requeue", new NotRequeueable("disabled"), ["requeue 7"], "job-left n1"],
  ["requeue-or-cancel", new NotRequeueable("disabled"), ["requeue 7", "cancel 7"], "job-cancelled n1"],
  ["requeue-or-cancel", new BatchError("timed out"), ["requeue 7"], "job-left n1"],
])("under %s, a requeue that fails with %s", async (jobs, error, commands, last) => {
  const stand = await standWith({ jobs });
  stand.answer = async (how) => how === "requeue" && Promise.reject(error);
  stand.silence("n1");
  await stand.rounds();
  expect(stand.commands).toEqual(commands);
  expect(stand.story.at(-1)).toBe(last);
});

test.each([
  ["requeue", []],
  ["requeue-or-cancel", ["cancel 7"]],
])("under %s, a job that keeps losing nodes is not requeued for ever", async (jobs, finally_) => {
  const stand = await standWith({ jobs, max_requeues: 2 });
  for (const startedAt of [1000, 2000, 3000]) {
    stand.job = { ...stand.job, state: "running", nodes: ["n1"], startedAt };
    stand.silence("n1");
    await stand.rounds();
    await stand.restart();
  }
  expect(stand.commands).toEqual(["requeue 7", "requeue 7", ...finally_]);
});

test("a command that was on its way at a crash is not sent again, and the clearing goes on", async () => {
  const stand = await standWith();
  stand.answer = () => new Promise(() => {});
  stand.silence("n1");
  void stand.rounds(1);
  await vi.waitFor(() => expect(stand.story).toEqual(["job-requeued n1"]));
  await stand.restart();
  await stand.rounds();
  expect(stand.commands).toEqual(["requeue 7"]);
  expect(stand.story).toEqual(["job-requeued n1", "job-left n1"]);
  stand.job = { ...stand.job, state: "pending", nodes: [], startedAt: null };
  await stand.rounds();
  expect(stand.commands).toEqual(["requeue 7", "clear n2 7", "clear n3 7"]);
});

test("a silent survivor is given up after a day", async () => {
  const stand = await standWith();
  stand.lives.set("n2", "agent-dead");
  stand.silence("n1");
  await stand.rounds();
  await stand.clock.advance(86_400_000);
  await stand.rounds();
  expect(stand.story).toEqual(["job-requeued n1", "job-cleared n3", "job-not-cleared n1"]);
});

test.each([
  ["nobody", {}, ["down n1 Not responding"]],
  ["Drover", { drain: true, reason: "drover: hung: silent" }, ["down n1 drover: hung: silent"]],
  ["a person", { drain: true, reason: "replace DIMM" }, []],
])("a dead node that holds up an ended job, drained by %s", async (who, state, commands) => {
  const stand = await standWith();
  if (who === "Drover") stand.plans.set("n1", { phase: "held", reason: state.reason });
  stand.job = { ...stand.job, state: "completing", nodes: ["n1"] };
  stand.set("n1", { onlyCompleting: true, ...state });
  stand.silence("n1");
  await stand.rounds();
  expect(stand.commands).toEqual(commands);
});
