import type { HeadFeature } from "../head-feature.ts";

export const facilitiesFeature: HeadFeature = { start() {} };
