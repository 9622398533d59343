// The built-in rules, but for NVIDIA's codes. The first that matches counts. Only a certain fault is critical.

import { type BuiltInRule, HOUR, PASSING, UNTIL_REBOOT } from "./rule.ts";

// Jobs mount their own images on loop devices, and an empty optical or floppy drive fails every read.
const REAL_DISK = "(?!loop|nbd|sr\\d|fd\\d|zram)[\\w!-]+";
const BLOCK_LAYER = "(?:(?:blk_update_request|print_req_error|end_request): )?";
const anchored = (...choices: string[]): RegExp => new RegExp(`^(?:${choices.join("|")})`);

export function builtInRules(): BuiltInRule[] {
  return [
    {
      reason: "machine-check",
      summary: "uncorrected machine check",
      severity: "critical",
      lastsMs: UNTIL_REBOOT,
      pattern: anchored(
        "(?:mce: )?\\[Hardware Error\\]: CPU \\d+: Machine Check Exception: ",
        "\\{\\d+\\}\\[Hardware Error\\]: event severity: fatal",
      ),
    },
    {
      reason: "memory-uncorrected",
      summary: "uncorrected memory error",
      severity: "critical",
      lastsMs: UNTIL_REBOOT,
      pattern: anchored(
        "EDAC MC\\d+: \\d+ UE (?:[\\w-]+ ){0,8}on ",
        "(?:mce: )?Uncorrected hardware memory error in user-access",
        "Memory failure: 0x[\\da-f]+: recovery action for ",
      ),
    },
    {
      // Bit 61 of the status. Found by polling, it is often left over from before the boot.
      reason: "machine-check-logged",
      summary: "an uncorrected error was found in a machine check bank",
      severity: "warning",
      lastsMs: 24 * HOUR,
      pattern: /^(?:mce: )?\[Hardware Error\]: CPU \d+: Machine Check: \w+ Bank \d+: [abef][\da-f]{15}/,
    },
    {
      reason: "machine-check-corrected",
      summary: "corrected hardware error",
      severity: "warning",
      lastsMs: 24 * HOUR,
      count: 10,
      pattern: anchored(
        "(?:mce: )?\\[Hardware Error\\]: (?:Machine check events logged|CPU \\d+: Machine Check: |Corrected error)",
        "\\{\\d+\\}\\[Hardware Error\\]: event severity: corrected",
        "EDAC MC\\d+: \\d+ CE (?:[\\w-]+ ){0,8}on ",
      ),
    },
    {
      reason: "job-oom",
      summary: "a process met its cgroup's memory limit",
      severity: "info",
      lastsMs: PASSING,
      pattern: /^Memory cgroup out of memory: Kill(?:ed)? process \d/,
    },
    {
      reason: "oom",
      summary: "the node ran out of memory",
      severity: "warning",
      lastsMs: HOUR / 6,
      pattern: /^Out of memory(?: \(oom_kill_allocating_task\))?: Kill(?:ed)? process \d/,
    },
    {
      reason: "disk-failed",
      summary: "a disk has failed",
      severity: "critical",
      lastsMs: UNTIL_REBOOT,
      pattern: anchored(
        `${BLOCK_LAYER}critical medium error, dev ${REAL_DISK}, sector `,
        "nvme nvme\\d+: (?:Removing after probe failure|Disabling device after reset failure)",
      ),
    },
    {
      // One path of a multipath device gives these too.
      reason: "io-error",
      summary: "I/O error",
      severity: "warning",
      lastsMs: HOUR,
      pattern: anchored(
        `${BLOCK_LAYER}I/O error, dev ${REAL_DISK}, sector `,
        `Buffer I/O error on dev(?:ice)? ${REAL_DISK}, logical block `,
      ),
    },
    {
      reason: "read-only-remount",
      summary: "a file system stopped writing after an error",
      severity: "critical",
      lastsMs: UNTIL_REBOOT,
      pattern: anchored(
        `EXT[234]-fs \\(${REAL_DISK}\\): (?:error: )?[Rr]emounting filesystem read-only`,
        `BTRFS \\w+ \\(device ${REAL_DISK}(?::? state \\w+)?\\): forced readonly`,
        `XFS \\(${REAL_DISK}\\): (?:Corruption of in-memory data|Log I/O Error|(?:Metadata )?I/O Error).*Shutting down filesystem`,
        `XFS \\(${REAL_DISK}\\): Filesystem has been shut down due to log error`,
      ),
    },
    {
      reason: "filesystem-error",
      summary: "file system error",
      severity: "warning",
      lastsMs: 24 * HOUR,
      pattern: anchored(
        `EXT[234]-fs error \\(device ${REAL_DISK}\\)`,
        `XFS \\(${REAL_DISK}\\): Metadata (?:corruption|CRC error) detected`,
      ),
    },
    {
      // A slow file server hangs tasks on every node at once.
      reason: "hung-task",
      summary: "hung task",
      severity: "warning",
      lastsMs: HOUR / 6,
      pattern: /^INFO: task .{1,80}:\d+ blocked (?:in I\/O wait )?for more than \d+ seconds/,
    },
    {
      reason: "cpu-lockup",
      summary: "a CPU was stuck in the kernel",
      severity: "warning",
      lastsMs: HOUR,
      pattern: /^(?:(?:NMI )?watchdog: )?(?:BUG: soft lockup - CPU#\d|(?:CPU\d+: )?Watchdog detected hard LOCKUP)/,
    },
    {
      reason: "kernel-oops",
      summary: "the kernel met a bug",
      severity: "warning",
      lastsMs: UNTIL_REBOOT,
      pattern: /^(?:BUG: (?:unable to handle (?:kernel|page fault)|kernel NULL pointer)|kernel BUG at [\w./-]+:\d+!)/,
    },
    {
      reason: "pcie-fatal",
      summary: "fatal PCI Express error",
      severity: "warning",
      lastsMs: 24 * HOUR,
      pattern: /^[\w-]+ [\da-f:.]{12,}: (?:AER: +)?PCIe Bus Error: severity=Uncorrect(?:ed|able) \(Fatal\)/,
    },
    {
      ...IB_LINK_FLAP,
      pattern: anchored(
        "infiniband \\w+: (?:\\w+: )?Port: \\d+ Link DOWN",
        "mlx\\d_core [\\da-f:.]+ ib\\w+: Link down",
      ),
    },
    { ...IB_LINK_FLAP, program: "systemd-networkd", pattern: /^ib\w+: [Ll]ost carrier/ },
    {
      reason: "lustre-evicted",
      summary: "a Lustre server evicted this client",
      severity: "warning",
      lastsMs: HOUR,
      pattern: /^LustreError: (?:167-0: )?(?:[\w-]+: )?This client was evicted by /,
    },
    {
      reason: "lustre-bug",
      summary: "Lustre met a bug, and its thread is stopped",
      severity: "critical",
      lastsMs: UNTIL_REBOOT,
      pattern: /^(?:Lustre|LNet)Error: \d+:\d+:\([\w.-]+:\d+:\w+\(\)\) LBUG$/,
    },
    {
      reason: "nfs-not-responding",
      summary: "an NFS server did not answer",
      severity: "warning",
      lastsMs: PASSING,
      pattern: /^nfs: server \S+ not responding, /,
    },
  ];
}

const IB_LINK_FLAP = {
  reason: "ib-link-flap",
  summary: "an InfiniBand link went down",
  severity: "warning",
  lastsMs: 6 * HOUR,
  count: 3,
} as const;
