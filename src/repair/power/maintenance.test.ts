import { expect, test } from "vitest";
import { powerStand } from "../../../test/support/power-stand.ts";

const NODES = ["n1", "n2", "n3"];
const WORK = { nodes: "n[1-2]", reason: "new PDU", durationMs: 600_000 };

async function planned(terms = {}) {
  const stand = await powerStand(NODES);
  const start = stand.base.clock.now() + 300_000;
  const plan = await stand.power.maintenance.add({ ...WORK, startsAt: new Date(start).toISOString(), ...terms }, "ann");
  return { stand, plan, start };
}

test("reserves at once, drains and switches off at the start, and comes back only when a person ends it", async () => {
  const { stand, plan, start } = await planned({ powerOff: true, jobs: "requeue" });
  const reservation = { nodes: ["n1", "n2"], startsAt: start, endsAt: start + WORK.durationMs };
  expect([...stand.reservations]).toEqual([[plan.reservation, reservation]]);
  stand.base.set("n1", { busy: true });
  await stand.pass(290);
  expect(stand.base.commands).toEqual([]);
  await stand.restart();
  await stand.pass(1200);
  expect([stand.base.commands, stand.off()]).toEqual([
    ["drain n1,n2", "requeue n1"],
    ["n1", "n2"],
  ]);
  expect(stand.power.maintenance.list()).toMatchObject([{ state: "overdue", explanation: "2 of 2 nodes are off" }]);
  expect(await stand.power.desk.on({}, "bob")).toMatchObject({ nodes: [], skipped: [{ nodes: "n[1-2]" }] });

  await stand.power.maintenance.end(plan.id, "bob");
  await stand.pass(120);
  expect([stand.verified, stand.base.drained(), stand.reservations.size]).toEqual([["n1", "n2"], [], 0]);
  expect(await stand.events("maintenance.ended")).toMatchObject([{ actor: "bob" }]);
});

test("without power-off the nodes stay on, and one that was rebooted meanwhile is verified", async () => {
  const { stand, plan } = await planned();
  await stand.pass(400);
  expect(stand.base.nodes.get("n1").reason).toBe("drover: maintenance: new PDU");
  stand.base.boot("n2");
  await stand.power.maintenance.end(plan.id, "ann");
  await stand.pass(60);
  expect([stand.switched, stand.verified, stand.base.drained()]).toEqual([[], ["n2"], []]);
});

test("a node in two maintenances stays off until both have ended", async () => {
  const { stand, plan } = await planned({ powerOff: true });
  const other = await stand.power.maintenance.add({ ...WORK, nodes: "n2" }, "bob");
  await stand.pass(400);
  await stand.power.maintenance.end(plan.id, "ann");
  await stand.pass(120);
  expect([stand.off(), stand.base.drained()]).toEqual([["n2"], ["n2"]]);
  await stand.power.maintenance.end(other.id, "bob");
  await stand.pass(120);
  expect([stand.off(), stand.base.drained()]).toEqual([[], []]);
});

test("its end names the nodes that it leaves off", async () => {
  const { stand, plan } = await planned({ powerOff: true });
  await stand.pass(400);
  stand.base.set("n2", { reason: "lid is open" });
  const { explanation } = await stand.power.maintenance.end(plan.id, "bob");
  const why = "n2 not switched on: it waits for a person, and is switched on only by name";
  expect(explanation).toBe(`ended by bob; ${why}`);
  expect(await stand.events("maintenance.left-alone")).toMatchObject([
    { severity: "warning", message: expect.stringContaining(why) },
  ]);
});

test("a reservation that is missing is made, one that is left over is removed, and others' are left", async () => {
  const { stand, plan } = await planned();
  stand.reservations.clear();
  stand.reservations.set("drover-maintenance-of-another-head", {});
  const { reserve } = stand;
  stand.reserve = () => {
    throw new Error("slurmctld is away");
  };
  await stand.restart();
  await stand.pass(60);
  expect(await stand.events("maintenance.failed")).toHaveLength(1);
  expect(stand.power.maintenance.list()[0]).toMatchObject({ reservation: null });
  stand.reserve = reserve;
  await stand.pass(20);
  expect(stand.reservations.has(plan.reservation)).toBe(true);

  await stand.power.maintenance.cancel(plan.id, "ann");
  stand.reservations.set(plan.reservation, {});
  await stand.restart();
  await stand.pass(600);
  expect([[...stand.reservations.keys()], stand.base.commands]).toEqual([["drover-maintenance-of-another-head"], []]);
});

test("one whose time has passed while the head was away switches nothing off", async () => {
  const { stand } = await planned({ powerOff: true });
  stand.base.clock.stepWall(86_400_000);
  await stand.pass(60);
  expect([stand.switched, stand.base.commands]).toEqual([[], []]);
  expect(await stand.types("maintenance")).toEqual(["maintenance.planned", "maintenance.missed"]);
});

test("refusals say what to do instead", async () => {
  const { stand, plan } = await planned();
  const { maintenance } = stand.power;
  await expect(maintenance.end(plan.id, "ann")).rejects.toThrow("cancel it instead");
  await stand.pass(300);
  await expect(maintenance.cancel(plan.id, "ann")).rejects.toThrow("end it instead");
  await expect(maintenance.end("nope", "ann")).rejects.toThrow("no maintenance with the id nope");
  await expect(maintenance.add({ ...WORK, startsAt: "2020-01-01T00:00:00Z" }, "ann")).rejects.toThrow("in the past");
});
