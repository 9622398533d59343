// Matching against a file of ClassAds, one a line, as `drover info ads` prints them.

import { systemClock } from "../../base/clock.ts";
import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { AdTable, type TableAd } from "../../classad/ad-table.ts";
import { adFromObject, ClassAdSyntaxError } from "../../classad/index.ts";
import { Pairing } from "../../classad/pairing.ts";
import type { MatchAnswer } from "../../contracts/broker.ts";
import type { JobSpec } from "../../contracts/job-spec.ts";
import { listed, SetMatch } from "../coallocation/set-match.ts";
import { AdView, KEYS } from "./ad-view.ts";
import { placesOf, timed } from "./answer.ts";
import { type Candidate, GROUP_ATTRIBUTE, type Offer } from "./candidate.ts";
import { JobMatch } from "./job-match.ts";
import { MonitorFunctions } from "./monitor-functions.ts";
import { byPreference } from "./preference.ts";

const MAX_BYTES = 256 << 20;
const MAX_ADS = 200_000;
const COMMENT = /^\s*(#|\/\/|$)/;

export function readAdsFile(path: string): Offer {
  const lines = readTypedFile(path, MAX_BYTES).split("\n");
  const table = new AdTable();
  const candidates: Candidate[] = [];
  for (const [index, line] of lines.entries()) {
    if (COMMENT.test(line)) continue;
    if (candidates.length === MAX_ADS) throw new InputError(`${path}:${index + 1}: more than ${MAX_ADS} ads`);
    try {
      candidates.push(candidateOf(table, table.addText(line), index + 1));
    } catch (error) {
      if (!(error instanceof ClassAdSyntaxError)) throw error;
      const advice = /^\s*\[.*\]\s*$/.test(line) ? "" : "; each line must be one whole ad, in [ ]";
      throw new InputError(`${path}:${index + 1}:${error.column}: ${error.cause}${advice}`, { cause: error });
    }
  }
  if (candidates.length === 0) throw new InputError(`${path}: it holds no ad; \`drover info ads\` prints some`);
  table.index();
  return { table, candidates };
}

function candidateOf(table: AdTable, ad: TableAd, line: number): Candidate {
  const view = new AdView(new Pairing(adFromObject({}), systemClock), ad);
  const first = (...keys: string[]): string | undefined => keys.map((key) => view.text(key)).find(Boolean);
  const id = first(KEYS.id, "glue2shareid", "name") ?? `line ${line}`;
  if (view.value(GROUP_ATTRIBUTE.toLowerCase()) === undefined) table.set(ad, GROUP_ATTRIBUTE, [id]);
  return {
    id,
    site: first("droversite", "gluesiteuniqueid", "glueceinfohostname") ?? "",
    queue: first("gluecename") ?? id,
    subCluster: first("gluesubclustername", "gluesubclusteruniqueid") ?? null,
    hostlist: null,
    ad,
  };
}

export function matchOffer(spec: JobSpec, offer: Offer): MatchAnswer {
  const functions = new MonitorFunctions([], undefined);
  const job = new JobMatch(spec, systemClock, functions.table);
  const { result: found, cpuMs } = timed(() => job.matches(offer));
  const matches = byPreference(found, { spec, tried: [], job });
  const places = placesOf(matches, job.rejections(offer, found));
  const sets = spec.span
    ? listed(new SetMatch(spec, systemClock, functions, { triedSets: [] }).find([offer], [], { isListing: true }))
    : undefined;
  return {
    ...places,
    sets,
    cpuMs,
    warnings: [...job.warnings(matches), ...functions.warnings].map((text) => oneLine(text)),
  };
}
