// The copies of Node.js that this account has sent to sites, kept so that a purged one can be sent again.
// A copy is named by its checksum, here and at the site, so an entry's `node` says which one it is.

import { createHash, randomUUID } from "node:crypto";
import { createWriteStream, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { codeOf, DroverError } from "../../../base/errors.ts";
import { formatSize } from "../../../base/units.ts";
import { sumFile } from "../../../runner/file-sum.ts";

export interface KeptNode {
  readonly path: string;
  readonly bytes: number;
  readonly sha256: string;
  /** No site can depend on this copy yet. */
  readonly isNew?: boolean;
}

const MAX_BYTES = 512 << 20;
const UPLOADED = /\/drover-node-[0-9a-f]{16}$/;

export function isUploadedNode(path: string | undefined): path is string {
  return UPLOADED.test(path ?? "");
}

export function nodeFileName(sha256: string): string {
  return `drover-node-${sha256.slice(0, 16)}`;
}

export class NodeShelf {
  private readonly folder: string;

  /** `home` is DROVER_HOME. */
  constructor(home: string) {
    this.folder = join(home, "node-builds");
  }

  /** Lends `use` a file with that content, which is removed unless `use` keeps it. */
  async receive<T>(content: AsyncIterable<Uint8Array>, use: (file: KeptNode) => Promise<T> | T): Promise<T> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const path = join(this.folder, `incoming-${randomUUID()}`);
    const sum = createHash("sha256");
    let bytes = 0;
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of content) {
        bytes += chunk.length;
        if (bytes > MAX_BYTES) throw new DroverError(`it is larger than the limit of ${formatSize(MAX_BYTES)}`);
        sum.update(chunk);
        yield chunk;
      }
    }
    try {
      await pipeline(measured, createWriteStream(path, { flags: "wx", mode: 0o600 }));
      return await use({ path, bytes, sha256: sum.digest("hex") });
    } finally {
      rmSync(path, { force: true });
    }
  }

  keep(file: KeptNode): KeptNode {
    const path = join(this.folder, nodeFileName(file.sha256));
    const isNew = !existsSync(path);
    renameSync(file.path, path);
    return { ...file, path, isNew };
  }

  /** The copy of what a site has at `pathThere`, unless it is gone or damaged. */
  async find(pathThere: string): Promise<KeptNode | undefined> {
    const path = join(this.folder, basename(pathThere));
    try {
      const { bytes, sha256 } = await sumFile(path);
      return nodeFileName(sha256) === basename(path) ? { path, bytes, sha256 } : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  /** It stays if one of those sites has the same build. */
  discardUnless(sites: readonly { readonly node?: string }[], pathThere: string): void {
    const name = basename(pathThere);
    if (!sites.some(({ node = "" }) => basename(node) === name)) rmSync(join(this.folder, name), { force: true });
  }
}
