// The work of `drover probe env`. The job probes also call it, for the flavours that a site publishes.

import { systemClock } from "../base/clock.ts";
import { InputError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { siteModelOf } from "../client/info.ts";
import type { ProbeResult } from "../contracts/probes.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import { probeEnv } from "../probes/env/probe.ts";
import { loadConfig } from "../roles/config.ts";
import { envRequestFor } from "../roles/env-probe-target.ts";
import { askHeadIfAny } from "./head-if-any.ts";
import type { SiteProbeFlags } from "./probe-plugin.ts";
import { recorded } from "./probe-record.ts";

export async function runEnvProbe(flags: SiteProbeFlags): Promise<ProbeResult> {
  if (flags.host === undefined && flags.site === undefined) throw new InputError("give --host CE or --site NAME");
  const home = droverHome();
  const config = loadConfig(home, flags.config);
  const request = envRequestFor(flags, { home, config, ownModel: () => ownModel(home, flags.config) });
  const result = await probeEnv({ ...request, timeoutMs: flags.timeout }, systemClock);
  return flags.record ? await recorded(result, result) : result;
}

async function ownModel(home: string, configFile: string | undefined): Promise<SiteModel> {
  const fromHead = await askHeadIfAny(home, siteModelOf);
  if (fromHead) return fromHead;
  const { readSite } = await import("../roles/site-without-head.ts");
  return await readSite(home, configFile);
}
