// The file in which `drover site add` and `site remove` keep entries. It is rewritten whole or not at all, in the
// encoding and with the line ends that it had, and only if it then reads as it should.

import { accessSync, chmodSync, chownSync, constants, existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { DroverError, InputError, messageOf } from "../base/errors.ts";
import { writeFileAtomic } from "../base/files.ts";
import { findConfigFile, isRoot, makeHome } from "../base/home.ts";
import { parseYaml } from "../base/yaml-file.ts";
import type { SiteEntry } from "../contracts/site-list.ts";
import {
  type EntryKeys,
  entryInFlowStyle,
  withEntry,
  withKeys,
  withoutEntry,
} from "../jobs/sites/setup/site-list-text.ts";
import { loadConfig, parseConfig } from "./config.ts";

export class SiteEntries {
  readonly path: string;
  /** The machine's file, which this account cannot write, and which its own will hide. */
  readonly hides: string | undefined;

  /** `given` is the value of --config, which need not exist yet. */
  constructor(
    private readonly home: string,
    given: string | undefined,
  ) {
    const own = join(home, "drover.yaml");
    const found = findConfigFile(home, given) ?? own;
    this.hides = given === undefined && found !== own && !isWritable(found) ? found : undefined;
    this.path = this.hides === undefined ? found : own;
  }

  all(): readonly SiteEntry[] {
    return existsSync(this.path) ? (loadConfig(this.home, this.path).sites ?? []) : [];
  }

  find(name: string): SiteEntry | undefined {
    return this.all().find((entry) => isNamed(entry, name));
  }

  requireWritable(): void {
    makeHome(this.home);
    if (!isWritable(this.path)) {
      throw new DroverError(`${this.path} cannot be written; give a file of your own with --config`);
    }
  }

  /** Adds the entry, or sets these keys in the one that has its name. */
  put(name: string, keys: EntryKeys): void {
    const byHand = `put this under sites: yourself: ${entryInFlowStyle({ name, ...keys })}`;
    const exists = this.find(name) !== undefined;
    const edit = (text: string): string => (exists ? withKeys(text, name, keys) : withEntry(text, { name, ...keys }));
    this.change(name, edit, true, byHand);
  }

  remove(name: string): void {
    this.change(name, (text) => withoutEntry(text, name), false, `remove ${name} from it yourself`);
  }

  private change(name: string, edit: (text: string) => string, isListed: boolean, byHand: string): void {
    const status = statSync(this.path, { throwIfNoEntry: false });
    // A link into a repository of dotfiles stays a link.
    const target = status ? realpathSync(this.path) : this.path;
    const saved = savedText(status ? readFileSync(target) : Buffer.alloc(0));
    try {
      const changed = edit(saved.text);
      const { sites = [] } = parseConfig(asRead(changed), this.path);
      const isAsMeant = sites.some((entry) => isNamed(entry, name)) === isListed;
      if (!isAsMeant || !isDeepStrictEqual(this.allBut(name, saved.text), this.allBut(name, changed))) {
        throw new InputError("other settings would change too");
      }
      writeFileAtomic(target, saved.bytesOf(changed));
    } catch (cause) {
      throw new DroverError(`${this.path} is left as it was: ${messageOf(cause)}; ${byHand}`, { cause });
    }
    if (status) chmodSync(target, status.mode);
    if (status && isRoot()) chownSync(target, status.uid, status.gid);
  }

  private allBut(name: string, text: string): unknown {
    const { sites = [], ...rest } = parseYaml(asRead(text), this.path, z.record(z.string(), z.unknown()));
    const entries = z.array(z.looseObject({ name: z.coerce.string() })).parse([sites].flat());
    return { ...rest, sites: entries.filter((entry) => !isNamed(entry, name)) };
  }
}

function isNamed(entry: { readonly name: string }, name: string): boolean {
  return entry.name.toLowerCase() === name.toLowerCase();
}

function asRead(text: string): string {
  return text.replaceAll("\u00a0", " ");
}

/** It is replaced through its folder. */
function isWritable(path: string): boolean {
  try {
    const exists = existsSync(path);
    if (exists) accessSync(path, constants.W_OK);
    accessSync(dirname(exists ? realpathSync(path) : path), constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** The text with \n line ends and no byte order mark, and how to save another in the same way. */
function savedText(bytes: Buffer): { text: string; bytesOf(text: string): Buffer } {
  const start = bytes.toString("hex", 0, 2);
  const inOrder = (some: Buffer): Buffer => (start === "feff" ? Buffer.from(some).swap16() : some);
  const isUtf8 = Buffer.from(bytes.toString()).equals(bytes);
  const narrow = isUtf8 ? "utf8" : "latin1";
  const encoding = start === "feff" || start === "fffe" ? "utf16le" : narrow;
  const whole = inOrder(bytes).toString(encoding);
  const mark = whole.startsWith("\ufeff") ? "\ufeff" : "";
  const lineEnd = /\r\n?|\n/.exec(whole)?.[0] ?? "\n";
  return {
    text: whole.slice(mark.length).replace(/\r\n?/g, "\n"),
    bytesOf(text) {
      if (encoding === "latin1" && /[\u0100-\uffff]/.test(text)) throw new InputError("it is not in UTF-8");
      return inOrder(Buffer.from(mark + text.replaceAll("\n", lineEnd), encoding));
    },
  };
}
