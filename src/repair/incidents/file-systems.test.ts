import { expect, test } from "vitest";
import { FileSystems } from "./file-systems.ts";

const FACTS = {
  "mounts./": "xfs /dev/sda1 rw",
  "mounts./home": "nfs4 nfs1:/export/home rw",
  "mounts./home/local": "xfs /dev/sdb1 rw",
  "mounts./lustre/work": "lustre 10.0.0.1@o2ib:10.0.0.2@o2ib:/work rw",
  "mounts./scratch": "lustre 10.0.0.9@o2ib:/fs2 rw",
  "mounts./share": "cifs //smb1/share rw",
  "mounts./gpfs": "gpfs fs0 rw",
};

test.each([
  [{ check: "filesystem", mount: "/home/" }, "", "/home (nfs1)"],
  [{ check: "Filesystem", mount: "/home/apps" }, "", "/home (nfs1)"],
  [{ check: "filesystem", mount: "/home/local" }, "", undefined],
  [{ check: "filesystem", mount: "/homework" }, "", undefined],
  [{ check: "filesystem", mount: "/share" }, "", "/share (smb1)"],
  [{ check: "file", path: "/gpfs/.probe" }, "", "/gpfs (fs0)"],
  [{ check: "filesystem", mount: "/auto/p", source: "nfs2:/p" }, "", "/auto/p (nfs2)"],
  [{ check: "nfs" }, "the server of /u/ann (nfs3:/u/ann) gave no answer within 5s", "/u/ann (nfs3)"],
  [
    { check: "lustre" },
    "work-OST0001 is DISCONN (expected FULL or IDLE)",
    "/lustre/work (10.0.0.1@o2ib:10.0.0.2@o2ib)",
  ],
  [{ check: "lustre" }, "fs2-MDT0000 is DISCONN (expected FULL or IDLE)", "/scratch (10.0.0.9@o2ib)"],
  [{ check: "command" }, "CRITICAL: cannot stat '/home/probe'", "/home (nfs1)"],
  [{ check: "command" }, "no licence", undefined],
  [{ check: "runaway" }, "/home/ann/a.out uses 100% of a CPU", undefined],
])("%o saying %j is about %s", (check, message, title) => {
  expect(new FileSystems().complaintOf(check, message, FACTS)?.cause.title).toBe(title && `file system ${title}`);
});

test("a node that has lost its mount is known by what others have there", () => {
  const fileSystems = new FileSystems();
  const complaint = () =>
    fileSystems.complaintOf({ check: "filesystem", mount: "/home" }, "", { "mounts./": "xfs /dev/sda1 rw" });
  expect(complaint()).toBeUndefined();
  fileSystems.mountsOf(FACTS);
  expect(complaint()?.cause.name).toBe("nfs1");
});
