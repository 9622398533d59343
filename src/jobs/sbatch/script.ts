// Reads an sbatch script as a job description (docs/sbatch.md). #DROVER lines add what sbatch has no option for.

import { basename } from "node:path";
import { parseExpression } from "../../classad/parser.ts";
import { Description, settingsOf } from "../jdl/description.ts";
import { parseGlite } from "../jdl/parse-glite.ts";
import { literalValue } from "../jdl/payload.ts";
import { prepare } from "../jdl/prepare.ts";
import { type Findings, fail, type Source } from "../jdl/source.ts";
import { type Directive, readDirectives } from "./directives.ts";
import { Draft } from "./draft.ts";
import { GEOMETRY_OPTIONS, setGeometry } from "./geometry.ts";
import { commandsOf, namedPaths } from "./named-files.ts";
import { readOption } from "./options.ts";
import { arrayOf } from "./values.ts";

const OWN_MARK = "#DROVER";
const JOINED = ["environment", "sbatchoptions"];
const FIXED = ["executable", "jobtype", "type"];
/** Any other of Slurm's variables, like its commands, is there only under Slurm. */
const NEEDS_SLURM = /\b(srun|sbcast|scontrol|sbatch)\b|\$\{?SLURMD?_(?!ARRAY_|SUBMIT_DIR|JOB_NAME)/;

/** `now` numbers an array. */
export function describeScript(source: Source, findings: Findings, now: number): Description {
  const top = { source, offset: 1 };
  const file = basename(source.name);
  if (/^\/dev\/(stdin|fd\/)/.test(source.name)) fail(top, "a batch script is sent as a file, so it cannot be piped in");
  // Of an option that is given twice, the later counts.
  const options = new Map(readDirectives(source, findings).map((option) => [option.name, option]));
  const array = options.get("array");
  const [memory, other] = [...options.values()].filter(({ name }) => /^mem(-per-(cpu|gpu))?$/.test(name));
  if (other) fail(other, `--${other.name} cannot be combined with --${memory?.name}`);
  const draft = new Draft();
  draft.set("BatchScript", true, top);
  draft.set("Executable", `./${file}`, top);
  draft.set("JobName", file, top);
  draft.set("StdOutput", array ? "slurm-%A_%a.out" : "slurm-%j.out", top);
  const name = literalValue(top, options.get("job-name")?.value ?? file);
  draft.add("Environment", ["SLURM_SUBMIT_DIR=$PWD", `SLURM_JOB_NAME=${name}`], top);
  draft.add("OutputSandbox", ["*"], top);
  setGeometry(draft, options, findings);
  for (const option of options.values()) {
    if (option === array) setArray(draft, array, now);
    else if (!GEOMETRY_OPTIONS.some((name) => name === option.name)) readOption(option, draft, findings);
  }
  const output = draft.settings.get("stdoutput");
  if (output && !options.has("error")) draft.put("StdError", output.value, output);
  const commands = commandsOf(source.text);
  if (NEEDS_SLURM.test(commands)) draft.require(parseExpression('other.GlueCEInfoLRMSType == "slurm"'), top);
  addOwnLines(draft, source, findings);
  if (!draft.settings.has("inputsandbox")) draft.add("BatchFiles", namedPaths(commands, options, source), top);
  return new Description(top, draft.settings, "glite", findings);
}

function setArray(draft: Draft, option: Directive, now: number): void {
  const { indices, step, maxRunning } = arrayOf(option);
  draft.set("JobType", "Parametric", option);
  draft.add("Parameters", indices.map(String), option);
  draft.set("Max_Running_Nodes", maxRunning, option);
  const variables = {
    TASK_ID: "_PARAM_",
    TASK_COUNT: indices.length,
    TASK_MIN: indices[0],
    TASK_MAX: indices.at(-1),
    TASK_STEP: step,
    // The tasks may run at several sites, so no id of Slurm's is common to them.
    JOB_ID: Math.floor(now / 1000),
  };
  const settings = Object.entries(variables).map(([name, value]) => `SLURM_ARRAY_${name}=${value}`);
  draft.add("Environment", settings, option);
}

function addOwnLines(draft: Draft, script: Source, findings: Findings): void {
  if (!script.text.includes(`\n${OWN_MARK}`)) return;
  const source = { ...script, text: ownLinesOf(script.text) };
  for (const [key, setting] of settingsOf(source, parseGlite(prepare(source, findings)), findings)) {
    if (FIXED.includes(key)) fail(setting, `${setting.name} cannot be given in a batch script, which is the program`);
    if (key === "requirements" && draft.settings.has(key)) draft.require(setting.value, setting);
    else if (JOINED.includes(key) && draft.settings.has(key)) draft.addNodes(setting.name, [setting.value], setting);
    else draft.settings.set(key, setting);
  }
}

/** The #DROVER lines as JDL, with each character where it was. A line that defines an attribute ends the one before. */
function ownLinesOf(text: string): string {
  let isOpen = false;
  return text.replace(/[^\n\ufeff]+/g, (line) => {
    if (!line.startsWith(`${OWN_MARK} `) && !line.startsWith(`${OWN_MARK}\t`)) return " ".repeat(line.length);
    const rest = line.slice(OWN_MARK.length);
    const separator = isOpen && /^\s*\w+\s*=(?![=?!])/.test(rest) ? ";" : "";
    if (/^\s*[^\s#]/.test(rest)) isOpen = !/[;[]\s*(#[^"]*)?$/.test(rest.trimEnd());
    return separator.padEnd(OWN_MARK.length) + rest;
  });
}
