import { expect, test } from "vitest";
import { readNodeState } from "./node-state.ts";

const FREE = {
  ...{ understood: true, drain: false, down: false, busy: false, responding: true },
  ...{ powerSaved: false, rebooting: false, maintenance: false },
};

test.each([
  ["IDLE+CLOUD+DYNAMIC_NORM+RESERVED+BLOCKED", { state: "idle", reserved: true }],
  ["MIXED+PLANNED", { state: "mixed", busy: true }],
  ["mixed-", { state: "mixed", busy: true }],
  ["IDLE+NOT_RESPONDING", { state: "idle", responding: false }],
  ["IDLE*+DRAIN", { state: "drained", drain: true, responding: false }],
  ["IDLE+COMPLETING+DRAIN", { state: "draining", drain: true, busy: true, onlyCompleting: true }],
  ["allocated+", { state: "completing", busy: true }],
  ["ALLOCATED+FAIL", { state: "draining", drain: true, busy: true }],
  ["IDLE+DRAIN+INVALID_REG", { state: "drained", drain: true }],
  ["DOWN+DRAIN+NOT_RESPONDING", { state: "down", down: true, drain: true, responding: false }],
  ["IDLE+POWERED_DOWN", { state: "powered-down", powerSaved: true }],
  ["idle~", { state: "powered-down", powerSaved: true }],
  ["idle#", { state: "powering-up", powerSaved: true }],
  ["idle%", { state: "powering-down", powerSaved: true }],
  ["MIXED+POWER_DOWN", { state: "mixed", busy: true, powerSaved: true }],
  ["FUTURE", { state: "future", powerSaved: true }],
  ["MIXED+DRAIN+REBOOT_REQUESTED", { state: "draining", drain: true, busy: true, rebooting: true }],
  ["DOWN+REBOOT_ISSUED", { state: "rebooting", down: true, rebooting: true }],
  ["IDLE+MAINTENANCE+RESERVED", { state: "maintenance", maintenance: true, reserved: true }],
  ["IDLE+DRAIN+NAPPING", { state: "idle+drain+napping", understood: false, drain: true }],
  ["IDLE+?", { state: "idle+?", understood: false }],
  ["INVALID", { state: "invalid", understood: false }],
  ["CLOUD", { state: "cloud", understood: false }],
])("%s", (text, expected) => {
  expect(readNodeState(text)).toEqual({ ...FREE, ...expected });
});
