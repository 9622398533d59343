// The verdicts of the probes that were run by hand or by Nagios with this DROVER_HOME. Each has a file of its own, so
// probes that end together need no lock.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { makeFolders, writeFileAtomic } from "../../base/files.ts";
import { probeVerdict } from "../../contracts/probe-verdict.ts";
import type { ProbeName, ProbeResult } from "../../contracts/probes.ts";
import { verdictsOf } from "./verdicts.ts";

const HOUR_MS = 3_600_000;
/** Twice the usual interval, so that one late run leaves no gap. */
const USUAL_VALIDITY_MS: Readonly<Record<ProbeName, number>> = {
  env: 2 * HOUR_MS,
  simple: 12 * HOUR_MS,
  complex: 48 * HOUR_MS,
};
const MAX_FILE_BYTES = 16_384;

const heldVerdict = z.object({
  site: z.string(),
  host: z.string(),
  validUntil: z.iso.datetime(),
  verdict: probeVerdict,
});
export type HeldVerdict = z.infer<typeof heldVerdict>;

export const verdictFolder = (home: string): string => join(home, "probe-verdicts");

export function heldVerdictsOf(result: ProbeResult): HeldVerdict[] {
  const { probe, site, host, endedAt } = result;
  const validUntil = result.validUntil ?? new Date(Date.parse(endedAt) + USUAL_VALIDITY_MS[probe]).toISOString();
  return verdictsOf(result).map((verdict) => ({ site, host, validUntil, verdict }));
}

/**
 * Makes a result count for the broker of this home. What is UNKNOWN leaves the last verdict standing. A run of
 * `everyFlavour` also withdraws the verdict on a flavour that the site no longer has.
 */
export function keepVerdicts(home: string, result: ProbeResult, { everyFlavour = false } = {}): void {
  const folder = verdictFolder(home);
  const service = createHash("sha256").update(`${result.site}\n${result.host}`.toLowerCase()).digest("hex");
  const stem = join(folder, `${service.slice(0, 16)}-${result.probe}-`);
  const verdicts = new Map(
    heldVerdictsOf(result).map((held) => [`${stem}${held.verdict.flavour ?? "all"}.json`, held]),
  );
  const known = [...verdicts].filter(([, { verdict }]) => verdict.status !== "UNKNOWN");
  if (known.length === 0) return;
  makeFolders(folder, 0o700);
  for (const [path, held] of known) writeFileAtomic(path, `${JSON.stringify(held)}\n`);
  for (const [path, { validUntil }] of readVerdictFiles(folder)) {
    const isWithdrawn = everyFlavour && path.startsWith(stem) && !verdicts.has(path);
    if (isWithdrawn || Date.parse(validUntil) < Date.parse(result.endedAt)) rmSync(path, { force: true });
  }
}

/** By path. A damaged file says nothing, and the next run of its probe replaces it. */
export function readVerdictFiles(folder: string): Map<string, HeldVerdict> {
  const found = new Map<string, HeldVerdict>();
  for (const name of readdirSync(folder).filter((each) => each.endsWith(".json"))) {
    const held = readVerdictFile(join(folder, name));
    if (held) found.set(join(folder, name), held);
  }
  return found;
}

function readVerdictFile(path: string): HeldVerdict | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return undefined;
    return heldVerdict.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch {
    return undefined;
  }
}
