// The files of plugins on a machine that runs them. Only a bundle with the assigned hash is ever unpacked.
//
//   code/NAME/HASH/   a version; all may read it        incoming/NAME   a bundle that is arriving
//   state/UID/NAME/   what the plugin keeps; its own    sdk/            a copy of Drover's, which may be out of reach

import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { DroverError } from "../../base/errors.ts";
import { isRoot } from "../../base/home.ts";
import { packagePath } from "../../base/package.ts";
import { whyNotRootOwned } from "../../base/programs.ts";
import type { Chunk } from "../../contracts/plugin-requests.ts";
import type { Release } from "../../contracts/plugins.ts";
import {
  type BundledFile,
  bundleOf,
  filesInBundle,
  filesInFolder,
  hashOf,
  MAX_BUNDLE_BYTES,
  writeFolder,
} from "./bundle.ts";

type Version = Pick<Release, "name" | "hash">;

const SAFE_NAME = /^[a-z0-9][a-z0-9-]*$/;
// Its list of files comes on top of their content.
const MAX_INCOMING_BYTES = MAX_BUNDLE_BYTES + (1 << 20);

export class Shelf {
  private hasSdk = false;

  /** Makes the folder. Throws if this is root, and anyone else could change what is in it. */
  constructor(readonly dir: string) {
    makeReadable(dir);
    const doubt = isRoot() ? whyNotRootOwned(dir) : undefined;
    const fault = doubt ?? ((statSync(dir).mode & 0o002) === 0 ? undefined : `${dir} can be written by all`);
    if (fault !== undefined) throw new DroverError(`${fault}; set agent.plugin_dir to a folder of root's alone`);
    rmSync(join(dir, "incoming"), { recursive: true, force: true });
    mkdirSync(join(dir, "incoming"), 0o700);
  }

  /** Its folder, if that is here and still has the content that the hash says. */
  find(version: Version): string | undefined {
    const folder = this.folderOf(version);
    try {
      if (hashOf(bundleOf(filesInFolder(folder))) !== version.hash) return undefined;
    } catch {
      return undefined;
    }
    // Pruning keeps what was used last.
    const now = new Date();
    utimesSync(folder, now, now);
    return folder;
  }

  receive(chunk: Chunk): void {
    const folder = this.folderOf(chunk);
    const partial = join(this.dir, "incoming", chunk.name);
    const bytes = Buffer.from(chunk.base64, "base64");
    try {
      if (chunk.offset === 0) rmSync(partial, { force: true });
      const size = statSync(partial, { throwIfNoEntry: false })?.size ?? 0;
      if (size !== chunk.offset) throw new DroverError("a piece of its bundle is lost");
      if (size + bytes.length > MAX_INCOMING_BYTES) throw new DroverError("its bundle is too large");
      appendFileSync(partial, bytes, { mode: 0o600 });
      if (!chunk.last) return;
      const bundle = readFileSync(partial);
      rmSync(partial);
      if (hashOf(bundle) !== chunk.hash) throw new DroverError("what arrived does not have the hash that is assigned");
      this.put(folder, filesInBundle(bundle));
    } catch (error) {
      rmSync(partial, { force: true });
      throw error;
    }
  }

  /** Keeps these, and for a quick rollback the version of each that was used before. */
  prune(assigned: readonly Version[]): void {
    const code = join(this.dir, "code");
    for (const name of entriesOf(code)) {
      const current = assigned.find((version) => version.name === name);
      const others = entriesOf(join(code, name))
        .filter((hash) => hash !== current?.hash)
        .map((hash) => join(code, name, hash))
        .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
      for (const folder of current ? others.slice(1) : [join(code, name)]) rmSync(folder, { recursive: true });
    }
  }

  /** One for each account, so that root never works in a folder that another user has prepared. */
  stateDirOf(name: string, uid = process.getuid?.()): string {
    const folder = join(this.dir, "state", String(uid));
    makeReadable(folder);
    return join(folder, name);
  }

  sdkDir(): string {
    const folder = join(this.dir, "sdk");
    if (!this.hasSdk) this.put(join(folder, "drover"), filesInFolder(packagePath("python", "drover")));
    this.hasSdk = true;
    return folder;
  }

  private folderOf({ name, hash }: Version): string {
    if (!SAFE_NAME.test(name) || !SAFE_NAME.test(hash)) throw new DroverError("its name or hash is malformed");
    return join(this.dir, "code", name, hash);
  }

  private put(folder: string, files: readonly BundledFile[]): void {
    const staging = join(this.dir, "incoming", ".unpacked");
    try {
      writeFolder(staging, files);
      makeReadable(dirname(folder));
      rmSync(folder, { recursive: true, force: true });
      renameSync(staging, folder);
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }
}

/** Folders that exist are left as they are. */
function makeReadable(folder: string): void {
  if (existsSync(folder)) return;
  makeReadable(dirname(folder));
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  chmodSync(folder, 0o755);
}

function entriesOf(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}
