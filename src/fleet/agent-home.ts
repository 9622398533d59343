// The DROVER_HOME that `drover enroll` makes for an agent: agent.json beside pki/.

import { join } from "node:path";
import * as z from "zod";
import { makeFolders, writeFileAtomic } from "../base/files.ts";
import { readJsonFile } from "../base/json-file.ts";
import { JOIN_METHODS } from "../contracts/join.ts";
import { pkiFiles } from "../identity/pki-files.ts";

const addresses = { busUrl: z.string(), headUrl: z.string() };

const enrolment = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("node"), node: z.string(), ...addresses }),
  z.object({ kind: z.literal("image"), method: z.enum(JOIN_METHODS), token: z.string().optional(), ...addresses }),
]);
export type Enrolment = z.infer<typeof enrolment>;

/** Undefined where the home is not an agent's. */
export function readEnrolment(home: string): Enrolment | undefined {
  return readJsonFile(join(home, "agent.json"), enrolment);
}

export function writeAgentHome(
  home: string,
  details: Enrolment,
  pem: { ca: string; cert?: string; key?: string },
): void {
  const files = pkiFiles(home, "node");
  makeFolders(files.dir, 0o700);
  writeFileAtomic(files.ca, pem.ca, 0o644);
  if (pem.key !== undefined) writeFileAtomic(files.key, pem.key);
  if (pem.cert !== undefined) writeFileAtomic(files.cert, pem.cert, 0o644);
  writeFileAtomic(join(home, "agent.json"), `${JSON.stringify(details, null, 2)}\n`);
}
