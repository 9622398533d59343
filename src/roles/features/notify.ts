import type { HeadFeature } from "../head-feature.ts";

export const notifyFeature: HeadFeature = { start() {} };
