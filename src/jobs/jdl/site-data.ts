// SiteInput, SiteOutput and Checkpoint: what a job finds at its site, and leaves there.

import { posix } from "node:path";
import { hasWildcards } from "../../base/file-pattern.ts";
import { dataName, type JobData, MAX_NAMED_DATA } from "../../contracts/job-spec.ts";
import type { Description, Text } from "./description.ts";
import { type InputPattern, pathInFolder } from "./sandbox.ts";
import { fail, quote } from "./source.ts";

export function readJobData(job: Description, inputs: readonly InputPattern[]): { data?: JobData } {
  const data = {
    siteInputs: readNamed(job, "SiteInput"),
    siteOutputs: readNamed(job, "SiteOutput"),
    checkpoint: entriesOf(job, "Checkpoint").map((entry) => pathInFolder(entry, "Checkpoint", entry.text)),
  };
  const taken = new Set(inputs.map(({ name }) => name));
  for (const { path } of data.siteInputs) {
    if (taken.has(path)) fail(job.at("SiteInput"), `SiteInput: another input also arrives as ${quote(path)}`);
    taken.add(path);
  }
  return Object.values(data).some((list) => list.length > 0) ? { data } : {};
}

/** Each is `PATH`, which is named after its last part, or `NAME=PATH`. */
function readNamed(job: Description, attribute: string): JobData["siteInputs"] {
  const names = new Set<string>();
  return entriesOf(job, attribute).map((entry) => {
    const [, given, written = ""] = /^(?:([^=]*)=)?(.*)$/s.exec(entry.text) ?? [];
    const path = pathInFolder(entry, attribute, written);
    if (hasWildcards(path)) fail(entry, `${attribute}: ${quote(path)} has wildcards; name one file or folder`);
    const name = given?.trim() ?? posix.basename(path);
    if (!dataName.safeParse(name).success) {
      const rule = 'up to 128 letters, digits and _ . + -; write "NAME=PATH" to give another';
      fail(entry, `${attribute}: ${quote(name)} cannot be a name at a site, which has ${rule}`);
    }
    if (names.has(name)) fail(entry, `${attribute}: ${quote(name)} is given twice`);
    names.add(name);
    return { name, path };
  });
}

function entriesOf(job: Description, attribute: string): Text[] {
  const entries = job.texts(attribute);
  const beyond = entries[MAX_NAMED_DATA];
  return beyond ? fail(beyond, `${attribute}: more than ${MAX_NAMED_DATA} entries`) : entries;
}
