// Temperatures and fans from /sys/class/hwmon, named CHIP/LABEL.

import { realpathSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../../base/text.ts";
import { type Gauge, vetted } from "../../ipmi/gauge.ts";
import type { Machine } from "../machine.ts";
import { Poll } from "./poll.ts";
import { integerOf, namesIn, seldom, textAt } from "./sysfs.ts";
import { Tool } from "./tool.ts";

// These read a register of the CPU. Other drivers talk to a device or to firmware, which can hang.
const INSTANT_CHIPS = /^(coretemp|k10temp|k8temp|zenpower)$/;
// Reading these keeps a disk awake. SMART gives their temperatures.
const DISK_CHIPS = /^(drivetemp|nvme)$/;
// A chip that nobody has set up has limits such as 0 C.
const LOWEST_REAL_LIMIT = 50;

interface Channel {
  readonly name: string;
  readonly subject: "temperature" | "fan";
  /** Its files are this and `_input`, `_fault`, `_crit` or `_min`. */
  readonly stem: string;
  readonly files: readonly string[];
  readonly instant: boolean;
}

/** By the path of the file. */
type Texts = ReadonlyMap<string, string | undefined>;

export class Hwmon {
  private readonly slow: Poll<Texts>;
  private readonly channels: () => Channel[];
  private readonly grep = new Tool("grep", 10_000);

  constructor(machine: Machine) {
    this.channels = seldom(machine, () => findChannels(join(machine.root, "sys/class/hwmon")));
    this.slow = new Poll(machine.clock, () => this.readSlowChips());
  }

  has(subject: Channel["subject"]): boolean {
    return this.channels().some((channel) => channel.subject === subject);
  }

  /** For a check: each call gives a reading that it has not had. */
  reader(maxAgeMs: number): () => Promise<Gauge[]> {
    const readSlow = this.slow.reader(maxAgeMs);
    return async () => this.gauges(await readSlow());
  }

  /** For publishing: the chips that cost a child process may have been read this long ago. */
  async survey(maxAgeMs: number): Promise<Gauge[]> {
    return this.gauges(await (this.slow.recent(maxAgeMs) ?? this.slow.reader(0)()));
  }

  private async readSlowChips(): Promise<Texts> {
    const files = this.channels().flatMap((channel) => (channel.instant ? [] : channel.files));
    // An input that is not wired gives a read error; grep then still prints the others.
    const printed = files.length === 0 ? "" : await this.grep.run(["-sHZ", "", ...files]).catch(unlessSilent);
    return new Map(printed.split("\n").map((line) => line.split("\0") as [string, string | undefined]));
  }

  private gauges(slow: Texts): Gauge[] {
    const gauges = this.channels().map((channel) =>
      gaugeOf(channel, (ending) => {
        const file = `${channel.stem}_${ending}`;
        return channel.instant && channel.files.includes(file) ? textAt(file) : slow.get(file);
      }),
    );
    return vetted(gauges);
  }
}

function unlessSilent(error: Error): string {
  if (/exited with status [12]$/.test(error.message)) return "";
  throw new Error(`hwmon cannot be read: ${error.message}`);
}

function gaugeOf({ name, subject }: Channel, read: (ending: string) => string | undefined): Gauge {
  const input = read("input");
  const number = integerOf(input);
  if (input === undefined) return { name, subject, state: "absent" };
  if (Number.isNaN(number)) return { name, subject, state: "faulty", remark: `reads "${oneLine(input, 40)}"` };
  if (read("fault") === "1") return { name, subject, state: "faulty", remark: "is reported as broken by its chip" };
  if (subject === "fan") {
    const limit = integerOf(read("min"));
    const fan = { name, subject, unit: "rpm", value: number } as const;
    return number < limit ? { ...fan, state: "critical", limit } : { ...fan, state: "ok" };
  }
  const limit = integerOf(read("crit")) / 1000;
  const heat = { name, subject, unit: "celsius", value: Math.round(number / 100) / 10 } as const;
  const tooHot = limit >= LOWEST_REAL_LIMIT && heat.value >= limit;
  return tooHot ? { ...heat, state: "critical", limit } : { ...heat, state: "ok" };
}

function findChannels(top: string): Channel[] {
  // The numbers of hwmon's folders change between boots, and the devices behind them do not.
  const folders = namesIn(top, /^hwmon\d+$/)
    .map((name) => realpathSync(join(top, name)))
    .sort();
  return folders.flatMap((folder) => {
    const chip = textAt(folder, "name") ?? "hwmon";
    if (DISK_CHIPS.test(chip)) return [];
    const present = namesIn(folder, /^(temp|fan)\d+_(input|fault|crit|min)$/);
    const channels = present
      .filter((file) => file.endsWith("_input"))
      .map((file): Channel => {
        const id = file.replace("_input", "");
        const isFan = id.startsWith("fan");
        const wanted = ["input", "fault", isFan ? "min" : "crit"].map((ending) => `${id}_${ending}`);
        return {
          name: `${chip}/${textAt(folder, `${id}_label`) || id}`,
          subject: isFan ? "fan" : "temperature",
          stem: join(folder, id),
          files: wanted.filter((name) => present.includes(name)).map((name) => join(folder, name)),
          instant: INSTANT_CHIPS.test(chip),
        };
      });
    // Reading a core interrupts it, and the package's reading is that of its hottest core.
    const packages = channels.filter(({ name }) => /^coretemp\/(Package|Physical) id/.test(name));
    return packages.length > 0 ? packages : channels;
  });
}
