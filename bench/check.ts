// `drover check` against LBNL's Node Health Check, on the same twenty questions. NHC_DIR names a checkout of NHC.

import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Benchmark, Figure } from "./support/benchmark.ts";
import { Background, cpuOfRuns, drover, type Program, runToEnd } from "./support/processes.ts";

const SERVICES = ["bench-slurmd", "bench-munged", "bench-sshd"];
/** Idle processes added for a second comparison. A compute node has several kernel threads for each core. */
const CROWD = 300;

/** Each is a check of Drover's and NHC's nearest. The limits pass on any working machine. */
const PAIRS: readonly (readonly [drover: string, nhc: string])[] = [
  ["filesystem, mount: /, writable: true", "check_fs_mount_rw -f /"],
  ["filesystem, mount: /proc, type: proc, writable: true", "check_fs_mount_rw -t proc -f /proc"],
  ["filesystem, mount: /sys, type: sysfs", "check_fs_mount -t sysfs -f /sys"],
  ["filesystem, mount: /dev/pts, type: devpts, writable: true", "check_fs_mount_rw -t devpts -f /dev/pts"],
  ["filesystem, mount: /dev/shm, type: tmpfs, writable: true", "check_fs_mount_rw -t tmpfs -f /dev/shm"],
  ["filesystem, mount: /, min_free: 1%", "check_fs_free / 1%"],
  ["filesystem, mount: /, min_free_inodes: 1000", "check_fs_ifree / 1000"],
  ["filesystem, mount: /dev/shm, max_used: 99%", "check_fs_used /dev/shm 99%"],
  ["filesystem, mount: /dev/shm, min_free_inodes: 1000", "check_fs_ifree /dev/shm 1000"],
  ["memory, min_total: 512M", "check_hw_physmem 512mb 1024tb"],
  ["memory, min_available: 1M", "check_hw_physmem_free 1mb"],
  ["memory, max_swap_used: 100%", "check_hw_swap_free 0"],
  ['expression, fail_when: "memory.available_bytes + memory.swap_total_bytes < 1e6"', "check_hw_mem_free 1mb"],
  ["load, max_one: 10000", "check_ps_loadavg 10000"],
  ...SERVICES.map((name) => [`process, name: ${name}`, `check_ps_service ${name}`] as const),
  ["process, name: bench-miner, max: 0", "check_ps_blacklist bench-miner"],
  ["command, run: [/usr/bin/test, -s, /etc/passwd]", "check_file_test -s /etc/passwd"],
  ['command, run: [/bin/grep, -q, "^root:", /etc/group]', 'check_file_contents /etc/group "/^root:/"'],
];

function droverCheck(dir: string): Program {
  const lines = PAIRS.map(([keys], index) => `  - { id: check-${index}, check: ${keys} }\n`);
  writeFileSync(join(dir, "drover.yaml"), `default_checks: false\nchecks:\n${lines.join("")}`);
  const program = drover(dir, "check");
  const output = runToEnd(program);
  if (!output.startsWith(`OK: ${PAIRS.length} checks pass`)) throw new Error(`drover check said:\n${output}`);
  return program;
}

/** It stops at the first failure, so exit status 0 means that every check ran. */
function nhcCheck(dir: string, checkout: string): Program {
  const configuration = join(dir, "nhc.conf");
  writeFileSync(configuration, PAIRS.map(([, line]) => `* || ${line}\n`).join(""));
  const paths = [`CONFDIR=${dir}`, `CONFFILE=${configuration}`, `INCDIR=${checkout}/scripts`, "LOGFILE=-"];
  // At its cheapest: no watchdog, and no resource manager to ask.
  return { argv: [join(checkout, "nhc"), ...paths, "MARK_OFFLINE=0", "NHC_RM=none", "TIMEOUT=0"] };
}

/** Both programs read every process, so the number of those is part of the result. */
function compare(programs: readonly Program[], rounds: number, atMost?: number): Figure[] {
  const [own = Number.NaN, nhc] = cpuOfRuns(programs, rounds);
  const among = `${readdirSync("/proc").filter((name) => /^\d+$/.test(name)).length} processes`;
  return [
    { label: `${among}: drover check`, value: own, unit: "ms" },
    { label: `${among}: NHC from NHC_DIR`, value: nhc, unit: "ms" },
    { label: `${among}: Drover / NHC`, value: nhc && own / nhc, unit: "x", atMost },
  ];
}

export const check: Benchmark = {
  name: "check",
  rounds: 31,
  describe: (rounds) => `CPU of ${PAIRS.length} checks, median of ${rounds} runs`,
  needs: () => [],
  async measure({ dir, rounds, closers }) {
    for (const name of SERVICES) {
      copyFileSync("/bin/sleep", join(dir, name));
      new Background({ argv: [join(dir, name), "1d"] }, closers);
    }
    const checkout = process.env.NHC_DIR;
    const programs = [droverCheck(dir), ...(checkout ? [nhcCheck(dir, resolve(checkout))] : [])];
    const asItIs = compare(programs, rounds, 1);
    for (let count = 0; count < CROWD; count++) new Background({ argv: ["/bin/sleep", "1d"] }, closers);
    return [...asItIs, ...compare(programs, rounds)];
  },
};
