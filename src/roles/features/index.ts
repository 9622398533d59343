// Every feature of the head. Notifications start first, so that they hear what the others record.

import type { HeadFeature } from "../head-feature.ts";
import { bmcFeature } from "./bmc.ts";
import { brokerFeature } from "./broker.ts";
import { cutOverFeature } from "./cut-over.ts";
import { decayFeature } from "./decay.ts";
import { facilitiesFeature } from "./facilities.ts";
import { gatewayFeature } from "./gateway.ts";
import { headChecksFeature } from "./head-checks.ts";
import { historyFeature } from "./history.ts";
import { impactFeature } from "./impact.ts";
import { incidentsFeature } from "./incidents.ts";
import { infoFeature } from "./info.ts";
import { inventoryFeature } from "./inventory.ts";
import { jobsFeature } from "./jobs.ts";
import { ldapFeature } from "./ldap.ts";
import { lostJobsFeature } from "./lost-jobs.ts";
import { networkFeature } from "./network.ts";
import { notifyFeature } from "./notify.ts";
import { pluginsFeature } from "./plugins.ts";
import { powerFeature } from "./power.ts";
import { probeSweepFeature } from "./probe-sweep.ts";
import { probesFeature } from "./probes.ts";
import { prometheusFeature } from "./prometheus.ts";
import { recordingFeature } from "./recording.ts";
import { settingsFeature } from "./settings.ts";
import { sitesFeature } from "./sites.ts";
import { sourcesFeature } from "./sources.ts";
import { storeFeature } from "./store.ts";
import { syslogFeature } from "./syslog.ts";
import { verificationFeature } from "./verification.ts";

export const HEAD_FEATURES: readonly HeadFeature[] = [
  notifyFeature,
  inventoryFeature,
  infoFeature,
  jobsFeature,
  storeFeature,
  historyFeature,
  prometheusFeature,
  lostJobsFeature,
  bmcFeature,
  powerFeature,
  syslogFeature,
  facilitiesFeature,
  sourcesFeature,
  headChecksFeature,
  decayFeature,
  recordingFeature,
  verificationFeature,
  probeSweepFeature,
  cutOverFeature,
  settingsFeature,
  incidentsFeature,
  pluginsFeature,
  impactFeature,
  networkFeature,
  sitesFeature,
  brokerFeature,
  ldapFeature,
  gatewayFeature,
  probesFeature,
];
