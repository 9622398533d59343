import { expect, test } from "vitest";
import { HOUR, MINUTE, ScheduleStand } from "../../test/support/schedule-stand.ts";
import { boundResult, type ProbeResult, type ProbeStatus, probeResult } from "../contracts/probes.ts";

const OFF = { env: "off", simple: "off", complex: "off" };

function resultAt(time: number, flavour: string, status: ProbeStatus, more: Partial<ProbeResult> = {}): ProbeResult {
  const endedAt = new Date(time).toISOString();
  const findings = status === "OK" ? [] : [{ code: "run-failed", status, message: "no luck", flavour }];
  const found = { status, summary: `${flavour} is ${status}`, findings, flavours: [{ flavour, status }] };
  return { probe: "simple", site: "alpha", host: "ce", ...found, startedAt: endedAt, endedAt, ...more };
}

test.each([
  ["ALPHA", "alpha-ctl", "alpha/"],
  ["BETA-LCG2", "CE2.beta.example", "beta/ce2.beta.example"],
  ["gamma", "", "gamma/ce.gamma.example"],
  ["delta", "CE.delta.example", "delta/ce.delta.example"],
])("a result of %s at %s belongs to %s", async (site, host, service) => {
  const ofBeta = [1, 2].map((n) => ({ site: "beta", host: `ce${n}.beta.example` }));
  const stand = await ScheduleStand.up({
    ...OFF,
    services: ["alpha", ...ofBeta, { site: "gamma", host: "ce.gamma.example" }],
  });
  const stored = await stand.desk.handIn(resultAt(stand.clock.now(), "openmpi", "OK", { site, host }), "nagios");
  expect(`${stored.site}/${stored.host}`).toBe(service);
  await stand.configure({});
  expect(stand.desk.list()).toMatchObject([{ state: "unscheduled", result: { recordedBy: "nagios" } }]);
});

test("the same result counts once, an older one is only history, and a new one puts off the head's own run", async () => {
  const stand = await ScheduleStand.up({ ...OFF, simple: "6h", services: ["alpha"] });
  const [fresh, old] = [0, HOUR].map((age) => resultAt(stand.clock.now() - age, "openmpi", age ? "CRITICAL" : "OK"));
  for (const result of [fresh, fresh, old]) await stand.desk.handIn(result, "nagios");
  await stand.clock.advance(5 * HOUR);
  expect([stand.statuses("simple"), stand.jobs]).toEqual([["OK"], []]);
  expect((await stand.desk.history({ limit: 10 })).map(({ status }) => status)).toEqual(["OK", "CRITICAL"]);
});

test("one flavour's success clears no other's failure, which stands only as long as it is valid", async () => {
  const stand = await ScheduleStand.up({});
  const handIn = (flavour: string, status: ProbeStatus) =>
    stand.desk.handIn(resultAt(stand.clock.now(), flavour, status), "ann");
  await handIn("mpich", "CRITICAL");
  await stand.clock.advance(10 * HOUR);
  expect(await handIn("openmpi", "OK")).toMatchObject({
    status: "CRITICAL",
    summary: "mpich failed earlier; now openmpi is OK",
    findings: [{ flavour: "mpich" }],
  });
  await stand.clock.advance(6 * HOUR);
  expect(await handIn("openmpi", "OK")).toMatchObject({ status: "OK", flavours: [{ flavour: "openmpi" }] });
});

test("a sender chooses neither a time to come nor the validity", async () => {
  const stand = await ScheduleStand.up({});
  const now = stand.clock.now();
  const handIn = (time: number, more = {}) => stand.desk.handIn(resultAt(time, "openmpi", "OK", more), "ann");
  await expect(handIn(now + HOUR)).rejects.toThrow("ends 1h after the head's present");
  await expect(handIn(now, { startedAt: "2031-01-01T00:00:00Z" })).rejects.toThrow("ends before it starts");
  await expect(handIn(now, { site: "", host: "" })).rejects.toThrow("neither a site nor a host");
  expect(await handIn(now + MINUTE, { validUntil: "2099-01-01T00:00:00Z", recordedBy: "root" })).toMatchObject({
    endedAt: "2030-01-01T00:00:00.000Z",
    validUntil: "2030-01-01T15:00:00.000Z",
    recordedBy: "ann",
  });
});

test("a result beyond the limits is cut to them, and keeps its gravest findings", () => {
  const long = "x\x1b".repeat(5000);
  const findings = Array.from({ length: 300 }, (_, n) => ({
    code: long,
    status: n === 299 ? "CRITICAL" : "WARNING",
    message: long,
  }));
  const flavours = [{ flavour: long, status: "OK", output: `${long}the end`, hosts: Array(50).fill(long) }];
  const cut = probeResult.parse(boundResult(resultAt(0, long, "OK", { site: long, findings, flavours })));
  expect([cut.findings[0].status, cut.flavours[0].output?.slice(-7)]).toEqual(["CRITICAL", "the end"]);
  expect(cut.site + cut.findings[0].message).not.toContain("\x1b");
});
