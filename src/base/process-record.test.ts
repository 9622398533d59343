import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { describeWith, needs } from "../../test/support/peers.ts";
import { fingerprintFromPs } from "./process-record.ts";

describeWith([needs.program("ps")], "without /proc", () => {
  test("a process is known by its start, for as long as it runs", async () => {
    const child = spawn("cat");
    const pid = child.pid ?? 0;
    const first = fingerprintFromPs(pid);
    expect(first).toMatch(new RegExp(String.raw`^${pid} \w{3} \w{3} \d+ [\d:]{8} \d{4}\n$`));
    expect(fingerprintFromPs(pid)).toBe(first);
    child.stdin.end();
    await once(child, "exit");
    expect(fingerprintFromPs(pid)).toBeUndefined();
  });
});
