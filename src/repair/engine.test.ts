import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkState, repairStand } from "../../test/support/repair-stand.ts";
import { SETTLE_MS } from "./claim.ts";

const REASON = "drover: scratch: 97% full (limit 90%)";
const range = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);
const never = () => new Promise(() => {});

async function withDrainedNode(settings = {}) {
  const stand = await repairStand(["n1", "n2"], settings);
  stand.fail("n1");
  await stand.settle();
  expect(stand.nodes.get("n1")).toMatchObject({ drain: true, reason: REASON });
  stand.commands.length = 0;
  return stand;
}

test("a failing node is drained at once, and verified and resumed when it is mended", async () => {
  const stand = await withDrainedNode();
  await stand.round();
  stand.mend("n1");
  await stand.settle();
  expect(stand.commands).toEqual(["resume n1"]);
  expect(await stand.story("n1")).toEqual(["drained", "verifying", "verified", "resumed"]);
  expect(stand.engine.planOf("n1").phase).toBe("none");
});

test("observe mode records what it would do, within the budget, and does nothing", async () => {
  const stand = await repairStand(["n1", "n2"], { mode: "observe", max_drained: 1 });
  stand.fail("n1");
  stand.fail("n2");
  await stand.round();
  await stand.round();
  stand.mend("n1");
  await stand.round();
  expect(stand.commands).toEqual([]);
  expect(await stand.story("n1")).toEqual(["would-drain", "would-resume"]);
  expect(await stand.story("n2")).toEqual(["over-budget", "would-drain"]);
});

test("going back to observe mode stops resumes too", async () => {
  const stand = await withDrainedNode();
  stand.settings.mode = "observe";
  stand.mend("n1");
  await stand.round();
  expect(stand.commands).toEqual([]);
});

test.each(["bmc-Fan 1", "tempé", "a|b", "it's"])(
  "a check called %s drains once, and is known by its reason",
  async (id) => {
    const stand = await repairStand(["n1"]);
    stand.transmit = async (apply) => (stand.commands.length > 3 ? never() : apply());
    stand.fail("n1", id);
    await stand.round();
    expect(stand.commands).toEqual(["drain n1"]);

    const afterLostStore = await repairStand(["n1"]);
    afterLostStore.set("n1", stand.nodes.get("n1"));
    afterLostStore.mend("n1", id);
    await afterLostStore.round();
    expect(afterLostStore.commands).toEqual(["resume n1"]);
  },
);

test("a stream of changes that need nothing does not have the whole site looked over for each", async () => {
  const stand = await repairStand(["n1"]);
  const { clock, options } = stand;
  let [looks, busyMs] = [0, 0];
  const { monotonic } = clock;
  clock.monotonic = () => monotonic() + busyMs;
  options.watched.currentChecks = (name) => {
    looks += 1;
    busyMs += 20;
    return stand.checks.get(name);
  };
  for (let change = 0; change < 100; change++) await stand.settle();
  expect(looks).toBe(1);
  stand.fail("n1");
  await stand.settle();
  await clock.advance(500);
  expect(stand.commands).toEqual(["drain n1"]);
});

describe("which nodes are drained", () => {
  test.each([
    ["busy and planned", { state: "mixed", busy: true }, true],
    ["not responding", { responding: false }, true],
    ["power-saved", { powerSaved: true }, false],
    ["about to reboot", { rebooting: true }, false],
    ["under maintenance", { maintenance: true }, false],
    ["in an unknown state", { understood: false }, false],
    ["down", { down: true, reason: "Not responding" }, false],
    ["drained without a reason", { drain: true }, false],
  ])("%s", async (_, state, drains) => {
    const stand = await repairStand(["n1"]);
    stand.set("n1", state);
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual(drains ? ["drain n1"] : []);
  });

  test.each([
    ["a warning", checkState("scratch", "warning")],
    ["an unknown result", checkState("scratch", "unknown")],
    ["one bad round", checkState("scratch", "ok", "critical")],
    ["a fault that is already clearing", checkState("scratch", "critical", "ok")],
  ])("%s drains nothing", async (_, state) => {
    const stand = await repairStand(["n1"]);
    stand.report("n1", state);
    await stand.round();
    expect(stand.commands).toEqual([]);
  });

  test("a silent agent neither drains nor resumes", async () => {
    const stand = await withDrainedNode();
    stand.silence("n1");
    stand.silence("n2");
    await stand.round(3_600_000);
    expect(stand.commands).toEqual([]);
  });

  test("nothing is done while the batch system cannot be read, and nothing afterwards for a fault that has passed", async () => {
    const stand = await withDrainedNode();
    stand.readable = false;
    stand.fail("n2");
    stand.mend("n1");
    await stand.round();
    expect(stand.commands).toEqual([]);
    stand.mend("n2");
    stand.readable = true;
    await stand.round();
    expect(stand.commands).toEqual(["resume n1"]);
  });
});

describe("other people's drains", () => {
  test.each(["replace DIMM", "NHC: scratch", "drover-check: scratch: full", "drover: testing", "drover: nosuch: x"])(
    "%s is kept while a fault comes and goes",
    async (reason) => {
      const stand = await repairStand(["n1"]);
      stand.set("n1", { drain: true, reason });
      for (const step of [stand.fail, stand.mend, stand.fail, stand.mend]) {
        step("n1");
        await stand.round();
      }
      expect(stand.commands).toEqual([]);
    },
  );

  test("one made since the last poll is seen just before acting", async () => {
    const stand = await repairStand(["n1"]);
    stand.set("n1", { drain: true, reason: "replace DIMM" });
    stand.fail("n1");
    await stand.settle();
    expect(stand.commands).toEqual([]);
  });

  test.each(["replace DIMM", `${REASON} - keep it out`])(
    "a reason changed to %s takes the node over, also across a restart",
    async (reason) => {
      const stand = await withDrainedNode();
      stand.set("n1", { reason });
      stand.mend("n1");
      await stand.settle();
      await stand.restart();
      await stand.round();
      expect(stand.commands).toEqual([]);
      expect(await stand.story("n1")).toContain("taken-over");
    },
  );

  test("one made during the verification is not undone", async () => {
    const stand = await withDrainedNode();
    stand.answer = async () => {
      stand.set("n1", { reason: "replace DIMM" });
      return [];
    };
    stand.mend("n1");
    await stand.round();
    expect(stand.commands).toEqual([]);
  });

  test("Slurm's own note on the reason does not change whose it is", async () => {
    const stand = await withDrainedNode();
    stand.set("n1", { reason: `${REASON} : reboot issued : reboot complete` });
    stand.mend("n1");
    await stand.round();
    expect(stand.commands).toEqual(["resume n1"]);
  });
});

describe("a person's resume", () => {
  test("cancels the plan, and is not fought until the fault has cleared and come back", async () => {
    const stand = await withDrainedNode();
    stand.set("n1", { drain: false, reason: null });
    await stand.round();
    await stand.restart();
    await stand.round(3_600_000);
    expect(stand.commands).toEqual([]);
    expect(await stand.story("n1")).toEqual(["drained", "cancelled"]);
    stand.mend("n1");
    await stand.round();
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1"]);
  });

  test.each([
    ["waits for the budget", (stand) => stand.fail("n2")],
    ["is refused", (stand) => Object.assign(stand, { transmit: () => Promise.reject(new Error("refused")) })],
  ])("still holds after the drain for a passing second fault %s", async (_, obstruct) => {
    const stand = await withDrainedNode({ max_drained: 1 });
    const { transmit } = stand;
    stand.set("n1", { drain: false, reason: null });
    await stand.round();
    obstruct(stand);
    await stand.round();
    stand.fail("n1", "sshd");
    await stand.round();
    stand.mend("n1", "sshd");
    stand.mend("n2");
    stand.transmit = transmit;
    for (let round = 0; round < 3; round++) await stand.round(600_000);
    expect(stand.drained()).toEqual([]);
  });

  test.each([
    ["has stood all along", [], []],
    ["has cleared and come back", ["mend", "fail"], ["n1"]],
  ])("after they took the node over excuses only the same fault; it %s", async (_, steps, drained) => {
    const stand = await withDrainedNode();
    stand.set("n1", { reason: "looking into it" });
    await stand.round();
    for (const step of steps) {
      stand[step]("n1");
      await stand.round();
    }
    stand.set("n1", { drain: false, reason: null });
    await stand.round();
    expect(stand.drained()).toEqual(drained);
  });

  test("does not excuse another fault", async () => {
    const stand = await withDrainedNode();
    stand.set("n1", { drain: false, reason: null });
    await stand.round();
    stand.fail("n1", "sshd");
    await stand.round();
    expect(stand.nodes.get("n1").reason).toMatch(/^drover: sshd: /);
  });
});

describe("before a resume", () => {
  test.each([
    ["a pending reboot, which it would cancel", { rebooting: true }],
    ["power saving", { powerSaved: true }],
    ["a node that does not respond", { responding: false }],
  ])("it waits for %s", async (_, state) => {
    const stand = await withDrainedNode();
    stand.set("n1", state);
    stand.mend("n1");
    await stand.round();
    expect(stand.commands).toEqual([]);
    stand.set("n1", { rebooting: false, powerSaved: false, responding: true });
    await stand.round();
    expect(stand.commands).toEqual(["resume n1"]);
  });

  test.each([
    ["another check fails", async () => [{ id: "gpfs", status: "critical", message: "not mounted" }]],
    ["the cause is unknown", async () => [{ id: "scratch", status: "unknown", message: "timed out" }]],
    ["the agent does not answer", () => Promise.reject(new Error("no answer"))],
  ])("it stays out, and is tried again, if in the verification %s", async (_, answer) => {
    const stand = await withDrainedNode();
    const working = stand.answer;
    stand.answer = answer;
    stand.mend("n1");
    for (let round = 0; round < 5; round++) await stand.round();
    expect(stand.commands).toEqual([]);
    expect(await stand.story("n1")).toEqual(["drained", "verifying", "verify-failed"]);
    stand.answer = working;
    await stand.round(600_000);
    expect(stand.commands).toEqual(["resume n1"]);
  });

  test("the reason follows the check that keeps the node out", async () => {
    const stand = await withDrainedNode();
    stand.fail("n1", "sshd");
    await stand.round();
    expect(stand.commands).toEqual([]);
    stand.mend("n1");
    await stand.round();
    expect(stand.nodes.get("n1").reason).toMatch(/^drover: sshd: /);
    stand.mend("n1", "sshd");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "resume n1"]);
  });
});

describe("the budget", () => {
  test("a share holds for each partition: half of 10 GPU nodes among 100 is 5", async () => {
    const gpus = range("g", 10);
    const stand = await repairStand([...gpus, ...range("c", 90)], { max_drained: "50%" });
    for (const name of gpus) {
      stand.set(name, { partitions: ["gpu"] });
      stand.fail(name);
    }
    await stand.round();
    expect(stand.commands).toEqual(["drain g1,g2,g3,g4,g5"]);
    expect(await stand.story("g6")).toEqual(["over-budget"]);
  });

  test("is never less than one node, and never blocks a resume", async () => {
    const stand = await withDrainedNode({ max_drained: "0%" });
    stand.fail("n2");
    await stand.round();
    expect(stand.drained()).toEqual(["n1"]);
    stand.mend("n1");
    await stand.round();
    expect(stand.commands).toEqual(["resume n1", "drain n2"]);
  });

  test("many faults with different reasons are all drained, a few commands to each reading", async () => {
    const stand = await repairStand(range("n", 30), { max_drained: 25 });
    for (const name of stand.nodes.keys()) stand.fail(name, `check-${name}`);
    await stand.settle();
    expect(stand.drained()).toHaveLength(25);
  });
});

describe("an action of unknown outcome", () => {
  test.each([0, SETTLE_MS - 2000])(
    "that takes effect %i ms after a crash is observed, not sent again",
    async (delay) => {
      const stand = await repairStand(["n1"]);
      stand.transmit = (apply) => new Promise(() => stand.clock.after(delay, apply));
      stand.fail("n1");
      await stand.settle();
      await stand.restart();
      for (let round = 0; round < 60; round++) await stand.round(1000);
      expect(stand.commands).toEqual(["drain n1"]);
      expect(await stand.story("n1")).toEqual(["drained"]);
    },
  );

  test.each([
    ["still there", () => {}, ["drain n1", "drain n1"]],
    ["gone", (stand) => stand.mend("n1"), ["drain n1"]],
  ])("that never took effect leads to a new decision; the fault is %s", async (_, meanwhile, commands) => {
    const stand = await repairStand(["n1"]);
    stand.transmit = never;
    stand.fail("n1");
    await stand.settle();
    await stand.restart();
    stand.transmit = async (apply) => apply();
    meanwhile(stand);
    await stand.round(SETTLE_MS - 1);
    expect(stand.commands).toEqual(["drain n1"]);
    await stand.round(1);
    expect(stand.commands).toEqual(commands);
  });

  test("a resume that took effect before a crash is recorded after it", async () => {
    const stand = await withDrainedNode();
    stand.transmit = (apply) => new Promise(apply);
    stand.mend("n1");
    await stand.settle();
    await stand.restart();
    await stand.round();
    expect(stand.commands).toEqual(["resume n1"]);
    expect((await stand.story("n1")).at(-1)).toBe("resumed");
  });

  test("a refused drain is reported once, and retried ever more slowly", async () => {
    const stand = await repairStand(["n1"]);
    stand.transmit = () => Promise.reject(new Error("permission denied"));
    stand.fail("n1");
    for (let round = 0; round < 60; round++) await stand.round();
    expect(stand.commands).toHaveLength(5);
    expect(await stand.story("n1")).toEqual(["failed"]);
  });

  test("nothing is sent if the intent cannot be stored", async () => {
    const stand = await repairStand(["n1"]);
    stand.options.events.commit = () => Promise.reject(new Error("disk full"));
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual([]);
  });

  test.each(["draining", "drained", "verifying", "resuming"])(
    "a plan that was stored as %s before there were ladders is seen through",
    async (phase) => {
      const stand = await repairStand(["n1"]);
      const plan = JSON.stringify({ phase, checks: ["scratch"], reason: REASON, failures: 2, notBefore: 9e12 });
      await stand.options.store.insertInto("repair_plans").values({ node: "n1", phase, plan }).execute();
      stand.set("n1", { drain: true, reason: REASON });
      await stand.restart();
      await stand.rounds(5);
      expect(stand.commands).toEqual(["resume n1"]);
      expect(await stand.story("n1")).not.toContain("adopted");
    },
  );

  test("a drain in Drover's name is adopted by a head that has lost its store", async () => {
    const stand = await repairStand(["n1"]);
    stand.set("n1", { drain: true, reason: REASON });
    await stand.round();
    expect(await stand.story("n1")).toEqual(["adopted", "verifying", "verified", "resumed"]);
  });
});

describe("adopt_reasons", () => {
  const NHC = "NHC: check_fs_used: /tmp is 97% full";
  async function drainedByNhc(settings = {}, changes = {}) {
    const stand = await repairStand(["n1"], { adopt_reasons: ["NHC:", "kill task failed"], ...settings });
    stand.set("n1", { drain: true, reason: NHC, ...changes });
    return stand;
  }

  test("a listed drain is verified and resumed, but not again if it comes straight back", async () => {
    const stand = await drainedByNhc();
    await stand.round();
    expect(await stand.story("n1")).toEqual(["adopted", "verifying", "verified", "resumed"]);
    stand.set("n1", { drain: true, reason: NHC });
    await stand.restart();
    await stand.round();
    await stand.round(86_400_000);
    expect(stand.commands).toEqual(["resume n1"]);
  });

  test("one that Drover's checks confirm gets Drover's reason", async () => {
    const stand = await drainedByNhc();
    stand.fail("n1");
    await stand.round();
    expect(stand.nodes.get("n1").reason).toBe(REASON);
  });

  test.each([
    ["in observe mode", { mode: "observe" }, {}, checkState("scratch", "ok")],
    ["for another reason", {}, { reason: "replace DIMM, says NHC:" }, checkState("scratch", "ok")],
    ["while a job is stuck on it", {}, { reason: "Kill task failed", busy: true }, checkState("scratch", "ok")],
    ["while any check is unknown", {}, {}, checkState("other", "unknown")],
    ["before its checks have passed for long enough", {}, {}, { ...checkState("scratch", "ok"), settled: false }],
  ])("nothing is resumed %s", async (_, settings, changes, check) => {
    const stand = await drainedByNhc(settings, changes);
    stand.report("n1", check);
    await stand.round();
    expect(stand.commands).toEqual([]);
  });
});

describe("by hand", () => {
  test("an operator's drain names them, is never resumed by Drover, and keeps another's reason", async () => {
    const stand = await withDrainedNode();
    stand.set("n2", { drain: true, reason: "replace DIMM" });
    const results = await stand.byHand.drain(["n1", "n2"], "drover", 'new "PSU"');
    stand.mend("n1");
    await stand.round();
    expect(results.map(({ ok }) => ok)).toEqual([true, true]);
    expect([...stand.nodes.values()].map(({ reason }) => reason)).toEqual(["by drover: new PSU", "replace DIMM"]);
  });

  test("a resume that would cancel a reboot is refused", async () => {
    const stand = await withDrainedNode();
    stand.set("n1", { rebooting: true });
    const results = await stand.byHand.resume(["n1", "n2"], "ops");
    expect(results.map(({ ok }) => ok)).toEqual([false, true]);
    expect(stand.commands).toEqual([]);
  });
});

test("in any interleaving the budget holds, others' drains stay, and every mended node returns", async () => {
  const names = range("n", 5);
  const verbs = ["fail", "mend", "silence", "foreign", "resume", "crash", "blind", "refuse", "wait"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...verbs), fc.constantFrom(...names)), {
    minLength: 20,
    maxLength: 60,
  });
  const property = fc.asyncProperty(steps, async (script) => {
    const stand = await repairStand(names, { max_drained: 2, hold_after: { relapses: 100 } });
    const foreign = new Set<string>();
    const wrongs = [];
    let refusing = false;
    stand.transmit = async (apply, verb, targets) => {
      const unjustified = (name) =>
        foreign.has(name) || stand.checks.get(name)?.[0].status !== (verb === "drain" ? "critical" : "ok");
      wrongs.push(...targets.filter(unjustified));
      if (refusing) throw new Error("refused");
      apply();
    };
    for (const [verb, name] of script) {
      if (["fail", "mend", "silence"].includes(verb)) stand[verb](name);
      if (verb === "foreign") stand.set(name, { drain: true, reason: "replace DIMM" });
      if (verb === "foreign") foreign.add(name);
      if (verb === "resume") stand.set(name, { drain: false, reason: null });
      if (verb === "resume") foreign.delete(name);
      if (verb === "crash") await stand.restart();
      if (verb === "blind") stand.readable = !stand.readable;
      if (verb === "refuse") refusing = !refusing;
      await (verb === "wait" ? stand.round(30_000) : stand.settle());
      expect(stand.drained().length - foreign.size).toBeLessThanOrEqual(2);
    }
    stand.readable = true;
    refusing = false;
    for (const name of names) stand.mend(name);
    for (let round = 0; round < 4; round++) await stand.round(600_000);
    expect(wrongs).toEqual([]);
    expect(stand.drained()).toEqual([...foreign].sort());
  });
  await fc.assert(property, { seed: 3, numRuns: 40 });
});

test("faults that are reported during a long pass share the next, after a rest", async () => {
  const stand = await repairStand(range("n", 3));
  let finish = () => {};
  const sent = new Promise<void>((resolve) => {
    finish = resolve;
  });
  stand.transmit = async (apply, _verb, targets) => {
    if (targets.includes("n1")) await sent;
    apply();
  };
  stand.fail("n1");
  await stand.settle();
  await stand.clock.advance(50);
  stand.fail("n2");
  stand.engine.wake();
  finish();
  await stand.clock.advance(0);
  stand.fail("n3");
  await stand.round(100);
  expect(stand.commands).toEqual(["drain n1", "drain n2,n3"]);
});
