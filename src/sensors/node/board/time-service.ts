// How far the clock is off, as this node's chronyd, ntpd or systemd-timesyncd knows it. No time server is asked.

import { join } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { subtype } from "../../../contracts/envelope.ts";
import { METRIC } from "../../../contracts/readings.ts";
import type { Machine } from "../machine.ts";
import type { NodeSensor, Values } from "../node-sensor.ts";
import { Poll } from "./poll.ts";
import { namesIn, seldom } from "./sysfs.ts";
import { Tool } from "./tool.ts";

export const CLOCK_EVERY_MS = 300_000;

export interface ClockState {
  readonly service: string;
  /** Positive when the node is ahead. Undefined while it has no source of time. */
  readonly offsetSeconds: number | undefined;
}

interface Service {
  readonly name: string;
  /** A folder, and the names in it that show the service to be in use. */
  readonly sign: readonly [string, RegExp];
  readonly program: string;
  readonly words: readonly string[];
  /** How far the node is behind, which is what all three report. NaN for output that cannot be read. */
  lag(text: string): number | undefined;
}

const SPAN_SECONDS: Readonly<Record<string, number>> = {
  us: 1e-6,
  ms: 1e-3,
  s: 1,
  min: 60,
  h: 3600,
  d: 86_400,
  w: 604_800,
  month: 2_629_800,
  y: 31_557_600,
};

const SERVICES: readonly Service[] = [
  {
    name: "chronyd",
    sign: ["run", /^chrony(d\.pid)?$/],
    program: "chronyc",
    words: ["-n", "-c", "tracking"],
    lag(text) {
      const fields = text.trim().split(",");
      if (fields.length < 14) return Number.NaN;
      return fields.at(-1) === "Not synchronised" ? undefined : Number.parseFloat(fields[4] ?? "");
    },
  },
  {
    name: "systemd-timesyncd",
    // Asking it would start it, so it must be running already.
    sign: ["run/systemd/units", /^invocation:systemd-timesyncd\.service$/],
    program: "timedatectl",
    words: ["timesync-status"],
    lag(text) {
      if (/Packet count: 0$/m.test(text)) return undefined;
      const [, sign, span] = /Offset: ([+-])(.+)/.exec(text) ?? [];
      if (span === undefined) return Number.NaN;
      const parts = span.split(" ").map((part) => {
        const unit = part.replace(/^[\d.]+/, "") || "s";
        return Number.parseFloat(part) * (SPAN_SECONDS[unit] ?? Number.NaN);
      });
      return parts.reduce((sum, part) => sum + part) * (sign === "-" ? -1 : 1);
    },
  },
  {
    name: "ntpd",
    sign: ["etc", /^(ntp\.conf|ntpsec)$/],
    program: "ntpq",
    words: ["-n", "-c", "rv 0 leap,offset", "127.0.0.1"],
    lag: (text) => (/\bleap=(11|3)\b/.test(text) ? undefined : Number(/\boffset=([-+\d.e]+)/.exec(text)?.[1]) / 1000),
  },
];

export class TimeService {
  readonly poll: Poll<ClockState>;
  private readonly inUse: () => { service: Service; tool: Tool }[];

  constructor(machine: Machine) {
    const all = SERVICES.map((service) => ({ service, tool: new Tool(service.program, 10_000) }));
    this.inUse = seldom(machine, () =>
      all.filter(({ service, tool }) => {
        const [folder, names] = service.sign;
        return namesIn(join(machine.root, folder), names).length > 0 && tool.whyUnusable() === undefined;
      }),
    );
    this.poll = new Poll(machine.clock, () => this.read());
  }

  isPresent(): boolean {
    return this.inUse().length > 0;
  }

  /** From the first that answers: a service that was replaced leaves its files behind. */
  private async read(): Promise<ClockState> {
    const failures: string[] = [];
    for (const { service, tool } of this.inUse()) {
      try {
        const text = await tool.run(service.words);
        const lag = service.lag(text);
        if (!Number.isNaN(lag)) return { service: service.name, offsetSeconds: lag && -lag };
        failures.push(`${service.program} gives no offset: "${oneLine(text, 100)}"`);
      } catch (error) {
        failures.push(messageOf(error));
      }
    }
    throw new Error(failures.join("; "));
  }
}

export function clockSensor(machine: Machine): NodeSensor {
  const type = subtype(METRIC, "clock");
  let read: (() => Promise<ClockState>) | undefined;
  return {
    kind: "sensor",
    name: "clock",
    produces: [type],
    everyMs: CLOCK_EVERY_MS,
    sample(context, maxAgeMs) {
      const time = machine.shared(TimeService);
      if (!time.isPresent()) return;
      read ??= time.poll.reader(CLOCK_EVERY_MS);
      const publish = ({ offsetSeconds }: ClockState): void => {
        const values: Values = { synchronised: offsetSeconds === undefined ? 0 : 1 };
        if (offsetSeconds !== undefined) values.offset_seconds = offsetSeconds;
        context.publish(type, { values });
      };
      const reading = maxAgeMs === undefined ? read() : time.poll.reader(maxAgeMs)();
      // A service that is installed and stopped is no fault of the sensor. A `clock` check reports it.
      return reading.then(publish, () => {});
    },
  };
}
