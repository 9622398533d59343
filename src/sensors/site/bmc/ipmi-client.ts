// A BMC over IPMI 2.0, through ipmitool. The usual poll is one process and one session.

import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Clock } from "../../../base/clock.ts";
import { describeFailure, runCommand } from "../../../base/command.ts";
import { passwordOf } from "../../../base/secret.ts";
import { parseEventList } from "../../ipmi/event-list.ts";
import { parseSensorTable, withLimits } from "../../ipmi/sensor-table.ts";
import type { BmcClient, BmcLog, BmcState, BmcTarget } from "./bmc-client.ts";

const DIVIDER = "drover-divider";
const POLL = ["chassis power status", "sdr elist", "sel info", "dcmi power reading"];
// Fetching the descriptions of the sensors takes far longer than reading them. They change with the firmware.
const KEEP_DESCRIPTIONS_MS = 6 * 3_600_000;

/** Undefined where the BMC does not measure it. */
export function parsePowerReading(text: string): number | undefined {
  const watts = /Instantaneous power reading: +(\d+) Watts/.exec(text)?.[1];
  return watts === undefined || /state is: +deactivated/.test(text) ? undefined : Number(watts);
}

export function parsePowerStatus(text: string): boolean | undefined {
  const state = /Chassis Power is (on|off)/.exec(text)?.[1];
  return state === undefined ? undefined : state === "on";
}

export class IpmiClient implements BmcClient {
  private readonly descriptions: string;
  private readonly script: string;
  private describedAt: number | undefined;
  private logInfo = "";

  /** `folder` is for files that can be made again. */
  constructor(
    private readonly target: BmcTarget,
    private readonly folder: string,
    private readonly clock: Clock,
  ) {
    this.descriptions = join(folder, `${target.node}.sdr`);
    this.script = join(folder, `${target.node}.commands`);
  }

  async readState(): Promise<BmcState> {
    const { describedAt } = this;
    const now = this.clock.monotonic();
    const current = describedAt !== undefined && now - describedAt < KEEP_DESCRIPTIONS_MS;
    // A BMC that fails to answer may come back with other firmware.
    this.describedAt = undefined;
    if (!current) await this.prepare();
    const output = await ipmitool(this.target, ["-S", this.descriptions, "exec", this.script], DIVIDER);
    const [power = "", sensors = "", logInfo = "", draw = ""] = output.split(DIVIDER);
    const gauges = await withLimits(parseSensorTable(sensors), () =>
      ipmitool(this.target, ["-S", this.descriptions, "sensor"]),
    );
    this.describedAt = current ? describedAt : now;
    this.logInfo = logInfo;
    return { poweredOn: parsePowerStatus(power), watts: parsePowerReading(draw), gauges };
  }

  async readLog(known: string | undefined): Promise<BmcLog | undefined> {
    const version = this.logInfo.match(/^(Entries|Last Add Time|Last Del Time).*/gm)?.join();
    if (version !== undefined && version === known) return undefined;
    const entries = parseEventList(await ipmitool(this.target, ["-S", this.descriptions, "sel", "elist"]));
    // ipmitool reports success when the BMC stops answering half-way.
    const whole = entries.length >= Number(/^Entries *: (\d+)/m.exec(this.logInfo)?.[1]);
    return { entries, version: whole ? version : undefined };
  }

  private async prepare(): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(this.script, POLL.map((command) => `${command}\necho ${DIVIDER}\n`).join(""));
    await rm(this.descriptions, { force: true });
    await ipmitool(this.target, ["sdr", "dump", this.descriptions]);
  }
}

/** Output that holds `enough` is good whatever the exit status: not every BMC knows every command. */
export async function ipmitool(target: BmcTarget, words: readonly string[], enough?: string): Promise<string> {
  const { host, port = 623, user, cipher, privilege = "user", timeout } = target;
  const login = ["-I", "lanplus", "-H", host, "-p", String(port), "-U", user, "-E", "-L", privilege.toUpperCase()];
  const suite = cipher === undefined ? [] : ["-C", String(cipher)];
  const env = { IPMITOOL_PASSWORD: passwordOf(target), LC_ALL: "C", TZ: "UTC" };
  const options = { timeoutMs: timeout, env, maxOutputBytes: 8 << 20 };
  const result = await runCommand(["ipmitool", ...login, ...suite, ...words], options);
  if (result.kind === "exited" && (result.status === 0 || (enough !== undefined && result.stdout.includes(enough)))) {
    return result.stdout;
  }
  const failure = describeFailure("ipmitool", result);
  const advice = failure.includes("Unable to establish") ? "; check the host, user, password and cipher" : "";
  throw new Error(`${host}: ${failure}${advice}`);
}
