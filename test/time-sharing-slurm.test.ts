// Second slots in real Slurm allocations, as an ordinary user: MPI on both sides, suspension, and the time limit.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { sh } from "./support/attempts.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { describeWith } from "./support/peers.ts";
import type { Attempt, SharingSite } from "./support/shared-slot.ts";
import { lockstep, sharingSiteIn } from "./support/sharing-lab.ts";
import { eventually } from "./support/wait.ts";

const SPINS = sh("while :; do :; done");
const failed = (reason: string) => ({ kind: "failed", reason: expect.stringContaining(reason) });

describeWith(labNeeds(), "a second slot in Slurm", () => {
  let lab: Lab;
  let site: SharingSite;
  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    site = await sharingSiteIn(lab);
  });
  afterEach(() => slurm("scancel --user=labuser"));
  afterAll(async () => {
    site?.close();
    await lab?.down();
  });

  interface Rank {
    readonly host: string;
    readonly pid: string;
  }
  const ranksOf = (attempt: Attempt, size: number): Promise<Rank[]> =>
    Promise.all(
      Array.from({ length: size }, async (_, rank) => {
        const [, host, pid] = await attempt.untilSaid(new RegExp(`rank ${rank} of ${size} on (\\S+) is (\\d+)\n`));
        return { host, pid };
      }),
    );
  const isStopped = async ({ host, pid }: Rank) => (await lab.sh(host, `ps -o stat= -p ${pid}`)).startsWith("T");
  const untilStopped = (ranks: Rank[], stopped = true) =>
    eventually(async () => expect(await Promise.all(ranks.map(isStopped))).toEqual(ranks.map(() => stopped)));
  const slurm = (script: string) => lab.sh("alpha-ctl", script);
  const finish = async (attempt: Attempt) => {
    writeFileSync(join(attempt.work, "finish"), "");
    expect(await attempt.untilEnded()).toEqual({ kind: "exited", exitCode: 0 });
    expect([attempt.said("stderr"), attempt.readRecord()?.warnings]).toEqual(["", []]);
  };

  test.for([
    ["openmpi", "mpich"],
    ["mpich", "openmpi"],
  ] as const)("a batch job of %s stands still on both nodes for a guest of %s", async ([batchMpi, guestMpi]) => {
    const host = await site.startHost({ ...lockstep(lab, batchMpi), performanceLoss: 100 });
    const ranks = await ranksOf(host.attempt, 2);
    const guest = site.prepareGuest(lockstep(lab, guestMpi));
    expect(await host.take(guest)).toMatchObject({ kind: "taken" });
    expect((await ranksOf(guest, 2)).map((rank) => rank.host)).toEqual(["alpha1", "alpha2"]);
    await untilStopped(ranks);
    await finish(guest);
    await host.untilGone(guest);
    await untilStopped(ranks, false);

    if (batchMpi === "openmpi") {
      // A serial guest holds both nodes too. Cancelling the throttle's step takes its guard along.
      const serial = site.prepareGuest(SPINS);
      await host.take(serial);
      await untilStopped(ranks);
      await slurm(`scancel --signal=KILL $(squeue -hs -o '%i %j' | awk '$2 == "node" { print $1 }')`);
      expect(await serial.untilEnded()).toEqual(failed("the throttle on alpha2 has ended"));
    }
    await finish(host.attempt);
    await expectNothingLeft(lab, { sites: ["alpha"] });
  });

  test("steps without the job's environment are on their own job's side", async () => {
    const step = (command: string) => sh(`exec srun --export=NONE ${command}`);
    const host = await site.startHost({ ...step(join(lab.share, "lockstep.once")), performanceLoss: 100 });
    const ranks = await ranksOf(host.attempt, 1);
    await host.take(site.prepareGuest(step("/bin/sh -c 'while :; do :; done'")));
    await untilStopped(ranks);
    await slurm(`scancel ${host.batchId}`);
    await expectNothingLeft(lab, { sites: ["alpha"] });
  });

  test("Slurm's suspension holds, and a guest leaves before a limit that was shortened", async () => {
    const resources = { wallSeconds: 3600, memoryBytes: 1 << 30 };
    const host = await site.startHost({ ...lockstep(lab, "once"), resources, performanceLoss: 50 });
    const ranks = await ranksOf(host.attempt, 1);
    const { secondsLeft, freeMemoryBytes } = await host.offer();
    expect(secondsLeft).toBeGreaterThan(3000);
    expect(freeMemoryBytes).toBeLessThan(0.8 * resources.memoryBytes);
    const guest = site.prepareGuest(SPINS);
    await host.take(guest);
    await untilStopped(ranks);

    await slurm(`scontrol suspend ${host.batchId}`);
    const states = () => lab.sh(ranks[0].host, "ps -u labuser -o state= | sort -u");
    await eventually(async () => expect(await states()).toBe("T\n"));
    await slurm(`scontrol update jobid=${host.batchId} timelimit=1; scontrol resume ${host.batchId}`);
    await guest.untilSaid(/^drover: this job ends in \d+s, since the allocation/m, "stderr");
    await untilStopped(ranks, false);
    await untilStopped(ranks);

    await slurm(`scancel ${host.batchId}`);
    expect(await guest.untilEnded()).toMatchObject({ kind: "failed" });
    await expectNothingLeft(lab, { sites: ["alpha"] });
  });
});
