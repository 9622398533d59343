// An ordinary user's workflows over both Slurm sites of the lab, through real sshd. Each node notes when it starts.

import { appendFileSync, cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobSummary } from "../src/contracts/broker.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, REPOSITORY } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const SITES = ["alpha", "beta"];

/** Waits while the test holds it. Its file has the lines of those that it was given, and one of its own. */
const nodeScript = (dir: string) => `#!/bin/sh
echo "$1" >>${dir}/starts
while [ -e ${dir}/hold-$1 ]; do sleep 0.1; done
{ cat ./*.txt 2>/dev/null; echo "$1 at $(hostname | tr -d 0-9)"; } | sort -u >lines
mv lines "$1.txt"
echo "$1" >>${dir}/ends
`;

function node(name: string, site: string, ...parents: string[]): string {
  const inputs = ['"node.sh"', ...parents.map((parent) => `root.nodes.${parent}.description.OutputSandbox[0]`)];
  return `${name} = [ Arguments = "${name}"; InputSandbox = {${inputs}}; OutputSandbox = "${name}.txt";
    Requirements = other.DroverSite == "${site}" ];`;
}

// Retries are allowed, so that a broker which wrongly gave an attempt up would run it again.
const WORKFLOW = `Type = "DAG"; Executable = "node.sh"; RetryCount = 2; ShallowRetryCount = 2;
Nodes = [
  ${node("mesh", "alpha")}
  ${node("solve", "alpha", "mesh")}
  ${node("near", "alpha", "solve")}
  ${node("far", "beta", "solve")}
  ${node("merge", "beta", "near", "far")}
];`;

/** A user's own broker on one host, with a folder of its own. */
class Laptop {
  readonly dir: string;
  private readonly asUser;

  constructor(
    private readonly lab: Lab,
    private readonly host: string,
  ) {
    this.dir = join(lab.share, `on-${host}`);
    this.asUser = { user: "labuser", env: { DROVER_HOME: `${this.dir}/home` } } as const;
  }

  async prepare() {
    const { dir, lab } = this;
    const sites = SITES.map((name) => ({
      name,
      batch: "slurm",
      ssh: `${name}-ctl`,
      node: lab.node,
      workdir: `/srv/labuser/from-${this.host}`,
    }));
    const input = JSON.stringify({ sites });
    await lab.sh(this.host, `mkdir -p ${dir}/home; cat >${dir}/home/drover.yaml`, { ...this.asUser, input });
    return this;
  }

  sh(script: string): Promise<string> {
    return this.lab.sh(this.host, `cd ${this.dir}; ${script}`, this.asUser);
  }

  async job(words: string) {
    return JSON.parse(await this.sh(`${this.lab.drover.join(" ")} job ${words} --json`));
  }

  async killBroker() {
    await this.sh(`kill -KILL ${JSON.parse(this.lines("home/broker.json").join("")).pid}`);
  }

  /** Unplugs it, and ends the connections that it had, as a change of network does. */
  async unplug() {
    await this.lab.verb("cut", this.host);
    const connections = await this.lab.sh(this.host, "ss -Htnp state established dport = :22");
    const pids = new Set(Array.from(connections.matchAll(/pid=(\d+)/g), ([, pid]) => pid));
    expect(pids.size).toBeGreaterThan(0);
    await this.sh(`kill -KILL ${[...pids].join(" ")} || true`);
  }

  lines(name: string): string[] {
    const path = join(this.dir, name);
    return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  }

  notes(file: "starts" | "ends", ...names: string[]) {
    return eventually(() => expect(this.lines(file)).toEqual(expect.arrayContaining(names)));
  }
}

describeWith(labNeeds(), "workflows over two sites", () => {
  let lab: Lab;

  beforeAll(async () => {
    lab = await Lab.up();
    // A cut is silent, so it is noticed only after this time.
    appendFileSync(join(lab.dir, "ssh/ssh_config"), "ConnectTimeout 3\n");
    await Promise.all(SITES.map((site) => lab.verb("start", `${site}-ctl`, "sshd")));
    cpSync(join(REPOSITORY, "examples/jobs"), join(lab.share, "jobs"), { recursive: true });
  });
  afterAll(() => lab?.down());

  test.concurrent("each node runs once, though the connection is cut and the broker killed", async () => {
    const laptop = await new Laptop(lab, "ops").prepare();
    writeTree(laptop.dir, { "node.sh": nodeScript(laptop.dir), "flow.jdl": WORKFLOW, "hold-mesh": "", "hold-far": "" });
    const { id } = await laptop.job("submit flow.jdl");
    const reaches = (name: string, expected: Partial<JobSummary>) =>
      eventually(async () => {
        const jobs: JobSummary[] = await laptop.job(`list --group ${id}`);
        expect(jobs.find((job) => job.name === name)).toMatchObject(expected);
      });

    // With no broker and no network, the nodes at the same site follow each other.
    await laptop.notes("starts", "mesh");
    await reaches("near", { state: "scheduled", site: "alpha" });
    await laptop.killBroker();
    await laptop.unplug();
    await laptop.sh("rm hold-mesh");
    await laptop.notes("ends", "near");
    expect(laptop.lines("starts")).toEqual(["mesh", "solve", "near"]);

    // A new broker carries the file to the other site. Cut off again, it takes the running node for unknown.
    await lab.verb("heal", "ops");
    await reaches("far", { state: "running", site: "beta" });
    await laptop.unplug();
    await reaches("far", { state: "running", unknown: true });
    await laptop.sh("rm hold-far");
    await laptop.notes("ends", "far");
    await laptop.killBroker();
    await lab.verb("heal", "ops");

    expect(await laptop.job(`wait ${id}`)).toMatchObject({ state: "done", exitCode: 0 });
    await laptop.job(`output ${id} --dir out`);
    const places = ["far at beta", "merge at beta", "mesh at alpha", "near at alpha", "solve at alpha"];
    expect(laptop.lines("out/merge/merge.txt")).toEqual(places);
    expect(laptop.lines("starts")).toEqual(["mesh", "solve", "near", "far", "merge"]);
  });

  test.concurrent("the examples: a cascade of three MPI jobs, and a sweep", async () => {
    const laptop = await new Laptop(lab, "alpha-ctl").prepare();
    await Promise.all([
      laptop.job("submit ../jobs/cascade/flood.jdl --dir flood"),
      laptop.job("submit ../jobs/serial/sweep.jdl --dir sweep"),
    ]);
    expect(laptop.lines("flood/level/level.out")).toEqual(["level peaks at 4.85 in hour 17, by 2 ranks"]);
    expect([1, 2, 3].map((most) => laptop.lines(`sweep/top-${most}/counts.txt`).length)).toEqual([1, 2, 3]);
  });
});
