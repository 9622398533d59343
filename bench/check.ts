// `drover check` against LBNL's Node Health Check, on twenty lines of NHC's and on what `drover import nhc` makes of
// them. NHC_DIR names a checkout of NHC.

import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import type { Benchmark, Figure } from "./support/benchmark.ts";
import { Background, cpuOfRuns, drover, type Program, runToEnd } from "./support/processes.ts";

const SERVICE = "bench-slurmd";
const CHECKS = 20;
/** Idle processes added for a second comparison. A compute node has several kernel threads for each core. */
const CROWD = 300;

/** The limits pass on any working machine. */
function nhcLines(): string[] {
  const distinct = (columns: string): number =>
    new Set(runToEnd({ argv: ["lscpu", `-p=${columns}`] }).match(/^\d.*/gm)).size;
  return [
    `check_hw_cpuinfo ${distinct("SOCKET")} ${distinct("SOCKET,CORE")} ${distinct("CPU")}`,
    "check_hw_physmem 512mb 1024tb",
    "check_hw_swap 0 1024tb",
    "check_hw_mem 512mb 1024tb",
    "check_hw_physmem_free 1mb",
    "check_hw_mem_free 1mb",
    "check_hw_eth lo",
    "check_fs_mount_rw -f /",
    "check_fs_mount_rw -t proc -f /proc",
    "check_fs_mount -t sysfs -f /sys",
    "check_fs_mount_rw -t devpts -f /dev/pts",
    "check_fs_free / 1%",
    "check_fs_ifree / 1k",
    "check_file_test -r -w -x -d -k /tmp /var/tmp",
    "check_file_test -r -s /etc/passwd /etc/group",
    "check_file_test -c -r -w /dev/null /dev/zero",
    "check_file_stat -m 0666 -u 0 -g 0 -t 1 -T 3 /dev/null",
    'check_file_contents /etc/group "/^root:x:0:/"',
    `check_ps_service -u ${userInfo().username} ${SERVICE}`,
    "check_ps_loadavg 10000",
  ];
}

function droverCheck(home: string, imported: string, withDefaults: boolean): Program {
  mkdirSync(home);
  writeFileSync(join(home, "drover.yaml"), `default_checks: ${withDefaults}\n${imported}`);
  const program = drover(home, "check");
  const output = runToEnd(program);
  const passed = Number(/^OK: (\d+) checks pass/.exec(output)?.[1]);
  if (withDefaults ? passed > CHECKS : passed === CHECKS) return program;
  throw new Error(`drover check said:\n${output}`);
}

/** It stops at the first failure, so exit status 0 means that every check ran. */
function nhcCheck(dir: string, configuration: string, checkout: string): Program {
  const paths = [`CONFDIR=${dir}`, `CONFFILE=${configuration}`, `INCDIR=${checkout}/scripts`, "LOGFILE=-"];
  // At its cheapest: no watchdog, and no resource manager to ask.
  return { argv: [join(checkout, "nhc"), ...paths, "MARK_OFFLINE=0", "NHC_RM=none", "TIMEOUT=0"] };
}

/** Both programs read every process, so the number of those is part of the result. */
function compare(programs: readonly Program[], rounds: number, atMost?: number): Figure[] {
  const [own = Number.NaN, withDefaults, nhc] = cpuOfRuns(programs, rounds);
  const among = `${readdirSync("/proc").filter((name) => /^\d+$/.test(name)).length} processes`;
  return [
    { label: `${among}: drover check`, value: own, unit: "ms" },
    { label: `${among}: with the default checks too`, value: withDefaults, unit: "ms" },
    { label: `${among}: NHC from NHC_DIR`, value: nhc, unit: "ms" },
    { label: `${among}: Drover / NHC`, value: nhc && own / nhc, unit: "x", atMost },
  ];
}

export const check: Benchmark = {
  name: "check",
  rounds: 31,
  describe: (rounds) => `CPU of ${CHECKS} checks, median of ${rounds} runs`,
  needs: () => [],
  async measure({ dir, rounds, closers }) {
    copyFileSync("/bin/sleep", join(dir, SERVICE));
    new Background({ argv: [join(dir, SERVICE), "1d"] }, closers);
    const configuration = join(dir, "nhc.conf");
    const lines = nhcLines().map((line) => `* || ${line}\n`);
    writeFileSync(configuration, lines.join(""));
    const imported = runToEnd(drover(dir, "import", "nhc", configuration));
    const checkout = process.env.NHC_DIR;
    const programs = [
      droverCheck(join(dir, "alone"), imported, false),
      droverCheck(join(dir, "with-defaults"), imported, true),
      ...(checkout ? [nhcCheck(dir, configuration, resolve(checkout))] : []),
    ];
    const asItIs = compare(programs, rounds, 1);
    for (let count = 0; count < CROWD; count++) new Background({ argv: ["/bin/sleep", "1d"] }, closers);
    return [...asItIs, ...compare(programs, rounds)];
  },
};
