// Reads /proc/PID/mountinfo into the mounts that a path can reach, and says which of them cannot hang.

import { dirname } from "node:path";

export interface Mount {
  readonly path: string;
  readonly type: string;
  readonly source: string;
  /** Of the mount and of its file system. */
  readonly options: readonly string[];
  readonly readOnly: boolean;
  /** It and the way to it are served by this kernel alone, so asking about it cannot hang. */
  readonly local: boolean;
  readonly automounted: boolean;
}

/** By mount point. */
export type MountTable = ReadonlyMap<string, Mount>;

const LOCAL_TYPES = new Set(
  `ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs jfs reiserfs vfat exfat ntfs3 tmpfs ramfs rootfs devtmpfs overlay
   squashfs erofs iso9660 proc sysfs devpts cgroup cgroup2 hugetlbfs mqueue`.split(/\s+/),
);

// id, parent, device, root, mount point, options, optional fields, "-", type, source, file system's options.
const ROW = /^(\d+) (\d+) \S+ \S+ (\/[^ \n]*) (\S+) (?:\S+ )*?- (\S+) ([^ \n]*) ?(.*)$/gm;

interface Row {
  readonly id: string;
  readonly parent: string;
  readonly path: string;
  readonly type: string;
  readonly source: string;
  readonly options: string[];
}

export function parseMountinfo(text: string): MountTable {
  const rows: Row[] = [];
  for (const [, id = "", parent = "", path = "", own, type = "", source = "", shared] of text.matchAll(ROW)) {
    rows.push({ id, parent, path: decode(path), type, source: decode(source), options: `${own},${shared}`.split(",") });
  }
  const reachable = new Map(withoutHidden(rows).map((row) => [row.path, row]));
  const automountPoints = new Set(rows.filter((row) => row.type === "autofs").map((row) => row.path));
  const table = new Map<string, Mount>();
  for (const { path, type, source, options } of reachable.values()) {
    const above = foldersAbove(path);
    // A root file system that hangs stops everything, whatever is asked and by whom.
    const localWay = above.every((folder) => folder === "/" || LOCAL_TYPES.has(reachable.get(folder)?.type ?? "tmpfs"));
    // After an error, ext4 in recent kernels stays "rw" and adds emergency_ro.
    const readOnly = options.includes("ro") || options.includes("emergency_ro");
    table.set(path, {
      path,
      type,
      source,
      options: [...new Set(options)].filter((option) => !(readOnly && option === "rw")),
      readOnly,
      local: localWay && LOCAL_TYPES.has(type),
      automounted: [path, ...above].some((folder) => automountPoints.has(folder)),
    });
  }
  return table;
}

/** Leaves out what a later mount on the same folder, or on one above it, has covered. */
function withoutHidden(rows: readonly Row[]): Row[] {
  const byId = new Map(rows.map((row) => [row.id, row]));
  const attached = new Set(rows.filter((row) => row.id !== row.parent).map((row) => `${row.parent} ${row.path}`));
  const cutOff = (row: Row): boolean =>
    foldersAbove(row.path).some((folder) => folder !== "/" && attached.has(`${row.parent} ${folder}`));
  return rows.filter((row) => {
    if (attached.has(`${row.id} ${row.path}`)) return false;
    const seen = new Set<Row>();
    for (let link: Row | undefined = row; link !== undefined && !seen.has(link); link = byId.get(link.parent)) {
      if (cutOff(link)) return false;
      seen.add(link);
    }
    return true;
  });
}

/** Nearest first. */
function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let folder = path; folder !== dirname(folder); folder = dirname(folder)) folders.push(dirname(folder));
  return folders;
}

/** Blanks and backslashes are written in octal, here as in fstab. */
export function decode(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}
