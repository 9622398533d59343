import type { HeadFeature } from "../head-feature.ts";

export const syslogFeature: HeadFeature = { start() {} };
