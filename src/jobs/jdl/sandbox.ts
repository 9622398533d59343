// The files that a job names: its inputs, as yet unopened, and paths within its folder.

import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { hasWildcards } from "../../base/file-pattern.ts";
import { JOB_LIMITS, sandboxPath } from "../../contracts/job-spec.ts";
import type { Description, Text } from "./description.ts";
import { fail, type Place, quote } from "./source.ts";

export interface InputPattern {
  /** As written: relative, absolute, or with `~`, variables and wildcards. */
  readonly pattern: string;
  /** The last part, which is its name in the job's folder. */
  readonly name: string;
  readonly place: Place;
  /** For a file that a batch script names: the folder in which it arrives, whose top is then `name`. */
  readonly within?: string;
}

const MAX_PATH = 4096;
const REMOTE = /^(?:[a-z][a-z0-9+.-]+:\/\/|(?:lfn|guid|sb):)/i;

export function readInputs(job: Description): InputPattern[] {
  const base = job.text("InputSandboxBaseURI");
  const inputs = new Map<string, InputPattern>();
  for (const entry of counted("InputSandbox", job.texts("InputSandbox"))) {
    const written = entry.text.trim();
    const isRelative = !REMOTE.test(written) && !written.startsWith("/");
    const pattern = localPath(entry, base !== undefined && isRelative ? `${base}/${written}` : written);
    if (/\p{Cc}/u.test(pattern)) fail(entry, "InputSandbox: a control character; folders are separated by /, not \\");
    if (REMOTE.test(pattern)) {
      job.findings.obstacles.add(
        entry,
        `Drover cannot fetch ${quote(pattern)}; copy it here, or fetch it in a Prologue`,
      );
    }
    if (pattern.length > MAX_PATH) fail(entry, `InputSandbox: a path is longer than ${MAX_PATH} characters`);
    const name = posix.basename(pattern);
    if (["", ".", ".."].includes(name))
      fail(entry, `InputSandbox: ${quote(pattern)} has no name; add /* for its files`);
    const key = hasWildcards(name) ? `/${pattern}` : name;
    const earlier = inputs.get(key);
    if (earlier && posix.normalize(earlier.pattern) !== posix.normalize(pattern)) {
      fail(entry, `InputSandbox: ${quote(earlier.pattern)} and ${quote(pattern)} would both arrive as ${name}`);
    }
    inputs.set(key, { pattern, name, place: entry });
  }
  return [...inputs.values()];
}

function localPath(place: Place, written: string): string {
  if (!/^file:/i.test(written)) return written;
  try {
    return fileURLToPath(written.replaceAll("?", "%3F").replaceAll("#", "%23"));
  } catch {
    return fail(place, `InputSandbox: ${quote(written)} is not on this machine; write file:///path`);
  }
}

export function readOutputs(job: Description): string[] {
  const entries = counted("OutputSandbox", job.texts("OutputSandbox"));
  return [...new Set(entries.map((entry) => pathInFolder(entry, "OutputSandbox", entry.text)))];
}

export function pathInFolder(place: Place, attribute: string, written: string): string {
  const parts = written.trim().split("/");
  const path = parts.filter((part, index) => part !== "." && (part !== "" || index === 0)).join("/");
  if (sandboxPath.safeParse(path).success) return path;
  const rule = "write a relative path without .. or control characters, of at most 1024 characters";
  return fail(place, `${attribute}: ${quote(written)} is not a file in the job's folder; ${rule}`);
}

function counted(attribute: string, entries: Text[]): Text[] {
  const beyond = entries[JOB_LIMITS.files];
  return beyond ? fail(beyond, `${attribute}: more than ${JOB_LIMITS.files} files`) : entries;
}
