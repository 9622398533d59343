// `drover import syslog`: loads the matching lines of old logs into a head's history, whether or not it is running.

import { statSync } from "node:fs";
import { importEvents } from "../archive/event-log.ts";
import { InputError } from "../base/errors.ts";
import { makeHome } from "../base/home.ts";
import { Enrolments } from "../fleet/enrolments.ts";
import { loadNodeRecords } from "../fleet/node-records.ts";
import { HostNames } from "../sensors/logs/host-names.ts";
import { RuleSet } from "../sensors/logs/rule-set.ts";
import { nameOf, oldLines, STANDARD_INPUT, unreadableFile } from "../sensors/site/syslog/old-lines.ts";
import { OldLog, type OldLogOptions } from "../sensors/site/syslog/old-log.ts";
import type { Store } from "../store/store.ts";
import { loadConfig } from "./config.ts";
import { openHeadStore } from "./head-home.ts";

export interface ImportOptions extends Pick<OldLogOptions, "node" | "year" | "bootMs" | "nowMs"> {
  readonly home: string;
  readonly configFile: string | undefined;
}

export interface ImportedFile {
  readonly file: string;
  readonly read: number;
  readonly matched: number;
  readonly unreadable: number;
  /** Events that the history did not have yet. */
  readonly added: number;
  readonly warnings: readonly string[];
  /** Why some or all of it is not imported. */
  readonly error: string | null;
}

/** A file that fails does not stop the others. */
export async function importSyslog(options: ImportOptions, paths: readonly string[]): Promise<ImportedFile[]> {
  const config = loadConfig(options.home, options.configFile);
  const sources = paths.map((path) => ({ path, writtenMs: Math.min(writtenAt(path), options.nowMs) }));
  makeHome(options.home);
  const store = await openHeadStore(options.home, config);
  try {
    const reported = (await loadNodeRecords(store)).map(({ name }) => name);
    const hosts = new HostNames([...reported, ...(await new Enrolments(store).nodes())]);
    const results: ImportedFile[] = [];
    for (const { path, writtenMs } of sources) {
      results.push(
        await importFile(store, path, { ...options, hosts, writtenMs, rules: new RuleSet(config.syslog?.rules) }),
      );
    }
    return results;
  } finally {
    await store.destroy();
  }
}

function writtenAt(path: string): number {
  try {
    return path === STANDARD_INPUT ? Number.POSITIVE_INFINITY : statSync(path).mtimeMs;
  } catch (error) {
    throw unreadableFile(path, error);
  }
}

async function importFile(store: Store, path: string, options: OldLogOptions): Promise<ImportedFile> {
  const log = new OldLog(options);
  const file = nameOf(path);
  let added = 0;
  let error: string | undefined;
  try {
    for await (const lines of oldLines(path)) {
      const events = lines.flatMap((line) => log.take(line) ?? []);
      added += await importEvents(store, events);
    }
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    error = cause.message;
  }
  const { read, matched, unreadable, undated } = log.counts;
  const warnings: string[] = [];
  if (unreadable > 0 && unreadable < read) {
    warnings.push(`${file}:${log.firstUnreadable}: the first line that is neither syslog nor dmesg`);
  }
  if (undated > 0) {
    warnings.push(
      `${file}: ${undated} of the matches have no date, and get the file's; --boot dates seconds since boot`,
    );
  }
  if (options.rules.fault) warnings.push(`${file}: ${options.rules.fault}`);
  return { file, read, matched, unreadable, added, warnings, error: error ?? errorOf(file, log) ?? null };
}

function errorOf(file: string, { counts }: OldLog): string | undefined {
  const { read, unreadable, withoutNode, future } = counts;
  if (read > 0 && unreadable === read) return `${file}: no line is in a form of syslog or dmesg`;
  if (withoutNode > 0) return `${file}: ${withoutNode} of the matches name no host, and are left out; give --node`;
  if (future > 0) return `${file}: ${future} of the matches are dated in the future, and are left out; see --year`;
  return undefined;
}
