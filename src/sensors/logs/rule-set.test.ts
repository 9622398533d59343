import { describe, expect, test } from "vitest";
import { faultsOf } from "../../base/schema-faults.ts";
import { recordSieve } from "./kmsg.ts";
import { HOUR, UNTIL_REBOOT } from "./rule.ts";
import { RuleSet } from "./rule-set.ts";
import { siteRules } from "./rule-settings.ts";

const xid = (code: number, rest = "pid=7, name=a.out, Ch 08") => `NVRM: Xid (PCI:0000:3b:00): ${code}, ${rest}`;
const sxid = (rest: string) => `nvidia-nvswitch1: SXid (PCI:0000:c4:00.0): ${rest}`;
const withRules = (...rules: unknown[]) => new RuleSet(siteRules().parse(rules));

const LINES: [string, string][] = [
  ["machine-check critical", "mce: [Hardware Error]: CPU 3: Machine Check Exception: 5 Bank 4: be00000000800400"],
  ["machine-check critical", "{1}[Hardware Error]: event severity: fatal"],
  ["machine-check-logged warning", "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 4: a600000000020408"],
  ["machine-check-corrected warning", "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 5: 8c00004000010092"],
  ["machine-check-corrected warning", "mce: [Hardware Error]: Machine check events logged"],
  ["machine-check-corrected warning", "EDAC MC1: 1 CE memory read error on DIMM_A1 (channel:0 page:0x1 grain:32)"],
  ["memory-uncorrected critical", "EDAC MC1: 1 UE memory read error on DIMM_A1 (channel:0 page:0x1 grain:32)"],
  ["memory-uncorrected critical", "Memory failure: 0x3a2f1: recovery action for dirty LRU page: Recovered"],
  ["job-oom info", "Memory cgroup out of memory: Killed process 77 (a.out) total-vm:1kB"],
  ["oom warning", "Out of memory: Killed process 77 (a.out) total-vm:1kB"],
  ["io-error warning", "blk_update_request: I/O error, dev sda, sector 8 op 0x0:(READ)"],
  ["io-error warning", "Buffer I/O error on dev dm-0, logical block 0, async page read"],
  ["disk-failed critical", "critical medium error, dev nvme0n1, sector 8 op 0x0:(READ)"],
  ["read-only-remount critical", "EXT4-fs (sda2): Remounting filesystem read-only"],
  ["read-only-remount critical", "BTRFS info (device sda2: state EA): forced readonly"],
  ["read-only-remount critical", "XFS (dm-1): Filesystem has been shut down due to log error (0x2)."],
  ["filesystem-error warning", "EXT4-fs error (device sda2): ext4_lookup:1855: inode #2: comm ls: deleted inode"],
  ["hung-task warning", "INFO: task kworker/u8:2:311 blocked for more than 120 seconds."],
  ["cpu-lockup warning", "watchdog: BUG: soft lockup - CPU#4 stuck for 22s! [a.out:77]"],
  ["kernel-oops warning", "BUG: kernel NULL pointer dereference, address: 0000000000000008"],
  ["pcie-fatal warning", "pcieport 0000:00:03.1: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"],
  ["ib-link-flap warning", "mlx5_core 0000:3b:00.0 ib0: Link down"],
  ["lustre-evicted warning", "LustreError: 167-0: fs-OST0001-osc-ffff9: This client was evicted by fs-OST0001; in"],
  ["lustre-bug critical", "LustreError: 812:0:(osc_page.c:120:osc_page_delete()) LBUG"],
  ["nfs-not-responding warning", "nfs: server files not responding, still trying"],
  ["xid-79 critical", xid(79)],
  ["xid-79 critical", "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus."],
  ["xid-48 critical", "NVRM: Xid (0000:3b:00): 48, An uncorrectable double bit error"],
  ["xid-94 warning", "NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, pid=7, Contained: SM (0x1)"],
  ["xid-13 info", xid(13)],
  ["xid-31 info", xid(31)],
  ["xid-43 info", xid(43)],
  ["xid-199 warning", xid(199)],
  ["xid-149 critical", xid(149, "NETIR_LINK_EVT Fatal   XC0 i0 Link 08 (0x1)")],
  ["xid-149 warning", xid(149, "pid=7, name=a Fatal XC0 i0, NETIR_LINK_EVT Nonfatal XC0 i0 Link 08 (0x1)")],
  ["xid-154 critical", xid(154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)")],
  ["xid-154 info", xid(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)")],
  ["sxid-20034 critical", sxid("20034, Fatal, Link 30 LTSSM Fault Up")],
  ["sxid-12028 warning", sxid("12028, Non-fatal, Link 32 egress error")],
  ["sxid-11012 info", sxid("11012, Non-fatal, Link 2 single bit error")],
];

describe("the built-in rules", () => {
  const rules = new RuleSet();

  test.each(LINES)("%s: %s", (expected, text) => {
    const meaning = rules.match("kernel", text);
    expect(`${meaning?.reason} ${meaning?.severity}`).toBe(expected);
    expect(`3,1,1,-;${text}`).toMatch(recordSieve(rules.kernelBeginnings()));
  });

  test.each([
    "EXT4-fs (loop3): Remounting filesystem read-only",
    "I/O error, dev sr0, sector 0 op 0x0:(READ)",
    "EXT4-fs (sda2): re-mounted. Opts: errors=remount-ro",
    "EDAC MC0: Giving out device to module skx_edac",
    "[Hardware Error]: event severity: fatal",
    sxid("20034, Severity 1 Engine instance 30"),
  ])("pass over %s", (text) => expect(rules.match("kernel", text)).toBeUndefined());

  test("a fault's words count only at the start of one of the kernel's own messages", () => {
    for (const [, text] of LINES) {
      const crash = `${text.slice(0, 15)}[77]: segfault at 0 ip 0 sp 0 error 4 in ${text.slice(15)} ${text}[400000+1000]`;
      expect(rules.match("kernel", crash)).toBeUndefined();
      expect(rules.match("kernel", `audit: type=1400 name="${text}"`)).toBeUndefined();
      expect(rules.match("kernel", xid(13, `pid=7, name=${text}`))?.reason).toBe("xid-13");
      expect(rules.match("sshd", text)).toBeUndefined();
    }
  });
});

describe("a site's rules", () => {
  test("add, change, replace and switch off", () => {
    const rules = withRules(
      { reason: "GPFS", match: "^mmfs: .*unmounted", program: "*", severity: "Critical" },
      { reason: "xid-63", severity: "critical" },
      { reason: "hung-task", lasts: "2h", count: 3 },
      { reason: "oom", match: "^Out of memory.*slurmd" },
      { reason: "xid-79", enabled: "no" },
    );
    const critical = { severity: "critical", lastsMs: UNTIL_REBOOT };
    expect(rules.match("mmfsd", "mmfs: /gpfs unmounted")).toMatchObject({ reason: "gpfs", ...critical });
    expect(rules.match("kernel", xid(63))).toMatchObject(critical);
    const hung = rules.match("kernel", "INFO: task a:1 blocked for more than 120 seconds.");
    expect(hung).toMatchObject({ severity: "warning", lastsMs: 2 * HOUR, count: 3 });
    expect(rules.match("kernel", "Out of memory: Killed process 1 (slurmd)")?.reason).toBe("oom");
    expect(rules.match("kernel", "Out of memory: Killed process 1 (a.out)")).toBeUndefined();
    expect(rules.match("kernel", xid(79))).toBeUndefined();
  });

  test("a pattern that would run for ever is named, and the other rules go on", () => {
    const rules = withRules({ reason: "slow", match: "(a+)+$" });
    expect(rules.match("kernel", xid(79, `${"a".repeat(200)}!`))?.reason).toBe("xid-79");
    expect(rules.fault).toMatch(/rule slow takes too many steps/);
  });

  test.each([
    [[{ reason: "hung-tsk", enabled: false }], 'did you mean "hung-task"?'],
    [[{ reason: "xid79", enabled: false }], 'did you mean "xid-79"?'],
    [[{ reason: "mine", match: "(" }], "not a valid regular expression"],
    [[{ reason: "mine", match: "x|" }], "matches an empty line"],
    [[{ reason: "oom", lasts: "ever" }], "expected event, reboot, or a duration"],
    [[{ reason: "oom" }, { reason: "OOM" }], 'already called "oom"'],
    [[{ match: "x" }], '"reason" is missing'],
    [[{ severity: "info" }], '"reason" is missing'],
    [[null], "expected keys with values"],
  ])("%j is refused", (rules, cause) => expect(faultsOf(siteRules(), rules)[0]?.cause).toContain(cause));
});
