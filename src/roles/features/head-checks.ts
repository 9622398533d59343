import type { HeadFeature } from "../head-feature.ts";

export const headChecksFeature: HeadFeature = { start() {} };
