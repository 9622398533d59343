// From typing `drover job submit` until real Slurm's sbatch is called, and until it has answered.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { type Benchmark, median } from "./support/benchmark.ts";

const HOST = "alpha-ctl";
const TARGET_S = 0.5;

/** Stands before sbatch on the PATH, and notes when it is called and when it has answered. */
const SBATCH = `#!/bin/bash
called=$EPOCHREALTIME
/usr/bin/sbatch "$@" || exit
echo "$called $EPOCHREALTIME" >>~/sbatch-times
`;

const JDL = 'Executable = "job.sh";\nInputSandbox = {"job.sh", "input.txt"};\n';

interface Times {
  readonly called: number;
  readonly answered: number;
}

/** Runs `command`, which leads to one sbatch, and waits until the site is idle again. In seconds from its start. */
async function timed(lab: Lab, command: string): Promise<Times> {
  const script = `cd; PATH=~/bin:$PATH; rm -f sbatch-times; echo $RANDOM$RANDOM >input.txt
    start=$EPOCHREALTIME
    ${command} &>said
    [ -s sbatch-times ]
    while [ -n "$(squeue -h)" ]; do sleep 0.2; done
    sleep 1
    echo "$start $(<sbatch-times)"`;
  const times = (await lab.sh(HOST, script, { user: "labuser" })).trim().split(/\s+/).map(Number);
  const [start = 0, called = 0, answered = 0] = times;
  if (times.length !== 3) throw new Error(`${command} has not called sbatch exactly once`);
  return { called: called - start, answered: answered - start };
}

export const submit: Benchmark = {
  name: "submit",
  rounds: 9,
  describe: (rounds) => `${rounds} jobs with a new input file each, one at a time, to an idle Slurm`,
  needs: labNeeds,
  async measure({ rounds, closers }) {
    const lab = await Lab.up({ sites: ["alpha"] });
    closers.add(() => lab.down());
    writeFileSync(join(lab.share, "sbatch"), SBATCH);
    writeFileSync(join(lab.share, "job.jdl"), JDL);
    const setUp = `mkdir ~/bin; install sbatch ~/bin; cp job.jdl ~; printf '#!/bin/sh\\ncat input.txt\\n' >~/job.sh`;
    await lab.sh(HOST, setUp, { user: "labuser" });

    const drover = lab.drover.join(" ");
    const [cold, warm, plain]: [Times[], Times[], Times[]] = [[], [], []];
    for (let round = 0; round < rounds; round++) {
      await lab.sh(HOST, `${drover} broker --stop`, { user: "labuser" });
      cold.push(await timed(lab, `${drover} job submit job.jdl --wait`));
      warm.push(await timed(lab, `${drover} job submit job.jdl --wait`));
      plain.push(await timed(lab, "sbatch job.sh"));
    }
    const seconds = (all: Times[], until: keyof Times) => ({
      value: median(all.map((times) => times[until])),
      unit: "s",
    });
    return [
      { label: "until sbatch is called, median", ...seconds(warm, "called"), atMost: TARGET_S },
      { label: "until sbatch is called, longest", value: Math.max(...warm.map(({ called }) => called)), unit: "s" },
      { label: "until sbatch has answered, median", ...seconds(warm, "answered") },
      { label: "the same, where the broker has to start first", ...seconds(cold, "answered") },
      { label: "sbatch by itself", ...seconds(plain, "answered") },
    ];
  },
};
