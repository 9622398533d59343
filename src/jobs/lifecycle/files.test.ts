// Sandboxes at the broker: checksums, quotas, a full disk, and how long they are kept.

import { execFileSync } from "node:child_process";
import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { ANN, BOB, BrokerStand, streamOf } from "../../../test/support/broker-stand.ts";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { sha256 } from "../../../test/support/simulated-job-site.ts";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

const send = (stand: BrokerStand, content: string, owner = ANN) =>
  stand.broker.takeInput(owner, sha256(content), streamOf(content));

test("an input with a wrong sum, too large or cut off leaves nothing behind", async () => {
  const stand = await BrokerStand.up({ max_input_size: 1000, input_quota: 1000 });
  const take = (sum: string, content: Readable) => stand.broker.takeInput(ANN, sum, content);
  const endless = new Readable({ read: () => endless.push("x".repeat(100)), highWaterMark: 1 });
  const broken = new Readable({ read: () => broken.destroy(new Error("the client left")) });
  await expect(take(sha256("a"), streamOf("b"))).rejects.toThrow(`its checksum is ${sha256("b")}`);
  await expect(take("../../drover.db", streamOf("b"))).rejects.toThrow("expected a SHA-256 checksum");
  await expect(stand.broker.hasInput(ANN, "../partial")).rejects.toThrow("expected a SHA-256 checksum");
  await expect(take(sha256("a"), endless)).rejects.toThrow("may have 1000 B (broker.max_input_size)");
  expect(endless.destroyed).toBe(false);
  await expect(take(sha256("a"), broken)).rejects.toThrow("the client left");
  expect(stand.files()).toEqual([]);
  await send(stand, "x".repeat(1000));
  expect(statSync(stand.files()[0]).mode & 0o777).toBe(0o600);
});

test("the quota is each owner's, outlasts a restart, and is freed from inputs that no job needs", async () => {
  const stand = await BrokerStand.up({ input_quota: 10 });
  await stand.submit({ input: "need", requirements: "nowhere" });
  await Promise.all([send(stand, "old"), send(stand, "old")]);
  await send(stand, "abc");
  await stand.restartAfter(MINUTE);
  await expect(send(stand, "newer")).rejects.toThrow(
    "ann would have more than 10 B at the broker (broker.input_quota)",
  );
  await send(stand, "newer", BOB);
  stand.clock.stepWall(10 * MINUTE);
  await send(stand, "newer");
  const has = (content: string) => stand.broker.hasInput(ANN, sha256(content));
  expect(await Promise.all(["need", "old", "newer"].map(has))).toEqual([true, false, true]);
});

test("an input is kept for a day after its last use, and while a job needs it", async () => {
  const stand = await BrokerStand.up();
  await stand.submit({ input: "needed", requirements: "nowhere", expiresAt: "2031-01-01T00:00:00Z" });
  await Promise.all([send(stand, "unused"), send(stand, "asked for")]);
  stand.clock.stepWall(DAY / 2);
  await stand.broker.hasInput(ANN, sha256("asked for"));
  await stand.restartAfter(DAY / 2);
  await stand.pass(4000);
  expect(
    stand
      .files()
      .map((path) => path.slice(-64))
      .sort(),
  ).toEqual([sha256("needed"), sha256("asked for")].sort());
});

test("a job whose input has been deleted is aborted by name", async () => {
  const stand = await BrokerStand.up();
  stand.sites = [];
  const id = await stand.submit({ input: "x" });
  rmSync(stand.files()[0]);
  stand.sites = [stand.alpha];
  await stand.untilIdle();
  expect(await stand.show(id)).toMatchObject({ state: "aborted", reason: "the broker's copy of in is gone" });
});

test("an output that is damaged once on its way is fetched again", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.openOutput = () => {
    delete stand.alpha.openOutput;
    return { bytes: 4, stream: streamOf("mush") };
  };
  const id = await stand.submit({ input: "mesh" });
  await stand.untilIdle();
  expect([await stand.output(id), (await stand.show(id)).warnings, stand.alpha.folders.size]).toEqual(["mesh", [], 0]);
});

test("an output that never has its sum is not kept as good, and its folder is not removed", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.openOutput = () => ({ bytes: 14, stream: streamOf("mesh, and more") });
  const id = await stand.submit({ input: "mesh" });
  await stand.untilIdle();
  expect(await stand.show(id)).toMatchObject({
    state: "done",
    warnings: ["its output stays at alpha, and is read from there: out is not as the job left it"],
  });
  expect(stand.alpha.folders.size).toBe(1);
});

test("a site that goes away during the transfer is waited for", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.readFiles = async () => {
    delete stand.alpha.readFiles;
    stand.alpha.down = "all";
    throw new Error("the connection broke");
  };
  const id = await stand.submit({ input: "mesh" });
  await stand.pass(5 * MINUTE);
  expect(await stand.show(id)).toMatchObject({ state: "running", unknown: true });
  stand.alpha.down = undefined;
  await stand.untilIdle();
  expect([await stand.output(id), stand.alpha.folders.size]).toEqual(["mesh", 0]);
});

test("output beyond the quota stays at the site, is read from there, and is removed in its time", async () => {
  const stand = await BrokerStand.up({ output_quota: 100 });
  const opening = vi.spyOn(stand.alpha, "openOutput");
  const id = await stand.submit({ input: "x".repeat(200) });
  await stand.untilIdle();
  expect((await stand.show(id)).warnings).toEqual([expect.stringMatching(/stays at alpha.*broker.output_quota/)]);
  expect(opening).not.toHaveBeenCalled();
  expect(await stand.output(id)).toHaveLength(200);
  await stand.restartAfter(31 * DAY);
  await stand.pass(4000);
  expect(stand.alpha.folders.size).toBe(0);
});

describeWith([needs.root()], "on a small tmpfs", () => {
  test("a full disk refuses inputs, and leaves outputs at the site", async () => {
    const home = scratchDir();
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=1m", "none", home]);
    onTestFinished(() => void execFileSync("umount", ["--lazy", home]));
    const stand = await BrokerStand.up({}, home);
    const id = await stand.submit({ input: "mesh" });
    expect(() => writeFileSync(join(home, "filler"), Buffer.alloc(2 << 20))).toThrow("ENOSPC");
    await expect(send(stand, "more")).rejects.toThrow("the broker's disk is too full (0 B free)");
    await stand.untilIdle();
    expect(await stand.show(id)).toMatchObject({ state: "done", warnings: [expect.stringContaining("too full")] });
    expect([await stand.output(id), await stand.stdout(id)]).toEqual(["mesh", `begun ${id}-1\nended\n`]);
    rmSync(join(home, "filler"));
    await send(stand, "more");
  });
});
