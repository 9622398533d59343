// The machine's mounts, and which of them holds a path. Nothing here touches a file system that can hang.

import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { KernelFiles } from "./kernel-files.ts";
import { foldersAbove, type Mount, type MountTable, parseMountinfo } from "./mountinfo.ts";

export interface Place {
  /** With links followed, as far as they lie on local file systems. */
  readonly path: string;
  /** Undefined in a chroot, whose own root is not listed. */
  readonly mount: Mount | undefined;
  /** True only if it is known not to exist. */
  readonly missing: boolean;
}

const MAX_LINKS = 40;

export class Mounts {
  private text: string | undefined;
  private parsed: MountTable | undefined;
  private current = false;

  constructor(
    private readonly root: string,
    private readonly files: KernelFiles,
  ) {}

  /** The same object for as long as nothing changes. Undefined where there is no mountinfo. */
  table(): MountTable | undefined {
    if (this.current) return this.parsed;
    const text = this.files.readTable("proc/self/mountinfo") ?? this.files.readTable("proc/1/mountinfo");
    if (text !== this.text) this.parsed = text === undefined ? undefined : parseMountinfo(text);
    this.text = text;
    this.current = true;
    return this.parsed;
  }

  forget(): void {
    this.current = false;
  }

  /** `path` is absolute. */
  locate(path: string): Place {
    const mount = this.table()?.get(path);
    if (mount !== undefined) return { path, mount, missing: false };
    let reached = "/";
    let remaining = path.split("/");
    let links = 0;
    while (remaining.length > 0) {
      const name = remaining.shift();
      if (!name) continue;
      reached = join(reached, name);
      const holder = this.holder(reached);
      if (holder?.path === reached || (holder !== undefined && !holder.local)) continue;
      const status = this.inspect(reached);
      if (status === undefined || links > MAX_LINKS) return { path, mount: holder, missing: true };
      if (!status.isSymbolicLink()) continue;
      const target = readlinkSync(join(this.root, reached));
      links += 1;
      remaining = [...target.split("/"), ...remaining];
      reached = target.startsWith("/") ? "/" : dirname(reached);
    }
    return { path: reached, mount: this.holder(reached), missing: false };
  }

  private holder(path: string): Mount | undefined {
    const table = this.table();
    return table?.get(path) ?? table?.get(foldersAbove(path).find((folder) => table.has(folder)) ?? "");
  }

  private inspect(path: string): Stats | undefined {
    try {
      return lstatSync(join(this.root, path), { throwIfNoEntry: false });
    } catch (error) {
      if (codeOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
  }
}
