// A BMC over Redfish: the computer system, the sensors of its chassis, and its hardware logs.

import type { Clock } from "../../../base/clock.ts";
import type { Severity } from "../../../contracts/events.ts";
import type { LogEntry } from "../../ipmi/event-list.ts";
import { type Gauge, vetted } from "../../ipmi/gauge.ts";
import type { BmcClient, BmcLog, BmcState, BmcTarget } from "./bmc-client.ts";
import { powerGauges, sensorGauge, thermalGauges } from "./redfish-gauges.ts";
import { at, linkAt, listAt, numberAt, RedfishService, textAt } from "./redfish-service.ts";

// Redfish has no cheap way to ask whether a log has changed.
const POLLS_A_LOG = 5;
// Not the audit logs, to which each of these requests adds a line.
const SYSTEM_LOGS = /^(sel|eventlog|iml|log\d*)$/i;
const SEVERITIES = new Map<string | undefined, Severity>([
  ["Warning", "warning"],
  ["Critical", "critical"],
]);

interface Layout {
  readonly system: string | undefined;
  readonly chassis: readonly unknown[];
  /** The query that makes a collection hold its members, where the service has one. */
  readonly expand: string;
}

export class RedfishClient implements BmcClient {
  private layout: Layout | undefined;
  private system: unknown;
  private polls = 0;

  constructor(
    private readonly target: BmcTarget,
    private readonly clock: Clock,
  ) {}

  async readState(): Promise<BmcState> {
    const service = this.connect();
    const known = this.layout;
    // After a failure it is looked up again.
    this.layout = undefined;
    const layout = known ?? (await this.discover(service));
    this.system = await service.get(layout.system);
    const gauges: Gauge[] = [];
    let watts: number | undefined;
    for (const chassis of layout.chassis) {
      const part = linkAt(chassis, "Thermal")
        ? await readOlder(service, chassis)
        : await readNewer(service, chassis, layout.expand);
      gauges.push(...part.gauges);
      watts ??= part.watts;
    }
    if (gauges.length === 0) throw new Error(`${this.target.host}: the system's chassis lists no sensors`);
    this.layout = layout;
    const power = textAt(this.system, "PowerState");
    return { poweredOn: power === undefined ? undefined : power !== "Off", watts, gauges: vetted(gauges) };
  }

  async readLog(known: string | undefined): Promise<BmcLog | undefined> {
    if (known !== undefined && ++this.polls % POLLS_A_LOG !== 0) return undefined;
    const service = this.connect();
    const entries: LogEntry[] = [];
    for (const log of await this.hardwareLogs(service)) {
      for (const entry of await service.members(linkAt(log, "Entries"))) entries.push(entryOf(log, entry));
    }
    return { entries, version: String(this.polls) };
  }

  private connect(): RedfishService {
    return new RedfishService(this.target, () => this.clock.monotonic());
  }

  private async discover(service: RedfishService): Promise<Layout> {
    const { root, system } = await service.findSystem();
    const canExpand = at(root, "ProtocolFeaturesSupported", "ExpandQuery", "NoLinks") === true;
    const chassis = await service.resolve(listAt(system, "Links", "Chassis"));
    return { system: linkAt(system), chassis, expand: canExpand ? "?$expand=." : "" };
  }

  private async hardwareLogs(service: RedfishService): Promise<unknown[]> {
    const isSel = (log: unknown): boolean =>
      at(log, "LogEntryType") === "SEL" || /^sel$/i.test(textAt(log, "Id") ?? "");
    const own = await service.members(linkAt(this.system, "LogServices"));
    const logs = own.filter((log) => isSel(log) || SYSTEM_LOGS.test(textAt(log, "Id") ?? ""));
    if (logs.length > 0) return logs;
    // Some vendors keep the event log with the BMC itself.
    const [manager] = await service.resolve(listAt(this.system, "Links", "ManagedBy").slice(0, 1));
    return (await service.members(linkAt(manager, "LogServices"))).filter(isSel);
  }
}

type ChassisState = Pick<BmcState, "gauges" | "watts">;

/** Preferred where a service has both, since it takes two requests. */
async function readOlder(service: RedfishService, chassis: unknown): Promise<ChassisState> {
  const thermal = await service.get(linkAt(chassis, "Thermal"));
  const power = await service.get(linkAt(chassis, "Power"));
  const watts = numberAt(listAt(power, "PowerControl")[0], "PowerConsumedWatts");
  return { gauges: [...thermalGauges(thermal), ...powerGauges(power)], watts };
}

async function readNewer(service: RedfishService, chassis: unknown, expand: string): Promise<ChassisState> {
  const members = (link: string | undefined): Promise<unknown[]> => service.members(link && link + expand);
  const sensors = await members(linkAt(chassis, "Sensors"));
  const fans = await members(linkAt(await service.get(linkAt(chassis, "ThermalSubsystem")), "Fans"));
  const supplies = await members(linkAt(await service.get(linkAt(chassis, "PowerSubsystem")), "PowerSupplies"));
  const environment = await service.get(linkAt(chassis, "EnvironmentMetrics"));
  const gauges = [
    ...sensors.map((sensor) => sensorGauge(sensor)),
    ...fans.map((fan) => sensorGauge(fan, "fan")),
    ...supplies.map((supply) => sensorGauge(supply, "power")),
  ];
  return { gauges, watts: numberAt(environment, "PowerWatts", "Reading") };
}

function entryOf(log: unknown, entry: unknown): LogEntry {
  const created = textAt(entry, "Created");
  const said = textAt(entry, "Message") ?? textAt(entry, "MessageId") ?? "an entry without a message";
  // As an instant, because the text changes with the BMC's time zone.
  const moment = Date.parse(created ?? "") || said;
  return {
    key: `${textAt(log, "Id")} ${textAt(entry, "Id")} ${moment}`,
    severity: SEVERITIES.get(textAt(entry, "Severity")) ?? "info",
    message: created === undefined ? said : `${said} (logged ${created})`,
  };
}
