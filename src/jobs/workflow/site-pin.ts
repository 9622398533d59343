// Ties a child to the site where its parents leave what it names as SiteInput.

import type { Limits } from "../lifecycle/find-place.ts";
import type { Job } from "../lifecycle/job.ts";
import type { JobBook } from "../lifecycle/job-book.ts";
import type { Unmatched } from "../matching/placement.ts";
import type { KnownParent } from "./gate.ts";

type Pin = Pick<Limits, "onlyAt" | "promised">;

/** The parents have succeeded, or are at a site. */
export async function pinOf(book: JobBook, child: Job, parents: readonly KnownParent[]): Promise<Pin | Unmatched> {
  if (parents.length === 0) return {};
  const { spec } = await book.order(child.id);
  const wanted = new Set(spec.payload.data?.siteInputs.map(({ name }) => name));
  if (wanted.size === 0) return {};
  const promised = new Set<string>();
  const bySite = new Map<string, string>();
  for (const { job } of parents) {
    const site = job.attempts.at(-1)?.site;
    const { siteOutputs = [] } = (await book.order(job.id)).spec.payload.data ?? {};
    for (const { name } of siteOutputs) {
      if (site === undefined || !wanted.has(name)) continue;
      promised.add(name);
      if (!bySite.has(site)) bySite.set(site, `${job.name} has left ${name} at ${site}`);
    }
  }
  const [onlyAt] = bySite.keys();
  if (bySite.size <= 1) return { onlyAt, promised: [...promised] };
  const where = [...bySite.values()].join(", and ");
  return { unmatched: `no site has all its SiteInput: ${where}; give them the same Site`, hopeless: true };
}
