import type { Command } from "commander";

export function registerImportNhc(_parent: Command): void {}
