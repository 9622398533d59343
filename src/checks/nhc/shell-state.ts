// What the lines so far have done to NHC's shell, which a later line may rely on.

import { ASSIGNMENT, shellWords } from "../../base/shell-words.ts";

interface Change {
  readonly target: string;
  readonly line: string;
  /** Undefined for a value that only a shell on the node can tell. */
  readonly values: ReadonlyMap<string, string | undefined>;
  /** It may have changed any variable. */
  readonly opaque: boolean;
}

/** They steer NHC itself, or its built-in checks, and not the programs that it runs. */
const OWN_SETTING =
  /^(NHC_\w+|MARK_OFFLINE|IGNORE_EMPTY_NOTE|DEBUG|VERBOSE|SILENT|TS|TIMEOUT|LOGFILE|MAX_SYS_UID|DFI?_FLAGS|MCELOG\w*|NVIDIA_\w*HEALTHMON\w*|DETACHED_MODE\w*)$/;
const SETS_SHELL = /^(source|\.|unset|declare|typeset|readonly|set|shopt|cd|umask|ulimit) /;
const DEFINES_FUNCTION = /^(?:function +([\w-]+)|([\w-]+) *\(\))/;
const STARTS_ASSIGNING = /^(export +|[A-Za-z_]\w*(\[\w+\])?\+?=)/;
const ASSIGNED_NAME = /(?:^|[;&|{]|\b(?:then|else|do|export))\s*([A-Za-z_]\w*)(?:\[\w+\])?\+?=/g;
const SUBSTITUTION = /\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|`[^`]*`|'[^']*'|"(?:[^"\\]|\\.)*"|=\([^()]*\)/g;

/** A line may be `both`, as in `test -d /opt/x && export X=1`. */
export type Role = "setting" | "check" | "both";

export class ShellState {
  private readonly changes: Change[] = [];
  readonly functions = new Set<string>();

  /** Takes note of whatever the line sets. */
  observe(target: string, line: string): Role {
    const words = shellWords(line, this.variablesFor(target));
    const assignments = (words?.[0] === "export" ? words.slice(1) : words)?.map((word) => ASSIGNMENT.exec(word));
    if (assignments?.every((found) => found !== null)) {
      const values = new Map(assignments.map(([, name = "", value]) => [name, value]));
      if (values.size > 0) this.changes.push({ target, line, values, opaque: false });
      return "setting";
    }
    const [, keyworded, bare] = DEFINES_FUNCTION.exec(line) ?? [];
    const defined = keyworded ?? bare;
    if (defined !== undefined) this.functions.add(defined);
    const opaque = SETS_SHELL.test(line);
    const outline = line.replace(SUBSTITUTION, (found) => (found.startsWith("=") ? "=x" : "x")).replace(/ #.*/, "");
    const isCompound = /[;&|]/.test(outline);
    const onlyAssigns = outline.startsWith("export ") || outline.split(" ").every((word) => word.includes("="));
    const isSetting = opaque || defined !== undefined || (!isCompound && STARTS_ASSIGNING.test(outline) && onlyAssigns);
    const assigned = [...outline.matchAll(isSetting ? /([A-Za-z_]\w*)(?:\[\w+\])?\+?=/g : ASSIGNED_NAME)];
    const sources = /[;&|] *(then +)?(source|\.) /.test(outline);
    if (!isSetting && !sources && (!isCompound || assigned.length === 0)) return "check";
    const values = new Map(assigned.map(([, name = ""]) => [name, undefined]));
    this.changes.push({ target, line, values, opaque: opaque || sources });
    return isSetting ? "setting" : "both";
  }

  /** Those whose value is sure on every node of the target. */
  variablesFor(target: string): Map<string, string> {
    const known = new Map<string, string>();
    for (const change of this.changes) {
      if (change.opaque) known.clear();
      for (const [name, value] of change.values) {
        if (value !== undefined && (change.target === "*" || change.target === target)) known.set(name, value);
        else known.delete(name);
      }
    }
    return known;
  }

  /** Whether a line has set such a variable to a value that is not sure for the target. */
  isUnsure(name: RegExp, target: string): boolean {
    const known = this.variablesFor(target);
    return this.changes.some(({ values }) => [...values.keys()].some((set) => name.test(set) && !known.has(set)));
  }

  /** Whether a program might behave differently because of an earlier line. */
  affectsPrograms(): boolean {
    return this.changes.some(
      ({ line, values }) =>
        values.size === 0 ||
        values.has("PATH") ||
        (/\bexport\b/.test(line) && [...values.keys()].some((name) => !OWN_SETTING.test(name))),
    );
  }

  /** As the `nhc_before` key has them. */
  linesFor(target: string): (string | { line: string; hosts: string })[] {
    return this.changes.map(({ line, target: hosts }) => (hosts === "*" || hosts === target ? line : { line, hosts }));
  }
}
