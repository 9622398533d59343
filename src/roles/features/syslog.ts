// Syslog on the head, where the configuration names a source.

import { join } from "node:path";
import { syslogSensor } from "../../sensors/site/syslog/syslog.ts";
import type { HeadFeature } from "../head-feature.ts";

export const syslogFeature: HeadFeature = {
  start({ home, clock, hostPlugins, nodeNames }) {
    const positionsPath = join(home, "syslog-positions.json");
    hostPlugins(({ syslog: settings, interval: intervalMs }) => {
      if (!settings || !(settings.udp || settings.tcp || settings.files.length > 0)) return [];
      return [syslogSensor({ settings, clock, intervalMs, positionsPath, nodeNames })];
    });
  },
};
