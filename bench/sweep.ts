// How soon a large sweep is accepted, and what sweeps of growing size cost a real Slurm site in calls.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { type Benchmark, type Figure, median } from "./support/benchmark.ts";

const HOST = "alpha-ctl";
const LARGE = 10_000;
const TARGET_S = 5;
const QUEUED = [10, 100, 1000, LARGE];
const RUN = [10, 100];

/** The site's `exec`. It notes the errand of each call. */
const COUNTING = `#!/bin/bash
exec "$@" < <(tee -p >(head -c 2000 | grep -aom1 '"verb":"[a-z-]*"' | cut -d'"' -f4 >>~/calls; cat >/dev/null))
`;
const SBATCH = '#!/bin/sh\necho sbatch >>~/calls\nexec /usr/bin/sbatch "$@"\n';
const CONFIG = "sites:\n  - { name: lab, batch: slurm, exec: [/srv/labuser/bin/counting] }\n";

const jdl = (jobs: number): string => `JobType = "parametric"; Parameters = ${jobs}; Executable = "job.sh";
  Arguments = "_PARAM_"; InputSandbox = {"job.sh", "input.txt"}; StdOutput = "out"; OutputSandbox = "out";`;

class Researcher {
  constructor(private readonly lab: Lab) {}

  /** `drover` is a command there. */
  sh(script: string): Promise<string> {
    const start = `cd; PATH=~/bin:$PATH; export DROVER_HOME=~/.drover; drover() { ${this.lab.drover.join(" ")} "$@"; }`;
    return this.lab.sh(HOST, `${start}\n${script}`, { user: "labuser" });
  }

  /** Gives what the command has printed. */
  async timed(command: string): Promise<{ seconds: number; printed: string }> {
    const lines = await this.sh(`echo $EPOCHREALTIME; printed=$(${command}); echo $EPOCHREALTIME; echo "$printed"`);
    const [began, ended, printed = ""] = lines.split("\n");
    return { seconds: Number(ended) - Number(began), printed };
  }

  async until(condition: string): Promise<void> {
    while ((await this.sh(`if ${condition}; then echo yes; fi`)) === "") await this.sh("sleep 0.5");
  }

  /** Gives its id once Slurm has all of it. Nothing starts, since another job has the nodes. */
  async queue(jobs: number): Promise<string> {
    await this.sh("/usr/bin/sbatch -J blocker -N2 --exclusive --wrap 'sleep 3600'; : >calls");
    await this.until('[ -n "$(squeue -h -n blocker -t R)" ]');
    const id = (await this.sh(`drover job submit ${jobs}.jdl`)).trim();
    await this.until(`[ $(squeue -hr -t PD | wc -l) = ${jobs} ]`);
    return id;
  }

  /** Since the sweep was submitted, once its folders are gone. */
  async calls(label: string): Promise<Figure> {
    await this.until('[ -z "$(ls .drover/jobs)" ]');
    const lines = (await this.sh("cat calls")).trim().split("\n");
    const count = (verb: string): number => lines.filter((line) => line === verb).length;
    if (count("submit") === 0) throw new Error("the calls are not being counted");
    const verbs = ["submit", "revoke", "cancel", "read-files", "read-log", "read-output", "clean"].filter(count);
    const remark = `${verbs.map((verb) => `${count(verb)} ${verb}`).join(", ")}; ${count("sbatch")} sbatch; ${count("poll")} polls`;
    return { label, value: verbs.reduce((sum, verb) => sum + count(verb), 0), unit: "calls", remark };
  }
}

async function countCalls(user: Researcher): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const jobs of RUN) {
    const id = await user.queue(jobs);
    await user.until(`! drover job status ${id} --json | grep -q '"state": "waiting"'`);
    await user.sh("drover broker --stop; scancel -n blocker");
    await user.until('[ -z "$(squeue -h)" ]');
    await user.sh(`drover job wait ${id}`);
    figures.push(await user.calls(`${jobs} jobs, run while the broker is away`));
  }
  for (const jobs of QUEUED) {
    await user.sh(`drover job cancel ${await user.queue(jobs)}`);
    figures.push(await user.calls(`${jobs} jobs, queued and cancelled`));
    await user.sh("scancel -n blocker");
  }
  return figures;
}

/** Each round has a broker of its own with nothing to do, and leaves its jobs unsent. */
async function timeAcceptance(user: Researcher, rounds: number): Promise<Figure[]> {
  const times: Record<"accepted" | "refused" | "slurm", number[]> = { accepted: [], refused: [], slurm: [] };
  for (let round = 0; round < rounds; round++) {
    const drover = `DROVER_HOME=~/round${round} drover`;
    await user.sh(`mkdir round${round}; cp .drover/drover.yaml round${round}; ${drover} job match 10.jdl`);
    times.refused.push((await user.timed(`! ${drover} job submit ${LARGE + 1}.jdl`)).seconds);
    times.accepted.push((await user.timed(`${drover} job submit ${LARGE}.jdl`)).seconds);
    await user.sh(`${drover} broker --stop; scancel -u labuser -t PD`);
    const array = await user.timed(`/usr/bin/sbatch --parsable --hold --array=0-${LARGE - 1} job.sh`);
    await user.sh(`scancel ${array.printed}`);
    times.slurm.push(array.seconds);
  }
  return [
    { label: `${LARGE} jobs accepted, median`, value: median(times.accepted), unit: "s", atMost: TARGET_S },
    { label: "sbatch --array of as many, by itself", value: median(times.slurm), unit: "s" },
    { label: `${LARGE + 1} jobs refused`, value: median(times.refused), unit: "s" },
  ];
}

export const sweep: Benchmark = {
  name: "sweep",
  rounds: 3,
  describe: (rounds) => `${rounds} sweeps of ${LARGE} through the command, and calls to Slurm's site apart from polls`,
  needs: labNeeds,
  async measure({ rounds, closers }) {
    const lab = await Lab.up({ sites: ["alpha"], slurmConf: `MaxArraySize=${LARGE}\nMaxJobCount=500000` });
    closers.add(() => lab.down());
    const sweeps = [...QUEUED, LARGE + 1].map((jobs) => [`${jobs}.jdl`, jdl(jobs)] as const);
    const files = { counting: COUNTING, sbatch: SBATCH, "drover.yaml": CONFIG, ...Object.fromEntries(sweeps) };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(lab.share, name), content);
    const user = new Researcher(lab);
    await user.sh(`mkdir bin .drover; install ${lab.share}/{counting,sbatch} bin; cp ${lab.share}/*.jdl .
      cp ${lab.share}/drover.yaml .drover; echo text >input.txt; printf '#!/bin/sh\\necho $1\\n' >job.sh`);
    const calls = await countCalls(user);
    await user.sh("drover broker --stop; /usr/bin/sbatch -J blocker -N2 --exclusive --wrap 'sleep 3600'");
    return [...(await timeAcceptance(user, rounds)), ...calls];
  },
};
