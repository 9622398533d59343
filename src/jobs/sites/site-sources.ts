// Where the directory reads each entry of `sites:`. A directly reached site is described by its porter.

import type { Clock } from "../../base/clock.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { readingOfModel, type SiteReading, type SiteSource } from "../../info/directory/source.ts";
import { sourcesOf } from "../../info/directory/sources.ts";
import { buildSiteModel } from "../../info/model/build.ts";
import type { SiteInputs } from "../../info/model/inputs.ts";
import { directPorter } from "./direct-porter.ts";
import { description } from "./porter/protocol.ts";
import { ask } from "./porter-site.ts";

/** `home` is the broker's DROVER_HOME. `leaving` says that this process wants to exit. */
export function siteSources(
  sites: readonly SiteEntry[],
  home: string,
  clock: Clock,
  leaving?: AbortSignal,
): SiteSource[] {
  return sites.map((site) => sourcesOf([site], home, clock)[0] ?? directSource(site, home, clock, undefined, leaving));
}

/**
 * Without `batch` it reads the batch system that is detected here, or else the local machine.
 * `configured` is for this site, of which drover.yaml says more.
 */
export function directSource(
  site: SiteEntry,
  home: string,
  clock: Clock,
  configured?: Omit<SiteInputs, "time">,
  leaving?: AbortSignal,
): SiteSource {
  const { name, batch = "this machine", ssh, exec = [] } = site;
  const prefix = [...(ssh === undefined ? [] : ["ssh", ssh]), ...exec];
  const porter = directPorter(site, home, leaving);
  return {
    name,
    kind: "direct",
    // Its jobs do not go to what a head here describes.
    overridesOwn: prefix.length > 0 || batch === "local",
    address: [batch, ...(prefix.length > 0 ? ["behind", ...prefix] : [])].join(" "),
    async read({ signal }) {
      const time = clock.now();
      const there = await ask(porter, { errand: { verb: "describe" }, signal }, description);
      const model = buildSiteModel({ ...configured, name, time, batch: there.batch, assumedMpi: there.mpi });
      return withUsualQueues(readingOfModel(name, model), site.partition);
    },
  };
}

/** Any other queue is marked, and takes only the jobs that name it. */
function withUsualQueues(reading: SiteReading, usual: readonly string[] | undefined): SiteReading {
  if (usual === undefined) return reading;
  const ads = reading.ads.map((ad) =>
    usual.includes(ad.queue) ? ad : { ...ad, attributes: { ...ad.attributes, DroverOnRequest: true } },
  );
  const absent = usual.filter((name) => !reading.ads.some(({ queue }) => queue === name));
  const warnings = absent.map((name) => `its entry names the partition ${name}, which it does not have`);
  return { ...reading, ads, warnings: [...reading.warnings, ...warnings] };
}
