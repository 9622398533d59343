// The machine's mounts, and which of them holds a path. Nothing here touches a file system that can hang.

import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { KernelFiles } from "./kernel-files.ts";
import { type Mount, type MountTable, parseMountinfo } from "./mountinfo.ts";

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

  /** `prefix` goes before each path that is looked at. */
  constructor(
    private readonly prefix: string,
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

  /** `path` is absolute and has no `.`, `..` or empty step. */
  locate(path: string): Place {
    const mount = this.table()?.get(path);
    return mount === undefined ? this.walk(path, MAX_LINKS) : { path, mount, missing: false };
  }

  private walk(path: string, linksLeft: number): Place {
    const table = this.table();
    let mount = table?.get("/");
    let reached = "";
    for (const name of path.split("/")) {
      if (name === "") continue;
      const folder = reached;
      reached += `/${name}`;
      mount = table?.get(reached) ?? mount;
      if (mount !== undefined && (mount.path === reached || !mount.local)) continue;
      const status = this.inspect(reached);
      if (status === undefined || linksLeft < 0) return { path, mount, missing: true };
      if (!status.isSymbolicLink()) continue;
      const target = resolve("/", folder, readlinkSync(this.prefix + reached), `.${path.slice(reached.length)}`);
      return this.walk(target, linksLeft - 1);
    }
    return { path, mount, missing: false };
  }

  private inspect(path: string): Stats | undefined {
    try {
      return lstatSync(this.prefix + path, { throwIfNoEntry: false });
    } catch (error) {
      if (codeOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
  }
}
