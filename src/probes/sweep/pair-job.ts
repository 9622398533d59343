// What a pair of nodes runs, and what its output means. The program is started as users' programs are, by `mpi start`.

import { type CommandResult, describeFailure } from "../../base/command.ts";
import { withoutDomain } from "../../base/hostlist.ts";
import { oneLine } from "../../base/text.ts";
import { formatDuration } from "../../base/units.ts";
import { MPI_FLAVOURS, type MpiFlavour } from "../../contracts/job-spec.ts";
import { notesIn, PROGRAM_SOURCE, readProgramOutput } from "../job/program.ts";
import type { PairOutcome } from "./pair-test.ts";

const MEASURING_SECONDS = "0.3";
const MOST_OUTPUT = 2000;
const TIMED_OUT = [124, 137];
const FAILED_STAGE = /^drover: ([a-z-]+) failed(?:: (.*))?$/m;

const HOOK = `pre_run_hook() {
  echo "drover-probe flavour $I2G_MPI_TYPE"
  "\${MPI_MPICC:-mpicc}" -O -o probe probe.c
}`;

// Its words: the folder, the seconds allowed, the flavour or "generic", the hook, the source, and how Drover is run.
// A signal waits for the launcher, which has copies to remove. An Open MPI that is killed leaves its own folder behind.
const SCRIPT = `folder=$1 seconds=$2 flavour=$3 hook=$4 source=$5
shift 5
if ! "$@" --version >/dev/null 2>&1; then
  drover --version >/dev/null 2>&1 || { echo "drover-probe no-drover"; exit 1; }
  set -- drover
fi
exec 2>&1
echo "drover-probe began"
mkdir -m 700 "$folder" && cd "$folder" || exit
trap : TERM INT HUP
trap 'cd /; rm -rf "$folder" "$folder.mpi"' EXIT
export OMPI_MCA_orte_tmpdir_base="$folder.mpi" PRTE_MCA_prte_tmpdir_base="$folder.mpi"
printf '%s\\n' "$source" >probe.c && printf '%s\\n' "$hook" >build.sh || exit
timeout -k 15 "$seconds" "$@" mpi start -v -t "$flavour" -pnode -pre build.sh -- ./probe ${MEASURING_SECONDS}`;

export interface PairJob {
  /** Under /tmp. It is made on both nodes, and so may be others whose names begin with it. */
  readonly folder: string;
  readonly flavour: MpiFlavour | undefined;
  readonly timeoutMs: number;
  /** The words that run Drover on a node. Where they do not, `drover` is tried. */
  readonly drover: readonly string[];
}

/** For the first node. */
export function pairCommand({ folder, flavour, timeoutMs, drover }: PairJob): string[] {
  const seconds = String(Math.ceil(timeoutMs / 1000));
  const words = [folder, seconds, flavour ?? "generic", HOOK, PROGRAM_SOURCE, ...drover];
  return ["/bin/sh", "-c", SCRIPT, "drover-sweep", ...words];
}

/** `isElsewhere` tells a host that is known to be neither of the pair. */
export function readPairOutput(
  ended: CommandResult,
  timeoutMs: number,
  isElsewhere: (host: string) => boolean,
): PairOutcome {
  const printed = ended.kind === "not-started" ? "" : ended.stdout;
  const notRun = (cause: string): PairOutcome => ({ kind: "not-run", cause: oneLine(cause) });
  if (notesIn(printed, "no-drover").length > 0) {
    return notRun("Drover is not found on the first node of the pair; set probes.sweep.command");
  }
  if (notesIn(printed, "began").length === 0)
    return notRun(`the test did not begin: ${describeFailure("srun", ended)}`);

  const { worlds, wrongWords, latencyUs, bandwidthBytesPerSecond } = readProgramOutput(printed);
  const stranger = worlds.flat().find((host) => isElsewhere(withoutDomain(host)));
  if (stranger !== undefined) return notRun("the site's launcher put a rank on a node outside the pair");
  const flavour = MPI_FLAVOURS.find((name) => notesIn(printed, "flavour").includes(name));
  const output = printed.replace(/^drover-probe (began|flavour .*)\n/gm, "").slice(-MOST_OUTPUT);
  const failed = (stage: string, cause: string): PairOutcome => {
    return { kind: "failed", stage, cause: oneLine(`${stage}: ${cause}`, 300), output, flavour };
  };

  if (wrongWords) return failed("launch", `${wrongWords} words arrived other than they were sent`);
  const status = ended.kind === "exited" ? ended.status : undefined;
  if (status === 0) {
    if (wrongWords === undefined || latencyUs === undefined || bandwidthBytesPerSecond === undefined) {
      return failed("launch", "the ranks did not form one world on two hosts");
    }
    return { kind: "ran", speed: { latencyUs, bandwidthBytesPerSecond }, flavour };
  }
  const [, name, cause] = FAILED_STAGE.exec(printed) ?? [];
  const stage = name === "pre-hook" ? "compile" : name;
  if (ended.kind === "timed-out" || TIMED_OUT.includes(status ?? 0)) {
    return failed(stage ?? "launch", `it did not end within ${formatDuration(timeoutMs)}`);
  }
  if (stage === undefined) return failed("start", output.trim().split("\n").at(-1) || describeFailure("srun", ended));
  return failed(stage, cause ?? "it failed");
}
