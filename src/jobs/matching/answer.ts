// The outcome of matching as the API and `job match` give it.

import { oneLine, plural } from "../../base/text.ts";
import type { ClosedSite, MatchAnswer } from "../../contracts/broker.ts";
import { saysLoginNeeded } from "../../contracts/ssh-address.ts";
import type { KnownSite } from "../../info/directory/known-site.ts";
import type { Candidate } from "./candidate.ts";
import type { Match, Rejection } from "./job-match.ts";

const SHOWN_CAUSES = 3;

/** The CPU time of the whole process while `work` runs, so with its compiler and garbage collector. */
export function timed<T>(work: () => T): { readonly result: T; readonly cpuMs: number } {
  const before = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(before);
  return { result, cpuMs: (user + system) / 1000 };
}

export function placesOf(
  matches: readonly Match[],
  rejections: readonly Rejection[],
): Pick<MatchAnswer, "matches" | "rejected"> {
  const placeOf = ({ id, site, queue, subCluster }: Candidate) => ({ id, site, queue, subCluster });
  return {
    matches: matches.map(({ candidate, rank, prospect }) => ({
      ...placeOf(candidate),
      rank: rank === null ? null : rank + 0,
      prospect,
    })),
    rejected: rejections.map(({ candidate, failed }) => ({ ...placeOf(candidate), failed })),
  };
}

export function whyEmpty(site: KnownSite): string | undefined {
  const emptiness = emptinessOf(site);
  return emptiness && `${site.name} offers no queue: ${emptiness.because}`;
}

/** `whyNot` is why it takes no job, whatever it offers. */
export function closureOf(
  site: KnownSite,
  whyNot: string | undefined,
  putAside?: ReadonlySet<string>,
): ClosedSite | undefined {
  if (site.ads.length === 0 || whyNot === undefined) return emptinessOf(site);
  return { site: site.name, cause: putAside?.has(site.name) ? "aside" : "unreachable", because: oneLine(whyNot) };
}

function emptinessOf({ name: site, ads, freshness, error }: KnownSite): ClosedSite | undefined {
  if (ads.length > 0) return undefined;
  if (error === null && freshness === "unread") return { site, cause: "unread", because: "it has not been read yet" };
  return { site, cause: "empty", because: oneLine(error ?? "it publishes none") };
}

/** One line for a job that waits: the sites that need a login, the nearest misses, then other sites that could not be asked. */
export function whyUnmatched(rejections: readonly Rejection[], absent: readonly string[]): string {
  const nearest = rejections.toSorted((a, b) => a.failed.length - b.failed.length);
  const causes = nearest.slice(0, SHOWN_CAUSES).map(({ candidate: { site, queue }, failed }) => {
    const [first = ""] = failed.map(({ clause, because }) => `needs ${clause}, but ${because}`);
    const others = failed.length > 1 ? ` (and ${plural(failed.length - 1, "other need")})` : "";
    return `at ${site}/${queue} the job ${first}${others}`;
  });
  const more = nearest.length - SHOWN_CAUSES;
  // What the owner can mend at once must survive a line that is cut short.
  const logins = absent.filter(saysLoginNeeded);
  const parts = [
    ...logins.slice(0, SHOWN_CAUSES),
    ...causes,
    ...(more > 0 ? [plural(more, "other queue")] : []),
    ...absent.filter((why) => !logins.includes(why)).slice(0, SHOWN_CAUSES),
  ];
  return oneLine(parts.length === 0 ? "no site offers a queue" : `no queue matches: ${parts.join("; ")}`, 1500);
}
