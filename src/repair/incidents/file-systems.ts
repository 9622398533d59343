// Which file server a failing check is about, from the check's definition, its message and the nodes' mounts.

import type { Complaint } from "./symptoms.ts";

export type NodeFacts = Readonly<Record<string, string>>;

/** A check as it was typed. */
export type CheckSource = Readonly<Record<string, unknown>>;

interface Mount {
  readonly path: string;
  readonly type: string;
  readonly source?: string;
  /** Undefined for a local file system. */
  readonly server: string | undefined;
}

const FACT_PREFIX = "mounts.";
const NETWORK_TYPES = /^(nfs4?|lustre|gpfs|beegfs|ceph|cifs|smb3|panfs|wekafs|fuse\.(glusterfs|ceph-fuse))$/;
const MAX_REMEMBERED_PATHS = 10_000;

export class FileSystems {
  private readonly mountsByFacts = new WeakMap<NodeFacts, Mount[]>();
  /** The latest network mount of any node at each path. A node that has lost its mount no longer names the server. */
  private readonly lastSeenAt = new Map<string, Mount>();

  /** The longest path first. Call it for every node, so that the mounts of healthy ones are known too. */
  mountsOf(facts: NodeFacts): readonly Mount[] {
    let mounts = this.mountsByFacts.get(facts);
    if (mounts) return mounts;
    mounts = readMounts(facts);
    this.mountsByFacts.set(facts, mounts);
    for (const mount of mounts) {
      if (mount.server && this.lastSeenAt.size < MAX_REMEMBERED_PATHS) this.lastSeenAt.set(mount.path, mount);
    }
    return mounts;
  }

  isClient(facts: NodeFacts, server: string): boolean {
    return this.mountsOf(facts).some((mount) => mount.server === server);
  }

  /** Undefined if the check is about no shared file system. */
  complaintOf(check: CheckSource | undefined, message: string, facts: NodeFacts): Complaint | undefined {
    const mount = check && this.mountOf(check, message, this.mountsOf(facts));
    if (mount?.server === undefined) return undefined;
    const cause = {
      kind: "filesystem",
      name: mount.server,
      title: `file system ${mount.path} (${mount.server})`,
    } as const;
    return { key: `filesystem ${mount.server}`, cause };
  }

  private mountOf(check: CheckSource, message: string, mounts: readonly Mount[]): Mount | undefined {
    const path = [check.mount, check.path].flat().find((value) => typeof value === "string");
    switch (String(check.check).trim().toLowerCase()) {
      case "filesystem":
      case "file":
        return path === undefined ? undefined : (this.holding(path, mounts) ?? described(path, check));
      case "nfs":
        return namedByNfsCheck(message) ?? (path === undefined ? undefined : this.holding(path, mounts));
      case "lustre":
        return lustreOf(check, message, mounts);
      case "command":
        return mounts.find((mount) => mount.server !== undefined && mentions(message, mount.path));
      default:
        return undefined;
    }
  }

  private holding(typed: string, mounts: readonly Mount[]): Mount | undefined {
    const path = typed.replace(/(?<=.)\/+$/, "");
    const own = mounts.find((mount) => mount.path === "/" || path === mount.path || path.startsWith(`${mount.path}/`));
    if (own?.path === path) return own;
    return this.lastSeenAt.get(path) ?? (own?.server === undefined ? undefined : own);
  }
}

function readMounts(facts: NodeFacts): Mount[] {
  const mounts = Object.entries(facts).flatMap(([key, value]): Mount[] => {
    if (!key.startsWith(FACT_PREFIX)) return [];
    const [type = "", source = ""] = value.split(" ");
    return [
      {
        path: key.slice(FACT_PREFIX.length),
        type,
        source,
        server: NETWORK_TYPES.test(type) ? serverOf(source) : undefined,
      },
    ];
  });
  return mounts.sort((a, b) => b.path.length - a.path.length);
}

/** Of `nfs1:/home`, `10.0.0.1@o2ib:/scratch` or `//smb1/share`. GPFS and BeeGFS give only a name. */
function serverOf(source: string): string {
  return /^\/\/([^/]+)/.exec(source)?.[1] ?? source.replace(/:\/.*/, "");
}

/** An automounted file system is in no node's facts, but its check may say where it comes from. */
function described(path: string, { source }: CheckSource): Mount | undefined {
  const isRemote = typeof source === "string" && /:\/|^\/\//.test(source);
  return isRemote ? { path, type: "", server: serverOf(source) } : undefined;
}

function namedByNfsCheck(message: string): Mount | undefined {
  const [, path, source] = /(?:^| )(\/\S*) \((\S+:\/[^)]*)\)/.exec(message) ?? [];
  return path === undefined || source === undefined ? undefined : { path, type: "nfs", server: serverOf(source) };
}

function lustreOf({ filesystem }: CheckSource, message: string, mounts: readonly Mount[]): Mount | undefined {
  const name = filesystem ?? /(\w+)-(?:OST|MDT)[\da-f]{4}/i.exec(message)?.[1];
  const all = mounts.filter(({ type }) => type === "lustre");
  return all.find(({ source }) => source?.endsWith(`:/${name}`)) ?? all[0];
}

function mentions(message: string, path: string): boolean {
  return path !== "/" && message.split(/[\s:,;'"()=]+/).some((word) => word === path || word.startsWith(`${path}/`));
}
