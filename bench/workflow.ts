// A chain of stages on one Slurm site, as a workflow over ssh and as Slurm's own `--dependency` chain, in turn.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { writeTree } from "../test/support/scratch.ts";
import { type Benchmark, median } from "./support/benchmark.ts";

const STAGES = 8;
const TARGET_S = 1;
const AS_USER = { user: "labuser" } as const;

/** Notes when it starts, and adds its number to the file of the stage before. */
const stageScript = (share: string): string => `#!/bin/bash -e
echo $EPOCHREALTIME >>${share}/starts
{ [ $1 = 1 ] || cat "$(($1 - 1)).txt"; echo $1; } >$1.txt
`;

const slurmChain = (share: string): string => `#!/bin/bash -e
cd "$(mktemp -d ~/chain.XXXXXX)"
for stage in $(seq ${STAGES}); do
  id=$(sbatch --parsable \${id:+--dependency=afterok:$id} ${share}/stage.sh $stage)
done
while [ -n "$(squeue -h -j $id)" ]; do sleep 0.1; done
cat ${STAGES}.txt
`;

function workflowChain(): string {
  const nodes = Array.from({ length: STAGES }, (_, before) => {
    const received = before === 0 ? "" : `, root.nodes.s${before}.description.OutputSandbox[0]`;
    const stage = before + 1;
    return `s${stage} = [ Arguments = "${stage}"; InputSandbox = {"stage.sh"${received}}; OutputSandbox = "${stage}.txt" ];`;
  });
  return `Type = "DAG";\nExecutable = "stage.sh";\nNodes = [\n${nodes.join("\n")}\n];\n`;
}

interface Times {
  /** From the start of one stage to that of the next. */
  readonly stage: number;
  readonly whole: number;
}

/** `command` runs the chain, and prints its last file. In seconds. */
async function timed(lab: Lab, command: string): Promise<Times> {
  const script = `rm -rf starts out; start=$EPOCHREALTIME; ${command}; echo "$start $EPOCHREALTIME" >span`;
  const last = await lab.sh("ops", script, AS_USER);
  const numbersIn = (name: string): number[] =>
    readFileSync(join(lab.share, name), "utf8").trim().split(/\s+/).map(Number);
  const starts = numbersIn("starts");
  if (starts.length !== STAGES || last.trim().split("\n").length !== STAGES) {
    throw new Error(`${command} has not run each stage once, with the file of the one before`);
  }
  const [began = 0, ended = 0] = numbersIn("span");
  return { stage: (Math.max(...starts) - Math.min(...starts)) / (STAGES - 1), whole: ended - began };
}

export const workflow: Benchmark = {
  name: "workflow",
  rounds: 5,
  describe: (rounds) => `${rounds} chains of ${STAGES} stages that each pass a file on, over ssh to an idle Slurm`,
  needs: labNeeds,
  async measure({ rounds, closers }) {
    const lab = await Lab.up({ sites: ["alpha"] });
    closers.add(() => lab.down());
    await lab.verb("start", "alpha-ctl", "sshd");
    writeTree(lab.share, {
      "stage.sh": stageScript(lab.share),
      "chain.sh": slurmChain(lab.share),
      "chain.jdl": workflowChain(),
      "drover.yaml": `sites: [{ name: alpha, batch: slurm, ssh: alpha-ctl, node: ${lab.node} }]\n`,
    });
    const job = `${lab.drover.join(" ")} --config drover.yaml job`;
    const byDrover = `${job} submit chain.jdl --dir out >&2; cat out/s${STAGES}/${STAGES}.txt`;
    // The first one starts the broker, and sends the runner.
    await timed(lab, byDrover);

    const [ours, slurms]: [Times[], Times[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      ours.push(await timed(lab, byDrover));
      slurms.push(await timed(lab, `ssh alpha-ctl bash -e ${lab.share}/chain.sh`));
    }
    const of = (all: Times[], part: keyof Times): number => median(all.map((times) => times[part]));
    const added = (part: keyof Times): number => of(ours, part) - of(slurms, part);
    return [
      { label: "from one stage's start to the next's, as a workflow", value: of(ours, "stage"), unit: "s" },
      { label: "the same with sbatch --dependency", value: of(slurms, "stage"), unit: "s" },
      { label: "added to a stage", value: added("stage"), unit: "s", atMost: TARGET_S },
      { label: "from the command to the last file, as a workflow", value: of(ours, "whole"), unit: "s" },
      { label: "the same with sbatch --dependency", value: of(slurms, "whole"), unit: "s" },
      { label: "added to a stage, with sending and fetching", value: added("whole") / STAGES, unit: "s" },
    ];
  },
};
