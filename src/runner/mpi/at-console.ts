// Makes ranks behave as at a terminal, whatever the launcher: prompts appear, and output says which rank wrote it.

import { shellQuote } from "../../base/shell-words.ts";
import type { Payload } from "../../contracts/job-spec.ts";
import { isThisHost } from "./allocation.ts";
import type { Installation } from "./installation.ts";
import type { LaunchPlan } from "./launcher.ts";
import { HIDE_NEWLINES, KEEP_PACE_WITH_DAEMON, TAG_WITH_RANK } from "./rank-filters.ts";
import type { Environment, RankConsole, Setting } from "./request.ts";
import { textIn } from "./variables.ts";

/** Undefined for a batch job. */
export function rankConsole({ console: wish, image }: Payload, inputPath?: string): RankConsole | undefined {
  return wish && { isTagged: wish.label !== "none", mayPreload: image === undefined, inputPath };
}

export interface ConsoleLaunch {
  /** Goes before each rank's script. */
  readonly script: string;
  /** For the launcher. */
  readonly options: readonly string[];
  /** It gets no input where rank 0 opens that itself. */
  launcherStdio(stdio: Setting["stdio"]): Setting["stdio"];
}

/** Ours, and Open MPI's. What follows is that rank's, up to the next tag or the end of the line. */
export const RANK_TAG = /\xfe(\d{1,9})\xfe|\[\d{1,10},(\d{1,9})\]<std(?:out|err)>:/g;
export const TAG_BEGUN = /(?:\xfe\d*|\[\d*(?:,\d*(?:\](?:<[a-z]{0,6}>?)?)?)?)$/;
/** No UTF-8 has this byte, nor that of our tag. */
export const HIDDEN_NEWLINE = "\xff";

// C's stdio shows an unfinished line when the program reads, but only if both streams are buffered by lines.
const BY_LINES =
  "if drover_preload=$(stdbuf -oL printenv LD_PRELOAD 2>/dev/null); then " +
  'export LD_PRELOAD="$drover_preload" _STDBUF_O=L _STDBUF_I=L ' +
  `ASAN_OPTIONS="verify_asan_link_order=0:\${ASAN_OPTIONS-}"; fi; `;

// Python buffers by itself, unless it writes to a terminal.
const PYTHON_AT_ONCE = `export PYTHONUNBUFFERED="\${PYTHONUNBUFFERED-1}"; `;

export function consoleLaunch(
  wish: RankConsole | undefined,
  { installation, geometry }: LaunchPlan,
  env: Environment,
): ConsoleLaunch {
  if (!wish) return { script: "", options: [], launcherStdio: (stdio) => stdio };
  const { launcher } = installation;
  const [firstHost = ""] = geometry.ranks.keys();
  const tags = wish.isTagged ? tagging(launcher) : { script: "", options: [] };
  // Hydra ends the job if 64 KiB of input wait for rank 0, and can die of passing on the end of input.
  const readsHere = isThisHost(firstHost) && textIn(env, "I2G_MPI_APPLICATION_STDIN") === undefined;
  const input = launcher.kind === "mpich" && readsHere ? wish.inputPath : undefined;
  const reading = input && `if [ "$PMI_RANK" = 0 ]; then exec <${shellQuote(input)}; else exec </dev/null; fi; `;
  const pacing = launcher.kind === "openmpi" ? KEEP_PACE_WITH_DAEMON : "";
  return {
    script: (reading ?? "") + pacing + tags.script + PYTHON_AT_ONCE + (wish.mayPreload ? BY_LINES : ""),
    options: [...(launcher.kind === "srun" ? ["--unbuffered", "--input=0"] : []), ...tags.options],
    launcherStdio: (stdio) => (input === undefined ? stdio : ["ignore", stdio[1], stdio[2]]),
  };
}

/** A launcher's own tags are exact. Those that a rank adds can be torn apart where the launcher cuts a flood. */
function tagging({ kind, version }: Installation["launcher"]): Pick<ConsoleLaunch, "script" | "options"> {
  if (kind === "mpich") return { script: "", options: ["-prepend-pattern", "[0,%r]<stdout>:"] };
  if (kind === "openmpi" && /^[1-4]\./.test(version)) {
    return { script: HIDE_NEWLINES, options: ["--tag-output"] };
  }
  return { script: TAG_WITH_RANK, options: [] };
}
