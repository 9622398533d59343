// Kills a node, a site and the broker under real jobs. Each payload writes a line when it starts, so none runs unseen.

import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const PAYLOAD = `#!/bin/sh
hostname >>"$1/starts"
echo "begun on $(hostname)"
until [ -e "$1/go" ]; do sleep 0.1; done
hostname >result
touch "$1/ended"
`;

/** Stands before the real sbatch. The first call stops, before or after its work, until the test lets it go on. */
const heldSbatch = (dir: string, when: "before" | "after") => `#!/bin/sh
[ "$1" = --test-only ] && exec /usr/bin/sbatch "$@"
mkdir ${dir}/first 2>/dev/null || exec /usr/bin/sbatch "$@"
hold() { touch ${dir}/held; until [ -e ${dir}/release ]; do sleep 0.1; done; }
cat >${dir}/stdin
${when === "before" ? "hold" : ""}
/usr/bin/sbatch "$@" <${dir}/stdin >${dir}/sbatch.out 2>&1
touch ${dir}/submitted
${when === "after" ? "hold" : ""}
exit 1
`;

/** One user's broker on `ops`, with a home and a folder of its own, which reaches the sites over ssh. */
class Story {
  readonly dir: string;
  private readonly asUser;

  constructor(
    private readonly lab: Lab,
    name: string,
  ) {
    this.dir = join(lab.share, name);
    this.asUser = { user: "labuser", env: { DROVER_HOME: `${this.dir}/home` } } as const;
  }

  async prepare(sites: string[], sbatchHeld?: "before" | "after") {
    const { dir, lab } = this;
    const entries = sites.map((name) => ({
      name,
      batch: "slurm",
      exec: ["ssh", "-o", "ConnectTimeout=2", `${name}-ctl`, "env", `PATH=${dir}/bin:/usr/bin:/bin`],
      node: lab.node,
      workdir: `${dir}/at-${name}`,
    }));
    const input = JSON.stringify({ sites: entries });
    await lab.sh("ops", `mkdir -p ${dir}/home; cat >${dir}/home/drover.yaml`, { ...this.asUser, input });
    writeTree(dir, { "payload.sh": PAYLOAD });
    if (sbatchHeld === undefined) return this;
    writeTree(dir, { "bin/sbatch": heldSbatch(dir, sbatchHeld) });
    chmodSync(join(dir, "bin/sbatch"), 0o755);
    return this;
  }

  async job(...words: string[]): Promise<JobDetail> {
    const run = await this.lab.exec("ops", [...this.lab.drover, "job", ...words, "--json"], this.asUser);
    expect(run.status, run.stdout + run.stderr).toBe(0);
    return JSON.parse(run.stdout);
  }

  async submit(attributes: string): Promise<string> {
    const jdl = `Executable = "payload.sh"; Arguments = "${this.dir}"; InputSandbox = "payload.sh"; OutputSandbox = "result";`;
    writeTree(this.dir, { "job.jdl": `${jdl}\n${attributes}\n` });
    return (await this.job("submit", `${this.dir}/job.jdl`)).id;
  }

  reaches(id: string, expected: object): Promise<JobDetail> {
    return eventually(async () => {
      const job = await this.job("status", id);
      expect(job).toMatchObject(expected);
      return job;
    });
  }

  /** Gives the job, and the host that its output names. */
  async finish(id: string) {
    this.touch("go");
    const job = await this.reaches(id, { state: "done", exitCode: 0 });
    await this.job("output", id, "--dir", `${this.dir}/output`);
    return { ...job, result: this.lines("output/result") };
  }

  async killBroker() {
    const { pid } = JSON.parse(readFileSync(join(this.dir, "home/broker.json"), "utf8"));
    await this.lab.sh("ops", `kill -KILL ${pid}`, this.asUser);
  }

  touch(name: string) {
    writeTree(this.dir, { [name]: "" });
  }

  appears(name: string) {
    return eventually(() => expect(existsSync(join(this.dir, name)), name).toBe(true));
  }

  lines(name: string): string[] {
    return readFileSync(join(this.dir, name), "utf8").split("\n").filter(Boolean);
  }

  started(count: number): Promise<string[]> {
    return eventually(() => {
      expect(this.lines("starts")).toHaveLength(count);
      return this.lines("starts");
    });
  }
}

// Retries are allowed throughout, so that a broker which wrongly gave an attempt up would run it again.
const RETRIES = "RetryCount = 2; ShallowRetryCount = 2;";
const preferring = (site: string) => `${RETRIES} Rank = other.DroverSite == "${site}" ? 1000000 : 0;`;

describeWith(labNeeds(), "a broker under faults", () => {
  let lab: Lab;

  beforeAll(async () => {
    lab = await Lab.up();
    await Promise.all(["alpha", "beta"].map((site) => lab.verb("start", `${site}-ctl`, "sshd")));
  });
  afterAll(() => lab?.down());

  test.concurrent("a node dies, and the job runs again at the other site", async () => {
    const story = await new Story(lab, "node").prepare(["alpha", "beta"]);
    const id = await story.submit(preferring("alpha"));
    const [node] = await story.started(1);
    await lab.verb("power", node, "off");
    // Slurm would see it by itself in half a minute.
    await lab.sh("alpha-ctl", `scontrol update nodename=${node} state=down reason=off`);
    const starts = await story.started(2);
    const { attempts, result } = await story.finish(id);
    expect(attempts).toMatchObject([
      { site: "alpha", hosts: node, outcome: "deep", reason: expect.stringContaining("a node failed") },
      { site: "beta", outcome: "exited" },
    ]);
    expect([result, story.lines("starts")]).toEqual([[starts[1]], starts]);
  });

  test.concurrent("the broker dies after sbatch and before its id is recorded, and again while the job runs", async () => {
    const story = await new Story(lab, "after").prepare(["beta"], "after");
    const id = await story.submit(RETRIES);
    await story.appears("held");
    await story.killBroker();
    const starts = await story.started(1);
    const [batchId] = story.lines("sbatch.out");
    await story.reaches(id, { state: "running", attempts: [{ batchId }] });
    await story.killBroker();
    story.touch("release");
    story.touch("go");
    await story.appears("ended");
    const { attempts, result } = await story.finish(id);
    expect(attempts).toMatchObject([{ outcome: "exited", batchId }]);
    expect([result, story.lines("starts")]).toEqual([starts, starts]);
    await eventually(() => expect(existsSync(`${story.dir}/at-beta/${id}-1`)).toBe(false));
  });

  test.concurrent("the broker dies before sbatch, which then comes too late to run the job again", async () => {
    const story = await new Story(lab, "before").prepare(["beta"], "before");
    const id = await story.submit(RETRIES);
    await story.appears("held");
    await story.killBroker();
    await story.reaches(id, { attempts: [{ outcome: "withdrawn" }, { outcome: "open" }] });
    story.touch("release");
    await story.appears("submitted");
    // It finds its claim taken, unless the broker has cancelled it by name before that.
    const [lateId] = story.lines("sbatch.out");
    await eventually(async () =>
      expect(await lab.sh("beta-ctl", `scontrol show job ${lateId}`)).toMatch(/JobState=(FAILED|CANCELLED)/),
    );
    const { attempts, result } = await story.finish(id);
    expect(attempts).toMatchObject([{ outcome: "withdrawn" }, { outcome: "exited" }]);
    expect(story.lines("starts")).toEqual(result);
  });

  test("a site dies: its job is unknown and is not run again, and a new one goes elsewhere", async () => {
    const story = await new Story(lab, "site").prepare(["alpha", "beta"]);
    const id = await story.submit(preferring("beta"));
    await story.reaches(id, { state: "running", site: "beta" });
    await lab.verb("power", "beta-ctl", "off");
    await story.reaches(id, {
      state: "running",
      unknown: true,
      reason: expect.stringMatching(/^beta cannot be reached/),
    });
    const other = await story.finish(await story.submit(preferring("beta")));
    expect(other.attempts).toMatchObject([{ site: "alpha", outcome: "exited" }]);
    await lab.verb("power", "beta-ctl", "on");
    await lab.verb("start", "beta-ctl", "sshd");
    const { attempts, result } = await story.finish(id);
    expect(attempts).toMatchObject([{ site: "beta", outcome: "exited" }]);
    expect(story.lines("starts")).toEqual([...result, ...other.result]);
  });
});
