// What each MPI is told so that it makes one world over sites: the lead's mpiexec, each host's proxy, and the ranks.
//
// mpiexec believes that it starts its proxies through rsh, on hosts with made-up names. It passes on no environment,
// so a rank has that of its own host's proxy, and finds there the script that starts its own site's copy of the program.

import { realpathSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { DroverError } from "../../base/errors.ts";
import { shellQuote, shellWords } from "../../base/shell-words.ts";
import { oneLine } from "../../base/text.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import { findOnPath, isExecutable } from "../mpi/child.ts";
import { describeInstallation, type Installation } from "../mpi/installation.ts";
import { AS_ROOT, againstOtherMpi, extraWords, type LaunchCommand, RANK_COMMAND } from "../mpi/launcher.ts";
import type { Environment, Setting } from "../mpi/request.ts";
import type { Question } from "./calls.ts";
import { type OwnAddress, ownAddresses, portsIn } from "./settings.ts";

export const SHELL_NAME = "drover-span-shell";

const PROXY_CALL = /(?:^|[\s/"])(?:orted|prted|hydra_pmi_proxy)"?\s(.*)$/s;
const SCHEDULERS_OWN = /^(SLURMD?|PBS|SGE|PE|LSB|LSF)_/;
/** A site's choice of its own fabric, which the other sites do not have. */
const FABRIC =
  /^((OMPI|PRTE)_MCA_(btl(?!_vader|_sm)|pml|mtl|osc|coll|oob|plm|ras|ess|routed)|UCX_(TLS|NET_DEVICES)$|FI_PROVIDER$|HYDRA_)/;
/** They are the lead's, and mpiexec would pass them on. */
const LEADS_OWN = /^(oob_tcp_(if_include|dynamic_ipv4_ports)|prte_if_include)$/;

export function aliasOf(host: number): string {
  return `drover-span-${host}`;
}

/** The one that belongs to this site's launcher. */
export function findProxy(installation: Installation, setting: Setting): string {
  const { flavour, launcher } = installation;
  const names = { mpich: "hydra_pmi_proxy", openmpi: isPrrte(installation) ? "prted" : "orted" };
  const name = names[flavour];
  const beside = [launcher.argv[0], realpathSync(launcher.argv[0])].map((path) => join(dirname(path), name));
  const proxy = beside.find(isExecutable) ?? findOnPath(name, setting);
  if (proxy === undefined) throw new DroverError(`${describeInstallation(installation)} lacks ${name}`);
  return proxy;
}

function isPrrte({ launcher }: Installation): boolean {
  return Number.parseInt(launcher.version, 10) >= 5;
}

export interface World {
  readonly installation: Installation;
  /** Of each host. */
  readonly ranks: readonly number[];
  /** Of this host. */
  readonly address: string;
  /** A free one, if the site has a range. */
  readonly port: number | undefined;
  /** A private folder that is removed afterwards, since an mpiexec that is stopped leaves files. */
  readonly temporary: string;
  /** Holds the remote shell. */
  readonly folder: string;
  readonly jobsOwn: readonly string[];
}

export function mpiexecCommand(world: World, given: Environment): LaunchCommand {
  const { installation, ranks, folder, jobsOwn } = world;
  const isSites = (name: string) => /^(OMPI|PRTE|PMIX)_MCA_|^HYDRA_|_PARAMS$/.test(name) && !jobsOwn.includes(name);
  const env = without(given, (name) => SCHEDULERS_OWN.test(name) || isSites(name));
  const isHydra = installation.flavour === "mpich";
  const hostFile = join(folder, "hosts");
  const lines = ranks.map((count, host) => `${aliasOf(host)}${isHydra ? ":" : " slots="}${count}\n`);
  writeFileSync(hostFile, lines.join(""));
  const own = (isHydra ? hydra : openMpi)(world, hostFile, env);
  const size = String(ranks.reduce((sum, count) => sum + count));
  return {
    argv: [installation.launcher.argv[0], ...own.argv, "-n", size, ...extraWords(env, installation), ...RANK_COMMAND],
    // Open MPI would split a path with a space.
    env: { ...own.env, TMPDIR: world.temporary, PATH: `${folder}:${env.PATH ?? "/usr/bin:/bin"}` },
  };
}

function hydra({ address }: World, hostFile: string, env: Environment): LaunchCommand {
  const ports = portsIn(env);
  const launcher = ["-rmk", "user", "-launcher", "rsh", "-launcher-exec", SHELL_NAME];
  return {
    argv: [...launcher, "-localhost", address, "-genvnone", "-f", hostFile, "-wdir", "/"],
    env: { ...env, ...(ports && { MPIEXEC_PORT_RANGE: `${ports.first}:${ports.last}` }) },
  };
}

function openMpi({ installation, address, ranks, port }: World, hostFile: string, env: Environment): LaunchCommand {
  // By name, since Open MPI 4 takes a network of 32 bits for any.
  const own = ownAddresses(env).find((one) => one.address === address)?.interface ?? address;
  const shell = isPrrte(installation) ? "ssh" : "rsh";
  const settings = {
    plm: shell,
    [`plm_${shell}_agent`]: SHELL_NAME,
    [`plm_${shell}_no_tree_spawn`]: "1",
    // No shell ends before the job does, so all must run at once.
    [`plm_${shell}_num_concurrent`]: String(ranks.length + 1),
    ...(isPrrte(installation)
      ? { prte_if_include: own }
      : { oob_tcp_if_include: own, routed: "direct", if_base_do_not_resolve: "1" }),
    // It would listen on every port of a range, and leave none for the ranks.
    ...(port !== undefined && { oob_tcp_dynamic_ipv4_ports: String(port) }),
  };
  const option = isPrrte(installation) ? "--prtemca" : "--mca";
  const words = Object.entries(settings).flatMap((setting) => [option, ...setting]);
  return {
    argv: [...words, "--leave-session-attached", "--hostfile", hostFile, "--wdir", "/"],
    env: {
      // Hosts differ, and only each site's batch system knows which of their CPUs are the job's.
      OMPI_MCA_hwloc_base_binding_policy: "none",
      ...AS_ROOT,
      ...WITHOUT_SITE_FILES,
      ...env,
    },
  };
}

/** Ranks that choose different components do not understand each other. The files also keep it quiet about some. */
const WITHOUT_SITE_FILES = { OMPI_MCA_mca_base_param_files: "none", OMPI_MCA_mca_base_component_show_load_errors: "0" };

/** The proxy's arguments in what mpiexec gives its remote shell. The rest names the lead's paths. No shell runs it. */
export function proxyWords(command: string): string[] {
  const words = shellWords(PROXY_CALL.exec(command.trim())?.[1] ?? "(", new Map());
  if (words === undefined)
    throw new DroverError(`mpiexec starts its proxy in an unknown way: ${oneLine(command, 500)}`);
  const isLeads = (at: number) => /^--?(prte)?mca$/.test(words[at] ?? "") && LEADS_OWN.test(words[at + 1] ?? "");
  const kept = words.filter((word, at) => word !== "--daemonize" && ![at, at - 1, at - 2].some(isLeads));
  // Open MPI's proxy starts no other, but fails unless it finds the shell.
  return kept.map((word) => (word === SHELL_NAME ? "/bin/false" : word));
}

export interface HostPlace {
  readonly own: OwnAddress;
  /** Private folders: two parts can meet on one host. */
  readonly temporary: string;
  readonly sharedMemory: string;
  /** A rank makes this file. */
  readonly started: string;
}

export function proxyEnvironment(order: Question<"runProxy">, place: HostPlace, given: Environment): Environment {
  const { flavour, jobsOwn, cwd, script, worldSize } = order;
  const all = (flavour === "mpich" ? forMpich : forOpenMpi)(order, place, given);
  const settings = without(all, (name) => jobsOwn.includes(name));
  // A proxy sets some of them anew for its ranks.
  const exports = Object.entries(settings).map(([name, value = ""]) => `export ${name}=${shellQuote(value)}; `);
  return {
    ...without(given, (name) => FABRIC.test(name) && !jobsOwn.includes(name)),
    ...settings,
    ...againstOtherMpi(flavour),
    DROVER_MPI_RANKS: String(worldSize),
    DROVER_RANK_SCRIPT: `${exports.join("")}cd ${shellQuote(cwd)} || exit; true >${shellQuote(place.started)}; ${script}`,
  };
}

type RankSettings = (order: { flavour: MpiFlavour; ranks: number }, place: HostPlace, env: Environment) => Environment;

const forOpenMpi: RankSettings = ({ ranks }, { own, temporary, sharedMemory }, env) => {
  const ports = portsIn(env);
  return {
    ...WITHOUT_SITE_FILES,
    OMPI_MCA_pml: "ob1",
    OMPI_MCA_btl: "self,vader,tcp",
    OMPI_MCA_osc: "^ucx",
    // Two of them need one fabric, and han hangs where two parts share a host.
    OMPI_MCA_coll: "^hcoll,ucc,han",
    OMPI_MCA_btl_tcp_if_include: own.interface,
    OMPI_MCA_oob_tcp_if_include: own.interface,
    PRTE_MCA_prte_if_include: own.interface,
    OMPI_MCA_orte_tmpdir_base: temporary,
    PRTE_MCA_prte_tmpdir_base: temporary,
    OMPI_MCA_btl_vader_backing_directory: sharedMemory,
    ...(ranks > availableParallelism() && { OMPI_MCA_mpi_yield_when_idle: "1" }),
    ...(ports && {
      OMPI_MCA_btl_tcp_port_min_v4: String(ports.first),
      OMPI_MCA_btl_tcp_port_range_v4: String(ports.last - ports.first + 1),
      OMPI_MCA_oob_tcp_dynamic_ipv4_ports: `${ports.first}-${ports.last}`,
      PRTE_MCA_oob_tcp_dynamic_ipv4_ports: `${ports.first}-${ports.last}`,
    }),
  };
};

/** For each of its devices: UCX, libfabric and ch3. */
const forMpich: RankSettings = (_order, { own }, env) => {
  const ports = portsIn(env);
  return {
    UCX_TLS: "tcp,self,sm",
    UCX_NET_DEVICES: own.interface,
    FI_PROVIDER: "tcp",
    FI_TCP_IFACE: own.interface,
    MPIR_CVAR_CH3_INTERFACE_HOSTNAME: own.address,
    ...(ports && {
      UCX_TCP_PORT_RANGE: `${ports.first}-${ports.last}`,
      FI_TCP_PORT_LOW_RANGE: String(ports.first),
      FI_TCP_PORT_HIGH_RANGE: String(ports.last),
      MPIR_CVAR_CH3_PORT_RANGE: `${ports.first}:${ports.last}`,
    }),
  };
};

function without(env: Environment, isLeftOut: (name: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isLeftOut(name)));
}
