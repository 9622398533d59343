// Sensors of the site's equipment: SNMP devices, dCache and mailboxes.

import { dcacheSource } from "../../sensors/site/facilities/dcache.ts";
import { mailboxSource, mailMigrations } from "../../sensors/site/facilities/mailbox.ts";
import { pollingSensor } from "../../sensors/site/facilities/polling.ts";
import { snmpSource } from "../../sensors/site/facilities/snmp.ts";
import type { HeadFeature } from "../head-feature.ts";

export const facilitiesFeature: HeadFeature = {
  migrations: mailMigrations,
  start(core) {
    core.hostPlugins(({ snmp = [], dcache = [], mailboxes = [], interval }) => {
      const kinds = {
        snmp: snmp.map(snmpSource),
        dcache: dcache.map((settings) => dcacheSource(settings, core.clock)),
        mailbox: mailboxes.map((settings) => mailboxSource(settings, core)),
      };
      return Object.entries(kinds)
        .filter(([, sources]) => sources.length > 0)
        .map(([name, sources]) => pollingSensor(name, sources, interval, core.clock));
    });
  },
};
