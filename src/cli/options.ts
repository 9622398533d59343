// Options that several commands share.

import { type Command, InvalidArgumentError } from "commander";
import { parseDuration } from "../base/units.ts";
import type { Client } from "../client/client.ts";

export const JSON_FLAG = ["--json", "print one JSON document"] as const;

export function configFileOf(command: Command): string | undefined {
  return command.optsWithGlobals<{ config?: string }>().config;
}

export function durationArgument(typed: string): number {
  const ms = parseDuration(typed);
  if (ms === undefined) throw new InvalidArgumentError("Expected a duration such as 30m, 12h or 7d.");
  return ms;
}

export async function connectToHead(): Promise<Client> {
  const { Client } = await import("../client/client.ts");
  return new Client();
}
