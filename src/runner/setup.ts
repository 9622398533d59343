// Runs a site's and a job's setup lines in a login shell, and reads back the environment that they leave.

import { stripVTControlCharacters } from "node:util";
import { DroverError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Environment } from "./job-environment.ts";
import { findOnPath, gather, runChild } from "./mpi/child.ts";

export interface SetupPlace {
  readonly cwd: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
  /** Hears all that the profile and the lines print. */
  readonly onOutput?: (chunk: Buffer) => void;
}

export interface SetupResult {
  readonly env: Environment;
  readonly umask: number;
  /** The shell's /proc/PID/limits; empty where there is none. */
  readonly limits: string;
}

const SHELLS_OWN = ["_", "SHLVL", "OLDPWD", "PWD"];
const SAID_LENGTH = 600;
/** It follows every unknown module. The log has it. */
const LMOD_ADVICE = /Please check the spelling or version number\..*?#%Module/g;

// Not `set -e`, which module and conda were not written for: only a failure of one of the lines themselves counts.
// Some profiles replace the PATH, so the folders that it had are put back.
const SCRIPT = String.raw`
exec 199>&3 3>&-
drover_lines=$1 drover_lost=
IFS=: read -ra drover_folders <<<"$2"
for drover_folder in "${"$"}{drover_folders[@]}"; do
  [[ -z $drover_folder || :$PATH: == *":$drover_folder:"* ]] || drover_lost+=$drover_folder:
done
export PATH=$drover_lost$PATH
set --
trap 'drover_status=$? drover_line=$LINENO; [[ ${"$"}{BASH_SOURCE-} ]] || { printf "failed %s" $((drover_line - drover_first)) >&199; exit $drover_status; }' ERR
drover_first=$LINENO; eval "$drover_lines"
{ set +eux; trap - ERR; } 2>/dev/null
{ printf 'done\0%s\0' "$(umask)"; command -p cat /proc/$$/limits 2>/dev/null; printf '\0'; command -p env -0; } >&199
`;

/** Throws if a line fails, and says which. */
export async function runSetup(entries: readonly string[], place: SetupPlace): Promise<SetupResult> {
  if (findOnPath("bash", place) === undefined) throw new DroverError("the setup needs Bash, which this host lacks");
  const lines = entries.flatMap((entry) => entry.split(/\r\n?|\n/));
  // The last line's status must not count where it would not count further up, as in `test -f x && . x`.
  const argv = ["bash", "--login", "-c", SCRIPT, "setup", [...lines, "", ":"].join("\n"), place.env.PATH ?? ""];
  let report = (): string => "";
  let said = "";
  const status = await runChild(
    argv,
    { ...place, stdio: ["ignore", "ignore", "ignore"] },
    {
      stdio: ["ignore", "pipe", "pipe", "pipe"],
      onStart(child) {
        report = gather(child.stdio[3]);
        for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => place.onOutput?.(chunk));
        child.stderr?.on("data", (chunk: Buffer) => {
          said = (said + chunk.toString()).slice(-SAID_LENGTH);
        });
      },
    },
  );
  place.signal.throwIfAborted();
  const [outcome = "", umask = "", limits = "", ...variables] = report().split("\0");
  if (outcome !== "done") throw new DroverError(failure(lines, outcome, status, said));
  return { env: environmentOf(variables), umask: Number.parseInt(umask, 8), limits };
}

function failure(lines: readonly string[], outcome: string, status: number, said: string): string {
  const words = stripVTControlCharacters(said).replace(/\s+/g, " ").replace(LMOD_ADVICE, "").trim();
  const cause = words === "" ? "" : `: ${words}`;
  if (outcome === "") return `the login shell ended with status ${status} before the end of the setup${cause}`;
  const line = /syntax error/.test(said) ? undefined : lines[Number(outcome.split(" ")[1])];
  return `the setup${line ? ` line \`${oneLine(line.trim(), 200)}\`` : ""} failed with status ${status}${cause}`;
}

function environmentOf(variables: readonly string[]): Environment {
  const pairs = variables.map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1) ?? []);
  return Object.fromEntries(pairs.filter(([name]) => name !== undefined && !SHELLS_OWN.includes(name)));
}
