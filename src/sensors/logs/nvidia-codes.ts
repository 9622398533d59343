// What NVIDIA's Xid (GPU) and SXid (NVSwitch) codes mean. The levels follow the action in NVIDIA's Xid catalogue:
// critical where the GPU needs a reset, and a passing event where restarting the application is enough.

import { HOUR, KERNEL, type Meaning, PASSING, UNTIL_REBOOT } from "./rule.ts";

type Level = Pick<Meaning, "severity" | "lastsMs">;
type Codes = Readonly<Record<number, string>>;

const BROKEN: Level = { severity: "critical", lastsMs: UNTIL_REBOOT };
const SUSPECT: Level = { severity: "warning", lastsMs: 24 * HOUR };
const NOTABLE: Level = { severity: "warning", lastsMs: PASSING };
const HARMLESS: Level = { severity: "info", lastsMs: PASSING };

const XIDS: readonly (readonly [Level, Codes])[] = [
  [
    BROKEN,
    {
      46: "the GPU stopped processing",
      48: "double-bit ECC error",
      54: "auxiliary power is not connected",
      62: "the GPU's micro-controller halted",
      64: "a memory row could not be remapped",
      74: "NVLink error",
      79: "the GPU has fallen off the bus",
      95: "uncontained memory error",
      110: "security fault",
      119: "the GPU's firmware does not answer",
      120: "error in the GPU's firmware",
      136: "link training failed",
      140: "unrecovered ECC error",
      143: "the GPU could not be initialised",
      155: "NVLink error",
      158: "fatal timeout",
    },
  ],
  [
    SUSPECT,
    {
      63: "a memory row awaits remapping",
      92: "many single-bit ECC errors",
      94: "contained memory error",
      // The catalogue asks for a reset, but an application's kernel can cause it.
      109: "context switch timeout",
      156: "part of the GPU awaits retirement",
      157: "part of the GPU could not be retired",
      161: "a memory channel could not be retired",
    },
  ],
  [
    HARMLESS,
    {
      8: "an application's work timed out",
      11: "an application's commands were invalid",
      13: "an application's GPU code failed",
      25: "an application's commands were invalid",
      31: "an application used a bad GPU address",
      32: "an application's commands were invalid",
      43: "an application was stopped after its error",
      45: "an application's work was cleaned up",
      69: "an application's commands were invalid",
      106: "test message",
      107: "test message",
      121: "corrected error on the link to the CPU",
      137: "an application's NVLink access was refused",
    },
  ],
];

const CORRECTED_SXIDS = [
  11012, 11021, 11022, 11023, 12021, 12023, 15008, 15011, 19049, 19055, 19057, 19059, 19062, 19065, 19068, 19071, 24001,
  24002, 24003,
];
const SXID_UNHANDLED_INTERRUPT = 10003;
const SXID_TOO_HOT = 10004;
const SXID_COOL_AGAIN = 10005;

// The code comes before `name=`, which a job chooses.
const XID = /^NVRM: Xid \((?:PCI:)?[\da-fA-F:.]+(?: GPU-I:\d+)?(?: GPU-CI:\d+)?\): (\d{1,3}),/;
const OFF_THE_BUS = /^NVRM: (?:GPU (?:at )?[\da-f:.]+(?:: GPU)? has|The NVIDIA GPU [\da-f:.]+ .*) fallen off the bus/;
// Each is longer than a process name can be.
const NVLINK_FATAL = / Fatal +XC[01] +i\d+ +Link /;
const RESET_ASKED = / to 0x\w+ \((?:GPU Reset Required|Node Reboot Required|Drain and Reset)\)/;
// An SXid goes on in lines of `Severity` and `Data`, which say nothing new.
const SXID = /^nvidia-nvswitch\d+: SXid \(PCI:[\da-fA-F:.]+\): (\d{5}), (?!Severity|Data)(Fatal)?/;
const FABRIC_MANAGER_SXID = /^detected NVSwitch (?:non-fatal|(fatal)) error (\d{5}) /;

export const FABRIC_MANAGER = "nv-fabricmanager";
export const NVIDIA_BEGINNINGS = ["NVRM: ", "nvidia-nvswitch\\d+: SXid"];
export const NVIDIA_REASON = /^(?:xid-[1-9]\d{0,2}|sxid-\d{5})$/;

export function nvidiaMeaning(program: string, text: string): Meaning | undefined {
  if (program === FABRIC_MANAGER) {
    const [, fatal, code] = FABRIC_MANAGER_SXID.exec(text) ?? [];
    return code === undefined ? undefined : sxid(Number(code), fatal !== undefined);
  }
  if (program !== KERNEL) return undefined;
  if (text.startsWith("NVRM: ")) {
    const code = XID.exec(text)?.[1];
    if (code !== undefined) return xid(Number(code), text);
    return OFF_THE_BUS.test(text) ? xid(79, text) : undefined;
  }
  const match = text.startsWith("nvidia-nvswitch") ? SXID.exec(text) : null;
  return match ? sxid(Number(match[1]), match[2] !== undefined) : undefined;
}

function xid(code: number, text: string): Meaning {
  const meaning = (level: Level, what: string): Meaning => ({
    ...level,
    reason: `xid-${code}`,
    summary: `Xid ${code}, ${what}`,
  });
  if (code >= 144 && code <= 150) return meaning(NVLINK_FATAL.test(text) ? BROKEN : NOTABLE, "NVLink error");
  if (code === 154) return meaning(RESET_ASKED.test(text) ? BROKEN : HARMLESS, "the GPU's recovery action changed");
  for (const [level, codes] of XIDS) {
    const what = codes[code];
    if (what !== undefined) return meaning(level, what);
  }
  return meaning(NOTABLE, "GPU error");
}

/** Whether most codes are fatal depends on the port, so the driver's own word decides. */
function sxid(code: number, fatal: boolean): Meaning {
  const meaning = (level: Level, what: string): Meaning => ({
    ...level,
    reason: `sxid-${code}`,
    summary: `SXid ${code}, ${what}`,
  });
  if (fatal || code === SXID_UNHANDLED_INTERRUPT) return meaning(BROKEN, "fatal NVSwitch error");
  if (code === SXID_TOO_HOT) return meaning(SUSPECT, "an NVSwitch is too hot");
  if (code === SXID_COOL_AGAIN) return meaning(HARMLESS, "an NVSwitch has cooled down");
  if (CORRECTED_SXIDS.includes(code)) return meaning(HARMLESS, "corrected ECC error in an NVSwitch");
  return meaning(NOTABLE, "NVSwitch error");
}
