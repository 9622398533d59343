// A file system: mounted as it should be, answering, writable, and with room. One that can hang is asked by a child.

import { join, resolve } from "node:path";
import type * as z from "zod";
import { count, flag, listOf, parsedValue, percent, size, text } from "../../base/config-values.ts";
import { readFileIfPresent } from "../../base/files.ts";
import { formatDuration, formatSize } from "../../base/units.ts";
import type { Machine } from "../../sensors/node/machine.ts";
import type { Place } from "../../sensors/node/mount-table.ts";
import { decode, type Mount } from "../../sensors/node/mountinfo.ts";
import { PROBE_TIMEOUT_MS, type Space, type SpaceAnswer, type Trouble } from "../../sensors/node/space.ts";
import { type CheckKind, checkKind, critical, type Judge, ok, unknown, type Verdict } from "../check-kind.ts";
import type { LatestReadings } from "../latest-readings.ts";
import { amount, bytesOf, formatAmount, formatLike, formatPercent, timeout } from "../limits.ts";
import { bounded, matches, matchString } from "../match-string.ts";

const keys = () => ({
  mount: parsedValue("an absolute path such as /scratch", (typed) =>
    /^\/[^\0]{0,4095}$/.test(typed) ? resolve(typed) : undefined,
  ),
  mounted: flag.optional(),
  type: listOf(text).optional(),
  source: text.optional(),
  options: listOf(text)
    .transform((items) => items.flatMap((item) => item.split(",")).map((option) => option.trim()))
    .optional(),
  type_matches: listOf(matchString).optional(),
  source_matches: listOf(matchString).optional(),
  options_match: listOf(matchString).optional(),
  writable: flag.optional(),
  write_test: flag.optional(),
  max_used: amount.optional(),
  min_free: amount.optional(),
  max_inodes_used: percent.optional(),
  min_free_inodes: count.optional(),
  max_files: count.optional(),
  min_size: size.optional(),
  max_size: size.optional(),
  min_inodes: count.optional(),
  max_inodes: count.optional(),
  optional: flag.optional(),
  if_mounted: flag.optional(),
  timeout: timeout.optional(),
});
type Fields = z.output<z.ZodObject<ReturnType<typeof keys>>>;

export const filesystemCheck: CheckKind = checkKind("filesystem", keys, (fields) => ({
  subject: {
    mount: {
      path: fields.mount,
      source: fields.source,
      type: typeToMount(fields),
      mayBeAbsent: fields.optional || fields.if_mounted || fields.mounted === false,
    },
  },
  fromReadings: needsMachine(fields)
    ? undefined
    : { groups: ["filesystem"], judge: (readings) => judgeReadings(fields, readings) },
  start: ({ machine }) => filesystemJudge(fields, machine),
}));

function typeToMount({ type, type_matches }: Fields): string | undefined {
  return type?.[0] ?? type_matches?.find(({ typed }) => /^[\w.]+$/.test(typed))?.typed;
}

function filesystemJudge(fields: Fields, machine: Machine): Judge {
  const { mount: path, timeout: timeoutMs = PROBE_TIMEOUT_MS } = fields;
  const mustBeMounted = fields.mounted ?? (describesMount(fields) || isInFstab(machine.root, path));

  const troubled = (trouble: Trouble, what: string): Verdict => {
    switch (trouble.kind) {
      case "hung":
        return critical(`${path} hangs: no answer to ${what} (limit ${formatDuration(trouble.afterMs)})`);
      case "broken":
        return critical(`${path} fails ${what}: ${trouble.cause}`);
      case "not-asked":
        return unknown(`${path} could not be given ${what}: ${trouble.cause}`);
      case "missing":
        if (fields.optional) return ok(`${path} is not present`);
        return machine.root === "/" ? critical(`${path} does not exist`) : unknown(`${machine.root} holds no ${path}`);
    }
  };

  const judge = (place: Place, answer: SpaceAnswer): Verdict | Promise<Verdict> => {
    const { mount } = place;
    if (answer.kind === "hung" || answer.kind === "broken") return troubled(answer, "a request for its size");
    const isMountPoint = mount?.path === place.path && mount.type !== "autofs";
    if ((mustBeMounted || fields.if_mounted) && !isMountPoint) {
      if (machine.mounts.table() === undefined) return unknown("the list of mounts in /proc cannot be read");
      if (fields.if_mounted) return ok(`${path} is not a mount point, so it is not judged`);
      return fields.optional ? ok(`${path} is not present`) : critical(`${path} is not mounted`);
    }
    if (fields.optional && mount?.readOnly) return ok(`${path} is read-only`);
    const wrong = mount && (wrongMount(fields, mount) ?? unmatched(fields, mount));
    if (wrong) return critical(`${path} ${wrong}`);
    if (answer.kind !== "space") {
      const mountIsEnough = isMountPoint && !hasLimits(fields) && !fields.write_test;
      // A recorded tree has the list of mounts, but not the mounts.
      const unseen = answer.kind === "not-asked" || machine.root !== "/";
      return mountIsEnough && unseen ? ok(`${path} is mounted`) : troubled(answer, "a request for its size");
    }
    const shortage = shortageOf(fields, answer.space) ?? wrongTotal(fields, answer.space);
    if (shortage !== undefined) return critical(`${path} ${shortage}`);
    const { usedPercent } = answer.space;
    const where = isMountPoint || mount === undefined ? path : `${path} (a folder of ${mount.path})`;
    const fine = ok(
      `${where} ${Number.isNaN(usedPercent) ? "has no fixed size" : `is ${Math.round(usedPercent)}% full`}`,
    );
    if (!fields.write_test) return fine;
    return machine.space
      .tryWriting(place.path, timeoutMs)
      .then((fault) => (fault ? troubled(fault, "a write test") : fine));
  };

  return () => {
    const place = machine.mounts.locate(path);
    if (place.missing) return judge(place, { kind: "missing" });
    if (place.mount?.local) return judge(place, machine.space.local(place.path));
    return machine.space.probe(place.path, timeoutMs).then((answer) => {
      // Asking may have made an automounter mount it.
      machine.mounts.forget();
      return judge(machine.mounts.locate(path), answer);
    });
  };
}

/** Readings tell how full a mount is and whether it is read-only, and no more. */
function needsMachine(fields: Fields): boolean {
  return describesMount(fields) || fields.mounted === true || fields.write_test === true;
}

function judgeReadings(fields: Fields, readings: LatestReadings): Verdict {
  const { mount: path } = fields;
  const value = (name: string): number => readings.value("filesystem", name, path);
  const known = readings.get("filesystem")?.instances?.[path];
  if (fields.optional && known?.read_only) return ok(`${path} is read-only`);
  if (fields.writable && value("read_only")) return critical(`${path} is read-only (expected writable)`);
  const asksForInodes = Object.keys(fields).some((key) => /inodes|files/.test(key));
  const inodes = (asksForInodes && value("inodes")) || Number.NaN;
  const freeInodes = inodes ? value("free_inodes") : Number.NaN;
  const space: Space = {
    sizeBytes: value("size_bytes"),
    usedBytes: value("used_bytes"),
    freeBytes: value("free_bytes"),
    usedPercent: value("used_percent"),
    inodes,
    freeInodes,
    inodesUsedPercent: 100 - (100 * freeInodes) / inodes,
  };
  const shortage = shortageOf(fields, space) ?? wrongTotal(fields, space);
  return shortage === undefined
    ? ok(`${path} is ${Math.round(space.usedPercent)}% full`)
    : critical(`${path} ${shortage}`);
}

function hasLimits(fields: Fields): boolean {
  return Object.keys(fields).some((key) => /^(min|max)_/.test(key));
}

/** A check that asks only about room or writing makes sense for a plain folder too. Any other is about a mount. */
function describesMount(fields: Fields): boolean {
  if ((fields.type ?? fields.source ?? fields.options) !== undefined) return true;
  if ((fields.type_matches ?? fields.source_matches ?? fields.options_match) !== undefined) return true;
  return !hasLimits(fields) && !fields.writable && !fields.write_test;
}

function isInFstab(root: string, path: string): boolean {
  if (path === "/") return false;
  return (readFileIfPresent(join(root, "etc/fstab")) ?? "").split("\n").some((line) => {
    const [source = "#", target = "", , options = ""] = line.trim().split(/\s+/);
    if (source.startsWith("#") || !target.startsWith("/")) return false;
    return resolve(decode(target)) === path && !options.split(",").includes("noauto");
  });
}

function wrongMount({ type, source, options, writable, write_test }: Fields, mount: Mount): string | undefined {
  // fstab says nfs where the kernel says nfs4.
  if (type && !type.includes(mount.type) && !(mount.type === "nfs4" && type.includes("nfs"))) {
    return `has the type ${mount.type} (expected ${type.join(" or ")})`;
  }
  if (source !== undefined && source !== mount.source) return `is mounted from ${mount.source} (expected ${source})`;
  if ((writable || write_test) && mount.readOnly) return "is read-only (expected writable)";
  const lacking = options?.find((option) => !mount.options.includes(option));
  return lacking === undefined ? undefined : `lacks the option ${lacking} (it has ${mount.options.join(",")})`;
}

function unmatched({ type_matches, source_matches, options_match }: Fields, mount: Mount): string | undefined {
  if ((type_matches ?? source_matches ?? options_match) === undefined) return undefined;
  // As in /proc/mounts, which says ro or rw once.
  const options = [mount.readOnly ? "ro" : "rw", ...mount.options.filter((option) => !/^r[ow]$/.test(option))];
  const aspects = [
    ["has the type", mount.type, type_matches],
    ["is mounted from", mount.source, source_matches],
    ["has the options", options.join(","), options_match],
  ] as const;
  return bounded(() => {
    for (const [label, value, patterns] of aspects) {
      const missed = patterns?.find((pattern) => !matches(pattern, value));
      if (missed !== undefined) return `${label} ${value} (expected ${missed.typed})`;
    }
    return undefined;
  });
}

function wrongTotal(fields: Fields, { sizeBytes, inodes, freeInodes }: Space): string | undefined {
  const { min_size = 0, max_size = Infinity, min_inodes = 0, max_inodes = Infinity, max_files = Infinity } = fields;
  if (sizeBytes > 0 && sizeBytes < min_size) {
    return `has a size of ${formatSize(sizeBytes)} (minimum ${formatSize(min_size)})`;
  }
  if (sizeBytes > max_size) return `has a size of ${formatSize(sizeBytes)} (limit ${formatSize(max_size)})`;
  if (inodes < min_inodes) return `has ${inodes} inodes (minimum ${min_inodes})`;
  if (inodes > max_inodes) return `has ${inodes} inodes (limit ${max_inodes})`;
  return inodes - freeInodes > max_files ? `uses ${inodes - freeInodes} inodes (limit ${max_files})` : undefined;
}

/** What a file system does not count is NaN, which breaks no limit. */
function shortageOf(
  { max_used, min_free, max_inodes_used, min_free_inodes }: Fields,
  space: Space,
): string | undefined {
  const { usedBytes, freeBytes, usedPercent, inodesUsedPercent, freeInodes } = space;
  const usable = usedBytes + freeBytes;
  if (max_used?.kind === "percent" && usedPercent > max_used.value) {
    return `is ${formatPercent(usedPercent, max_used.value)} full (limit ${max_used.value}%)`;
  }
  if (max_used?.kind === "bytes" && usedBytes > max_used.value) {
    return `holds ${formatLike(max_used, usedBytes, usable)} (limit ${formatAmount(max_used)})`;
  }
  if (min_free !== undefined && usable > 0 && freeBytes < bytesOf(min_free, usable)) {
    return `has ${formatLike(min_free, freeBytes, usable)} free (minimum ${formatAmount(min_free)})`;
  }
  if (max_inodes_used !== undefined && inodesUsedPercent > max_inodes_used) {
    return `uses ${formatPercent(inodesUsedPercent, max_inodes_used)} of its inodes (limit ${max_inodes_used}%)`;
  }
  if (min_free_inodes !== undefined && freeInodes < min_free_inodes) {
    return `has ${freeInodes} free inodes (minimum ${min_free_inodes})`;
  }
  return undefined;
}
