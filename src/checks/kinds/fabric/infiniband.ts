// InfiniBand: every adapter has its driver, the wanted ports are active at their rate, and their links are clean.

import { choice, count, flag, parsedValue } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import { plural } from "../../../base/text.ts";
import { ERROR_COUNTERS, isActive, isSaturated, type Port } from "../../../sensors/node/fabric/infiniband-ports.ts";
import { INFINIBAND_PACE_MS, InfinibandReader } from "../../../sensors/node/fabric/infiniband-reader.ts";
import type { PciCard } from "../../../sensors/node/fabric/pci-bus.ts";
import { SAME_ROUND_MS } from "../../../sensors/node/fabric/slow-reading.ts";
import { type CheckKind, checkKind, critical, notPresent, unknown, type Verdict, warning } from "../../check-kind.ts";
import { beyond, gravest, RecentGrowth, windowKey, withoutReading } from "./findings.ts";
import { UsedPorts } from "./used-ports.ts";

interface Wanted {
  readonly device?: string;
  readonly rate?: number;
  readonly ports?: number;
  readonly max_errors?: number;
  readonly max_flaps?: number;
}

const USUAL_MAX_ERRORS = 100;
const USUAL_MAX_FLAPS = 2;

export const infinibandCheck: CheckKind = checkKind(
  "infiniband",
  () => ({
    device: parsedValue("a device such as mlx5_0, or a port such as mlx5_0:1", (typed) =>
      /^[\w.-]{1,64}(:\d{1,3})?$/.test(typed.trim()) ? typed.trim() : undefined,
    ).optional(),
    rate: parsedValue("a rate in Gb/s, such as 200", (typed) => {
      const gigabits = Number(/^(\d+(?:\.\d+)?) *(g|gb|gbps|gb\/s|gb\/sec)?$/i.exec(typed.trim())?.[1]);
      return gigabits > 0 ? gigabits : undefined;
    }).optional(),
    ports: count.refine((value) => value >= 1, "expected 1 or more").optional(),
    max_errors: count.optional(),
    max_flaps: count.optional(),
    window: windowKey(),
    source: choice(["sysfs", "ibstat"]).optional(),
    optional: flag.optional(),
  }),
  (wanted) => {
    const { device, rate, ports, optional } = wanted;
    const specific = device !== undefined || rate !== undefined || ports !== undefined;
    if (device?.includes(":") && (ports ?? 1) > 1) throw new InputError(`${device} is one port, not ${ports}`);
    return {
      pace: { everyMs: INFINIBAND_PACE_MS },
      start({ machine }, control) {
        const reader = machine.shared(InfinibandReader);
        const recent = new RecentGrowth(wanted.window);
        const byTools = wanted.source === "ibstat";
        const used = byTools || specific ? undefined : machine.shared(UsedPorts);
        control.onClear(() => {
          recent.forget();
          used?.forget();
        });
        control.onRepair(() => recent.forget());

        const judge = (all: readonly Port[], at: number): Verdict => {
          const driverless = reader.adaptersWithoutDevice().map(withoutDriver);
          if (all.length === 0 && driverless.length > 0) return gravest(driverless, "");
          const own = all.filter((port) => (specific ? isNamed(port, device) : !port.overEthernet));
          const findings = specific ? shortfall(own, wanted) : [...driverless, ...(used?.lost(own) ?? [])];
          if (own.length === 0 && (specific ? optional : findings.length === 0)) return notPresent("InfiniBand");
          if (!specific && !optional && findings.length === 0) findings.push(...shortfall(own, {}));
          for (const port of own) findings.push(...linkFaults(port, wanted, recent, at));
          const active = own.filter(isActive).map(describe);
          return gravest(findings, active.length === 0 ? "no port is in use" : active.join(", "));
        };

        return () => {
          if (!byTools && reader.devices().length === 0) return judge([], 0);
          return (byTools ? reader.byTools : reader.usual)
            .get(SAME_ROUND_MS)
            .then((reading) =>
              reading.kind === "ports" ? judge(reading.ports, reading.at) : withoutReading(reading, optional),
            );
        };
      },
    };
  },
);

function isNamed(port: Port, device: string | undefined): boolean {
  return device === undefined || device === port.device || device === port.name;
}

function withoutDriver({ address, driver }: PciCard): Verdict {
  const cause = driver === undefined ? "no driver has taken it" : `${driver} has made no InfiniBand device for it`;
  return critical(`there is an InfiniBand adapter at ${address}, but ${cause}`);
}

function describe(port: Port): string {
  if (isActive(port)) return `${port.name} is active${port.gigabits > 0 ? ` at ${port.gigabits} Gb/s` : ""}`;
  const hint = port.state === "INIT" ? ", waiting for a subnet manager" : "";
  return `${port.name} is ${port.state} (${port.physicalState}${hint})`;
}

function shortfall(ports: readonly Port[], { device, rate, ports: least = 1 }: Wanted): Verdict[] {
  if (ports.length === 0) return [critical(`there is no InfiniBand device${device === undefined ? "" : ` ${device}`}`)];
  // ibstat and NHC both write 2.5 as 2.
  const fits = (port: Port): boolean =>
    isActive(port) && (rate === undefined || Math.floor(port.gigabits) === Math.floor(rate));
  // Those that are down come first, since a long message is cut short.
  const others = ports.filter((port) => !fits(port)).sort((a, b) => Number(isActive(a)) - Number(isActive(b)));
  const good = ports.length - others.length;
  if (good >= least) return [];
  const mute = others.find((port) => isActive(port) && Number.isNaN(port.gigabits));
  if (mute !== undefined) return [unknown(`${mute.name} is active, but its rate cannot be read`)];
  const expected = `expected ${plural(least, "active port")}${rate === undefined ? "" : ` at ${rate} Gb/s`}`;
  return [critical(`${expected}, found ${good}${others.length > 0 ? ": " : ""}${others.map(describe).join(", ")}`)];
}

function linkFaults(port: Port, wanted: Wanted, recent: RecentGrowth, at: number): Verdict[] {
  const { name, counters } = port;
  const { windowMs } = recent;
  const grown = (counter: string): number => recent.note(`${name} ${counter}`, counters[counter], at);
  const kinds = ERROR_COUNTERS.map((counter) => ({ counter, by: grown(counter) })).filter(({ by }) => by > 0);
  const errors = kinds.reduce((sum, { by }) => sum + by, 0);
  const flaps = grown("link_downed");
  const limited = [
    ...(wanted.max_errors === undefined ? [] : ERROR_COUNTERS),
    ...(wanted.max_flaps === undefined ? [] : ["link_downed"]),
  ];
  const blind = limited.length > 0 && isActive(port) && !limited.some((counter) => counter in counters);
  if (blind && !port.overEthernet) return [unknown(`${name} has no error counters`)];
  return [
    ...beyond(
      errors,
      { given: wanted.max_errors, usual: USUAL_MAX_ERRORS, windowMs },
      `${name} had ${plural(errors, "error")} (${kinds.map(({ counter }) => counter).join(", ")})`,
    ),
    ...beyond(
      flaps,
      { given: wanted.max_flaps, usual: USUAL_MAX_FLAPS, windowMs },
      `${name} lost its link ${plural(flaps, "time")}`,
    ),
    ...limited
      .filter((counter) => isSaturated(counters, counter))
      .map((counter) => warning(`${counter} of ${name} is stuck at ${counters[counter]}; reset it with perfquery -R`)),
  ];
}
