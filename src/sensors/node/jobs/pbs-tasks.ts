// Which job a child of pbs_mom belongs to, by the task files that only the MoM can write.

import { readdirSync, readFileSync, statSync } from "node:fs";
import { endianness } from "node:os";
import { join } from "node:path";
import { readStart } from "./process-list.ts";

const USUAL_HOMES = ["/var/spool/pbs", "/var/spool/torque"];

/** The MoM's files about its jobs. None, for anyone but root. */
function jobFiles(root: string): { folder: string; name: string }[] {
  const settings = readStart(join(root, "etc/pbs.conf"));
  const configured = [...settings.matchAll(/^PBS_(?:MOM_)?HOME=(\S+)/gm)].map(([, home = ""]) => home);
  return [...new Set([...configured, ...USUAL_HOMES])].flatMap((home) => {
    const folder = join(root, home, "mom_priv/jobs");
    return unlessGone(() => readdirSync(folder).map((name) => ({ folder, name })));
  });
}

/** Every job that the MoM holds, with or without a process here. */
export function pbsJobIds(root: string): string[] {
  return jobFiles(root).flatMap(({ name }) => (name.endsWith(".JB") ? [name.slice(0, -".JB".length)] : []));
}

/** A task's record is a C structure that holds its session id, at an offset that differs between releases. */
export function pbsJobOfSession(root: string, session: number): string | undefined {
  const holds = (record: Buffer): boolean => {
    for (let at = 0; at + 4 <= record.length; at += 4) {
      if ((endianness() === "LE" ? record.readInt32LE(at) : record.readInt32BE(at)) === session) return true;
    }
    return false;
  };
  const matching = jobFiles(root).filter(
    ({ folder, name }) => name.endsWith(".TK") && taskRecords(join(folder, name)).some(holds),
  );
  return matching.length === 1 ? matching[0]?.name.slice(0, -".TK".length) : undefined;
}

/** OpenPBS keeps a folder with a file for each task; TORQUE one file. */
function taskRecords(path: string): Buffer[] {
  return unlessGone(() => {
    const files = statSync(path).isDirectory() ? readdirSync(path).map((name) => join(path, name)) : [path];
    return files.map((file) => readFileSync(file));
  });
}

function unlessGone<Item>(list: () => Item[]): Item[] {
  try {
    return list();
  } catch {
    return [];
  }
}
