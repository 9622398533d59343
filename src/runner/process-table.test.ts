import { expect, test } from "vitest";
import { describeWith, needs } from "../../test/support/peers.ts";
import { listFromPs, listProcesses } from "./process-table.ts";

describeWith([needs.file("/bin/ps")], "without /proc", () => {
  test("ps gives the same parent and group, and does not list itself", () => {
    const before = listProcesses();
    const own = before.find(({ pid }) => pid === process.pid);
    const listed = listFromPs();
    expect(own?.parent).toBe(process.ppid);
    expect(listed).toContainEqual({ ...own, started: expect.stringMatching(/\d\d:\d\d/) });
    const isNew = ({ pid }) => !before.some((earlier) => earlier.pid === pid);
    expect(listed.filter(isNew).filter(({ parent }) => parent === process.pid)).toEqual([]);
  });
});
