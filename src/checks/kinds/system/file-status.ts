// The keys of a file check that are about what stat(1) prints.

import type * as z from "zod";
import { count, duration, parsedValue, text } from "../../../base/config-values.ts";
import { DroverError } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";

export const STAT_FORMAT = "%a:%u:%g:%d:%t:%T:%Y:%Z:%U:%G";

type Optional<Key extends string, Value> = Record<Key, z.ZodOptional<z.ZodType<Value>>>;
type StatusKeys = Optional<"mode" | "mode_includes" | "uid" | "gid" | "device" | "major" | "minor", number> &
  Optional<"max_age" | "min_age" | "max_change_age" | "min_change_age", number> &
  Optional<"owner" | "group", string>;

export function statusKeys(): StatusKeys {
  const mode = parsedValue('an octal mode such as "0644"', (typed) =>
    /^0?[0-7]{1,4}$/.test(typed) ? Number.parseInt(typed, 8) : undefined,
  ).optional();
  const [number, age, name] = [count.optional(), duration.optional(), text.optional()];
  return {
    mode,
    mode_includes: mode,
    owner: name,
    group: name,
    uid: number,
    gid: number,
    device: number,
    major: number,
    minor: number,
    max_age: age,
    min_age: age,
    max_change_age: age,
    min_change_age: age,
  };
}

export function wrongStatus(
  wanted: z.output<z.ZodObject<StatusKeys>>,
  printed: string,
  now: number,
): string | undefined {
  if (!/^[0-7]+(:[-\w]+){7}:.*:/.test(printed)) throw new DroverError(`stat printed "${oneLine(printed, 80)}"`);
  const [modeText = "", uid, gid, device, major, minor, modified, changed, owner, group] = printed.trim().split(":");
  const mode = Number.parseInt(modeText, 8);
  const octal = (bits: number | undefined): string | undefined => bits?.toString(8).padStart(4, "0");
  const exact = [
    ["mode", octal(mode), octal(wanted.mode)],
    ["owner", owner, wanted.owner],
    ["group", group, wanted.group],
    ["uid", Number(uid), wanted.uid],
    ["gid", Number(gid), wanted.gid],
    ["device number", Number(device), wanted.device],
    ["major number", Number(`0x${major}`), wanted.major],
    ["minor number", Number(`0x${minor}`), wanted.minor],
  ] as const;
  for (const [label, value, expected] of exact) {
    if (expected !== undefined && value !== expected) return `has the ${label} ${value} (expected ${expected})`;
  }
  const { mode_includes: needed = 0 } = wanted;
  if ((mode & needed) !== needed) return `has the mode ${octal(mode)} (expected at least ${octal(needed)})`;
  const ages = [
    ["modified", modified, wanted.min_age, wanted.max_age],
    ["changed", changed, wanted.min_change_age, wanted.max_change_age],
  ] as const;
  for (const [verb, seconds, min, max] of ages) {
    const age = now - Number(seconds) * 1000;
    const seen = `was ${verb} ${formatDuration(age)} ago`;
    if (max !== undefined && age > max) return `${seen} (limit ${formatDuration(max)})`;
    if (min !== undefined && age < min) return `${seen} (minimum ${formatDuration(min)})`;
  }
  return undefined;
}
