// Whether a Node.js binary can run on a site's machine, judged from its file before 100 MB are sent there.

import { closeSync, openSync, readSync } from "node:fs";
import type { Machine } from "./probe.ts";

export interface Needs {
  readonly system: string;
  readonly processor: string;
  readonly glibc: string | null;
  readonly libraries: readonly string[];
}

const ELF_64_LITTLE_ENDIAN = "7f454c460201";
const ELF_64_BIG_ENDIAN = "7f454c460202";
const MACH_O_64 = "cffaedfe";
const ELF_PROCESSORS = new Map([
  [21, "ppc64le"],
  [22, "s390x"],
  [62, "x64"],
  [183, "arm64"],
  [243, "riscv64"],
]);
const MACH_O_PROCESSORS = new Map([
  [0x01000007, "x64"],
  [0x0100000c, "arm64"],
]);
const SECTION_BYTES = 64;
const DYNAMIC_SECTION = 6;
const DYNAMIC_ENTRY_BYTES = 16;
const NEEDED_LIBRARY = 1;
const MAX_TABLE_BYTES = 32 << 20;
/** What an official build needs. A distribution's or Homebrew's has libuv, ICU or all of Node in other files. */
const ON_EVERY_LINUX = /^(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|atomic)\.|ld(64)?[-.])/;

/** Undefined where the file is no 64-bit program for Linux or macOS. */
export function needsOf(path: string): Needs | undefined {
  const file = openSync(path, "r");
  const read = (position: number, length: number): Buffer => {
    const bytes = Buffer.alloc(Math.min(length, MAX_TABLE_BYTES));
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, position));
  };
  try {
    const header = read(0, 64);
    const magic = header.toString("hex", 0, 6);
    const unknown = { glibc: null, libraries: [] };
    if (magic.startsWith(MACH_O_64)) {
      return { system: "Darwin", processor: MACH_O_PROCESSORS.get(header.readUInt32LE(4)) ?? "unknown", ...unknown };
    }
    if (magic !== ELF_64_BIG_ENDIAN && magic !== ELF_64_LITTLE_ENDIAN) return undefined;
    const isBigEndian = magic === ELF_64_BIG_ENDIAN;
    const processor = ELF_PROCESSORS.get(isBigEndian ? header.readUInt16BE(18) : header.readUInt16LE(18)) ?? "unknown";
    return { system: "Linux", processor, ...((isBigEndian ? undefined : linkedWith(header, read)) ?? unknown) };
  } catch (error) {
    // The file is cut short.
    if (error instanceof RangeError) return undefined;
    throw error;
  } finally {
    closeSync(file);
  }
}

/** From the dynamic section, and the table of strings that it names. */
function linkedWith(
  header: Buffer,
  read: (position: number, length: number) => Buffer,
): Pick<Needs, "glibc" | "libraries"> | undefined {
  const long = (bytes: Buffer, offset: number): number => Number(bytes.readBigUInt64LE(offset));
  const count = header.readUInt16LE(60);
  const table = read(long(header, 40), count * SECTION_BYTES);
  const sections = Array.from({ length: count }, (_, index) => table.subarray(index * SECTION_BYTES));
  const contentOf = (section: Buffer): Buffer => read(long(section, 24), long(section, 32));
  const dynamic = sections.find((section) => section.readUInt32LE(4) === DYNAMIC_SECTION);
  const stringSection = dynamic && sections[dynamic.readUInt32LE(40)];
  if (dynamic === undefined || stringSection === undefined) return undefined;

  const entries = contentOf(dynamic);
  const strings = contentOf(stringSection).toString("latin1");
  const libraries: string[] = [];
  for (let offset = 0; offset < entries.length; offset += DYNAMIC_ENTRY_BYTES) {
    if (long(entries, offset) !== NEEDED_LIBRARY) continue;
    const start = long(entries, offset + 8);
    libraries.push(strings.slice(start, strings.indexOf("\0", start)));
  }
  const versions = strings.split("\0").flatMap((name) => /^GLIBC_(\d+\.\d+)/.exec(name)?.[1] ?? []);
  return { glibc: versions.sort(compareVersions).at(-1) ?? null, libraries };
}

/** Undefined if it may well run. Only a run there can tell. */
export function whyUnfit(needs: Needs | undefined, site: Machine): string | undefined {
  if (needs === undefined) return "it is not a whole 64-bit program for Linux or macOS";
  if (needs.system !== site.system || needs.processor !== site.processor) {
    return `it is for ${needs.system} on ${needs.processor}, and the site is ${site.system} on ${site.processor}`;
  }
  if (needs.glibc !== null && (site.glibc === null || compareVersions(needs.glibc, site.glibc) > 0)) {
    return `it needs glibc ${needs.glibc}, and the site has ${site.glibc ?? "another C library"}`;
  }
  const library = needs.libraries.find((name) => !ON_EVERY_LINUX.test(name));
  return library === undefined ? undefined : `it is not whole without ${library}`;
}

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}
