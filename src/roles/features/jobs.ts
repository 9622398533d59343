import type { HeadFeature } from "../head-feature.ts";

export const jobsFeature: HeadFeature = { start() {} };
