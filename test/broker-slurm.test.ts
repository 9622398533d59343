// An ordinary user's own broker, outside both Slurm sites of the lab, reaching each over ssh.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobDetail } from "../src/contracts/broker.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";

const SITES = ["alpha", "beta"];

describeWith([...labNeeds(), needs.program("lmp")], "a broker over two Slurm sites", () => {
  let lab: Lab;
  const asUser = () => ({ user: "labuser", env: { DROVER_HOME: `${lab.share}/home` } }) as const;
  const read = (path: string): string => readFileSync(join(lab.share, path), "utf8");

  async function job(...words: string[]): Promise<JobDetail> {
    const run = await lab.exec("ops", [...lab.drover, "job", ...words, "--json"], asUser());
    expect(run.status, run.stdout + run.stderr).toBe(0);
    return JSON.parse(run.stdout);
  }

  /** An example as it is, but held to one site. Its output goes to the folder `name`. */
  function runAt(site: string, example: string, name: string): Promise<JobDetail> {
    const path = `jobs/${example}.${site}`;
    writeTree(lab.share, { [path]: `${read(`jobs/${example}`)}\nRequirements = other.DroverSite == "${site}";\n` });
    return job("submit", path, "--dir", name);
  }

  beforeAll(async () => {
    lab = await Lab.up();
    cpSync(join(REPOSITORY, "examples/jobs"), join(lab.share, "jobs"), { recursive: true });
    await Promise.all(SITES.map((site) => lab.verb("start", `${site}-ctl`, "sshd")));
    const entries = SITES.map(
      (site) => `  - { name: ${site}, batch: slurm, exec: [ssh, ${site}-ctl], node: ${lab.node} }\n`,
    );
    await lab.sh("ops", "mkdir home; cat >home/drover.yaml", { ...asUser(), input: `sites:\n${entries.join("")}` });
  });
  afterAll(() => lab?.down());

  test("a burst is spread over both sites, and runs as the user", async () => {
    writeTree(lab.share, {
      "burst.jdl":
        'JobType = "parametric"; Parameters = 4; Executable = "/usr/bin/id"; Arguments = "-un"; StdOutput = "who"; OutputSandbox = "who";',
    });
    const { id } = await job("submit", "burst.jdl", "--dir", "burst");
    const jobs = (await job("list", "--group", id)) as unknown as JobDetail[];
    expect(new Set(jobs.map(({ site }) => site))).toEqual(new Set(SITES));
    expect(jobs.map((each) => read(`burst/${each.name}/who`))).toEqual(Array(4).fill("labuser\n"));
  });

  test.concurrent("the serial example", async () => {
    const { attempts } = await runAt("beta", "serial/count-words.jdl", "words");
    expect(attempts).toMatchObject([{ site: "beta", queue: "main", batchId: expect.stringMatching(/^\d+$/) }]);
    expect(read("words/count-words.out")).toMatch(/^counted 30 words on beta[12]\n$/);
  });

  test.concurrent.for([
    ["openmpi", "beta"],
    ["mpich", "alpha"],
  ] as const)("a program of %s is one world on two nodes of %s", async ([flavour, site]) => {
    const jdl = `JobType = "${flavour}"; CpuNumber = 4; SMPGranularity = 2;
      Executable = "hello.${flavour}"; InputSandbox = "${lab.dir}/bin/hello.${flavour}";
      StdOutput = "ranks"; OutputSandbox = "ranks";`;
    writeTree(lab.share, { [`jobs/${flavour}.jdl`]: jdl });
    await runAt(site, `${flavour}.jdl`, flavour);
    const ranks = [0, 1, 2, 3].map((rank) => `rank ${rank} of 4 on ${site}${rank < 2 ? 1 : 2} sum 6`);
    expect(read(`${flavour}/ranks`).trim().split("\n").sort()).toEqual(ranks);
  });

  test.concurrent("the MPI example", async () => {
    await runAt("beta", "mpi/pi.jdl", "pi");
    expect(read("pi/pi.out")).toContain("pi is 3.14159265, by 2 ranks");
    expect(read("pi/ranks.txt")).toMatch(/^rank 0 of 2 on beta.*\nrank 1 of 2 on beta.*\n$/);
  });

  test.concurrent("Debian's LAMMPS", async () => {
    const { attempts } = await runAt("alpha", "lammps/argon.jdl", "argon");
    expect(attempts).toMatchObject([{ hosts: "alpha[1-2]" }]);
    expect(read("argon/argon.log")).toMatch(/on 4 procs for 20 steps with 864 atoms/);
    expect(read("argon/argon.data")).toMatch(/^864 atoms$/m);
  });
});
