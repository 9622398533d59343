import { expect, test } from "vitest";
import type { Happening } from "./fault-kinds.ts";
import { takeEvents } from "./take-events.ts";

const event = (type: string, words: string): Happening => {
  const message = `plugin files ${words}`;
  return { time: "2030-01-01T00:00:00Z", node: "n1", check: null, type, severity: "warning", message };
};

test("a plugin that fails and is disabled is one lasting fault, which another version ends", () => {
  const disabled = takeEvents(new Map(), [event("plugin.failed", "failed"), event("plugin.disabled", "is disabled")]);
  expect([...disabled.values()]).toMatchObject([{ faults: [{ type: "plugin.disabled" }], passing: [] }]);
  const mended = takeEvents(disabled, [event("plugin.recovered", "works again, as version 3")]);
  expect([...mended.values()]).toMatchObject([{ faults: [{ ended: { message: expect.stringContaining("3") } }] }]);
});
