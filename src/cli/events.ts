// `drover events`: what happened, and what was done.

import { type Command, InvalidArgumentError, Option } from "commander";
import { parseDuration } from "../base/units.ts";
import type { EventQuery, EventRecord } from "../contracts/api.ts";
import type { Severity } from "../contracts/events.ts";
import { eventTable } from "./node-text.ts";
import { connectToHead } from "./options.ts";
import { type JsonOption, note, print, report } from "./output.ts";

interface EventFlags extends JsonOption {
  readonly node?: string;
  readonly type?: string;
  readonly severity?: Severity;
  readonly since?: string;
  readonly limit: number;
  readonly follow?: boolean;
}

const MAX_LIMIT = 10_000;

export function registerEvents(program: Command): void {
  program
    .command("events")
    .description("what happened, and what was done")
    .option("--node <hostlist>", "only of these nodes")
    .option("--type <type>", "only this type and those below it, such as repair")
    .addOption(new Option("--severity <level>", "only this or worse").choices(["info", "warning", "critical"]))
    .option("--since <when>", "a duration such as 1h, or a time such as 2030-01-31T08:00", sinceArgument)
    .option("--limit <count>", "the newest so many", limitArgument, 1000)
    .option("--follow", "go on printing new events")
    .option("--json", "print one JSON document; with --follow, one for each event, a line each")
    .action(events);
}

export function sinceArgument(typed: string): string {
  const ago = parseDuration(typed);
  const isTime = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/.test(typed);
  // A bare date would be read as UTC, and a time without a zone as local.
  const time = isTime ? Date.parse(typed.length === 10 ? `${typed}T00:00` : typed) : Date.now() - (ago ?? Number.NaN);
  if (Number.isNaN(time))
    throw new InvalidArgumentError("Expected a duration such as 1h, or a time such as 2030-01-31T08:00.");
  return new Date(Math.max(time, 0)).toISOString();
}

export function limitArgument(typed: string): number {
  if (/^\d+$/.test(typed) && Number(typed) >= 1 && Number(typed) <= MAX_LIMIT) return Number(typed);
  throw new InvalidArgumentError(`Expected a number from 1 to ${MAX_LIMIT}.`);
}

async function events(flags: EventFlags): Promise<void> {
  const { node, type, severity, since, limit } = flags;
  const query: EventQuery = { node, type, severity, since, limit };
  const found = await (await connectToHead()).events(query);
  if (found.length === limit) note(`These are the newest ${limit}; --limit and --since change that.`);
  if (!flags.follow) return report(flags, found, () => (found.length === 0 ? ["No events."] : eventTable(found)));

  const show = (batch: readonly EventRecord[]): void => {
    if (batch.length > 0) print(...(flags.json ? batch.map((event) => JSON.stringify(event)) : eventTable(batch)));
  };
  show(found);
  const { followEvents } = await import("../client/follow-events.ts");
  await followEvents(query, Math.max(0, ...found.map(({ id }) => id)), show, note);
}
