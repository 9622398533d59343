// A job's own habits at one site, which replace its general ones there.

import type { JobSpec } from "./job-spec.ts";

export function specAt(spec: JobSpec, site: string): JobSpec {
  const there = spec.atSites?.find((entry) => entry.site.toLowerCase() === site.toLowerCase());
  if (there === undefined) return spec;
  const { resources, payload } = spec;
  return {
    ...spec,
    resources: {
      ...resources,
      account: there.account ?? resources.account,
      qos: there.qos ?? resources.qos,
      sbatchOptions: there.sbatchOptions ?? resources.sbatchOptions,
    },
    payload: {
      ...payload,
      setup: there.setup ?? payload.setup,
      launcher: there.launcher ?? payload.launcher,
      image: there.image ?? payload.image,
    },
  };
}
