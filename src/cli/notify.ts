import type { Command } from "commander";

export function registerNotify(_program: Command): void {}
