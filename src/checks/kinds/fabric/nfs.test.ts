import { expect, test, vi } from "vitest";
import { stand } from "../../../../test/support/fabric-stand.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";

const stats = (transport: string, read: string) => ({
  "proc/self/mountstats": [
    "device /dev/sda1 mounted on / with fstype ext4",
    "device files:/home mounted on /my\\040home with fstype nfs4 statvers=1.1",
    "\tevents:\t52 226 0 0 1",
    `\txprt:\t${transport} 0 900 0 2 0 0`,
    "\tper-op statistics",
    `\t        READ: ${read} 2000 90000 6 70 80 0`,
    "\t      ACCESS: 12 10 0 500 300 1 16 19 0\n",
  ].join("\n"),
});
const NODE = {
  "proc/self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / /my\\040home rw - nfs4 files:/home rw\n",
  "my home/.keep": "",
  ...stats("tcp 832 0 1 0 11 100 100", "50 50 0"),
};

test.each([
  [{}, NODE, "ok: 1 NFS mount"],
  [{ mount: "/my home/" }, NODE, "ok: /my home answers"],
  [{ mount: "/data" }, NODE, "critical: /data is not an NFS mount"],
  [{}, {}, "ok: NFS: not present"],
  [{}, { ...NODE, "proc/self/mountstats": "?" }, "unknown: /proc/self/mountstats has no statistics of /my home"],
])("%j, case %#", async (keys, files, expected) => {
  expect(await stand({ check: "nfs", ...keys }, scratchDir(files)).verdict()).toBe(expected);
});

test("retransmissions and timeouts are counted and published", async () => {
  const root = scratchDir(NODE);
  const { verdict, sample } = stand({ check: "nfs", max_retransmissions: 20, max_timeouts: 0 }, root);
  await verdict();
  await sample("nfs");
  writeTree(root, stats("tcp 832 0 1 0 11 190 160", "110 140 3"));
  expect(await verdict()).toBe(
    "critical: /my home (files:/home) had 30 retransmissions within 10m (limit 20); " +
      "/my home (files:/home) had 3 timeouts within 10m (limit 0)",
  );
  expect(await sample("nfs")).toEqual({
    instances: { "/my home": { calls_per_second: 2, retransmissions_per_second: 1, timeouts_per_second: 0.1 } },
  });
});

test.each([
  ["tcp 832 0 1 0 11 100 100", "tcp 832 0 1 0 11 103 100", "tcp 832 0 2 0 0 104 104"],
  ["rdma 0 0 1 0 11 100 100", "rdma 0 0 4 0 0 100 100", "rdma 0 0 5 0 0 101 101"],
  ["udp 832 0 100 100", "udp 832 0 103 100", "udp 832 0 104 101"],
])("the default asks a server only while calls to it go unanswered: %s", async (quiet, unanswered, answered) => {
  const root = scratchDir({ ...NODE, ...stats(quiet, "50 50 0") });
  const { verdict, machine } = stand({ check: "nfs", optional: true }, root);
  vi.spyOn(machine.space, "probe").mockResolvedValue({ kind: "hung", afterMs: 5000 });
  expect([await verdict(), await verdict()]).toEqual(["ok: 1 NFS mount", "ok: 1 NFS mount"]);
  writeTree(root, stats(unanswered, "50 50 0"));
  const away = "critical: the server of /my home (files:/home) gave no answer within 5s";
  expect([await verdict(), await verdict()]).toEqual([away, away]);
  writeTree(root, stats(answered, "51 51 0"));
  expect(await verdict()).toBe("ok: 1 NFS mount");
});
