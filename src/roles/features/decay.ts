import type { HeadFeature } from "../head-feature.ts";

export const decayFeature: HeadFeature = { start() {} };
