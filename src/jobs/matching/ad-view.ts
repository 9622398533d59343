// Reads what the broker itself wants to know from an ad.

import type { Pairing } from "../../classad/pairing.ts";
import { ABSENT, type ClassAd, isList, numberOf, type Value } from "../../classad/values.ts";
import { isPlaceholder } from "../../info/glue/placeholders.ts";

/** Each `key` is an attribute's name in lower case. */
export class AdView {
  constructor(
    private readonly pairing: Pairing,
    private readonly ad: ClassAd,
  ) {}

  value(key: string): Value {
    const value = this.pairing.read(this.ad, key);
    return value === ABSENT ? undefined : value;
  }

  text(key: string): string | undefined {
    const value = this.value(key);
    return typeof value === "string" ? value : undefined;
  }

  /** One string serves for a list. */
  texts(key: string): string[] | undefined {
    const value = this.value(key);
    if (typeof value === "string") return [value];
    return isList(value) ? value.filter((item) => typeof item === "string") : undefined;
  }

  /** Undefined for what is missing, negative or a placeholder. */
  figure(key: string): number | undefined {
    const value = numberOf(this.value(key));
    return value === undefined || value < 0 || isPlaceholder(value) ? undefined : value;
  }

  /** Many sites publish 0 for no limit. */
  limit(key: string): number | undefined {
    return this.figure(key) || undefined;
  }
}

export const KEYS = {
  id: "glueceuniqueid",
  status: "gluecestatestatus",
  access: "glueceaccesscontrolbaserule",
  cpus: "glueceinfototalcpus",
  freeCpus: "gluecestatefreecpus",
  usableCpus: "droverusableslots",
  maxCpus: "gluecepolicymaxslotsperjob",
  cpusAHost: "gluehostarchitecturesmpsize",
  hosts: "drovernodes",
  usableHosts: "droverusablenodes",
  maxHosts: "drovermaxnodesperjob",
  maxMinutes: "gluecepolicymaxwallclocktime",
  maxSeconds: "glue2computingsharemaxwalltime",
  mebibytes: "gluehostmainmemoryramsize",
  gpus: "drovergpus",
  gpuModel: "drovergpumodel",
  tags: "gluehostapplicationsoftwareruntimeenvironment",
  jobs: "gluecestatetotaljobs",
  maxJobs: "gluecepolicymaxtotaljobs",
  waitingJobs: "gluecestatewaitingjobs",
  maxWaitingJobs: "gluecepolicymaxwaitingjobs",
  wait: "gluecestateestimatedresponsetime",
  source: "droversource",
  stale: "droverstale",
  isDefault: "droverdefaultqueue",
  onRequest: "droveronrequest",
  overtakes: "droverovertakes",
  requirements: "requirements",
} as const;
