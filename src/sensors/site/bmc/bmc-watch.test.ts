import { expect, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { projectStores } from "../../../../test/support/stores.ts";
import type { NewEvent } from "../../../contracts/events.ts";
import type { EventWriter } from "../../../store/event-writer.ts";
import { type Gauge, namePatterns } from "../../ipmi/gauge.ts";
import { type BmcState, targetsOf } from "./bmc-client.ts";
import { BmcFindings } from "./bmc-findings.ts";
import { BmcWatch } from "./bmc-watch.ts";
import { bmcMigrations, LogMemory } from "./log-memory.ts";
import { BMC_KEYS } from "./settings.ts";

const LOGIN = { user: "u", password: "p" };

test("3,000 BMCs are all polled, 32 at a time and none twice at once, also across a reload", async () => {
  const clock = new ManualClock();
  const asked: string[] = [];
  const outstanding: (() => void)[] = [];
  const state: BmcState = { poweredOn: true, watts: 1, gauges: [] };
  const watch = new BmcWatch({
    clock,
    logs: { take: async () => {} },
    connect: ({ node }) => ({
      readLog: async () => undefined,
      readState: () => {
        asked.push(node);
        return new Promise((resolve) => outstanding.push(() => resolve(state)));
      },
    }),
  });
  const context = { publish() {} };
  const load = (user: string) => {
    const sensor = watch.sensor(targetsOf(BMC_KEYS.bmc.parse({ nodes: "n[1-3000]", ...LOGIN, user }) ?? []), 32, 1000);
    sensor.start?.(context);
    sensor.sample?.(context);
    return sensor;
  };
  load("before").close?.();
  load("after").sample?.(context);
  while (outstanding.length > 0) {
    expect(outstanding.length).toBeLessThanOrEqual(32);
    for (const answer of outstanding.splice(0)) answer();
    await clock.advance(0);
  }
  expect([asked.length, new Set(asked).size]).toEqual([3000, 3000]);
});

test("a fault stands while its sensor or BMC is silent, and a node that is off has no fan fault", () => {
  const findings = new BmcFindings({ drain_on: namePatterns().parse("Fan*"), ignore: namePatterns().parse("Fan 9") });
  const fan = (state: Gauge["state"], poweredOn = true, name = "Fan 1") =>
    findings
      .judge({ poweredOn, watts: 0, gauges: [{ name, subject: "fan", state }] })
      .find(({ id }) => id === "bmc-fan")?.status;
  expect(fan("critical", false)).toBeUndefined();
  expect([fan("critical", true, "Fan 9"), fan("critical", true, "Blower"), fan("ok", true, "Blower")]).toEqual([
    "ok",
    "warning",
    "ok",
  ]);
  expect([fan("warning"), fan("critical"), fan("absent"), fan("ok", false)]).toEqual([
    "warning",
    "critical",
    "unknown",
    "unknown",
  ]);
  expect(findings.doubts()).toMatchObject([{ id: "bmc-fan", status: "unknown" }]);
  expect([fan("ok"), fan("faulty")]).toEqual(["ok", "warning"]);
});

test("a log that is empty for a moment repeats nothing, and a flood is summed up", async () => {
  const store = await projectStores.open(bmcMigrations);
  let recorded: readonly NewEvent[] = [];
  const writer: EventWriter = {
    record() {},
    async commit(events, change) {
      await change?.(store);
      recorded = events;
    },
  };
  const take = async (length: number) => {
    const entries = Array.from(
      { length },
      (_, id) => ({ key: `${id}`, severity: "critical", message: `e${id}` }) as const,
    );
    recorded = [];
    await new LogMemory(store, writer).take({ node: "n1", protocol: "ipmi" }, { entries });
    return recorded.map(({ severity, message }) => `${severity}: ${message}`);
  };
  expect(await take(2)).toEqual(["info: the BMC's log holds 2 earlier entries, ending with: e1"]);
  expect(await take(0)).toEqual([]);
  expect(await take(3)).toEqual(["critical: e2"]);
  expect((await take(303)).slice(199)).toEqual([
    "critical: e202",
    "critical: the BMC's log has 100 more new entries, 100 critical",
  ]);
});

test.each([
  [[{ nodes: "n1", user: "u" }], "give either password or password_file"],
  [[{ nodes: "n[1-2]", host: "10.0.0.1", ...LOGIN }], "several nodes cannot have the same BMC"],
  [[{ nodes: "n1", host: "https://n1", ...LOGIN }], "expected a host name"],
  [[{ nodes: "n1", insecure: true, ...LOGIN }], 'insecure is for "protocol: redfish"'],
  [
    [
      { nodes: "n[1-2]", ...LOGIN },
      { nodes: "n2", ...LOGIN },
    ],
    "n2 already has a BMC",
  ],
])("%j is refused", (groups, message) => {
  expect(BMC_KEYS.bmc.safeParse(groups).error?.issues[0]?.message).toContain(message);
});
