import type { Command } from "commander";

export function registerImportJobs(_parent: Command): void {}
