// The versions of drivers, of the batch system and of chosen packages.

import { matchesWildcard } from "../../../base/wildcard.ts";
import type { InventoryWishes } from "../../../contracts/inventory-reading.ts";
import { labelled, type Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

// A module that comes with the kernel mostly has no version of its own.
const MODULES = ["nvidia", "amdgpu", "mlx5_core", "mlx4_core", "hfi1", "efa", "beegfs"];

export async function readDrivers(probe: Probe, sheet: Sheet): Promise<void> {
  for (const name of MODULES) await sheet.read(`driver.${name}`, probe.text(`/sys/module/${name}/version`));
  await sheet.read("driver.lustre", lustreVersion(probe));
  await sheet.read("driver.ofed", versionFrom(probe, "ofed_info", "-s", /^(\S+?):?$/m));
}

async function lustreVersion(probe: Probe): Promise<string | undefined> {
  const text = (await probe.text("/sys/fs/lustre/version")) ?? (await probe.text("/proc/fs/lustre/version"));
  return labelled(text, "lustre") ?? text;
}

/** The daemons are asked, since Slurm's other commands first look for their controller's configuration. */
export async function readBatchSystem(probe: Probe, sheet: Sheet): Promise<void> {
  await sheet.read("batch.slurm", versionFrom(probe, "slurmd", "-V", /^slurm\S* (\S+)/m));
  await sheet.read("batch.pbs", versionFrom(probe, "pbs_mom", "--version", /version *[=:] *(\S+)/i));
}

async function versionFrom(probe: Probe, name: string, flag: string, pattern: RegExp): Promise<string | undefined> {
  const program = await probe.program(name, ["/opt/pbs/sbin", "/opt/slurm/sbin"]);
  if (program === undefined) return undefined;
  const version = pattern.exec(await probe.run(program, [flag]))?.[1];
  if (version === undefined) throw new Error(`${name} ${flag} printed no version`);
  return version;
}

export async function readPackages(probe: Probe, sheet: Sheet, { packages }: InventoryWishes): Promise<void> {
  if (packages.length === 0) return;
  const versions = new Map<string, Set<string>>();
  for (const line of (await listPackages(probe, packages)).split("\n")) {
    const [state, name = "", version = ""] = line.split("\t");
    // dpkg also lists what has been removed, or is only known by name.
    if (version === "" || state === "not-installed" || state === "config-files") continue;
    if (!packages.some((pattern) => matchesWildcard(pattern, name))) continue;
    versions.set(name, (versions.get(name) ?? new Set<string>()).add(version));
  }
  for (const [name, all] of versions) sheet.put(`package.${name}`, [...all].sort().join(", "));
}

/** Lines of state, name and version, separated by tabs. */
async function listPackages(probe: Probe, patterns: readonly string[]): Promise<string> {
  const [dpkg, rpm] = [await probe.program("dpkg-query"), await probe.program("rpm")];
  // Each family can install the other's tool, with an empty database.
  if (dpkg !== undefined && (rpm === undefined || (await probe.has("/etc/debian_version")))) {
    const format = ["db:Status-Status", "Package", "Version"].map((field) => `\${${field}}`).join("\t");
    return await probe.run(dpkg, ["-W", "-f", `${format}\n`, "--", ...patterns], { accept: (status) => status === 1 });
  }
  if (rpm === undefined) throw new Error("neither dpkg-query nor rpm is installed");
  const format = "installed\t%{NAME}\t%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}\n";
  // Plain names are looked up in an index. rpm's own patterns give `.` and `+` a meaning, so they are not used.
  const selection = patterns.some((pattern) => pattern.includes("*")) ? ["-a"] : ["--", ...patterns];
  const words = ["-q", "--nodigest", "--nosignature", "--queryformat", format, ...selection];
  // It exits with an error for a package that is not installed, as it does for a database that is broken.
  const output = await probe.run(rpm, words, { accept: (_, stderr) => !/^error:/m.test(stderr) });
  if (!/^(installed\t|package )/m.test(output)) throw new Error("rpm lists no package at all");
  return output;
}
