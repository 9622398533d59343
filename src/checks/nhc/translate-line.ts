// The check of one nhc.conf line as entries of `checks:`: native ones where its words are known, else a line of shell.

import { shellWords } from "../../base/shell-words.ts";
import { BUILTINS } from "./builtins/index.ts";
import { loadLimits } from "./builtins/processes.ts";
import type { Entry } from "./call.ts";
import type { ShellState } from "./shell-state.ts";
import { USUAL_SCRIPTS } from "./site-scripts.ts";

export interface LineContext {
  readonly target: string;
  readonly state: ShellState;
  /** NHC's include directory, if it is not the usual one. */
  readonly scripts: string | undefined;
  /** The functions that the site's scripts define. */
  readonly siteChecks: ReadonlySet<string>;
  warn(message: string): void;
}

/** The variables that built-in checks read without being handed them. */
const HIDDEN_INPUTS = [
  [/^check_hw_mcelog$/, /^MCELOG_MAX_/],
  [/^check_ps_(unauth|userproc)/, /^(NHC_AUTH_USERS|MAX_SYS_UID)$/],
  [/^check_ps_(cpu|mem|physmem|time)$/, /^MAX_SYS_UID$/],
] as const;

export function translateCheck(check: string, context: LineContext): Entry[] {
  const { target, state, warn } = context;
  const variables = state.variablesFor(target);
  const [name = "", ...words] = shellWords(check, variables) ?? [];
  const builtin = state.functions.has(name) || context.siteChecks.has(name) ? undefined : BUILTINS.get(name);
  const needsShell =
    (name.startsWith("check_cmd_") && state.affectsPrograms()) ||
    (name === "check_ps_physmem" && words.at(-1)?.endsWith("%")) ||
    HIDDEN_INPUTS.some(([checks, inputs]) => checks.test(name) && state.isUnsure(inputs, target));
  if (builtin !== undefined && !needsShell) return builtin({ words, variables, warn });
  return loadPerProcessor(check, context) ?? [shellEntry(check, context)];
}

/** For limits such as $((4*$HW_CORES)). */
function loadPerProcessor(check: string, { target, state, warn }: LineContext): Entry[] | undefined {
  // Divisible by any likely divisor.
  const sample = 720_720;
  for (const [variable, key] of Object.entries({ HW_CORES: "per_core", HW_THREADS: "per_cpu" })) {
    const [once, twice] = [sample, 2 * sample].map((value) =>
      shellWords(check, state.variablesFor(target).set(variable, `${value}`)),
    );
    if (once?.[0] !== "check_ps_loadavg") continue;
    if (!once.slice(1).every((word, index) => Number(word) * 2 === Number(twice?.[index + 1]))) continue;
    warn(`NHC has ${variable}=0 until a check_hw line has run; Drover always uses the node's count`);
    return [{ id: "load", check: "load", ...loadLimits(once.slice(1), (limit) => limit / sample), [key]: true }];
  }
  return undefined;
}

function shellEntry(check: string, { target, state, scripts, siteChecks, warn }: LineContext): Entry {
  const [name = ""] = check.split(" ");
  const folder = scripts ?? USUAL_SCRIPTS;
  if (name.startsWith("check_moab_")) {
    warn(`${name} is unsupported: it becomes a command check that works only while lbnl_moab.nhc stays in ${folder}`);
  } else if (siteChecks.has(name) && BUILTINS.has(name) && /^check_(ps_|fs_mount|net_socket|cmd_status)/.test(name)) {
    warn(`the site's own ${name} is not used, since it may have NHC's side effects; rename it to have it run`);
  } else if (BUILTINS.has(name) && !siteChecks.has(name)) {
    warn(`${name} becomes a command check, since it depends on what only a shell on the node can tell`);
  } else if (/^check_\w+$/.test(name) && !state.functions.has(name)) {
    warn(`${name} is the site's own: it becomes a command check, so keep its script in ${folder} on the nodes`);
  } else {
    warn("this line of shell becomes a command check, and does whatever it did under NHC");
  }
  if (/check_(ps|fs_mount|net_socket)/.test(check) && /\s-\w*[SrcskKeE]\b|\bkill\b/.test(check)) {
    warn("a built-in check that a shell calls restarts, mounts and kills nothing");
  }
  const before = state.linesFor(target).filter((line) => line !== check);
  const timeout = Number(state.variablesFor(target).get("TIMEOUT"));
  const label = check.replace(/^check_| #.*|\$\{?\w+\}?|\S*\//g, "");
  return {
    id: label.split(" ").slice(0, 3).join(" "),
    check: "command",
    nhc: check,
    nhc_before: before.length > 0 ? before : undefined,
    nhc_scripts: scripts,
    timeout: timeout > 0 ? `${Math.min(timeout, 3600)}s` : undefined,
    every: "5m",
  };
}
