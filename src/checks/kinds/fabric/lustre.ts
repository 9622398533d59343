// Lustre: the client is connected to every target, has not been evicted lately, and LNet's interfaces are up.

import { count, flag, listOf, text } from "../../../base/config-values.ts";
import { plural } from "../../../base/text.ts";
import { LUSTRE_PACE_MS, type LustreClient, LustreReader, type Target } from "../../../sensors/node/fabric/lustre.ts";
import { SAME_ROUND_MS } from "../../../sensors/node/fabric/slow-reading.ts";
import { type CheckKind, checkKind, critical, notPresent, unknown, type Verdict } from "../../check-kind.ts";
import { beyond, gravest, USUAL_WINDOW_MS, windowKey, withoutReading } from "./findings.ts";

interface Wanted {
  readonly targets?: number;
  readonly allow_inactive?: readonly string[];
  readonly lnet?: readonly string[];
  readonly optional?: boolean;
}

export const lustreCheck: CheckKind = checkKind(
  "lustre",
  () => ({
    filesystem: text.optional(),
    targets: count.optional(),
    allow_inactive: listOf(text).optional(),
    max_evictions: count.optional(),
    window: windowKey(),
    lnet: listOf(text).optional(),
    optional: flag.optional(),
  }),
  (wanted) => ({
    pace: { everyMs: LUSTRE_PACE_MS },
    start({ machine }, control) {
      const { filesystem, optional, window: windowMs = USUAL_WINDOW_MS } = wanted;
      const reader = machine.shared(LustreReader);
      const evictions = new Evictions(windowMs);
      control.onClear(() => evictions.forget(machine.clock.now()));
      control.onRepair(() => evictions.forget(machine.clock.now()));
      const demanded = !optional && (filesystem ?? wanted.targets ?? wanted.lnet) !== undefined;
      const absent = demanded
        ? critical(`${filesystem === undefined ? "Lustre" : `the Lustre file system ${filesystem}`} is not mounted`)
        : notPresent("Lustre");
      return () => {
        if (!reader.present()) return absent;
        return reader.reading.get(SAME_ROUND_MS).then((reading) => {
          if (reading.kind !== "client") return withoutReading(reading, optional);
          const targets = reading.targets.filter((one) => filesystem === undefined || one.filesystem === filesystem);
          if (targets.length === 0) return absent;
          const evictors = evictions.recent(targets, machine.clock.now());
          const connected = new Set(targets.filter((one) => one.active && one.connected).map(({ name }) => name)).size;
          const findings = [
            ...lnetFaults(reading, wanted),
            ...targetFaults(targets, connected, wanted),
            ...beyond(
              evictors.length,
              { given: wanted.max_evictions, usual: 0, windowMs },
              `evicted ${plural(evictors.length, "time")} by ${[...new Set(evictors)].slice(0, 3).join(", ")}`,
            ),
          ];
          return gravest(findings, `connected to ${plural(connected, "target")}`);
        });
      };
    },
  }),
);

/** Lustre's own history is short, and an idle connection soon fills it. */
class Evictions {
  private readonly seen = new Map<string, { readonly name: string; readonly at: number }>();
  private clearedAt = 0;

  constructor(private readonly windowMs: number) {}

  /** The target's name for each eviction in the window. */
  recent(targets: readonly Target[], now: number): string[] {
    for (const { name, evictions } of targets) {
      for (const at of evictions) this.seen.set(`${name} ${at}`, { name, at });
    }
    for (const [key, { at }] of this.seen) {
      if (at <= Math.max(this.clearedAt, now - this.windowMs)) this.seen.delete(key);
    }
    return [...this.seen.values()].map(({ name }) => name);
  }

  forget(now: number): void {
    this.clearedAt = now;
  }
}

function targetFaults(targets: readonly Target[], connected: number, wanted: Wanted): Verdict[] {
  const allowed = wanted.allow_inactive?.map((name) => name.toLowerCase()) ?? [];
  const faults = targets.flatMap((target) => {
    const { name, state } = target;
    if (target.active) return target.connected ? [] : [`${name} is ${state} (expected FULL or IDLE)`];
    return wanted.optional || allowed.includes(name.toLowerCase()) ? [] : [`${name} is inactive`];
  });
  if (connected < (wanted.targets ?? 0)) {
    faults.push(`connected to ${plural(connected, "target")} (minimum ${wanted.targets})`);
  }
  // A file system that is mounted twice has each target twice.
  return [...new Set(faults)].map(critical);
}

function lnetFaults({ interfaces }: LustreClient, { lnet = [] }: Wanted): Verdict[] {
  if (interfaces === undefined) {
    return lnet.length === 0 ? [] : [unknown("LNet's interfaces cannot be read; that takes root, and debugfs")];
  }
  // Network 0 is written without its number.
  const lacking = lnet.filter((net) => !interfaces.some(({ nid }) => nid.endsWith(`@${net.replace(/(?<=\D)0$/, "")}`)));
  return [
    ...interfaces.filter(({ up }) => !up).map(({ nid }) => critical(`the LNet interface ${nid} is down`)),
    ...lacking.map((net) => critical(`LNet has no interface on ${net}`)),
  ];
}
