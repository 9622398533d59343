// Real mounts, in a mount namespace of their own: a small tmpfs that fills, and a FUSE mount that hangs or dies.

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";

// Runs the checks in its argument for that many rounds, printing the last results and how many children it has.
const CHECKER = `
  import { readFileSync } from "node:fs";
  import { systemClock as clock } from "../../base/clock.ts";
  import { checkList } from "../definitions.ts";
  import { NodeChecks } from "../node-checks.ts";
  const checks = new NodeChecks({ root: "/", clock, commands: { kind: "as-self" } });
  checks.configure(checkList.parse(JSON.parse(process.argv[2]).map((check, id) => ({ id, ...check }))), "");
  for (let round = 1; round < 3; round++) await checks.runAll();
  for (const { status, message } of await checks.runAll()) console.log(status + ": " + message);
  const children = readFileSync("/proc/self/task/" + process.pid + "/children", "utf8").match(/\\d+/g) ?? [];
  if (children.length > 1) console.log("children pile up");
`;

/** The script runs in a scratch folder, written DIR in the checks and in what `check` prints. */
async function inNamespace(checks: object[], script: string): Promise<string[]> {
  const dir = scratchDir();
  const stdin = { contents: CHECKER, resolveDir: import.meta.dirname };
  buildSync({ stdin, bundle: true, platform: "node", format: "esm", outfile: join(dir, "checker.mjs") });
  const env = { ...process.env, NODE: process.execPath, CHECKS: JSON.stringify(checks).replaceAll("DIR", dir) };
  const whole = `set -e; mkdir m back; check() { "$NODE" checker.mjs "$CHECKS"; }; ${script}`;
  const { stdout } = await promisify(execFile)("unshare", ["-m", "sh", "-c", whole], { cwd: dir, env });
  return stdout.replaceAll(dir, "DIR").trim().split("\n");
}

const onMount = (keys: object) => ({ check: "filesystem", mount: "DIR/m", ...keys });

describeWith([needs.root(), needs.program("unshare")], "a small tmpfs", () => {
  const MOUNT = "mount -t tmpfs -o size=1m,nr_inodes=10 none m";

  test("fills up", async () => {
    const checks = [{ max_used: "90%" }, { min_free: "100K" }, { max_inodes_used: "50%" }, { write_test: true }];
    const script = `${MOUNT}; head -c 992K /dev/zero > m/a; touch m/b m/c m/d m/e; check`;
    expect(await inNamespace(checks.map(onMount), script)).toEqual([
      "critical: DIR/m is 97% full (limit 90%)",
      "critical: DIR/m has 32 KiB free (minimum 100 KiB)",
      "critical: DIR/m uses 60% of its inodes (limit 50%)",
      "ok: DIR/m is 97% full",
    ]);
  });

  test("refuses a write, turns read-only and goes away", async () => {
    const script = `${MOUNT}; head -c 1M /dev/zero > m/a; check; mount -o remount,ro m; check; umount m; check`;
    expect(await inNamespace([onMount({ write_test: true, mounted: true })], script)).toEqual([
      "critical: DIR/m fails a write test: No space left on device",
      "critical: DIR/m is read-only (expected writable)",
      "critical: DIR/m is not mounted",
    ]);
  });
});

describeWith([needs.root(), needs.program("unshare"), needs.program("bindfs"), needs.file("/dev/fuse")], "FUSE", () => {
  const MOUNT = `bindfs -f back m >/dev/null 2>&1 & fuse=$!; trap 'kill -9 $fuse || true' EXIT; ln -s m link
    until grep -q "$PWD/m " /proc/self/mountinfo; do kill -0 $fuse; sleep 0.02; done`;

  test("a hung mount fails its checks, even through a link, and blocks no other", async () => {
    const checks = [
      onMount({ timeout: "500ms" }),
      onMount({ mount: "DIR/link", max_used: "100%", timeout: "500ms" }),
      { check: "memory", min_total: "1M" },
    ];
    const lines = await inNamespace(checks, `${MOUNT}; kill -STOP $fuse; check`);
    expect(lines).toEqual([
      "critical: DIR/m hangs: no answer to a request for its size (limit 500ms)",
      "critical: DIR/link hangs: no answer to a request for its size (limit 500ms)",
      expect.stringMatching(/^ok/),
    ]);
  });

  test("a mount whose server has died fails, and a command on it is not run", async () => {
    const checks = [onMount({ write_test: true }), { check: "command", run: "DIR/m/plugin" }];
    expect(await inNamespace(checks, `${MOUNT}; check; kill -9 $fuse; wait $fuse || true; check`)).toEqual([
      expect.stringMatching(/^ok: DIR\/m is \d+% full/),
      "unknown: DIR/m/plugin is not installed or not executable",
      "critical: DIR/m fails a request for its size: Transport endpoint is not connected",
      expect.stringMatching(/^unknown: .* does not answer/),
    ]);
  });
});
