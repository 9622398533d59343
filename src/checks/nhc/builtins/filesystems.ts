// NHC's check_fs_* checks.

import {
  type Builtin,
  type Call,
  commandSteps,
  consequences,
  type Entry,
  few,
  integer,
  parseOptions,
  pathLabel,
  quantity,
  required,
  size,
  sizeOrShare,
} from "../call.ts";

type Keys = Record<string, unknown>;

function mountCheck(access: Keys | undefined): Builtin {
  return (call) => {
    const { operands, all, one, has } = parseOptions(asOptions(call, access !== undefined), "0rE:F:O:e:f:o:s:t:");
    const paths = [...all("f"), ...operands, ...all("F")];
    required(paths[0], "the mount point");
    if (has("E")) call.warn(`the action on success, ${one("E")}, is left out: checks change nothing`);
    const options = one("O");
    const mounting = ["mount", "remount"].map((step) => (options === undefined ? step : { step, options }));
    const steps = [...(has("r") ? mounting : []), ...commandSteps(one("e"))];
    return paths.map((path) => ({
      id: `mount-${pathLabel(path)}`,
      check: "filesystem",
      mount: mountPoint(path, call),
      mounted: true,
      // Drover's `type: nfs` would cover nfs4 too.
      ...(all("t").includes("nfs") ? { type_matches: few(all("t")) } : exactOrMatching("type", all("t"))),
      ...exactOrMatching("source", all("s")),
      options_match: few(all("o")),
      ...access,
      ...consequences(has("0"), steps),
    }));
  };
}

/** The older form is `MOUNT [SOURCE [TYPE [OPTIONS]]]`. */
function asOptions({ words, warn }: Call, fixesAccess: boolean): readonly string[] {
  if (!words[0]?.startsWith("/")) return words;
  if (fixesAccess && words[3]) warn(`NHC ignores the fourth argument, ${words[3]}, and so does Drover`);
  const flags = fixesAccess ? ["-f", "-s", "-t"] : ["-f", "-s", "-t", "-o"];
  return flags.flatMap((flag, index) => (words[index] ? [flag, words[index]] : []));
}

function exactOrMatching(key: string, patterns: readonly string[]): Keys {
  const isExact = patterns.length === 1 && /^(?!\/.*\/$)[\w/:.@-]+$/.test(patterns[0] ?? "");
  return { [isExact ? key : `${key}_matches`]: few(patterns) };
}

function mountPoint(path: string, { warn }: Call): string {
  if (/.\/$/.test(path)) warn(`NHC never finds ${path}, because of its last slash; Drover does`);
  return path;
}

function roomCheck(label: string, flagsVariable: string, limits: (first: string, second?: string) => Keys): Builtin {
  return (call): Entry[] => {
    const [path = "", first = "", second] = call.words;
    required(path && (first || second), "the mount point or the limit");
    const flags = call.variables.get(flagsVariable);
    if (flags !== undefined && /^-\w*l|--local|-\w*x/.test(flags)) {
      call.warn(`with ${flagsVariable}=${flags}, NHC skips some file systems; Drover judges ${path} of whatever type`);
    }
    if (flags !== undefined && flagsVariable === "DFI_FLAGS" && !flags.includes("i")) {
      call.warn(`DFI_FLAGS=${flags} lacks i, so NHC counted blocks here; Drover counts inodes`);
    }
    const id = `${label}-${pathLabel(path)}`;
    return [{ id, check: "filesystem", mount: mountPoint(path, call), if_mounted: true, ...limits(first, second) }];
  };
}

const share = (word: string): number => integer(word.slice(0, -1)) ?? Number.NaN;

/** df rounds up and NHC fails on reaching its limit, so its 90% is anything over 89%. */
const usedShare = (word: string): string => `${Math.min(Math.max(share(word) - 1, 0), 100)}%`;

export const FILESYSTEMS: Readonly<Record<string, Builtin>> = {
  check_fs_mount: mountCheck(undefined),
  check_fs_mount_rw: mountCheck({ writable: true }),
  check_fs_mount_ro: mountCheck({ options: "ro" }),
  check_fs_size: roomCheck("size", "DF_FLAGS", (min, max) => ({ min_size: size(min), max_size: size(max) })),
  check_fs_free: roomCheck("free", "DF_FLAGS", (min) => ({ min_free: sizeOrShare(min) })),
  check_fs_used: roomCheck("used", "DF_FLAGS", (max) => ({ max_used: max.endsWith("%") ? usedShare(max) : size(max) })),
  check_fs_inodes: roomCheck("inodes", "DFI_FLAGS", (min, max) => ({
    min_inodes: quantity(min),
    max_inodes: quantity(max),
  })),
  check_fs_ifree: roomCheck("inodes-free", "DFI_FLAGS", (min) =>
    min.endsWith("%") ? { max_inodes_used: `${100 - share(min)}%` } : { min_free_inodes: quantity(min) },
  ),
  check_fs_iused: roomCheck("inodes-used", "DFI_FLAGS", (max) =>
    max.endsWith("%") ? { max_inodes_used: usedShare(max) } : { max_files: Math.max((quantity(max) ?? 0) - 1, 0) },
  ),
};
