// Installations of MPI. The version is taken from mpi.h where there is one, and else from the launcher.

import type { InventoryWishes } from "../../../contracts/inventory-reading.ts";
import type { Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

const USUAL_PREFIXES = [
  "/usr/local",
  "/usr/lib64/openmpi*",
  "/usr/lib64/mpich*",
  "/usr/lib64/mvapich*",
  "/usr/lib64/mpi/gcc/*",
  "/usr/mpi/*/*",
  "/opt/*mpi*",
  "/opt/mvapich*",
  "/opt/hpcx*/ompi",
  "/opt/amazon/openmpi*",
  "/opt/intel/oneapi/mpi/*",
  "/opt/ohpc/pub/mpi/*",
  "/opt/ohpc/pub/mpi/*/*",
];
// Debian's share /usr, and `mpirun` is a link to one of them.
const SYSTEM_LAUNCHERS = ["/usr/bin/mpirun.openmpi", "/usr/bin/mpirun.mpich", "/usr/bin/mpirun"];

// Those that derive from MPICH define its version too, so it is last.
const HEADER_MACROS = [
  ["Intel MPI", "I_MPI_VERSION"],
  ["MVAPICH", "MVAPICH_VERSION"],
  ["MVAPICH2", "MVAPICH2_VERSION"],
  ["MPICH", "MPICH_VERSION"],
] as const;
const LAUNCHER_ANSWERS = [
  ["Open MPI", /\((?:Open MPI|OpenRTE)\) (\S+)/],
  ["Intel MPI", /Intel\(R\) MPI Library.* Version (\S+(?: Update \d+)?)/],
  ["MPICH", /HYDRA build details:\s+Version:\s+(\S+)/],
] as const;

export async function readMpi(probe: Probe, sheet: Sheet, wishes: InventoryWishes): Promise<void> {
  const seen = new Set<string>();
  const isNew = async (path: string): Promise<boolean> => {
    const target = await probe.target(path);
    if (target === undefined || seen.has(target)) return false;
    seen.add(target);
    return true;
  };
  for (const launcher of SYSTEM_LAUNCHERS) {
    if (await isNew(launcher)) await sheet.read(`mpi.${launcher}`, askLauncher(probe, launcher));
  }
  for (const pattern of [...USUAL_PREFIXES, ...wishes.mpi]) {
    try {
      const prefixes = await probe.expand(pattern);
      if (prefixes.length === 0 && wishes.mpi.includes(pattern)) throw new Error("no such folder; is it mounted?");
      for (const prefix of prefixes) {
        if (await isNew(prefix)) await sheet.read(`mpi.${prefix}`, describe(probe, prefix));
      }
    } catch (error) {
      sheet.miss(`mpi.${pattern}`, error);
    }
  }
}

async function describe(probe: Probe, prefix: string): Promise<string | undefined> {
  const fromHeader = versionInHeader((await probe.text(`${prefix}/include/mpi.h`)) ?? "");
  if (fromHeader !== undefined) return fromHeader;
  const launcher = `${prefix}/bin/mpirun`;
  return (await probe.has(launcher)) ? await askLauncher(probe, launcher, `${prefix}/lib`) : undefined;
}

function versionInHeader(header: string): string | undefined {
  const macro = (name: string): string | undefined =>
    new RegExp(`^#\\s*define\\s+${name}\\s+"?([^"\\s]+)`, "m").exec(header)?.[1];
  const openMpi = ["MAJOR", "MINOR", "RELEASE"].map((part) => macro(`OMPI_${part}_VERSION`));
  if (openMpi[0] !== undefined) return `Open MPI ${openMpi.join(".")}`;
  const [flavour, name] = HEADER_MACROS.find(([, name]) => macro(name) !== undefined) ?? [];
  return name && `${flavour} ${macro(name)}`;
}

async function askLauncher(probe: Probe, launcher: string, libraries?: string): Promise<string> {
  const answer = await probe.run(launcher, ["--version"], { libraries });
  for (const [flavour, pattern] of LAUNCHER_ANSWERS) {
    const version = pattern.exec(answer)?.[1];
    if (version !== undefined) return `${flavour} ${version}`;
  }
  throw new Error(`${launcher} --version names no MPI that Drover knows`);
}
