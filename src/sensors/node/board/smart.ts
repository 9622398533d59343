// The health of the node's own disks, from smartctl. A sleeping disk is left asleep.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { subtype } from "../../../contracts/envelope.ts";
import { METRIC } from "../../../contracts/readings.ts";
import type { Machine } from "../machine.ts";
import type { NodeSensor } from "../node-sensor.ts";
import { Poll } from "./poll.ts";
import { parseSmartReport, type SmartReport } from "./smart-report.ts";
import { mayRead, namesIn, seldom, textAt } from "./sysfs.ts";
import { Tool } from "./tool.ts";

export const SMART_EVERY_MS = 1_800_000;
const MOST_DISKS = 128;
const TIMEOUT_MS = 20_000;
// Fibre Channel, iSCSI and NVMe over fabrics: another machine's disks.
const REMOTE = /\/(rport-\d|session\d|nvme-fabrics)/;

export class Disks {
  /** Such as `sda` and `nvme0`. */
  readonly names: () => string[];
  readonly poll: Poll<ReadonlyMap<string, SmartReport>>;
  private readonly tools = new Map<string, Tool>();
  private reports = new Map<string, SmartReport>();

  constructor(private readonly machine: Machine) {
    this.names = seldom(machine, () => findDisks(machine.root));
    this.poll = new Poll(machine.clock, () => this.readAll());
  }

  private async readAll(): Promise<ReadonlyMap<string, SmartReport>> {
    const reports = new Map<string, SmartReport>();
    for (const name of findDisks(this.machine.root)) {
      reports.set(name, following(this.reports.get(name), await this.read(name)));
    }
    this.reports = reports;
    return reports;
  }

  private async read(name: string): Promise<SmartReport> {
    const { root } = this.machine;
    const device = join(root, "dev", name);
    const smartctl = this.tools.get(name) ?? new Tool("smartctl", TIMEOUT_MS);
    this.tools.set(name, smartctl);
    const why = mayRead(device) ? smartctl.whyUnusable() : `/dev/${name} is absent, or this user may not read it`;
    if (why !== undefined) return { kind: "unavailable", why };
    // Left to find out the type by itself, smartctl may spin the disk up.
    const type = textAt(root, "sys/block", name, "device/vendor") === "ATA" ? ["--device=sat"] : [];
    const words = ["--json=c", "--nocheck=standby", ...type, "--health", "--attributes", "--log=error", device];
    return smartctl.run(words).then(parseSmartReport, (error) => ({ kind: "unreadable", why: messageOf(error) }));
  }
}

/** A disk does not get well by going to sleep, nor by ceasing to answer. */
function following(earlier: SmartReport | undefined, report: SmartReport): SmartReport {
  if (report.kind === "asleep") return earlier ?? report;
  if (report.kind !== "unavailable" || earlier === undefined || earlier.kind === "unavailable") return report;
  return { kind: "unreadable", why: report.why };
}

function findDisks(root: string): string[] {
  const local = (folder: string, pattern: RegExp): string[] =>
    namesIn(join(root, folder), pattern).filter((name) => !REMOTE.test(realpathSync(join(root, folder, name))));
  return [...local("sys/class/nvme", /^nvme\d+$/), ...local("sys/block", /^sd[a-z]+$/)].slice(0, MOST_DISKS);
}

export function smartSensor(machine: Machine): NodeSensor {
  const type = subtype(METRIC, "smart");
  let read: (() => Promise<ReadonlyMap<string, SmartReport>>) | undefined;
  return {
    kind: "sensor",
    name: "smart",
    produces: [type],
    everyMs: SMART_EVERY_MS,
    deadlineMs: MOST_DISKS * TIMEOUT_MS,
    sample(context, maxAgeMs) {
      const disks = machine.shared(Disks);
      if (disks.names().length === 0) return;
      read ??= disks.poll.reader(SMART_EVERY_MS);
      const reading = maxAgeMs === undefined ? read() : disks.poll.reader(maxAgeMs)();
      return reading.then((reports) => {
        const rows = [...reports].flatMap(([name, report]) => (report.kind === "read" ? [[name, report.values]] : []));
        if (rows.length > 0) context.publish(type, { instances: Object.fromEntries(rows) });
      });
    },
  };
}
