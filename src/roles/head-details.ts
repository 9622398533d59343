// head.json in a head's DROVER_HOME: what `drover init` was told.

import { join } from "node:path";
import * as z from "zod";
import { InputError } from "../base/errors.ts";
import { writeFileAtomic } from "../base/files.ts";
import { readJsonFile } from "../base/json-file.ts";

const headDetails = z.object({ site: z.string(), address: z.string() });
export type HeadDetails = z.infer<typeof headDetails>;

const detailsPath = (home: string): string => join(home, "head.json");

export function findHeadDetails(home: string): HeadDetails | undefined {
  return readJsonFile(detailsPath(home), headDetails);
}

export function readHeadDetails(home: string): HeadDetails {
  const details = findHeadDetails(home);
  if (details) return details;
  throw new InputError(`${home} is not a head's home; make it one with \`drover init --site NAME --address HOST\``);
}

export function writeHeadDetails(home: string, details: HeadDetails): void {
  writeFileAtomic(detailsPath(home), `${JSON.stringify(details, null, 2)}\n`, 0o644);
}
