// One NUMA node short of memory: its kswapd thread has used far more CPU time than the others.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { count, duration } from "../../../base/config-values.ts";
import { formatDuration } from "../../../base/units.ts";
import { type CheckKind, checkKind, critical, ok } from "../../check-kind.ts";

// The 14th and 15th fields are user and system time, in hundredths of a second.
const KSWAPD_STAT = /^\d+ \(kswapd\d+\) (?:\S+ ){11}(\d+) (\d+)/;

export const kswapdCheck: CheckKind = checkKind(
  "kswapd",
  () => ({ max_cpu_time: duration, max_ratio: count }),
  ({ max_cpu_time: limit, max_ratio }) => ({
    pace: { everyMs: 60_000 },
    start({ machine }) {
      const proc = join(machine.root, "proc");
      const seconds = (pid: string): number => {
        const [, user, system] = KSWAPD_STAT.exec(readFileSync(join(proc, pid, "stat"), "utf8")) ?? [];
        return Math.floor((Number(user) + Number(system)) / 100);
      };
      // These threads last until the next boot.
      const pids = readdirSync(proc).filter(
        (pid) => /^\d+$/.test(pid) && /^kswapd\d+$/.test(machine.processes.inspect(pid)?.comm ?? ""),
      );
      return () => {
        if (pids.length < 2) return ok("fewer than two kswapd threads are in sight");
        const times = pids.map(seconds);
        const [least, most] = [Math.min(...times) * 1000, Math.max(...times) * 1000];
        const seen = `kswapd threads have used from ${formatDuration(least)} to ${formatDuration(most)} of CPU time`;
        const allowed = least === 0 ? limit / 2 : limit;
        if (most > allowed) return critical(`${seen} (limit ${formatDuration(allowed)})`);
        return least > 0 && Math.floor(most / least) > max_ratio
          ? critical(`${seen} (limit ${max_ratio} to 1)`)
          : ok(seen);
      };
    },
  }),
);
