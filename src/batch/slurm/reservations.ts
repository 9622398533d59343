// Maintenance reservations. Slurm lets them overlap any other, and hold nodes that are drained, down or busy.

import { setTimeout as sleep } from "node:timers/promises";
import type { CommandResult, RunCommand } from "../../base/command.ts";
import { oneLine } from "../../base/text.ts";
import type { BatchReservation } from "../../contracts/batch.ts";
import { BatchError, type Reservations, type ReservedJob } from "../batch-system.ts";
import { startDeadline } from "../commands.ts";
import { type Attempt, hostlists } from "./changes.ts";
import { newMark, parseNodeList, query, unreadable } from "./client.ts";
import { runReservedJob } from "./reserved-job.ts";

const OWN_NAME = /^drover-[\w.-]{1,193}$/;
const LIST_COMMAND = ["scontrol", "--local", "--oneliner", "show", "reservations"];
const NAME_FIELD = "\nReservationName=";
const GONE = /Requested reservation is invalid/;
const IN_USE = /Requested reservation is in use/;
const RETRY_MS = 250;

export class SlurmReservations implements Reservations {
  constructor(
    private readonly command: RunCommand,
    private readonly attempt: Attempt,
  ) {}

  async list(): Promise<BatchReservation[]> {
    const mark = newMark();
    return parseReservations(await query(this.command, LIST_COMMAND, { SLURM_TIME_FORMAT: `%s${mark}` }), mark);
  }

  async create(name: string, nodes: readonly string[], period?: { startsAt: number; endsAt: number }): Promise<void> {
    requireOwnName("create", name);
    const failure = (cause: string): BatchError => new BatchError(`cannot create the reservation ${name}: ${cause}`);
    const [hostlist, ...more] = hostlists("reserve", nodes);
    if (hostlist === undefined) throw failure("it has no nodes");
    if (more.length > 0) throw failure("the list of its nodes does not fit a command line");
    const now = Date.now();
    if (period && !(period.endsAt > Math.max(period.startsAt, now))) {
      throw failure("it must end in the future, and after it starts");
    }

    // Slurm refuses a start that is some minutes past.
    const start = period && period.startsAt > now ? slurmTime(period.startsAt) : "now";
    const end = period ? slurmTime(period.endsAt) : "never";
    const direct = [
      ...["scontrol", "create", "reservation", `ReservationName=${name}`, `Nodes=${hostlist}`],
      ...[`Users=${process.getuid?.()}`, "Flags=maint,ignore_jobs", `StartTime=${start}`],
      period ? `EndTime=${end}` : "Duration=infinite",
    ];
    const refusal = await this.attempt({ helper: ["reserve", name, hostlist, start, end], direct }, startDeadline()());
    if (refusal) throw failure(refusal.cause);
  }

  async remove(name: string): Promise<void> {
    requireOwnName("remove", name);
    const deletion = { helper: ["unreserve", name], direct: ["scontrol", "delete", `ReservationName=${name}`] };
    const emptying = { helper: ["cancel-reserved", name], direct: ["scancel", `--reservation=${name}`] };
    const timeLeft = startDeadline();
    for (;;) {
      const refusal = await this.attempt(deletion, timeLeft());
      if (refusal === undefined || GONE.test(refusal.said)) return;
      const mayRetry = IN_USE.test(refusal.said) && timeLeft() > 4 * RETRY_MS;
      const failure = mayRetry ? await this.attempt(emptying, timeLeft()) : refusal;
      if (failure) throw new BatchError(`cannot remove the reservation ${name}: ${failure.cause}`);
      await sleep(RETRY_MS);
    }
  }

  run(job: ReservedJob): Promise<CommandResult> {
    return runReservedJob(this.command, job);
  }
}

function requireOwnName(verb: string, name: string): void {
  if (OWN_NAME.test(name)) return;
  const rule = "its name must be drover- and then letters, digits, _, . or -, 200 characters at most";
  throw new BatchError(`cannot ${verb} the reservation "${oneLine(name, 80)}": ${rule}`);
}

/** In UTC. */
function slurmTime(time: number): string {
  return new Date(time).toISOString().slice(0, 19);
}

/** A name or comment is any text, line ends too. So a record is found by its two times, which end with the mark. */
function parseReservations(output: string, mark: string): BatchReservation[] {
  if (output === "No reservations in the system\n") return [];
  const cells = `\n${output}`.split(mark);
  if (cells.length < 3 || cells.length % 2 === 0 || !output.endsWith("\n")) {
    throw unreadable("reservations", "none is listed, or the output is cut short", output.slice(-80));
  }
  const reservations: BatchReservation[] = [];
  for (let first = 0; first + 2 < cells.length; first += 2) {
    const [head = "", middle = "", tail = ""] = cells.slice(first, first + 3);
    const named = head.slice(head.lastIndexOf(NAME_FIELD));
    const [, name, start] = /^\nReservationName=(.*) StartTime=(\d+)$/s.exec(named) ?? [];
    const end = /^ EndTime=(\d+)$/.exec(middle)?.[1];
    const hostlist = /^ Duration=\S+ Nodes=(\S*) NodeCnt=/.exec(tail)?.[1];
    if (name === undefined || end === undefined || hostlist === undefined) {
      throw unreadable("reservations", "a field is malformed", named + middle + tail);
    }
    const nodes = hostlist === "(null)" ? [] : parseNodeList("reservations", hostlist);
    reservations.push({ name, nodes, startsAt: Number(start) * 1000, endsAt: Number(end) * 1000 });
  }
  return reservations;
}
