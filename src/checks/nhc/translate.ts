// An nhc.conf as Drover's checks. Every line gives entries, a warning or both, unless it is a comment or a setting.

import { resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { checkList } from "../definitions.ts";
import { DEFAULT_CHECKS } from "../kinds/index.ts";
import type { Entry } from "./call.ts";
import { type ConfLine, readConfLines } from "./conf-lines.ts";
import { ShellState } from "./shell-state.ts";
import { scriptsBeside, siteCheckNames, USUAL_SCRIPTS } from "./site-scripts.ts";
import { type TargetKeys, targetKeys } from "./target.ts";
import { translateCheck } from "./translate-line.ts";

export interface TranslatedLine {
  readonly line: ConfLine;
  readonly entries: readonly Entry[];
  readonly warnings: readonly string[];
  /** For a check that was not carried over: why, and whom it was for. */
  readonly refused?: { readonly cause: string; readonly target: TargetKeys };
}

const MAX_BYTES = 256 << 10;
const MAX_LINE_LENGTH = 8192;
const MAX_CHECK_LINES = 2000;
const MAX_ID_LENGTH = 40;

const SETTING_ADVICE: readonly (readonly [RegExp, string])[] = [
  [/\bMARK_OFFLINE=/, "MARK_OFFLINE has no effect: repair.mode, or check --drain, decides whether nodes are drained"],
  [/\bIGNORE_EMPTY_NOTE=/, "IGNORE_EMPTY_NOTE has no effect: Drover leaves other people's drains alone"],
  [/\bNHC_RM=/, "NHC_RM does not choose Drover's batch system; the batch key does"],
  [/\bHOSTNAME=/, "HOSTNAME does not name the node to Drover; DROVER_NODE or its enrolment does"],
  [/\bNHC_CHECK_(ALL|FORKED)=/, "this has no effect: Drover always runs every check"],
  [/\bTIMEOUT=/, "TIMEOUT becomes the timeout of each later line of shell, not of the whole run"],
  [
    /\b(DEBUG|VERBOSE|SILENT|LOGFILE|DETACHED_MODE|\w+LINE_NODE)=/,
    "this steers NHC itself, and has no effect on Drover",
  ],
];

export function translateFile(path: string, scripts: string | undefined): TranslatedLine[] {
  const text = readTypedFile(path, MAX_BYTES);
  if (text.includes("\0")) throw new InputError(`${path}: not a text file`);
  const lines = readConfLines(text);
  const long = lines.find(({ typed }) => typed.length > MAX_LINE_LENGTH);
  if (long) throw new InputError(`${path}:${long.number}: longer than the limit of ${MAX_LINE_LENGTH} characters`);
  if (lines.filter(({ kind }) => kind === "check").length > MAX_CHECK_LINES) {
    throw new InputError(`${path}: more than the limit of ${MAX_CHECK_LINES} checks and settings`);
  }
  const odd = lines.find(({ kind }) => kind === "incomplete");
  if (odd && !lines.some(({ kind }) => kind === "check")) {
    throw new InputError(`${path}:${odd.number}: not an NHC configuration: no line has the form TARGET || CHECK`);
  }
  const translator = new Translator(scripts === undefined ? scriptsBeside(path) : resolve(scripts));
  const translated = lines.map((line) => translator.translate(line));
  const whole = checkList.safeParse(translated.flatMap(({ entries }) => entries));
  if (!whole.success) throw new InputError(`${path}: ${whole.error.issues[0]?.message}`);
  return translated;
}

/** As `file:line: warning: text`. */
export function warningsOf(path: string, lines: readonly TranslatedLine[]): string[] {
  if (!lines.some(({ line }) => line.kind === "check")) return [oneLine(`${path}:1: warning: it holds no checks`)];
  return lines.flatMap(({ line, warnings }) =>
    warnings.map((warning) => oneLine(`${path}:${line.number}: warning: ${warning}`, 1000)),
  );
}

class Translator {
  private readonly state = new ShellState();
  private readonly ids = new Set(DEFAULT_CHECKS.map(({ id }) => id));

  private readonly siteChecks: ReadonlySet<string>;

  constructor(private readonly scripts: string | undefined) {
    this.siteChecks = new Set(siteCheckNames(scripts ?? USUAL_SCRIPTS));
  }

  translate(line: ConfLine): TranslatedLine {
    const warnings = [...line.quirks];
    if (line.kind === "incomplete") warnings.push("skipped, as by NHC: expected TARGET || CHECK");
    if (line.kind !== "check") return { line, entries: [], warnings };
    const warn = (message: string): void => {
      if (!warnings.includes(message)) warnings.push(message);
    };
    let target: TargetKeys = {};
    try {
      target = targetKeys(line.target, warn);
      const entries = this.entriesOf(line.target, line.check, warn).map((entry) => this.finish(entry, target, warn));
      return { line, entries, warnings };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      warn(`not carried over: ${error.message}`);
      return { line, entries: [], warnings, refused: { cause: error.message, target } };
    }
  }

  private entriesOf(target: string, check: string, warn: (message: string) => void): Entry[] {
    const role = this.state.observe(target, check);
    if (role === "both") warn("this line also sets variables, so it runs again before each later line of shell");
    const { state, scripts, siteChecks } = this;
    if (role !== "setting") return translateCheck(check, { target, state, scripts, siteChecks, warn });
    const advice = SETTING_ADVICE.find(([pattern]) => pattern.test(check))?.[1];
    if (check.startsWith("#")) warn("there is only a comment after ||");
    else warn(advice ?? "this is no check: it is applied to the later lines that can use it, and to nothing else");
    return [];
  }

  private finish({ id, check, ...keys }: Entry, target: TargetKeys, warn: (message: string) => void): Entry {
    const given = Object.entries({ ...target, ...keys }).filter(([, value]) => value !== undefined);
    const entry: Entry = { id: this.uniqueId(id, target), check, ...Object.fromEntries(given) };
    const issues = checkList.safeParse([entry]).error?.issues ?? [];
    const fatal = issues.find(({ path }) => path[1] !== "repair");
    if (fatal) throw new InputError([...fatal.path.slice(1, 2), fatal.message].join(": "));
    if (issues[0] === undefined) return entry;
    warn(`its side effects are left out: ${issues[0].message}`);
    const { repair: _, ...checkAlone } = entry;
    return checkAlone;
  }

  /** Made of what the check is about, so that adding a line elsewhere renames nothing. */
  private uniqueId(proposal: string, { nodes, hosts }: TargetKeys): string {
    const target = slug((nodes ?? hosts ?? "").replace(/^!/, "not-"), 16);
    const base = [slug(proposal, MAX_ID_LENGTH) || "shell", target].filter((part) => part !== "").join(".");
    let id = base;
    for (let number = 2; this.ids.has(id); number++) id = `${base}-${number}`;
    this.ids.add(id);
    return id;
  }
}

function slug(text: string, limit: number): string {
  const words =
    text
      .toLowerCase()
      .replace(/\[:\w+:\]/g, "")
      .match(/[a-z\d]+/g) ?? [];
  return words.join("-").slice(0, limit).replace(/-$/, "");
}
