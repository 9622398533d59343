// `drover job` on the local machine, as any user: with a broker of their own, and with `drover up`.

import { createHash, randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { drover } from "./support/drover.ts";
import { Researcher } from "./support/own-broker.ts";
import { REPOSITORY } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const EXAMPLES = join(REPOSITORY, "examples/jobs/serial");

/** Lines of a script that wait for a file, or for the test's folder to go. */
const until = (me: Researcher, file: string): string =>
  `while [ -d ${me.dir} ] && [ ! -e ${me.dir}/${file} ]; do sleep 0.1; done`;

describe.concurrent("drover job", () => {
  const me = new Researcher();
  const others = [new Researcher(), new Researcher(), new Researcher(), new Researcher()] as const;
  afterAll(() => Promise.all([me, ...others].map((each) => each.leave())));

  test("the serial example brings its output back", async () => {
    const run = await me.run("job", "submit", join(EXAMPLES, "count-words.jdl"), "--dir", join(me.dir, "words"));
    expect(run, run.stderr).toMatchObject({ status: 0, stdout: expect.stringMatching(/^\w+\n$/) });
    expect(me.read("words/counts.txt")).toBe("the 8\nherd 3\nand 2\ndog 2\ndrover 2\n");
    expect(me.read("words/count-words.out")).toMatch(/^counted 30 words on /);

    const id = run.stdout.trim();
    expect(await me.json("job", "status", id.toUpperCase())).toMatchObject({
      id,
      state: "done",
      exitCode: 0,
      attempts: [{ site: expect.any(String), batchId: expect.any(String) }],
    });
    expect((await me.run("job", "list", "--state", "Done")).stdout).toMatch(new RegExp(`${id} +count-words +done +0`));
  });

  test("a sweep is one group, with a folder for each job", async () => {
    const group = await me.json("job", "submit", join(EXAMPLES, "sweep.jdl"), "--dir", join(me.dir, "sweep"));
    expect(group).toMatchObject({ state: "done", exitCode: 0 });
    const counts = [1, 2, 3].map((most) => me.read(`sweep/top-${most}/counts.txt`));
    expect(counts).toEqual(["the 8\n", "the 8\nherd 3\n", "the 8\nherd 3\nand 2\n"]);
    expect((await me.run("job", "status", group.id)).stdout).toContain("of 3 jobs: 3 succeeded");
  });

  test("a job's own failure is reported, and not retried", async () => {
    const jdl = me.describe("fails", "echo so far; echo diverged >&2; exit 3", "RetryCount = 2;");
    const run = await me.run("job", "submit", jdl, "--wait", "--json");
    const job = JSON.parse(run.stdout);
    expect(run.status).toBe(1);
    expect(job).toMatchObject({ state: "done", exitCode: 3, attempts: [{ outcome: "exited" }] });
    expect(await me.run("job", "logs", job.id)).toEqual({ status: 0, stdout: "so far\n", stderr: "diverged\n" });
    expect((await me.run("job", "why", job.id)).stdout).toContain("the program's own exit code");
  });

  test("a file far larger than a request's limit goes there and back", async () => {
    const content = randomBytes(20 << 20);
    writeFileSync(join(me.dir, "big input.bin"), content);
    const jdl = `Executable = "/bin/cp"; Arguments = "'big input.bin' 'résultat #1&.bin'";
      InputSandbox = "big input.bin"; OutputSandbox = "*sultat*";`;
    writeTree(me.dir, { "big.jdl": jdl });
    const { files } = await me.json("job", "submit", join(me.dir, "big.jdl"), "--dir", join(me.dir, "big"));
    const sum = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");
    expect(files).toEqual([join(me.dir, "big", "résultat #1&.bin")]);
    expect(sum(readFileSync(files[0]))).toBe(sum(content));
  });

  test("logs are followed while it runs, until it is cancelled", async () => {
    const { id } = await me.json(
      "job",
      "submit",
      me.describe("talks", `echo one\n${until(me, "more")}\necho two\n${until(me, "never")}`),
    );
    const follower = me.start("job", "logs", id, "--follow");
    await follower.waitFor(/one\n/);
    expect(await me.run("job", "output", id)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("is not over"),
    });
    writeTree(me.dir, { more: "" });
    await follower.waitFor(/two\n/);
    expect(await me.json("job", "cancel", id)).toMatchObject({ id, state: "cancelled" });
    expect(await follower.exited).toBe(0);
    expect(follower.output()).toBe("one\ntwo\n");
  });

  test("what is wrong is named", async () => {
    writeTree(me.dir, { "lacks.jdl": 'Executable = "/bin/true";\nInputSandbox = "absent.dat";' });
    const refusal = (text: string) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });
    expect(await me.run("job", "submit", join(me.dir, "lacks.jdl"))).toEqual(refusal("absent.dat"));
    expect(await me.run("job", "status", "nosuchjob")).toEqual(refusal("nosuchjob"));
    expect(await me.run("job", "cancel", "../jobs")).toEqual(refusal("is not a job's id"));
    expect(await me.run("job", "list", "--state", "runing")).toEqual(refusal("did you mean running?"));
  });

  test.for([
    ["a site", 'Site = "alhpa";'],
    ["a queue", 'QueueName = "alhpa";'],
    ["data", 'SiteInput = "alhpa";'],
  ])("submit says that a job waits for %s that is not there", async ([, attribute], { expect }) => {
    const file = me.describe(attribute.split(" ")[0], "true", attribute);
    const { status, stdout, stderr } = await me.run("job", "submit", file);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/waiting: no queue matches: .*alhpa/)]);
    await me.run("job", "cancel", stdout.trim());
  });

  test("the broker serves only who can read its token", async () => {
    const { url } = await me.broker();
    expect(statSync(join(me.home, "broker.json")).mode & 0o077).toBe(0);
    expect((await fetch(`${url}/api/v1/broker/jobs`)).status).toBe(401);
    expect((await fetch(`${url}/api/v1/broker/step-down`, { method: "POST" })).status).toBe(401);
  });

  test("commands that start together share one broker, which follows the configuration", async () => {
    const [you] = others;
    const lists = await Promise.all([1, 2, 3].map(() => you.json("job", "list")));
    expect(lists).toEqual([[], [], []]);
    const { pid } = await you.broker();

    const jdl = you.describe("idle", "true");
    you.configure("sitse: []\n");
    expect(await you.run("job", "submit", jdl)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/drover\.yaml:3:1: unknown key "sitse"/),
    });
    you.configure("broker: { max_input_size: 1K }\n");
    expect(await you.run("job", "submit", you.describe("wordy", "#".repeat(2048)))).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/2 KiB is more than the 1 KiB .* the largest is .*wordy\.sh/),
    });
    you.configure("sites: [{ name: desk, batch: local }]\n");
    expect(await you.json("job", "submit", jdl, "--wait")).toMatchObject({ site: "desk", exitCode: 0 });
    expect(you.read("home/broker.log").match(/\bready.*/g)).toEqual([`ready, as process ${pid}`]);
  });

  test("--wait outlives the broker, and the job runs once", async () => {
    const [, you] = others;
    const waiter = you.start(
      "job",
      "submit",
      you.describe("long", `echo ran >>${you.dir}/runs\n${until(you, "go")}`),
      "--wait",
    );
    await waiter.waitFor(/running/);
    const { pid } = await you.broker();
    process.kill(pid, "SIGKILL");
    await eventually(async () => expect((await you.broker()).pid).not.toBe(pid));
    writeTree(you.dir, { go: "" });
    expect(await waiter.exited, waiter.output()).toBe(0);
    expect(you.read("runs")).toBe("ran\n");
  });

  test("a broker stays while it has a job, and exits once it is idle", async () => {
    const [, , , you] = others;
    const { id } = await you.json("job", "submit", you.describe("long", until(you, "go")));
    await you.run("broker", "--stop");
    const broker = you.start("broker", "--idle", "0");
    await broker.waitFor(/ready/);
    const beat = (): number => statSync(join(you.home, "broker.json")).mtimeMs;
    const first = beat();
    await eventually(() => expect(beat()).not.toBe(first));
    expect(await you.run("broker")).toMatchObject({ status: 75, stderr: expect.stringContaining("already running") });
    writeTree(you.dir, { go: "" });
    expect(await broker.exited).toBe(0);
    expect(await you.json("job", "status", id)).toMatchObject({ state: "done", attempts: [{ outcome: "exited" }] });
  });

  test("`drover up` takes the jobs over, and hands them back", async ({ onTestFinished }) => {
    const [, , you] = others;
    const waiter = you.start("job", "submit", you.describe("long", until(you, "go")), "--wait");
    await waiter.waitFor(/running/);
    const up = you.start("up", "--listen", "127.0.0.1:0");
    onTestFinished(async () => void (await up.stop()));
    const [, url] = await up.waitFor(/(http:\S+)\/login/);
    expect(existsSync(join(you.home, "broker.json"))).toBe(false);
    writeTree(you.dir, { go: "" });
    expect(await waiter.exited, waiter.output()).toBe(0);
    expect(await you.json("job", "submit", you.describe("short", "true"), "--wait")).toMatchObject({ exitCode: 0 });

    const { token } = await you.json("token", "create", "visitor", "--role", "user");
    const asVisitor = { env: { DROVER_HOME: join(you.dir, "visitor"), DROVER_URL: url, DROVER_TOKEN: token } };
    const [{ id }] = await you.json("job", "list");
    expect((await drover(["job", "list", "--json"], asVisitor)).stdout).toBe("[]\n");
    expect(await drover(["job", "logs", id], asVisitor)).toMatchObject({ status: 2, stdout: "" });
    expect(existsSync(join(you.home, "broker.json"))).toBe(false);

    expect(await up.stop()).toBe(0);
    expect(await you.json("job", "list")).toMatchObject([{ state: "done" }, { state: "done" }]);
  });
});
