// `drover incident`: faults that many nodes share.

import { type Command, InvalidArgumentError } from "commander";
import type { Connection } from "../client/connection.ts";
import type { IncidentDetail } from "../contracts/incidents.ts";
import { limitArgument } from "./events.ts";
import { connectToHead, JSON_FLAG } from "./options.ts";
import { type JsonOption, report } from "./output.ts";

type Calls = typeof import("../client/incidents.ts");

interface CommentFlags extends JsonOption {
  readonly comment?: string;
}

export function registerIncident(program: Command): void {
  const incident = program.command("incident").description("faults that many nodes share; repairs wait for them");
  const about = (name: string, description: string): Command =>
    incident
      .command(name)
      .description(description)
      .argument("<id>", "its number", idArgument)
      .option(...JSON_FLAG);
  incident
    .command("list")
    .description("the newest incidents")
    .option("--open", "only those that are not closed")
    .option("--limit <count>", "the newest so many, up to 1000", limitArgument, 50)
    .option(...JSON_FLAG)
    .action(list);
  about("show", "one incident, with its timeline").action((id: number, flags: JsonOption) =>
    ask(flags, (calls, head) => calls.showIncident(head, id), "with timeline"),
  );
  about("ack", "say that you are on it; reminders stop")
    .option("--comment <text>", "for the timeline")
    .action((id: number, flags: CommentFlags) =>
      ask(flags, (calls, head) => calls.acknowledgeIncident(head, id, flags.comment)),
    );
  about("note", "add a note to its timeline")
    .argument("<text...>")
    .action((id: number, words: string[], flags: JsonOption) =>
      ask(flags, (calls, head) => calls.noteIncident(head, id, words.join(" ")), "with timeline"),
    );
  about("close", "end it: nodes that still fail are then repaired one by one, which may reboot them")
    .option("--comment <text>", "for the timeline")
    .action((id: number, flags: CommentFlags) =>
      ask(flags, (calls, head) => calls.closeIncident(head, id, flags.comment)),
    );
  about("pause", "start no job in a partition until the incident closes")
    .argument("<partition>")
    .action((id: number, partition: string, flags: JsonOption) =>
      ask(flags, (calls, head) => calls.pausePartition(head, id, partition)),
    );
  about("resume", "resume a partition that was paused for it")
    .argument("<partition>")
    .action((id: number, partition: string, flags: JsonOption) =>
      ask(flags, (calls, head) => calls.resumePartition(head, id, partition)),
    );
}

function idArgument(typed: string): number {
  if (/^[1-9]\d{0,14}$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError("Expected a number that `drover incident list` shows.");
}

async function list(flags: JsonOption & { readonly open?: boolean; readonly limit: number }): Promise<void> {
  const { listIncidents } = await import("../client/incidents.ts");
  const { incidentTable } = await import("./incident-text.ts");
  const query = { state: flags.open ? "open" : "all", limit: flags.limit } as const;
  const incidents = await listIncidents((await connectToHead()).connection, query);
  const none = flags.open ? "No open incidents." : "No incidents.";
  report(flags, incidents, () => (incidents.length === 0 ? [none] : incidentTable(incidents)));
}

async function ask(
  flags: JsonOption,
  call: (calls: Calls, head: Connection) => Promise<IncidentDetail>,
  extent?: "with timeline",
): Promise<void> {
  const incident = await call(await import("../client/incidents.ts"), (await connectToHead()).connection);
  const { incidentLines, timelineLines } = await import("./incident-text.ts");
  report(flags, incident, () => [...incidentLines(incident), ...(extent ? ["", ...timelineLines(incident)] : [])]);
}
