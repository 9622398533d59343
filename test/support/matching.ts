// Jobs and sites for the tests of matching.

import type { Owner } from "../../src/contracts/broker.ts";
import type { JobSpec, Resources } from "../../src/contracts/job-spec.ts";
import type { SiteModel } from "../../src/contracts/site-model.ts";
import type { KnownSite } from "../../src/info/directory/known-site.ts";
import { readingOfModel } from "../../src/info/directory/source.ts";
import { readJobText } from "../../src/jobs/jdl/job-file.ts";
import type { Wish } from "../../src/jobs/matching/placement.ts";
import { sampleSite } from "./site-model.ts";

const OWNER: Owner = { key: "ann", name: "ann", account: "ann", runsBroker: true };

/** A job of the VO `lab`, with these further attributes. */
export function jobOf(jdl = "", resources: Partial<Resources> = {}, changes: Partial<JobSpec> = {}): JobSpec {
  const [{ spec }] = readJobText("job.jdl", `Executable = "/bin/true"; VirtualOrganisation = "lab"; ${jdl}`).jobs;
  return { ...spec, resources: { ...spec.resources, ...resources }, ...changes };
}

export function wishOf(spec: JobSpec, more: Partial<Wish> = {}): Wish {
  return { spec, owner: OWNER, barred: new Map(), tried: [], ...more };
}

/** The sample site under that name, after `change`. */
export function knownSite(name: string, change: (model: SiteModel) => void = () => {}, more: Partial<KnownSite> = {}) {
  const model = sampleSite({ name, host: `${name}.example.org` });
  change(model);
  const { ads, location } = readingOfModel(name, model);
  const site: KnownSite = {
    ...{ name, source: "head", freshness: "fresh", readAt: "2030-01-01T00:00:00Z", error: null, warnings: [] },
    ...{ location, ads, model, ...more },
  };
  return site;
}
