import type { Command } from "commander";

export function registerPhase(_program: Command): void {}
