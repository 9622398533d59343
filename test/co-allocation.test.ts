// Jobs that need both of the lab's sites, from a user's own broker on `ops`, which reaches them over ssh.

import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { isOver, type JobDetail } from "../src/contracts/broker.ts";
import { MPI_FLAVOURS } from "../src/contracts/job-spec.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { expectNothingLeft } from "./support/leftovers.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

const EXAMPLES = join(REPOSITORY, "examples/jobs/interactive");
const SITES = ["alpha", "beta"];

/** Each rank leaves a file. They end once the file that is named exists. */
const WAITING_PROGRAM = `#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
  int rank, size;
  char host[64];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  gethostname(host, sizeof host);
  if (rank == 0) printf("%d ranks\\n", size), fflush(stdout);
  if (rank == 0 || rank == size - 1) {
    FILE *file = fopen("where", "w");
    fputs(host, file);
    fclose(file);
  }
  while (access(argv[1], F_OK) != 0) usleep(200000);
  MPI_Finalize();
  return 0;
}
`;

/** Stands before the real sbatch, which it calls only once the gate is open. */
const GATED_SBATCH = `#!/bin/sh
[ "$1" = --test-only ] || until [ -e "$GATE" ]; do sleep 0.1; done
exec /usr/bin/sbatch "$@"
`;

class User {
  readonly dir: string;
  private readonly options;

  /** With `lateSite`, its submissions there wait for the file `late`, and those elsewhere for `early`. */
  constructor(
    private readonly lab: Lab,
    name: string,
    private readonly lateSite?: string,
  ) {
    this.dir = join(lab.share, name);
    this.options = { user: "labuser", env: { DROVER_HOME: `${this.dir}/home` } } as const;
  }

  async prepare(broker = {}) {
    const { dir, lab, lateSite } = this;
    const sites = SITES.map((name) => ({
      name,
      batch: "slurm",
      ssh: `${name}-ctl`,
      node: lab.node,
      workdir: `/srv/labuser/${dir.split("/").at(-1)}`,
      environment: lateSite
        ? [`PATH=${dir}/bin:$PATH`, `GATE=${lab.share}/${name === lateSite ? "late" : "early"}`]
        : [],
    }));
    await this.sh(`mkdir -p ${dir}/home ${dir}/bin; cat >${dir}/home/drover.yaml`, JSON.stringify({ sites, broker }));
    writeFileSync(join(dir, "bin/sbatch"), GATED_SBATCH, { mode: 0o755 });
    return this;
  }

  sh(script: string, input?: string) {
    return this.lab.sh("ops", script, { ...this.options, input });
  }

  drover(words: string[], input?: string) {
    return this.lab.exec("ops", [...this.lab.drover, ...words], { ...this.options, input });
  }

  async job(...words: string[]) {
    const { status, stdout, stderr } = await this.drover(["job", ...words]);
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  }

  async submit(cpus: number, until: string, attributes = ""): Promise<string> {
    const path = join(this.dir, "waiting.jdl");
    const program = `Executable = "waiting"; InputSandbox = "${this.lab.share}/waiting"; Arguments = "${until}";`;
    writeFileSync(path, `JobType = "mpi"; CpuNumber = ${cpus}; ${program} OutputSandbox = "where"; ${attributes}`);
    return JSON.parse(await this.job("submit", path, "--span", "--json")).id;
  }

  async reaches(id: string, expected: object): Promise<JobDetail> {
    const check = (job: JobDetail) => expect(job, JSON.stringify(job.timeline, null, 1)).toMatchObject(expected);
    const job = await eventually(async () => {
      const seen = JSON.parse(await this.job("status", id, "--json"));
      if (!isOver(seen.state)) check(seen);
      return seen;
    }, 100_000);
    check(job);
    return job;
  }

  prints(id: string, text: string) {
    return eventually(async () => expect(await this.job("logs", id)).toBe(text));
  }
}

describeWith(labNeeds(), "a job that needs two sites", () => {
  let lab: Lab;
  let user: User;
  const touch = (name: string) => writeFileSync(join(lab.share, name), "");

  beforeAll(async () => {
    lab = await Lab.up();
    writeFileSync(join(lab.share, "waiting.c"), WAITING_PROGRAM);
    for (const flavour of MPI_FLAVOURS) {
      mkdirSync(join(lab.share, flavour));
      for (const file of ["ring.c", "ring.jdl"]) copyFileSync(join(EXAMPLES, file), join(lab.share, flavour, file));
    }
    await Promise.all([
      ...SITES.map((site) => lab.verb("start", `${site}-ctl`, "sshd")),
      ...MPI_FLAVOURS.map((flavour) => lab.sh("ops", `cd ${flavour}; mpicc.${flavour} -o ring ring.c`)),
      lab.sh("ops", "mpicc.openmpi -o waiting waiting.c"),
    ]);
    user = await new User(lab, "ann").prepare();
  });
  afterEach(async () => {
    await expectNothingLeft(lab);
    const folders = () => Promise.all(SITES.map((site) => lab.sh(`${site}-ctl`, "find /srv/labuser -name order.json")));
    await eventually(async () => expect(await folders()).toEqual(["", ""]));
  });
  afterAll(() => lab?.down());

  test("is matched to the set of both", async () => {
    const text = await user.job("match", join(lab.share, "openmpi/ring.jdl"));
    expect(text).toMatch(/^~\d+ +2 +alpha\/main 8 \+ beta\/main 4 /m);
    expect(text).toContain("needs 12 CPUs, but the queue has 8");
  });

  test.each(MPI_FLAVOURS)("runs the example's ring, which prompts, with %s", async (flavour) => {
    const { status, stdout, stderr } = await user.drover(["job", "submit", `${lab.share}/${flavour}/ring.jdl`], "2\n");
    expect(status, stderr).toBe(0);
    expect(stdout).toContain("Number of trips around the ring: ");
    expect(stdout).toContain("the token made 24 hops in 2 trips");
    const ranks = [...stdout.matchAll(/rank (\d+) of 12 on ([a-z]+)\d/g)].sort((a, b) => Number(a[1]) - Number(b[1]));
    expect(ranks.map(([, , site]) => site)).toEqual([...Array(8).fill("alpha"), ...Array(4).fill("beta")]);
  });

  test("and its rival, which each hold one site, both run, with the outputs of all parts", async () => {
    const rivals = await Promise.all(
      SITES.map((site) => new User(lab, `late-at-${site}`, site).prepare({ barrier_timeout: "5s" })),
    );
    // Each asks for more than half of either site, and is sent before the other holds anything.
    const ids = await Promise.all(rivals.map((rival) => rival.submit(13, "/")));
    await Promise.all(rivals.map((rival, at) => rival.reaches(ids[at], { site: "alpha+beta" })));
    touch("early");
    await eventually(async () => {
      for (const site of SITES) expect(await lab.sh(`${site}-ctl`, "squeue -h -o %T")).toBe("RUNNING\n");
    });
    touch("late");
    const jobs = await Promise.all(rivals.map((rival, at) => rival.reaches(ids[at], { state: "done", exitCode: 0 })));
    const reasons = jobs.flatMap(({ attempts }) => attempts.map(({ reason }) => reason));
    expect(reasons).toContainEqual(expect.stringMatching(/^not up within \S+: \w+ \((queued|being sent)/));

    const [rival] = rivals;
    expect(await rival.job("logs", ids[0])).toBe("13 ranks\n");
    await rival.job("output", ids[0], "--dir", `${rival.dir}/out`);
    const [other, lead] = jobs[0].attempts.slice(-2).map(({ site }) => site);
    const hosts = ["where", `${other}/where`].map((path) => readFileSync(join(rival.dir, "out", path), "utf8"));
    expect(hosts.map((host) => host.slice(0, -1))).toEqual([lead, other]);
  });

  test("outlives its broker, is retried when a site dies, and leaves nothing there once that is back", async () => {
    const id = await user.submit(
      9,
      join(lab.share, "end"),
      'RetryCount = 1; Environment = "DROVER_SPAN_SILENCE_SECONDS=5";',
    );
    await user.prints(id, "9 ranks\n");
    await user.sh(`kill -9 $(${lab.node} -p 'require("${user.dir}/home/broker.json").pid')`);
    expect(await user.job("status", id)).toMatch(
      /running at alpha\+beta\n.*the lead of 2, 8 CPUs\n.*part 2 of 2, 1 CPU/s,
    );

    const hosts = ["beta-ctl", "beta1", "beta2"];
    await Promise.all(hosts.map((host) => lab.verb("power", host, "off")));
    const waiting = await user.reaches(id, { state: "waiting" });
    expect(waiting.attempts.map(({ site, outcome }) => `${site} ${outcome}`)).toEqual(["beta deep", "alpha deep"]);
    await expectNothingLeft(lab, { sites: ["alpha"] });

    for (const host of hosts) await lab.verb("power", host, "on");
    await lab.verb("start", "beta-ctl", "sshd");
    touch("end");
    // The broker by itself pauses for up to 30 s between logins.
    expect((await user.drover(["site", "connect", "beta"])).status).toBe(0);
    const job = await user.reaches(id, { state: "done", exitCode: 0 });
    expect(job.attempts.at(-1)).toMatchObject({ outcome: "exited", part: { count: 2 } });
  });
});
