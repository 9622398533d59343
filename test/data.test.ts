// Data at sites, as a researcher uses it: two local sites for the cache and for pins, and real Slurm for the rest.

import { randomBytes } from "node:crypto";
import { chmodSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, type TestContext, test } from "vitest";
import { Lab, labNeeds } from "./support/lab.ts";
import { Researcher } from "./support/own-broker.ts";
import { describeWith } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

const MIB = 2 ** 20;

function withTwoSites({ onTestFinished }: TestContext, keys = ""): Researcher {
  const user = new Researcher();
  onTestFinished(() => user.leave());
  const site = (name: string) => `  - { name: ${name}, batch: local, cpus: 2, workdir: ${user.dir}/${name}${keys} }\n`;
  user.configure(`sites:\n${site("east")}${site("west")}`);
  return user;
}

const run = (user: Researcher, name: string, script: string, attributes = "") =>
  user.json("job", "submit", "--wait", user.describe(name, script, attributes));
const logOf = async (user: Researcher, id: string) => (await user.run("job", "logs", id)).stdout;

test.concurrent("a staged input draws its job, is sent once, and is sent again if it is damaged", async (context) => {
  const { expect } = context;
  const user = withTwoSites(context, ", cache: 40M");
  writeFileSync(join(user.dir, "big"), randomBytes(24 * MIB));
  writeFileSync(join(user.dir, "other"), randomBytes(24 * MIB));
  const staged = await user.run("data", "stage", join(user.dir, "big"), "--site", "west");
  expect(staged.stdout, staged.stderr).toBe("Staged at west: 1 file, 24 MiB\n");
  const full = await user.run("data", "stage", join(user.dir, "other"), "--site", "west");
  expect(full).toMatchObject({ status: 1, stderr: expect.stringContaining("west has no room for 24 MiB more") });

  const attributes = 'InputSandbox = {"use.sh", "big"};';
  const jdl = user.describe("use", "wc -c <big; echo spoilt >big", attributes);
  expect((await user.run("job", "match", jdl)).stdout).toMatch(/\n0 +west .*\n-2 +east .* 24 MiB, 2s \(assumed\)/);
  const [{ holdings }] = await user.json("data", "list", "--site", "west");
  const before = statSync(holdings[0].path);
  const first = await user.json("job", "submit", "--wait", jdl);
  expect(first.attempts).toMatchObject([{ site: "west", outcome: "exited" }]);
  expect(statSync(holdings[0].path)).toMatchObject({ ino: before.ino, size: 24 * MIB });

  chmodSync(holdings[0].path, 0o600);
  writeFileSync(holdings[0].path, Buffer.alloc(24 * MIB));
  const second = await run(user, "use", "wc -c <big", `${attributes} Site = "west";`);
  expect(second.attempts).toMatchObject([
    { reason: expect.stringMatching(/damaged there: big$/) },
    { outcome: "exited" },
  ]);
  expect((await logOf(user, second.id)).trim()).toBe(String(24 * MIB));
  expect((await user.run("data", "remove", "big")).stdout).toBe("Removed big at west, 24 MiB\n");
  expect(readdirSync(join(holdings[0].path, ".."))).toEqual([]);
});

test.concurrent("a job waits for the output that it names, and follows the latest of that name", async (context) => {
  const { expect } = context;
  const user = withTwoSites(context);
  const make = (site: string) =>
    run(user, "make", `mkdir out; echo ${site} >out/cells`, `SiteOutput = "mesh=out"; Site = "${site}";`);
  const reader = user.describe("read", "cat mesh/cells", 'SiteInput = "mesh";');
  const { id } = await user.json("job", "submit", reader);
  await eventually(async () => expect((await user.json("job", "status", id)).reason).toMatch(/no job has left mesh/));
  await make("west");
  await user.run("job", "wait", id);
  expect(await logOf(user, id)).toBe("west\n");
  await make("east");
  expect(await logOf(user, (await user.json("job", "submit", "--wait", reader)).id)).toBe("east\n");
});

test.concurrent("a job goes on from its checkpoint after its time limit, while it writes new ones", async (context) => {
  const { expect } = context;
  const user = withTwoSites(context);
  const script = "cat state; [ $DROVER_ATTEMPT = 1 ] && echo halfway >state; exec sleep 60";
  const { stdout } = await user.run(
    "job",
    "submit",
    "--wait",
    "--json",
    user.describe("long", script, 'Checkpoint = "state"; WallTime = "3s";'),
  );
  const job = JSON.parse(stdout);
  expect(job).toMatchObject({ state: "aborted", reason: expect.stringContaining("it wrote no new checkpoint") });
  expect(job.attempts.map(({ site }) => site)).toEqual([job.site, job.site]);
  expect(await logOf(user, job.id)).toBe("halfway\n");
});

describeWith(labNeeds(), "at a Slurm site", () => {
  let lab: Lab;
  const user = new Researcher();
  beforeAll(async () => {
    const slurmConf = "PartitionName=one Nodes=alpha1\nPartitionName=two Nodes=alpha2";
    lab = await Lab.up({ sites: ["alpha"], slurmConf });
    const exec = lab.prefix("alpha-ctl", { user: "labuser" });
    user.configure(`sites: [${JSON.stringify({ name: "alpha", batch: "slurm", exec, node: lab.node })}]`);
  });
  afterAll(async () => {
    await user.leave();
    await lab?.down();
  });
  const scontrol = (...words: string[]) => lab.exec("alpha-ctl", ["scontrol", ...words]);

  test("a job avoids an idle queue whose maintenance it would run into", async ({ expect }) => {
    const window = ["starttime=now+30minutes", "duration=300", "user=root", "flags=maint"];
    expect((await scontrol("create", "reservation=works", "nodes=alpha1", ...window)).status).toBe(0);
    const jdl = user.describe("day", "hostname", 'WallTime = "2h"; QueueName = {"one", "two"};');
    const { matches } = await user.json("job", "match", jdl);
    expect(matches).toMatchObject([{ queue: "two", prospect: { startFrom: "asked" } }, { queue: "one" }]);
    expect(matches[1].prospect.startSeconds / 3600).toBeCloseTo(5.5, 1);
    expect((await user.json("job", "submit", "--wait", jdl)).attempts).toMatchObject([{ queue: "two" }]);
    await scontrol("delete", "reservation=works");
  });

  test("a checkpoint outlasts a runner that is killed without a word", async ({ expect }) => {
    const script =
      "[ -f run/state ] && exec cat run/state; mkdir run; echo kept >run/state; scancel $SLURM_JOB_ID & kill -9 $PPID";
    const job = await run(user, "fragile", script, 'Checkpoint = "run/*";');
    expect(job.attempts).toMatchObject([{ outcome: "deep" }, { outcome: "exited" }]);
    expect(await logOf(user, job.id)).toBe("kept\n");
    await eventually(async () => expect(await user.json("data", "list")).toMatchObject([{ holdings: [] }]));
  });
});
