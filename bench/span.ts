// From typing `drover job submit ring.jdl` until the ring asks its question: by then its 12 ranks, at two sites that are
// reached over ssh, have passed MPI_Init.

import { cpSync } from "node:fs";
import { join } from "node:path";
import { MPI_FLAVOURS, type MpiFlavour } from "../src/contracts/job-spec.ts";
import { FLAVOUR_NAMES } from "../src/runner/mpi/installation.ts";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { REPOSITORY } from "../test/support/peers.ts";
import { type Benchmark, type Figure, median } from "./support/benchmark.ts";

const SITES = ["alpha", "beta"];
const TARGET_S = 5;

/** Answers the ring, and prints the seconds until its prompt. */
const TIMED = `start=$EPOCHREALTIME
  coproc JOB { "$@" 2>said; }
  exec 3<&"\${JOB[0]}" 4>&"\${JOB[1]}"
  until [[ $prompt == *"around the ring" ]]; do read -r -d : prompt <&3 || { cat said >&2; exit 1; }; done
  asked=$EPOCHREALTIME
  echo 1 >&4
  cat <&3 >output
  [ "$(grep -c 'of 12 on' output)" = 12 ] && grep -q 'on alpha' output && grep -q 'on beta' output
  echo "$start $asked"`;

export const span: Benchmark = {
  name: "span",
  rounds: 5,
  describe: (rounds) => `${rounds} jobs of 12 ranks with each MPI, one at a time, over two idle sites of 8 slots`,
  needs: labNeeds,
  async measure({ rounds, closers }) {
    const lab = await Lab.up();
    closers.add(() => lab.down());
    const user = { user: "labuser", env: { DROVER_HOME: join(lab.share, "home") } } as const;
    cpSync(join(REPOSITORY, "examples/jobs/interactive"), join(lab.share, "example"), { recursive: true });
    await Promise.all(SITES.map((site) => lab.verb("start", `${site}-ctl`, "sshd")));
    const sites = SITES.map((name) => ({ name, batch: "slurm", ssh: `${name}-ctl`, node: lab.node }));
    await lab.sh("ops", "mkdir home; cat >home/drover.yaml", { ...user, input: JSON.stringify({ sites }) });

    const timed = async (flavour: MpiFlavour): Promise<number> => {
      const script = `cd ${flavour}; set -- ${lab.drover.join(" ")} job submit ring.jdl; ${TIMED}`;
      const [start = 0, asked = 0] = (await lab.sh("ops", script, user)).split(" ").map(Number);
      await Promise.all(SITES.map((site) => lab.sh(`${site}-ctl`, 'while [ -n "$(squeue -h)" ]; do sleep 0.2; done')));
      return asked - start;
    };
    for (const flavour of MPI_FLAVOURS) {
      const build = `mkdir ${flavour}; cp example/ring.jdl ${flavour}; mpicc.${flavour} -o ${flavour}/ring example/ring.c`;
      await lab.sh("ops", build, user);
    }
    const first = await timed("openmpi");
    const figures: Figure[] = [];
    for (const flavour of MPI_FLAVOURS) {
      const times: number[] = [];
      for (let round = 0; round < rounds; round++) times.push(await timed(flavour));
      const name = FLAVOUR_NAMES[flavour];
      figures.push(
        { label: `${name}: until the prompt, median`, value: median(times), unit: "s", atMost: TARGET_S },
        { label: `${name}: longest`, value: Math.max(...times), unit: "s" },
      );
    }
    return [...figures, { label: "the very first, which starts the broker and logs in", value: first, unit: "s" }];
  },
};
