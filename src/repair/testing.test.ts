import { describe, expect, test } from "vitest";
import { repairStand } from "../../test/support/repair-stand.ts";

const WHOLE_WAY = ["reserve n1", "resume n1", "test n1", "unreserve n1"];
const never = () => new Promise(() => {});

/** A node that has been rebooted, and is about to be heard again. `exposed` lists the moments at which users could get it. */
async function rebooted(batch = {}) {
  const stand = await repairStand(["n1", "n2"], { settle: "0s" }, batch);
  const job = { run: async (_signal) => ({ ok: true }), passed: false, exposed: [] };
  stand.options.influences.jobs = {
    wanted: (_node, after) => after === "boot",
    async run(node, _reservation, signal) {
      stand.commands.push(`test ${node}`);
      const outcome = await job.run(signal);
      job.passed = outcome.ok && !signal.aborted;
      return outcome;
    },
  };
  stand.ladders.scratch = ["reboot"];
  stand.fail("n1");
  await stand.round();
  stand.commands.length = 0;
  stand.boot("n1");
  stand.transmit = async (apply, verb) => {
    apply();
    if (stand.drained().length === 0 && stand.reserved.size === 0 && !job.passed) job.exposed.push(verb);
  };
  return { stand, job };
}

test("a rebooted node is reserved, resumed, tested and released", async () => {
  const { stand, job } = await rebooted();
  await stand.round();
  expect(stand.commands).toEqual(WHOLE_WAY);
  expect(job.exposed).toEqual([]);
  expect((await stand.story("n1")).slice(-4)).toEqual(["verifying", "testing", "verified", "resumed"]);
});

test("without reservations the job runs on the drained node", async () => {
  const { stand } = await rebooted({ reservations: false });
  await stand.round();
  expect(stand.commands).toEqual(["test n1", "resume n1"]);
});

test("a node that a person reboots during Drover's drain is tested too, and one that is not rebooted is not", async () => {
  const { stand } = await rebooted();
  await stand.round();
  stand.ladders = {};
  stand.fail("n1");
  stand.fail("n2");
  await stand.round();
  stand.commands.length = 0;
  stand.boot("n1");
  stand.mend("n2");
  await stand.round();
  expect(stand.commands.sort()).toEqual([...WHOLE_WAY, "resume n2"].sort());
});

test("a failed job drains the node before its reservation goes, and the third holds it", async () => {
  const { stand, job } = await rebooted();
  job.run = async () => ({ ok: false, cause: "memory is slow" });
  await stand.rounds(20);
  const attempt = ["reserve n1", "resume n1", "test n1", "drain n1", "unreserve n1"];
  expect(stand.commands).toEqual([...attempt, ...attempt, ...attempt]);
  expect(stand.nodes.get("n1").reason).toBe("drover: verification: memory is slow");
  expect(stand.engine.planOf("n1").phase).toBe("held");

  job.run = async () => ({ ok: true });
  stand.commands.length = 0;
  await stand.byHand.release(["n1"], "ops");
  await stand.round();
  expect(stand.commands).toEqual(WHOLE_WAY);
  expect(job.exposed).toEqual([]);
});

describe("a crash", () => {
  const moments = ["reserve", "resume", "unreserve"].flatMap((verb) => [
    ["before", verb],
    ["after", verb],
  ]);
  test.each([...moments, ["during", "test"]])("%s %s exposes nothing, and leaves no reservation", async (when, at) => {
    const { stand, job } = await rebooted();
    const { transmit } = stand;
    const { run } = job;
    stand.transmit = async (apply, verb, targets) => {
      if (verb !== at || when === "after") await transmit(apply, verb, targets);
      if (verb === at) await never();
    };
    if (at === "test") job.run = never;
    await stand.round();
    expect(stand.commands.at(-1)).toBe(`${at} n1`);
    await stand.restart();
    Object.assign(stand, { transmit });
    Object.assign(job, { run });
    await stand.rounds(10);
    expect(job).toMatchObject({ passed: true, exposed: [] });
    expect([stand.drained(), [...stand.reserved], stand.engine.planOf("n1").phase]).toEqual([[], [], "none"]);
  });

  test("that loses the store has the node in the reservation drained and tested anew", async () => {
    const { stand, job } = await rebooted();
    await stand.round();
    job.passed = false;
    stand.commands.length = 0;
    stand.reserved.add("drover-verify-n1");
    await stand.rounds(3);
    expect(stand.commands).toEqual(["drain n1", "unreserve n1", ...WHOLE_WAY]);
    expect(job.exposed).toEqual([]);
  });
});

describe("while the job runs", () => {
  async function testing() {
    const { stand, job } = await rebooted();
    const run = { signal: undefined, end: undefined };
    job.run = (signal) => new Promise((end) => Object.assign(run, { signal, end }));
    await stand.round();
    stand.commands.length = 0;
    return { stand, job, run };
  }

  test("a person's drain stops it, and is kept", async () => {
    const { stand, run } = await testing();
    stand.set("n1", { drain: true, reason: "replace DIMM" });
    await stand.rounds(3);
    expect(run.signal.aborted).toBe(true);
    expect(stand.commands).toEqual(["unreserve n1"]);
  });

  test("a check that fails keeps the node out although the job passes", async () => {
    const { stand, run } = await testing();
    stand.fail("n1", "sshd");
    run.end({ ok: true });
    await stand.rounds(2);
    expect(stand.nodes.get("n1").reason).toMatch(/^drover: sshd: /);
    expect(stand.reserved.size).toBe(0);
  });

  test("a pause leaves the node in its reservation", async () => {
    const { stand, run } = await testing();
    await stand.options.pause.begin("ops");
    run.end({ ok: true });
    await stand.rounds(5);
    expect(stand.commands).toEqual([]);
    await stand.options.pause.end("ops");
    await stand.round();
    expect(stand.commands).toEqual(["unreserve n1"]);
  });

  test("a node that dies fails it", async () => {
    const { stand } = await testing();
    stand.freeze("n1");
    stand.set("n1", { down: true, reason: "Not responding" });
    await stand.rounds(2);
    expect(stand.commands).toEqual(["drain n1", "unreserve n1"]);
  });
});

test("a node whose reservation is refused is never resumed", async () => {
  const { stand } = await rebooted();
  stand.transmit = () => Promise.reject(new Error("Access/permission denied"));
  await stand.rounds(30);
  expect(new Set(stand.commands)).toEqual(new Set(["reserve n1"]));
  expect((await stand.story("n1")).filter((type) => type === "failed")).toHaveLength(1);
});

test("a reservation that cannot be removed does not have the checks run every round", async () => {
  const { stand } = await rebooted();
  stand.reserved.add("drover-verify-n1");
  stand.transmit = () => Promise.reject(new Error("Access/permission denied"));
  const { answer } = stand;
  let asked = 0;
  stand.answer = (name) => {
    asked += 1;
    return answer(name);
  };
  await stand.rounds(60);
  expect(asked).toBeLessThan(10);
});

test("a node that is missing from the listing when its checks have been run is not forgotten", async () => {
  const { stand } = await rebooted();
  const node = stand.nodes.get("n1");
  const { answer } = stand;
  stand.answer = (name) => {
    stand.nodes.delete(name);
    return answer(name);
  };
  await stand.round();
  stand.answer = answer;
  stand.nodes.set("n1", node);
  await stand.rounds(20);
  expect(stand.commands).toEqual(WHOLE_WAY);
});

test("a drain that is adopted with Slurm's note of a reboot on it stays Drover's through the next", async () => {
  const stand = await repairStand(["n1"], { settle: "0s" });
  stand.set("n1", { drain: true, reason: "drover: scratch: full : reboot issued" });
  stand.ladders.scratch = ["reboot"];
  stand.fail("n1");
  await stand.round();
  stand.boot("n1");
  await stand.round();
  expect(stand.commands).toEqual(["reboot n1", "resume n1"]);
});
