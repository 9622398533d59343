import { expect, test } from "vitest";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { checkList } from "./definitions.ts";
import { RemoteChecks } from "./remote-checks.ts";

const SPACE = { size_bytes: 1000, used_bytes: 950, free_bytes: 50, used_percent: 95 };
const instances = {
  "/tmp": { ...SPACE, inodes: 100, free_inodes: 10, read_only: 0 },
  "/btrfs": { ...SPACE, inodes: 0, free_inodes: 0, read_only: 1 },
  "/plain": SPACE,
};
const GROUPS = [
  { name: "filesystem", time: 0, readings: { instances } },
  { name: "load", time: 0, readings: { values: { one: 9 } } },
  { name: "cpu", time: 0, readings: { values: { count: 4 } } },
  { name: "memory", time: 0, readings: { values: { total_bytes: 100, used_bytes: 95, available_bytes: 5 } } },
];
const NEEDS_AGENT = "unknown: not applicable: it needs an agent";

test.each([
  [{ check: "filesystem", mount: "/tmp", max_used: "90%" }, "critical: /tmp is 95% full (limit 90%)"],
  [{ check: "filesystem", mount: "/plain", max_used: "96%" }, "ok: /plain is 95% full"],
  [{ check: "filesystem", mount: "/tmp", min_free_inodes: 16 }, "critical: /tmp has 10 free inodes (minimum 16)"],
  [{ check: "filesystem", mount: "/btrfs", min_free_inodes: 16 }, "ok: /btrfs is 95% full"],
  [{ check: "filesystem", mount: "/btrfs", writable: true }, "critical: /btrfs is read-only (expected writable)"],
  [
    { check: "filesystem", mount: "/plain", min_inodes: 1 },
    "unknown: not applicable: there is no reading filesystem.inodes{/plain}",
  ],
  [{ check: "filesystem", mount: "/tmp", type: "xfs", max_used: "99%" }, NEEDS_AGENT],
  [{ check: "filesystem", mount: "/tmp", write_test: true }, NEEDS_AGENT],
  [{ check: "load", max_one: 2, per_cpu: true }, "critical: 1-minute load is 9 (limit 8 for 4 CPUs)"],
  [{ check: "load", max_one: 2, per_core: true }, NEEDS_AGENT],
  [{ check: "memory", max_used: "90%", severity: "warning" }, "warning: used memory is 95% (limit 90%)"],
  [{ check: "memory", min_free: "1G" }, NEEDS_AGENT],
  [{ check: "command", run: ["/bin/true"] }, NEEDS_AGENT],
])("without an agent, %j", (typed, expected) => {
  const checks = new RemoteChecks("n1", { of: () => [] }, new ManualClock());
  checks.configure(checkList.parse([{ id: "it", ...typed }]));
  const { results, notApplicable } = checks.judge(GROUPS);
  expect([...results, ...notApplicable].map(({ status, message }) => `${status}: ${message}`)).toEqual([expected]);
});
