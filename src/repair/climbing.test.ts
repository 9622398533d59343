import { describe, expect, test } from "vitest";
import { checkState, repairStand } from "../../test/support/repair-stand.ts";

const REASON = "drover: scratch: 97% full (limit 90%)";
const HOUR = 3_600_000;
const never = () => new Promise(() => {});

async function withLadder(steps, settings = {}, names = ["n1", "n2"], batch = {}) {
  const stand = await repairStand(names, { settle: "0s", ...settings }, batch);
  stand.ladders.scratch = steps;
  return stand;
}
const phaseOf = (stand, name = "n1") => stand.engine.planOf(name).phase;
const sent = (stand, verb) => stand.commands.filter((command) => command.startsWith(`${verb} `));

test("a step that mends the fault ends the ladder", async () => {
  const stand = await withLadder(["clean-up", "reboot"]);
  stand.perform = async (name) => {
    stand.mend(name);
    return "removed 3 files";
  };
  stand.fail("n1");
  await stand.rounds(2);
  expect(stand.commands).toEqual(["drain n1", "clean-up n1", "resume n1"]);
  expect(await stand.story("n1")).toEqual(["drained", "step", "step-done", "verifying", "verified", "resumed"]);
});

test("each step has its tries, and at the end the node is held until it is released", async () => {
  const stand = await withLadder([{ step: "clean-up", tries: 2 }, "remount"]);
  stand.fail("n1");
  await stand.rounds(60);
  expect(stand.commands).toEqual(["drain n1", "clean-up n1", "clean-up n1", "remount n1"]);
  expect(stand.engine.planOf("n1")).toMatchObject({
    phase: "held",
    note: "scratch: tried clean-up, remount; the last: scratch still fails after it",
  });

  stand.mend("n1");
  await stand.restart();
  await stand.round(HOUR);
  expect(stand.drained()).toEqual(["n1"]);
  const results = await stand.byHand.release(["n1", "n2"], "ops");
  await stand.round();
  expect(results.map(({ ok }) => ok)).toEqual([true, false]);
  expect(stand.drained()).toEqual([]);
});

test("a node that is released just after it was mended is not held again for its check's last result", async () => {
  const stand = await withLadder(["hold"]);
  stand.fail("n1");
  await stand.round();
  expect(phaseOf(stand)).toBe("held");
  stand.answer = async () => [{ id: "scratch", status: "ok", message: "fine" }];
  await stand.byHand.release(["n1"], "ops");
  await stand.round();
  stand.mend("n1");
  await stand.rounds(4);
  expect(stand.drained()).toEqual([]);
});

test("a step that never answers ends at its deadline, and is not sent again after a crash", async () => {
  const stand = await withLadder([{ step: "remount", deadline: "50s" }, "clean-up"]);
  stand.perform = never;
  stand.fail("n1");
  await stand.round();
  await stand.restart();
  await stand.rounds(4);
  expect(stand.commands).toEqual(["drain n1", "remount n1"]);
  await stand.round();
  expect(stand.commands).toEqual(["drain n1", "remount n1", "clean-up n1"]);
});

test("a fault has to stand for a while before its first step", async () => {
  const stand = await withLadder(["reboot"], { settle: "30s" });
  stand.fail("n1");
  await stand.rounds(3);
  expect(stand.commands).toEqual(["drain n1"]);
  await stand.round();
  expect(stand.commands).toEqual(["drain n1", "reboot n1"]);
});

test("of two faults the milder step comes first, and one reboot serves both", async () => {
  const stand = await withLadder(["reboot"]);
  stand.ladders.sshd = ["restart-service", "reboot"];
  stand.fail("n1");
  stand.fail("n1", "sshd");
  await stand.rounds(15);
  stand.boot("n1", "critical");
  stand.fail("n1", "sshd");
  await stand.rounds(15);
  expect(stand.commands).toEqual(["drain n1", "restart-service n1", "reboot n1"]);
  expect(phaseOf(stand)).toBe("held");
});

describe("running jobs", () => {
  test("finish first", async () => {
    const stand = await withLadder(["clean-up"]);
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.rounds(3, 24 * HOUR);
    expect(stand.commands).toEqual(["drain n1"]);
    stand.set("n1", { busy: false });
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "clean-up n1"]);
  });

  test.each([
    [{ step: "clean-up", jobs: "ignore" }, ["clean-up n1"]],
    [{ step: "reboot", jobs: "ignore" }, []],
    [{ step: "reboot", jobs: "requeue" }, ["requeue n1", "reboot n1"]],
    [{ step: "reboot", jobs: "cancel", grace: "1m" }, ["cancel n1", "reboot n1"]],
    [{ step: "reboot", jobs: "cancel", grace: "2m" }, []],
  ])("unless the step says %o", async (step, commands) => {
    const stand = await withLadder([step]);
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.rounds(11);
    expect(stand.commands.slice(1)).toEqual(commands);
  });

  test("that cannot be requeued are reported once, and waited for", async () => {
    const stand = await withLadder([{ step: "reboot", jobs: "requeue" }]);
    stand.transmit = async (apply, verb) => (verb === "requeue" ? Promise.reject(new Error("disabled")) : apply());
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.rounds(30);
    expect(sent(stand, "reboot")).toEqual([]);
    expect(await stand.story("n1")).toEqual(["drained", "ending-jobs", "failed"]);
  });
});

describe("a reboot", () => {
  async function rebooting(settings = {}, steps = ["reboot"]) {
    const stand = await withLadder(steps, settings);
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "reboot n1"]);
    stand.commands.length = 0;
    return stand;
  }

  test("keeps the node out until it is in a new boot, even if its checks pass", async () => {
    const stand = await rebooting();
    stand.mend("n1");
    await stand.restart();
    await stand.rounds(10);
    expect(stand.commands).toEqual([]);
    stand.boot("n1");
    await stand.round();
    expect(stand.commands).toEqual(["resume n1"]);
  });

  test.each([
    [{ onlyCompleting: true }, ["down n1"]],
    [{}, []],
  ])(
    "that is held up by jobs that are %o is forced after five minutes, and only if none runs",
    async (state, commands) => {
      const stand = await rebooting();
      stand.set("n1", { busy: true, ...state });
      await stand.rounds(4, 60_000);
      expect(stand.commands).toEqual([]);
      await stand.rounds(4, 60_000);
      expect(stand.commands).toEqual(commands);
    },
  );

  test("that outlasts Slurm's patience has its drain put back", async () => {
    const stand = await rebooting();
    stand.silence("n1");
    stand.set("n1", { drain: false, rebooting: false, reason: `${REASON} : reboot issued : reboot timed out` });
    await stand.rounds(3);
    expect(stand.commands).toEqual(["drain n1"]);
    stand.boot("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "resume n1"]);
  });

  test.each([
    [["reboot"], []],
    [["reboot", "power-cycle"], ["cycle n1"]],
  ])("that never ends fails at its deadline; the ladder is %j", async (steps, commands) => {
    const stand = await rebooting({}, steps);
    stand.freeze("n1");
    stand.set("n1", { rebooting: false });
    await stand.rounds(14, 60_000);
    expect(stand.commands).toEqual([]);
    await stand.rounds(20, 60_000);
    expect(stand.commands).toEqual(commands);
    expect(phaseOf(stand)).toBe("held");
  });

  test("is cancelled by a person's resume while it waits for jobs", async () => {
    const stand = await withLadder(["reboot"]);
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.round();
    stand.set("n1", { busy: false, drain: false, reason: null });
    await stand.rounds(3);
    expect(stand.commands).toEqual(["drain n1"]);
  });

  test("is not made on the old result of a slow check that passes by now", async () => {
    const stand = await withLadder(["reboot"]);
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.round();
    const { answer } = stand;
    stand.answer = async () => [{ id: "scratch", status: "ok", message: "fine" }];
    stand.set("n1", { busy: false });
    await stand.rounds(10);
    expect(stand.commands).toEqual(["drain n1"]);
    stand.answer = answer;
    await stand.rounds(4);
    expect(stand.commands).toEqual(["drain n1", "reboot n1"]);
    expect(await stand.story("n1")).toEqual(["drained", "waiting", "waiting", "step"]);
  });

  test("is made although the node is too sick to run its checks on demand", async () => {
    const stand = await withLadder(["reboot"]);
    stand.answer = () => Promise.reject(new Error("no answer"));
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "reboot n1"]);
  });

  test("that was stored but never sent is decided anew", async () => {
    const stand = await withLadder(["reboot"]);
    stand.transmit = async (apply, verb) => (verb === "reboot" ? never() : apply());
    stand.fail("n1");
    await stand.round();
    await stand.restart();
    stand.mend("n1");
    await stand.rounds(4);
    expect(stand.commands).toEqual(["drain n1", "reboot n1", "resume n1"]);
  });

  test("that is refused holds the node, and says so", async () => {
    const stand = await withLadder(["reboot"]);
    stand.transmit = async (apply, verb) =>
      verb === "reboot" ? Promise.reject(new Error("no RebootProgram")) : apply();
    stand.fail("n1");
    await stand.rounds(5);
    expect(stand.engine.planOf("n1")).toMatchObject({
      phase: "held",
      note: expect.stringMatching(/no RebootProgram$/),
    });
  });

  test("goes through the agent where the batch system has none", async () => {
    const stand = await withLadder(["reboot"], {}, ["n1"], { reboots: false });
    stand.fail("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "agent-reboot n1"]);
  });
});

describe("a node that keeps coming back", () => {
  async function failAndReboot(stand) {
    stand.fail("n1");
    await stand.round();
    if (stand.nodes.get("n1").rebooting) stand.boot("n1");
    await stand.round(2 * HOUR);
    await stand.restart();
  }

  test("is held after two reboots in a day, across restarts", async () => {
    const stand = await withLadder(["reboot"]);
    for (let time = 0; time < 3; time++) await failAndReboot(stand);
    expect(sent(stand, "reboot")).toHaveLength(2);
    expect(stand.engine.planOf("n1").note).toBe("scratch: it fails again after 2 reboots within 1d");
  });

  test("is not held for reboots outside the window", async () => {
    const stand = await withLadder(["reboot"], { hold_after: { within: "3h" } });
    for (let time = 0; time < 4; time++) await failAndReboot(stand);
    expect(sent(stand, "reboot")).toHaveLength(4);
  });

  test("is held for relapses even with no ladder", async () => {
    const stand = await withLadder([], { checks: { scratch: { hold_after: { relapses: 2 } } } });
    for (const step of ["fail", "mend", "fail", "mend", "fail", "mend"]) {
      stand[step]("n1");
      await stand.round();
    }
    expect(sent(stand, "resume")).toHaveLength(2);
    expect(phaseOf(stand)).toBe("held");
  });
});

describe("modes and limits", () => {
  const names = ["c1", "c2", "g1", "g2"];
  async function allFailing(settings, steps = []) {
    const stand = await withLadder(steps, settings, names);
    for (const name of ["g1", "g2"]) stand.set(name, { partitions: ["GPU"] });
    for (const name of names) stand.fail(name);
    await stand.rounds(2);
    return stand;
  }

  test.each([
    [{ mode: "observe", partitions: { gpu: { mode: "act" } } }, ["g1", "g2"]],
    [{ partitions: { gpu: { mode: "observe" } } }, ["c1", "c2"]],
    [{ mode: "observe", checks: { scratch: { mode: "act" } } }, names],
    [{ checks: { scratch: { mode: "act" } }, partitions: { gpu: { mode: "observe" } } }, ["c1", "c2"]],
    [{ partitions: { gpu: { max_drained: 1 } } }, ["c1", "c2", "g1"]],
    [{ checks: { scratch: { max_drained: "25%" } } }, ["c1"]],
    [{ max_drained: 2, partitions: { main: { mode: "observe" } } }, ["g1", "g2"]],
  ])("%j drains %j", async (settings, drained) => {
    expect((await allFailing(settings)).drained()).toEqual(drained);
  });

  test("a tripped rate alerts, survives a restart, never blocks a resume, and passes with time", async () => {
    const stand = await allFailing({ max_reboots: "1/1h" }, ["reboot"]);
    await stand.restart();
    stand.mend("c2");
    stand.boot("c1");
    await stand.rounds(2);
    expect(sent(stand, "reboot")).toEqual(["reboot c1"]);
    expect(await stand.story("g1")).toEqual(["drained", "limit"]);
    expect(stand.drained()).toEqual(["g1", "g2"]);
    await stand.round(HOUR);
    expect(sent(stand, "reboot")).toEqual(["reboot c1", "reboot g1"]);
  });

  test("jobs are ended only for as many reboots as the rate allows", async () => {
    const stand = await withLadder([{ step: "reboot", jobs: "cancel" }], { max_reboots: "2/1h" }, names);
    for (const name of names) {
      stand.set(name, { busy: true });
      stand.fail(name);
    }
    await stand.rounds(10);
    expect(stand.commands.slice(1)).toEqual(["cancel c1,c2", "reboot c1,c2"]);
  });

  test("jobs that cannot be ended do not use up the rate", async () => {
    const stand = await withLadder([{ step: "reboot", jobs: "requeue" }], { max_reboots: "1/1h" });
    stand.transmit = async (apply, verb) => (verb === "requeue" ? Promise.reject(new Error("disabled")) : apply());
    stand.set("n1", { busy: true });
    stand.fail("n1");
    await stand.round();
    stand.fail("n2");
    await stand.rounds(5);
    expect(sent(stand, "reboot")).toEqual(["reboot n2"]);
  });

  test("a rate of none forbids the step in that partition", async () => {
    const stand = await allFailing({ max_reboots: "100%/1h", partitions: { gpu: { max_reboots: "0/1h" } } }, [
      "reboot",
    ]);
    expect(sent(stand, "reboot")).toEqual(["reboot c1,c2"]);
  });
});

describe("a hung node", () => {
  const hung = { hung: { steps: ["power-cycle"] } };

  test("is drained, power-cycled and resumed, although Slurm has it down and busy", async () => {
    const stand = await withLadder([], hung);
    stand.freeze("n1");
    stand.set("n1", { busy: true, down: true, reason: "Not responding" });
    await stand.round();
    stand.boot("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "cycle n1", "resume n1"]);
  });

  test.each([
    ["Slurm still hears it", hung, (stand) => stand.set("n1", { responding: true })],
    ["its agent has only just fallen silent", hung, (stand) => stand.longSilent.clear()],
    ["a person has drained it", hung, (stand) => stand.set("n1", { drain: true, reason: "replace DIMM" })],
    ["a person has set it down", hung, (stand) => stand.set("n1", { down: true, reason: "replace DIMM" })],
    ["it is in an incident", hung, (stand) => stand.options.influences.suspensions.push(() => "rack r1")],
    ["the site has no steps for it", {}, () => {}],
  ])("is left alone if %s", async (_, settings, arrange) => {
    const stand = await withLadder([], settings);
    stand.freeze("n1");
    arrange(stand);
    await stand.rounds(3, HOUR);
    expect(stand.commands).toEqual([]);
  });

  test("is not cycled on a listing that the fresh one contradicts", async () => {
    const stand = await withLadder([], hung);
    stand.transmit = async (apply) => {
      apply();
      stand.set("n1", { responding: true });
    };
    stand.freeze("n1");
    await stand.rounds(3);
    expect(stand.commands).toEqual(["drain n1"]);
  });

  test.each([{ switchedOn: false }, { hasBmc: false }])("is held if %o", async (equipment) => {
    const stand = Object.assign(await withLadder([], hung), equipment);
    stand.freeze("n1");
    await stand.rounds(3);
    expect(stand.commands).toEqual(["drain n1"]);
    expect(phaseOf(stand)).toBe("held");
  });

  test("is not held while it boots, if only the BMC's answer is lost", async () => {
    const stand = await withLadder([], hung);
    stand.options.power.send = () => Promise.reject(new Error("no answer within 20s"));
    stand.freeze("n1");
    await stand.rounds(3);
    expect(await stand.story("n1")).toEqual(["drained", "step", "failed"]);
    expect(phaseOf(stand)).toBe("repairing");
    await stand.rounds(3, HOUR);
    expect(phaseOf(stand)).toBe("held");
  });

  test("has a rate limit of its own", async () => {
    const stand = await withLadder([], { ...hung, max_power_cycles: "1/1h", max_reboots: "0/1h" });
    stand.freeze("n1");
    stand.freeze("n2");
    await stand.rounds(3);
    expect(sent(stand, "cycle")).toEqual(["cycle n1"]);
  });

  test("a node that answers is never power-cycled for a check", async () => {
    const stand = await withLadder(["power-cycle"]);
    stand.fail("n1");
    await stand.rounds(3);
    expect(await stand.story("n1")).toEqual(["drained", "step-skipped", "held"]);
  });
});

test("an incident suspends steps, but neither drains nor resumes, and counts as no relapse", async () => {
  const stand = await withLadder(["reboot"], { hold_after: { relapses: 1 } });
  stand.options.influences.suspensions.push(() => "file system /home");
  for (const step of ["fail", "mend", "fail", "mend"]) {
    stand[step]("n1");
    await stand.rounds(2, HOUR);
  }
  expect(stand.commands).toEqual(["drain n1", "resume n1", "drain n1", "resume n1"]);
});

test("a pause stops everything, outlasts a restart, and ends with the present rather than a backlog", async () => {
  const stand = await withLadder([], {}, ["n1", "n2", "n3", "n4"]);
  stand.fail("n1");
  stand.fail("n4");
  await stand.round();
  await stand.options.pause.begin("ops", "upgrade");
  stand.commands.length = 0;
  stand.ladders.scratch = ["clean-up"];
  stand.mend("n1");
  stand.fail("n2");
  stand.fail("n3");
  await stand.restart();
  await stand.rounds(3, HOUR);
  expect((await stand.byHand.reboot(["n2"], "ops"))[0].message).toBe(
    "not rebooted: repairs are paused by ops: upgrade",
  );
  expect(stand.commands).toEqual([]);
  stand.mend("n3");
  await stand.options.pause.end("ops");
  await stand.round();
  expect(stand.commands.sort()).toEqual(["clean-up n2", "clean-up n4", "drain n2", "resume n1"]);
});

test("parked nodes are drained in observe mode and beyond the budget, and return afterwards", async () => {
  const stand = await withLadder([], { mode: "observe", max_drained: 1 }, ["n1", "n2", "n3"]);
  let parking = { id: "heat", message: "too hot" };
  stand.options.influences.parkings.push(() => parking);
  stand.set("n3", { drain: true, reason: "replace DIMM" });
  await stand.rounds(2);
  parking = undefined;
  await stand.round();
  expect(stand.commands).toEqual(["drain n1,n2", "resume n1,n2"]);
});

describe("a reboot that a person asks for", () => {
  test("waits for jobs, needs no act mode or budget, and is followed by a resume", async () => {
    const stand = await withLadder([], { mode: "observe", max_drained: 1, max_reboots: "0/1h" });
    stand.set("n2", { busy: true });
    await stand.byHand.reboot(["n1", "n2"], "ops");
    await stand.round();
    stand.boot("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1,n2", "reboot n1", "resume n1"]);
    expect(stand.nodes.get("n2").reason).toBe("drover: reboot: asked for by ops");
    expect((await stand.story("n1"))[0]).toBe("operator.reboot");
  });

  test("leaves someone else's drain as it is", async () => {
    const stand = await withLadder([]);
    stand.set("n1", { drain: true, reason: "new kernel" });
    await stand.byHand.reboot(["n1"], "ops");
    stand.boot("n1");
    await stand.rounds(3);
    expect(stand.commands).toEqual(["reboot n1"]);
    expect(stand.nodes.get("n1").reason).toBe("new kernel : reboot issued");
  });

  test("is not put off until a maintenance reservation has ended", async () => {
    const stand = await withLadder([]);
    stand.set("n1", { maintenance: true });
    await stand.byHand.reboot(["n1"], "ops");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "reboot n1"]);
  });

  test("gives a held node a fresh start", async () => {
    const stand = await withLadder(["hold"]);
    stand.fail("n1");
    await stand.round();
    await stand.byHand.reboot(["n1"], "ops");
    await stand.round();
    stand.boot("n1");
    await stand.round();
    expect(stand.commands).toEqual(["drain n1", "reboot n1", "resume n1"]);
  });
});

describe("steps in place", () => {
  const warn = (stand, name = "n1") => stand.report(name, checkState("scratch", "warning"));

  test("a warning gets its local steps with no drain, and never a reboot", async () => {
    const stand = await withLadder(["clean-up", "reboot"]);
    warn(stand);
    await stand.rounds(8);
    await stand.restart();
    await stand.rounds(30);
    expect(stand.commands).toEqual(["clean-up n1"]);
    expect(await stand.story("n1")).toEqual(["step", "step-done", "step-failed", "gave-up"]);
    await stand.byHand.release(["n1"], "ops");
    await stand.rounds(2);
    expect(stand.commands).toEqual(["clean-up n1", "clean-up n1"]);
  });

  test.each([
    ["jobs run", (stand) => stand.set("n1", { busy: true })],
    ["a person has drained it", (stand) => stand.set("n1", { drain: true, reason: "replace DIMM" })],
    ["repairs are paused", (stand) => stand.options.pause.begin("ops")],
    ["it is in an incident", (stand) => stand.options.influences.suspensions.push(() => "rack r1")],
    ["the mode is observe", (stand) => Object.assign(stand.settings, { mode: "observe" })],
    ["the batch system cannot be read", (stand) => Object.assign(stand, { readable: false })],
  ])("none is made while %s", async (_, arrange) => {
    const stand = await withLadder(["clean-up"]);
    await arrange(stand);
    warn(stand);
    await stand.rounds(5);
    expect(stand.commands).toEqual([]);
  });

  test("the head is repaired while the batch system is down, but not for ever", async () => {
    const stand = await withLadder(["restart-service"], { hold_after: { relapses: 2 } });
    stand.readable = false;
    for (const status of ["critical", "ok", "critical", "ok", "critical"]) {
      stand.headChecks = [checkState("scratch", status)];
      await stand.rounds(4);
    }
    expect(stand.commands).toEqual(["restart-service head", "restart-service head"]);
    expect((await stand.story()).at(-1)).toBe("gave-up");
  });

  test("a node of no batch system gets them for a critical fault too", async () => {
    const stand = await withLadder(["clean-up"]);
    stand.fail("login");
    await stand.rounds(3);
    expect(stand.commands).toEqual(["clean-up login"]);
  });
});
