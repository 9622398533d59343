import { expect, test } from "vitest";
import { parseMountinfo } from "./mountinfo.ts";

const table = parseMountinfo(`
2 1 0:2 / /data rw - ext4 /dev/sdb rw
3 2 0:3 / /data/inner rw - tmpfs tmpfs rw
4 2 0:4 / /data rw shared:1 master:2 - nfs files:/data rw
5 4 0:5 / /data/cache rw - tmpfs  rw
1 1 0:1 / / rw - overlay overlay rw
6 1 0:6 / /my\\040disk rw - ext4 /dev/sdc rw,emergency_ro
7 1 0:7 / /opt/old rw - xfs /dev/sdd rw
8 1 0:8 / /opt rw - fuse.sshfs far: rw
9 1 0:9 / /boot rw - autofs systemd-1 rw
10 9 0:10 / /boot rw - vfat /dev/sda1 rw
`);

test("mounts that others cover are left out", () => {
  expect([...table.keys()].sort()).toEqual(["/", "/boot", "/data", "/data/cache", "/my disk", "/opt"]);
  expect(table.get("/data")?.type).toBe("nfs");
});

test("a mount is local only if the way to it is too", () => {
  const local = [...table.values()].filter((mount) => mount.local).map((mount) => mount.path);
  expect(local.sort()).toEqual(["/", "/boot", "/my disk"]);
});

test("an automount, and a file system stopped by an error, are recognised", () => {
  expect(table.get("/boot")?.automounted).toBe(true);
  expect(table.get("/my disk")).toMatchObject({ readOnly: true, options: ["emergency_ro"] });
});
