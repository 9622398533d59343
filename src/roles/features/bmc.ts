import type { HeadFeature } from "../head-feature.ts";

export const bmcFeature: HeadFeature = { start() {} };
