// The output forms that Drover asks PBS for, read into records. In none of them can a job's owner write a separator.
// OpenPBS's JSON is not among them: several releases print JSON that is invalid, for text that users control.

import { type PbsRecord, unreadable } from "./client.ts";

/** OpenPBS prints a control character in a value as ^ and a letter, so no value holds this one. */
export const DELIMITER = "\x1f";

/** `qstat -f -F dsv`: a line for each job, since it writes a line break in a value as \n. */
export function readDelimitedJobs(output: string): PbsRecord[] {
  return readDelimited("jobs", output, "Job Id: ", /\n/);
}

/** `pbsnodes -F dsv`, where a comment may span lines. */
export function readDelimitedNodes(output: string): PbsRecord[] {
  return readDelimited("nodes", output, "Name=", /\n(?=Name=)/);
}

function readDelimited(what: string, output: string, opening: string, separator: RegExp): PbsRecord[] {
  if (output === "") return [];
  if (!output.endsWith("\n")) throw unreadable(what, "the output is cut short", output.slice(-80));
  return output
    .slice(0, -1)
    .split(separator)
    .map((text) => {
      const [heading = "", ...cells] = text.split(DELIMITER);
      if (!heading.startsWith(opening)) throw unreadable(what, `expected "${opening}"`, text);
      return { name: heading.slice(opening.length), attributes: readAttributes(what, cells, "=") };
    });
}

/** TORQUE's `pbsnodes -a`. It wraps nothing, but the message of a node's health script may span lines. */
export function readNodeBlocks(output: string): PbsRecord[] {
  return blocks("nodes", output, /\n\n(?=\S+\n {5}\w+ = )/).map((block) => {
    const [name = "", ...lines] = block.split(/\n {5}(?=\w+ = )/);
    return { name, attributes: readAttributes("nodes", lines, " = ") };
  });
}

/** `qstat -Q -f` and `qstat -B -f`, which go on with a long value on a line that starts with a tab. */
export function readWrappedBlocks(what: string, output: string, opening: string): PbsRecord[] {
  return blocks(what, output, new RegExp(`\n\n(?=${opening})`)).map((block) => {
    const [heading = "", ...lines] = block.replaceAll("\n\t", "").split(/\n {4}(?=\S+ = )/);
    if (!heading.startsWith(opening)) throw unreadable(what, `expected "${opening}"`, block);
    return { name: heading.slice(opening.length), attributes: readAttributes(what, lines, " = ") };
  });
}

function blocks(what: string, output: string, separator: RegExp): string[] {
  if (output === "") return [];
  if (!output.endsWith("\n\n")) throw unreadable(what, "the output is cut short", output.slice(-80));
  return output.slice(0, -2).split(separator);
}

function readAttributes(what: string, cells: readonly string[], equals: string): Map<string, string> {
  const attributes = new Map<string, string>();
  for (const cell of cells) {
    // OpenPBS ends a job with the delimiter when its last attribute is hidden.
    if (cell === "") continue;
    const at = cell.indexOf(equals);
    if (at < 1) throw unreadable(what, "an attribute has no name", cell);
    const key = cell.slice(0, at);
    if (!attributes.has(key)) attributes.set(key, cell.slice(at + equals.length));
  }
  return attributes;
}

/**
 * TORQUE's `qstat -x`. An XML parser would refuse it, for it escapes nothing.
 * It does write each < in a value as the character 14, so every < opens a tag.
 */
export function readTaggedJobs(output: string): PbsRecord[] {
  const body = output.replace(/^<\?xml [^>]*>/, "").trim();
  if (output.trim() === "") return [];
  if (!body.startsWith("<Data>")) throw unreadable("jobs", "expected <Data>", output);
  const jobs: PbsRecord[] = [];
  const open: string[] = [];
  let attributes = new Map<string, string>();
  for (const [piece, slash, tag = "", text = ""] of body.matchAll(/<(\/?)([^<>]*)>?([^<]*)/g)) {
    if (slash === "") {
      open.push(tag);
      const key = open.slice(2, 4).join(".");
      if (open.length > 2 && !attributes.has(key)) attributes.set(key, text.replaceAll("\x0e", "<"));
    } else if (open.pop() !== tag) {
      throw unreadable("jobs", "a tag is closed that is not open", piece);
    } else if (open.length === 1) {
      jobs.push({ name: attributes.get("Job_Id") ?? "", attributes });
      attributes = new Map();
    }
  }
  if (open.length > 0) throw unreadable("jobs", "the output is cut short", output.slice(-80));
  return jobs;
}
