// Runs the user's hooks and settings, and loads modules, in Bash; and reads back what they changed.
// The scripts here are constant. Paths and names reach them as arguments.

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { readTypedFile } from "../../base/text-file.ts";
import { gather, runChild } from "./child.ts";
import { type Environment, type Setting, StatusError } from "./request.ts";

const MAX_HOOK_BYTES = 16 << 20;
const SHELLS_OWN = ["_", "SHLVL", "OLDPWD"];
/** mpi-start's own variables count whether or not a hook exports them. */
const SETTING_NAME = /^(I2G|MPI)_/;

// Descriptor 3 gets the exported variables, an empty entry, and then all that the script has set.
const REPORT = String.raw`
exec 199>&3 3>&-
drover_before=" $(compgen -v | tr '\n' ' ') "
drover_report() {
  { set +eux; } 2>/dev/null
  command -p env -0
  printf '\0'
  IFS=$'\n'
  for drover_name in $(compgen -v); do
    case $drover_name in drover_* | BASH* | FUNCNAME | PIPESTATUS) continue ;; esac
    [[ $drover_before == *" $drover_name "* ]] || printf '%s=%s\0' "$drover_name" "${"$"}{!drover_name}"
  done
}
trap 'drover_report >&199' EXIT
`;

// What mpi-start offers its hooks.
const HELPERS = `
error_msg() { echo "mpi-start: $*" >&2; }
warn_msg() { error_msg "$@"; }
info_msg() { [ "$(printenv I2G_MPI_START_VERBOSE)" != 1 ] || error_msg "$@"; }
debug_msg() { [ "$(printenv I2G_MPI_START_DEBUG)" != 1 ] || error_msg "$@"; }
mpi_start_export_variable() { if [ $# -gt 1 ]; then export "$1=\${*:2}"; else export "$1"; fi; }
mpi_start_mktemp() { MPI_START_TEMP_FILE=$(TMPDIR=$(dirname "$MPI_START_HOSTFILE") mktemp "$@"); }
mpi_start_foreach_host() { local host; for host in $(<"$MPI_START_HOSTFILE"); do $1 "$host"; done; }
copy_from_node() {
  local collected=$2
  [ ! -e "$2.$1" ] || collected=$2.$1
  [ "$collected" -ef "$3" ] || [ "$collected" -ef "$3/$collected" ] || cp -R -- "$collected" "$3"
}
`;

// Bash would use the part of a file before a syntax error. A file that defines neither function is
// a plain script, and its own status counts.
const SOURCE = `${REPORT}${HELPERS}
drover_file=$1 drover_function=$2
set --
bash -O extglob -n "$drover_file" || exit
[ "$(printenv I2G_MPI_START_TRACE)" != 1 ] || set -x
. "$drover_file"
drover_status=$?
if declare -F "$drover_function" >/dev/null; then "$drover_function"
elif declare -F pre_run_hook >/dev/null || declare -F post_run_hook >/dev/null; then true
elif [ "$drover_function" = settings ]; then true
else exit "$drover_status"
fi
`;

const LOAD_MODULES = `${REPORT}
type module >/dev/null 2>&1 || . /etc/profile
module load "$@"
`;

export interface ShellResult {
  readonly env: Environment;
  readonly cwd: string;
  /** Set but not exported. Later hooks see them, as they would in one shell; the program does not. */
  readonly unexported: Environment;
}

/** Sources the file, and calls the function if it defines it. */
export function sourceFile(
  path: string,
  call: "pre_run_hook" | "post_run_hook" | "settings",
  setting: Setting,
  scratch: string,
): Promise<ShellResult> {
  return runShell(SOURCE, [withUnixLines(resolve(setting.cwd, path), scratch), call], basename(path), setting);
}

export function loadModules(modules: readonly string[], setting: Setting): Promise<ShellResult> {
  return runShell(LOAD_MODULES, modules, `module load ${modules.join(" ")}`, setting);
}

/** Bash takes a carriage return or a byte order mark for part of a word. */
function withUnixLines(path: string, scratch: string): string {
  const clean = readTypedFile(path, MAX_HOOK_BYTES);
  if (statSync(path).isFile() && !/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)|\r/.test(readFileSync(path, "latin1")))
    return path;
  const copy = join(scratch, `hook-${basename(path)}`);
  writeFileSync(copy, clean);
  return copy;
}

async function runShell(
  script: string,
  words: readonly string[],
  name: string,
  setting: Setting,
): Promise<ShellResult> {
  let report = (): string => "";
  const [, stdout, stderr] = setting.stdio;
  setting.onCommand?.([".", ...words]);
  const inFolder = { ...setting, env: { ...setting.env, PWD: setting.cwd }, onCommand: undefined };
  // The program's input is not for hooks.
  const status = await runChild(["bash", "-c", script, "mpi-start", ...words], inFolder, {
    stdio: ["ignore", stdout, stderr, "pipe"],
    onStart(child) {
      report = gather(child.stdio[3]);
    },
  });
  setting.signal?.throwIfAborted();
  if (status !== 0) throw new StatusError(`${name} failed with status ${status}`, status);
  const [exported = "", others = ""] = report().split("\0\0");
  // A hook that ends in `exec`, or sets its own trap, reports nothing.
  if (exported === "") return { env: setting.env, cwd: setting.cwd, unexported: {} };
  const unexported = parseVariables(others);
  const settings = Object.entries(unexported).filter(([variable]) => SETTING_NAME.test(variable));
  const env = { ...parseVariables(exported), ...Object.fromEntries(settings) };
  return { env, cwd: env.PWD ?? setting.cwd, unexported };
}

function parseVariables(text: string): Record<string, string> {
  const pairs = text.split("\0").map((entry) => /^([^=]+)=(.*)$/s.exec(entry)?.slice(1) ?? []);
  return Object.fromEntries(pairs.filter(([name]) => name !== undefined && !SHELLS_OWN.includes(name)));
}
