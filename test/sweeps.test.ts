// Job arrays and limits on submitted jobs, on real Slurm with accounting, as ordinary users.

import { chmodSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, test } from "vitest";
import { BundleReader } from "../src/jobs/sites/file-bundle.ts";
import type { JobSite } from "../src/jobs/sites/job-site.ts";
import { createJobSites } from "../src/jobs/sites/job-sites.ts";
import { BROKER_OWNER, type OrderParts, shellOrder } from "./support/job-site.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const HOST = "alpha-ctl";
const SLURM_CONF = [
  "PartitionName=stopped Nodes=ALL State=DOWN",
  "AccountingStorageEnforce=limits",
  "MaxArraySize=4",
  "MaxJobCount=100",
];
const ACCOUNTS = `sacctmgr -i add account lab; sacctmgr -i add user labuser account=lab
  sacctmgr -i add user labuser2 account=lab MaxSubmitJobs=3`;

const SWEEP = `JobType = "parametric"; Parameters = 7; Executable = "/bin/echo"; Arguments = "_PARAM_"; StdOutput = "out";
  OutputSandbox = "out"; RetryCount = 0; ShallowRetryCount = 0;`;

describeWith([...labNeeds(), needs.program("slurmdbd"), needs.program("mariadbd")], "sweeps on Slurm", () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"], accounting: true, slurmConf: SLURM_CONF.join("\n") });
    await lab.verb("stop", HOST, "slurmctld", "TERM");
    await lab.sh(HOST, ACCOUNTS);
    await lab.verb("start", HOST, "slurmctld");
    await eventually(() => lab.sh(HOST, "scontrol reconfigure; sinfo -h -p main -o %t | grep -x idle"));
  });
  afterAll(() => lab?.down());

  /** With a workdir of its own, and this script in the place of Slurm's sbatch. */
  function siteWith(name: string, sbatch = 'exec sbatch "$@"'): JobSite {
    const folder = join(lab.share, name.replace(/\W/g, ""));
    writeTree(folder, { sbatch: `#!/bin/sh\nPATH=\${PATH#*:}\n${sbatch}\n` });
    for (const path of [folder, join(folder, "sbatch")]) chmodSync(path, 0o755);
    const exec = [...lab.prefix(HOST, { user: "labuser" }), "sh", "-c", `PATH=${folder}:$PATH exec "$@"`, "sh"];
    const sites = [{ name: "alpha", batch: "slurm" as const, exec, node: lab.node, workdir: `~/${name}` }];
    return createJobSites({ home: "/nowhere", config: () => ({ name: "here", sites }) }).open("alpha", BROKER_OWNER);
  }

  function sweep(count: number, script: string, parts: OrderParts) {
    const all = Array.from({ length: count }, () => shellOrder(script, parts));
    const orders = all.map(([order]) => order);
    return { orders, open: all[0][1], lost: orders.map(({ id }) => ({ id, batchId: null })) };
  }

  test.concurrent("like jobs go as arrays, each task with its own folder and copy of the input", async ({ expect }) => {
    const site = siteWith("it's %a");
    const script = 'echo "$DROVER_JOB_ID$SLURM_ARRAY_TASK_ID" >>shared';
    const { orders, open, lost } = sweep(6, script, { files: { shared: "first\n" }, outputs: ["shared"] });
    for (const [index, order] of orders.entries()) order.jobId = `job${index}`;
    let opened = 0;
    const receipts = await site.submit(orders, (input) => {
      opened += 1;
      return open(input);
    });
    expect([opened, receipts.map((one) => one.batchId.split("_")[1]).join()]).toEqual([1, "0,1,2,3,0,1"]);
    await eventually(async () => {
      expect(await site.poll(lost)).toMatchObject(receipts.map(({ batchId }) => ({ batchId, batch: "completed" })));
    });
    const files = new BundleReader(await site.readFiles(orders.map(({ id }) => ({ id, path: "shared" }))));
    for (const { jobId } of orders) expect(`${await buffer((await files.next()).chunks)}`).toBe(`first\n${jobId}\n`);
    await files.end();
    expect(await site.clean(orders.map(({ id }) => id))).toEqual([]);
    expect(await lab.sh(HOST, "cd /srv/labuser/it*; ls . .drover-*/arrays")).not.toMatch(/attempt/);
  });

  test.concurrent("the tasks of an array whose id was lost are found, and cancelled one by one", async ({ expect }) => {
    const site = siteWith("lossy", 'sbatch "$@" >/dev/null; echo "Socket timed out" >&2; exit 1');
    const { orders, open, lost } = sweep(4, "true", { queue: "stopped" });
    expect(await site.submit(orders, open)).toMatchObject(orders.map(() => ({ kind: "failed" })));
    const found = await site.poll(lost);
    expect(found.map(({ batch, batchId }) => `${batch} ${batchId.split("_")[1]}`)).toEqual(
      [0, 1, 2, 3].map((index) => `pending ${index}`),
    );
    expect(await site.submit(orders, open)).toEqual(found.map(({ batchId }) => ({ kind: "accepted", batchId })));
    await site.cancel([lost[0], lost[2], lost[3]]);
    expect((await site.poll(lost)).map(({ batch }) => batch === "pending")).toEqual([false, true, false, false]);
    await site.cancel(lost);
  });

  test.concurrent("a sweep beyond MaxSubmitJobs follows as room appears, with one attempt each", async ({ expect }) => {
    const drover = lab.drover.join(" ");
    const script = `cd; cat >sweep.jdl; id=$(${drover} job submit sweep.jdl --dir results); cat results/*/out
      for n in 0 1 2 3 4 5 6; do ${drover} job status $id$n --json >>states; done; ${drover} broker --stop >&2`;
    expect(await lab.sh(HOST, script, { user: "labuser2", input: SWEEP })).toBe("0\n1\n2\n3\n4\n5\n6\n");
    const states = await lab.sh(HOST, "cat /srv/labuser2/states");
    expect(states.match(/"outcome": "\w+"/g)).toEqual(Array(7).fill('"outcome": "exited"'));
    expect(states).toContain("it waits for room at alpha-ctl: AssocMaxSubmitJobLimit");
  });

  test("a sweep leaves room under MaxJobCount, and a full table is not waited for", async ({ expect }) => {
    const site = siteWith("full");
    const fill = (total: number) =>
      lab.sh(HOST, `for n in $(seq $((${total} - $(squeue -hr -t all | wc -l)))); do sbatch -H --wrap true; done`);
    const own = Number(await lab.sh(HOST, "squeue -hr -t all -u labuser | wc -l"));
    // The others leave so much that half of it is three more than this account has.
    await fill(100 - 2 * (own + 3) + own);
    const { orders, open } = sweep(6, "true", { queue: "stopped" });
    const receipts = await site.submit(orders, open);
    expect(receipts.map(({ kind }) => kind)).toEqual([...Array(3).fill("accepted"), ...Array(3).fill("deferred")]);
    await fill(99);
    expect(await site.submit([orders[5]], open)).toEqual([
      { kind: "deferred", full: true, message: expect.stringMatching(/queue full|unable to accept/) },
    ]);
    expect((await lab.sh(HOST, "ls /srv/labuser/full")).trim().split("\n")).toHaveLength(3);
  });
});
