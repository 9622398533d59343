// What a job runs: its programs, their arguments, environment and streams.

import { posix } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { InputError } from "../../base/errors.ts";
import { fileNameMatcher, hasWildcards } from "../../base/file-pattern.ts";
import { JOB_LIMITS, type JobCommand, type Payload } from "../../contracts/job-spec.ts";
import type { Description, Text } from "./description.ts";
import { type InputPattern, pathInFolder, readOutputs } from "./sandbox.ts";
import { readJobData } from "./site-data.ts";
import { fail, type Place, quote } from "./source.ts";
import { splitWords } from "./words.ts";

type Inputs = readonly InputPattern[];

export function readPayload(job: Description, inputs: Inputs, launch: Payload["launch"]): Payload {
  const main = readCommand(job, inputs, "Executable", "Arguments");
  if (!main) fail(job.at("Executable"), 'Executable is missing; name the program, as in Executable = "/bin/hostname";');
  if (launch !== "once" && main.executable.endsWith(".sh")) {
    job.warn("JobType", `every rank runs ${main.executable}; if it starts MPI itself, write JobType = "Normal"`);
  }
  const payload: Payload = {
    executable: main.executable,
    arguments: main.arguments,
    launch,
    environment: readEnvironment(job),
    stdin: readFile(job, inputs, "StdInput") ?? null,
    stdout: readStream(job, "StdOutput", "std.out"),
    stderr: readStream(job, "StdError", "std.err"),
    prologue: readCommand(job, inputs, "Prologue", "PrologueArguments") ?? null,
    epilogue: readCommand(job, inputs, "Epilogue", "EpilogueArguments") ?? null,
    outputs: readOutputs(job),
    ...readJobData(job, inputs),
  };
  for (const [attribute, path] of [
    ["StdOutput", payload.stdout],
    ["StdError", payload.stderr],
  ] as const) {
    if (path !== null && inputs.some(({ name }) => name === path)) {
      fail(job.at(attribute), `${attribute} would overwrite the input ${quote(path)}`);
    }
  }
  return payload;
}

function readCommand(job: Description, inputs: Inputs, program: string, words: string): JobCommand | undefined {
  const executable = readFile(job, inputs, program);
  const given = readArguments(job, words);
  if (executable !== undefined) return { executable, arguments: given };
  if (program !== "Executable" && given.length > 0) fail(job.at(words), `${words} is given without ${program}`);
  return undefined;
}

/** A file that is on the node already, or that comes with the inputs. */
function readFile(job: Description, inputs: Inputs, attribute: string): string | undefined {
  const written = job.text(attribute)?.trim();
  if (written === undefined) return undefined;
  const place = job.at(attribute);
  if (/^~|\$[\w{]/.test(written)) {
    job.findings.obstacles.add(place, `${attribute}: no shell expands ${quote(written)}; write the whole path`);
    return written;
  }
  if (/\s-/.test(written)) job.warn(attribute, `${attribute}: all of ${quote(written)} is taken for the file's name`);
  if (written.startsWith("/")) return written;

  const atSite = readJobData(job, inputs).data?.siteInputs.map(({ path }) => path.split("/")[0]) ?? [];
  const isSent = (name: string): boolean =>
    atSite.includes(name) || inputs.some((input) => arrivesAs(job, input, name));
  const name = posix.basename(written);
  const [first = ""] = posix.normalize(written).split("/");
  if (!isSent(first) && isSent(name)) {
    fail(place, `${attribute}: inputs arrive in the job's folder without their own, so write ${quote(name)}`);
  }
  const path = pathInFolder(place, attribute, written);
  // The runner provides mpi-start.
  if (isSent(first) || written === "mpi-start") return path;
  const onPath = attribute !== "StdInput" && !written.includes("/");
  const missing = `${attribute}: ${quote(written)} is not in InputSandbox`;
  // A module or an image is there to provide it.
  if (onPath && (job.get("Setup") || job.get("Image"))) return path;
  if (onPath) job.warn(attribute, `${missing}, so it must be on the node's PATH`);
  else if (attribute === "Prologue" || !job.get("Prologue"))
    fail(place, `${missing}; add it, or give an absolute path`);
  return path;
}

function arrivesAs(job: Description, { name: pattern, place }: InputPattern, name: string): boolean {
  if (pattern === name || !hasWildcards(pattern)) return pattern === name;
  // Ten comparisons of letters take about one step's time.
  job.findings.work(place, (pattern.length * (pattern.length + name.length)) / 10 + name.length);
  return fileNameMatcher(pattern)(name);
}

function readArguments(job: Description, attribute: string): string[] {
  const texts = job.words(attribute);
  const isList = texts.length > 1 || job.get(attribute)?.value.kind === "list";
  const words = isList ? texts.map(({ text }) => text) : texts.flatMap((text) => split(job, attribute, text));
  if (words.length > JOB_LIMITS.words) fail(job.at(attribute), `${attribute}: more than ${JOB_LIMITS.words} words`);
  return words;
}

function split(job: Description, attribute: string, line: Text): string[] {
  try {
    const { words, shellText } = splitWords(line.text);
    if (shellText.length > 0) {
      const marks = shellText.slice(0, 5).join(" ");
      job.warn(attribute, `${attribute}: no shell reads them, so the program gets these as they stand: ${marks}`);
    }
    return words;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return fail(line, `${attribute}: ${error.message}`);
  }
}

function readStream(job: Description, attribute: string, diracDefault: string): string | null {
  const written = job.text(attribute);
  if (written === undefined) return job.dialect === "dirac" ? diracDefault : null;
  return written === "/dev/null" ? null : pathInFolder(job.at(attribute), attribute, written);
}

function readEnvironment(job: Description): Payload["environment"] {
  // DIRAC's tools write these values percent-encoded.
  const decoded = job.texts("ExecutionEnvironment").map((entry) => ({ ...entry, text: percentDecoded(entry.text) }));
  const entries = [...job.texts("Environment"), ...decoded];
  if (entries.length >= JOB_LIMITS.words) fail(job.at("Environment"), `${JOB_LIMITS.words} variables or more`);
  return entries.map((entry) => {
    const [, name, value = ""] = /^\s*([A-Za-z_]\w{0,255})\s*=([^\0]*)$/.exec(entry.text) ?? [];
    if (name === undefined) fail(entry, `Environment: expected "NAME=value", found ${quote(entry.text)}`);
    // gLite gave the line to a shell, so files have quotes around values with spaces.
    if (/^'[^']*'$/.test(value)) return [name, literalValue(entry, value.slice(1, -1))];
    if (/`|\$\(|\$\{\w*[^\w}]/.test(value)) {
      job.findings.warnings.add(entry, `Environment: no shell reads ${name}; only plain variables are put in`);
    }
    return [name, /^"[^"]*"$/.test(value) ? value.slice(1, -1) : value];
  });
}

/** A variable's value in which the runner will find nothing to expand. */
export function literalValue(place: Place, text: string): string {
  const escaped = text.replaceAll("$", "\\$");
  return escaped.length <= JOB_LIMITS.text ? escaped : fail(place, `longer than ${JOB_LIMITS.text} characters`);
}
