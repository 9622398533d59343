// Answers the API about the schedule and its results.

import type { Clock } from "../../base/clock.ts";
import { DroverError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { ResultQuery, RunRequest, ScheduledProbe } from "../../contracts/probe-schedule.ts";
import { PROBE_STATUSES, type ProbeResult } from "../../contracts/probes.ts";
import type { EventWriter } from "../../store/event-writer.ts";
import { fitHandedIn } from "../handed-in.ts";
import type { Recorder } from "../recorder.ts";
import type { Service } from "../registry/service.ts";
import type { ProbeResults } from "../results.ts";
import type { Schedule } from "./schedule.ts";
import { named } from "./subjects.ts";

export interface DeskOptions {
  readonly schedule: Schedule;
  readonly recorder: Recorder;
  readonly results: ProbeResults;
  readonly events: EventWriter;
  readonly clock: Clock;
  readonly isSimulated: boolean;
  services(): readonly Service[];
}

export class ProbeDesk {
  constructor(private readonly options: DeskOptions) {}

  list(service?: string): ScheduledProbe[] {
    const rows = this.options.schedule.list();
    return service === undefined ? rows : named(service, rows);
  }

  run({ service, probes }: RunRequest, actor: string): ScheduledProbe[] {
    const { schedule, events, isSimulated } = this.options;
    if (isSimulated) throw new DroverError("this site is simulated, and runs no probes");
    const rows = schedule.ask(service, probes);
    const names = [...new Set(rows.map(({ probe }) => probe))].join(", ");
    const message = `${actor} had ${oneLine(service)} probed: ${names}`;
    events.record({ type: "operator.probe", severity: "info", actor, message });
    return rows;
  }

  /** Also of a service that is no longer probed. */
  async history({ service, probe, since, until, only, limit }: ResultQuery): Promise<ProbeResult[]> {
    const { results } = this.options;
    const timeOf = (iso: string | undefined) => (iso === undefined ? undefined : Date.parse(iso));
    const statuses = only && PROBE_STATUSES.filter((status) => status !== "OK");
    const filter = { service, probe, statuses, since: timeOf(since), until: timeOf(until), limit };
    const found = await results.find(filter);
    const isUnheardOf = found.length === 0 && (await results.find({ service, limit: 1 })).length === 0;
    // This refuses a name that is a slip.
    if (isUnheardOf) this.list(service);
    return found;
  }

  async handIn(given: ProbeResult, recordedBy: string): Promise<ProbeResult> {
    const { recorder, schedule, clock, services } = this.options;
    const reception = { services: services(), latest: recorder.conclusive, now: clock.now(), recordedBy };
    const result = await recorder.record(fitHandedIn(given, reception));
    schedule.wake();
    return result;
  }
}
