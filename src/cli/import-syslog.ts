import type { Command } from "commander";

export function registerImportSyslog(_parent: Command): void {}
