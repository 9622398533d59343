// Which Node.js goes to a site: the one that the user names, else the one that it had, else the one that runs Drover,
// else an official build.

import { createReadStream, rmSync, statSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { codeOf, DroverError, InputError, messageOf } from "../../../base/errors.ts";
import { readFileIfPresent } from "../../../base/files.ts";
import { FILE_CAUSES } from "../../../base/text-file.ts";
import { nodeInArchive, publishedSums } from "./node-archive.ts";
import { type Download, fetchOfficialNode } from "./node-download.ts";
import { needsOf, whyUnfit } from "./node-fit.ts";
import { type KeptNode, type NodeShelf, nodeFileName } from "./node-shelf.ts";
import { NodeDoesNotRun, removeNode, tryNode, uploadNode } from "./node-upload.ts";
import type { Machine } from "./probe.ts";
import type { SiteShell } from "./site-shell.ts";

export interface SiteNode {
  /** At the site. */
  readonly path: string;
  readonly version: string;
  readonly source: "given" | "earlier" | "own" | "official" | "site";
  readonly sha256: string | null;
  /** False if it was there already. */
  readonly uploaded: boolean;
}

export interface NodeWish extends Download {
  readonly shell: SiteShell;
  readonly shelf: NodeShelf;
  readonly site: Machine;
  /** A program or an archive on this machine. */
  readonly given?: string;
  /** Where an earlier entry has its uploaded one. */
  readonly earlier?: string;
  tell(line: string): void;
}

const BY_HAND = "give a build for it with --node FILE, or the site's own with --site-node PATH";

/** Chooses once, and can then put that Node in one folder after another. */
export class NodeSender {
  private chosen: { readonly kept: KeptNode; readonly source: SiteNode["source"] } | undefined;

  constructor(private readonly wish: NodeWish) {}

  async sendTo(folder: string): Promise<SiteNode> {
    if (this.chosen) return await this.send(this.chosen.kept, this.chosen.source, folder);
    const { given, earlier, site, shelf, tell } = this.wish;
    if (given !== undefined) {
      const sent = await this.sendIfItRuns(await keepGiven(given, site, shelf), "given", folder);
      if (typeof sent === "string") throw new InputError(`--node ${given}: ${sent}`);
      return sent;
    }
    const before = earlier === undefined ? undefined : await shelf.find(earlier);
    const again = before && (await this.sendIfItRuns(before, "earlier", folder));
    if (typeof again === "object") return again;

    const keepOwn = () => shelf.receive(createReadStream(process.execPath), (file) => shelf.keep(file));
    const own = whyUnfit(needsOf(process.execPath), site) ?? (await this.sendIfItRuns(await keepOwn(), "own", folder));
    if (typeof own !== "string") return own;
    tell(`This machine's Node.js does not fit: ${own}`);

    const fetched = await fetchOfficialNode(site, shelf, this.wish).catch(messageOf);
    const official = typeof fetched === "string" ? fetched : await this.sendIfItRuns(fetched, "official", folder);
    if (typeof official === "string")
      throw new DroverError(`no official Node.js for the site: ${official}; ${BY_HAND}`);
    return official;
  }

  /** Else gives why it does not. */
  private sendIfItRuns(kept: KeptNode, source: SiteNode["source"], folder: string): Promise<SiteNode | string> {
    return this.send(kept, source, folder).catch((error: unknown) => {
      if (error instanceof NodeDoesNotRun) return error.message;
      throw error;
    });
  }

  private async send(kept: KeptNode, source: SiteNode["source"], folder: string): Promise<SiteNode> {
    const { shell, onBytes } = this.wish;
    const path = posix.join(folder, nodeFileName(kept.sha256));
    const uploaded = await uploadNode(shell, kept, path, (bytes) => onBytes?.("sending Node.js", bytes, kept.bytes));
    try {
      const version = await tryNode(shell, path);
      this.chosen = { kept, source };
      return { path, version, source, sha256: kept.sha256, uploaded };
    } catch (error) {
      if (error instanceof NodeDoesNotRun && uploaded) {
        await removeNode(shell, path);
        if (kept.isNew) rmSync(kept.path, { force: true });
      }
      throw error;
    }
  }
}

/** So that a slip in its name is found before anyone is asked for a second factor. */
export function requireNodeFile(given: string): void {
  try {
    if (!statSync(given).isFile()) throw new Error("it is not a file; give bin/node itself, or an archive");
  } catch (cause) {
    throw new InputError(`--node ${given}: ${FILE_CAUSES[codeOf(cause) ?? ""] ?? messageOf(cause)}`, { cause });
  }
}

async function keepGiven(given: string, site: Machine, shelf: NodeShelf): Promise<KeptNode> {
  const keepIfFit = (file: KeptNode): KeptNode => {
    const why = whyUnfit(needsOf(file.path), site);
    if (why !== undefined) throw new Error(why);
    return shelf.keep(file);
  };
  try {
    const sums = publishedSums(readFileIfPresent(join(dirname(resolve(given)), "SHASUMS256.txt")) ?? "");
    return await shelf.receive(createReadStream(given), (file) => {
      if ((sums.get(basename(given)) ?? file.sha256) !== file.sha256) {
        throw new Error("it does not have the checksum that SHASUMS256.txt beside it gives");
      }
      return needsOf(file.path) ? keepIfFit(file) : shelf.receive(nodeInArchive(file.path), keepIfFit);
    });
  } catch (cause) {
    throw new InputError(`--node ${given}: ${messageOf(cause)}`, { cause });
  }
}
