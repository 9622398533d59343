import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { describeWith, needs, SAMPLES } from "../../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";
import { CheckRunner } from "../../check-runner.ts";
import { checkList } from "../../definitions.ts";
import { SensedNode } from "../../sensed-node.ts";

type Files = Record<string, string>;

/** One check on a node. Each `run` changes some files, lets time pass, and gives the verdict. */
function watch(check: object, files: Files | string) {
  const root = typeof files === "string" ? files : scratchDir(files);
  const clock = new ManualClock();
  const node = new SensedNode({ root, clock, commands: { kind: "refuse" } });
  onTestFinished(() => node.machine.close());
  const [definition] = checkList.parse([{ id: "x", ...check }]);
  if (!definition) throw new Error("no check");
  const runner = new CheckRunner(definition, node);
  const sample = async (group: string) => {
    let published: unknown;
    const sensor = node.sensors.find(({ name }) => name === group);
    await sensor?.sample?.({
      publish: (_, payload) => {
        published = payload;
      },
    });
    return published;
  };
  const run = async (changes: Files = {}, ms = 60_000) => {
    writeTree(root, changes);
    await clock.advance(ms);
    await node.sampleFor([definition]);
    const { status, message } = await runner.run();
    return `${status}: ${message}`;
  };
  return { run, sample, clear: () => runner.clear() };
}

/** Puts a program on the path that prints `output`. Gives functions to change that, and to read its arguments. */
function standIn(program: string, output: string) {
  const folder = scratchDir({ output, calls: "" });
  writeTree(folder, { [program]: `#!/bin/sh\necho "$*" >>${folder}/calls\n/bin/cat ${folder}/output\n` });
  chmodSync(join(folder, program), 0o755);
  vi.stubEnv("PATH", `${folder}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    prints: (text: string) => writeTree(folder, { output: text }),
    calls: () => readFileSync(join(folder, "calls"), "utf8"),
  };
}

const under = (folder: string, files: Record<string, string | number>): Files =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, `${text}\n`]));

test.each(["temperature", "fan", "ecc", "smart", "clock"])("%s passes without the hardware", async (check) => {
  const node = watch({ check }, {});
  expect(await node.run()).toMatch(/^ok: .*: not present$/);
  expect(await node.sample(check)).toBeUndefined();
});

describe("temperatures and fans", () => {
  const board = {
    ...under("sys/class/hwmon/hwmon0", { name: "k10temp", temp1_label: "Tctl", temp1_input: 48_000 }),
    ...under("sys/class/hwmon/hwmon1", {
      name: "nct",
      temp1_input: 110_000,
      temp1_crit: 0,
      temp15_input: 3_892_313_987,
    }),
    ...under("sys/class/hwmon/hwmon1", { fan1_input: 900, fan1_min: 1000, fan2_input: 0, fan2_min: 0 }),
    ...under("sys/class/hwmon/hwmon2", { name: "drivetemp", temp1_input: 30_000 }),
  };
  const fault = "sensor fault: nct/temp15 reads an impossible 3892314 C";

  test.each([
    [{ check: "temperature" }, `ok: hottest of 2: nct/temp1 is 110 C; ${fault}`],
    [{ check: "temperature", max_celsius: 85 }, "warning: nct/temp1 is 110 C (limit 85 C)"],
    [{ check: "temperature", max_celsius: 120 }, `warning: ${fault}`],
    [{ check: "temperature", sensors: "k10temp/*", max_celsius: 85 }, "ok: hottest of 1: k10temp/Tctl is 48 C"],
    [{ check: "temperature", sensors: "*tctl", max_celsius: 45 }, "critical: k10temp/Tctl is 48 C (limit 45 C)"],
    [{ check: "temperature", sensors: "*tctl", warn_celsius: 45 }, "warning: k10temp/Tctl is 48 C (limit 45 C)"],
    [{ check: "temperature", sensors: "nct/temp15", max_celsius: 85 }, `unknown: ${fault}`],
    [
      { check: "temperature", sensors: "cpu" },
      'unknown: no temperature sensor "cpu" gives a reading; these do: k10temp/Tctl, nct/temp1',
    ],
    [{ check: "temperature", source: "ipmi" }, "unknown: no temperature sensor can be read: there is no /dev/ipmi0"],
    [{ check: "fan" }, "warning: nct/fan1 is 900 RPM (minimum 1000 RPM)"],
    [{ check: "fan", sensors: "nct/fan2", min_rpm: 500 }, "critical: nct/fan2 is 0 RPM (minimum 500 RPM)"],
    [{ check: "fan", count: 2 }, "critical: 1 fan turning (minimum 2)"],
  ])("%j", async (check, verdict) => {
    expect(await watch(check, board).run()).toBe(verdict);
  });

  test("an impossible reading is not published as a temperature", async () => {
    expect(await watch({ check: "fan" }, board).sample("temperature")).toEqual({
      instances: {
        "k10temp/Tctl": { value_celsius: 48 },
        "nct/temp1": { value_celsius: 110 },
        "nct/temp15": { sensor_fault: 1 },
      },
    });
  });

  test("without hwmon the BMC is asked, once for the check and the sensors", async () => {
    const ipmitool = standIn("ipmitool", "Inlet | 04h | ok | 7.1 | 41 degrees C\nFan1 | 30h | ok | 7.1 | 5040 RPM\n");
    const node = watch({ check: "temperature", sensors: "Inlet", max_celsius: 35 }, { "dev/ipmi0": "" });
    expect(await node.run()).toBe("critical: Inlet is 41 C (limit 35 C)");
    expect(await node.sample("fan")).toEqual({ instances: { Fan1: { value_rpm: 5040 } } });
    expect(ipmitool.calls()).toBe("sdr elist\n");
    ipmitool.prints("what?");
    expect(await node.run()).toBe('unknown: ipmitool listed no sensors: "what?"');
  });
});

describe("cpu", () => {
  const CPU = "sys/devices/system/cpu";
  const thread = (id: number, socket: number, siblings: string) =>
    under(`${CPU}/cpu${id}/topology`, { physical_package_id: socket, thread_siblings_list: siblings });
  const cpus = { ...thread(0, 0, "0,2"), ...thread(1, 1, "1,3"), ...thread(2, 0, "0,2"), ...thread(3, 1, "1,3") };

  test("counts what is online", async () => {
    const check = { check: "cpu", sockets: 2, cores: 2, threads: 4, hyperthreading: true };
    const node = watch(check, { ...cpus, ...under(CPU, { online: "0-3" }) });
    expect(await node.run()).toBe("ok: 2 sockets, 2 cores, 4 threads");
    expect(await node.run(under(CPU, { online: "0-1", "cpu2/online": 0, "cpu3/online": 0 }))).toBe(
      "critical: 2 threads online (expected 4); hyper-threading is off (expected on)",
    );
  });

  test("a slow clock counts under load only, and once confirmed it outlasts the load", async () => {
    const at = (busy: number, idle: number, kilohertz: number) => ({
      "proc/stat": `cpu  ${busy} 0 0 ${idle} 0 0 0 0\ncpu0 1\n`,
      ...under(CPU, { "cpu0/cpufreq/scaling_cur_freq": kilohertz }),
    });
    const node = watch({ check: "cpu", min_clock: "2GHz" }, cpus);
    const slow = "critical: the CPUs ran at 800 MHz under load (minimum 2000 MHz)";
    expect(await node.run(at(0, 0, 800_000))).toMatch(/^ok/);
    expect(await node.run(at(100, 0, 800_000))).toBe(slow);
    expect(await node.run(at(100, 100, 800_000))).toMatch(/^ok/);
    await node.run(at(200, 100, 800_000));
    await node.run(at(300, 100, 800_000));
    expect(await node.run(at(300, 200, 900_000))).toBe(slow);
    expect(await node.run(at(400, 200, 2_500_000))).toMatch(/^ok/);
  });

  test("throttling is a share of the time", async () => {
    const throttled = (ms: number) =>
      under(`${CPU}/cpu3/thermal_throttle`, { package_throttle_count: ms / 100, package_throttle_total_time_ms: ms });
    const node = watch({ check: "cpu", max_throttled: "5%" }, { ...cpus, ...throttled(0) });
    expect(await node.run()).toMatch(/^unknown: there is no reading clockspeed.throttled_percent/);
    expect(await node.run(throttled(6000))).toBe("critical: heat slowed a socket down for 10% of the time (limit 5%)");
    expect(await node.run()).toMatch(/^ok/);
  });
});

test("ecc: corrected errors count for a day, uncorrected ones until a person clears them", async () => {
  const edac = (files: Record<string, string | number>) => under("sys/devices/system/edac/mc/mc0", files);
  const dimm = { "dimm3/dimm_label": "A3", "dimm3/dimm_ce_count": 9 };
  const node = watch(
    { check: "ecc", max_corrected_per_day: 9 },
    edac({ ce_count: 100, ue_count: 0, seconds_since_reset: 100 * 86_400, ...dimm }),
  );
  expect(await node.run()).toBe("ok: 0 uncorrected memory errors, 1 corrected memory error in a day");
  await node.sample("ecc");
  expect(await node.run(edac({ ce_count: 112 }))).toBe(
    "critical: 13 corrected memory errors in a day (limit 9), most on A3",
  );
  expect(await node.sample("ecc")).toMatchObject({ values: { corrected_per_second: 0.2 } });
  expect(await node.run({}, 86_400_000)).toMatch(/^ok/);
  expect(await node.run(edac({ ue_count: 1 }))).toBe("critical: 1 uncorrected memory error (limit 0)");
  node.clear();
  expect(await node.run()).toMatch(/^ok/);
  expect(await node.run(edac({ ue_count: 2 }))).toMatch(/^critical: 1 uncorrected/);
  expect(await node.run(edac({ ue_count: "N/A" }))).toMatch(/^unknown: .*ue_count holds "N\/A"/);
});

const DISK = { "sys/block/sda/device/vendor": "ATA     \n", "dev/sda": "" };

test("smart: a failing disk stays failing while it sleeps, and is not woken", async () => {
  const said = (string: string) => JSON.stringify({ smartctl: { messages: [{ string }] } });
  const smartctl = standIn("smartctl", said("DELL or MegaRaid controller"));
  const node = watch({ check: "smart" }, DISK);
  expect(await node.run()).toBe("ok: 0 healthy disks; not read: sda: DELL or MegaRaid controller");
  expect(await watch({ check: "smart", devices: "/dev/sda" }, DISK).run()).toMatch(/^unknown: sda: DELL/);
  expect(await watch({ check: "smart", devices: "nvme0n1" }, DISK).run()).toBe("critical: nvme0 is missing");
  smartctl.prints('{"smartctl":{},"smart_status":{"passed":false}}');
  expect(await node.run()).toBe("critical: sda: it fails its own health test");
  smartctl.prints(said("Device is in STANDBY mode, exit(2)"));
  expect(await node.run()).toBe("critical: sda: it fails its own health test");
  smartctl.prints(said("Read Device Identity failed"));
  expect(await node.run()).toBe("unknown: sda: Read Device Identity failed");
  smartctl.prints("{");
  expect(await node.run()).toBe(`unknown: sda: smartctl's output cannot be read: "{"`);
  expect(smartctl.calls()).toContain("--nocheck=standby --device=sat");
});

describeWith([needs.program("smartctl")], "the real smartctl", () => {
  test("takes the options, and a file is no disk", async () => {
    // Asked for the power mode of a file, smartctl gives a different answer now and then.
    expect(await watch({ check: "smart" }, DISK).run()).toMatch(
      /^ok: 0 healthy disks; not read: sda: .*(POWER MODE|Device is in \w+ mode|failed)/,
    );
  });
});

const chrony = (lag: string, leap: string) =>
  `7F7F0101,,10,1798178631.1,${lag},0.0,0.0,0.000,0.000,0.000,0.0,0.0,0.0,${leap}\n`;
const SIGNS: Files = {
  chronyc: "run/chrony/x",
  ntpq: "etc/ntp.conf",
  timedatectl: "run/systemd/units/invocation:systemd-timesyncd.service",
};

test.each([
  ["chronyc", chrony("2.500000000", "Normal"), "critical: the clock is 2.5s behind, says chronyd (limit 0.5s)"],
  ["chronyc", chrony("0.000000000", "Not synchronised"), "warning: chronyd is not synchronised"],
  ["chronyc", "506 Cannot talk to daemon\n", 'unknown: chronyc gives no offset: "506 Cannot talk to daemon"'],
  ["ntpq", "leap=00, offset=-1.250\n", "ok: the clock is 0.00125s ahead, says ntpd"],
  ["ntpq", "leap=11, offset=0.000\n", "warning: ntpd is not synchronised"],
  [
    "timedatectl",
    "  Offset: -1min 2.5s\nPacket count: 10\n",
    "critical: the clock is 62.5s ahead, says systemd-timesyncd (limit 0.5s)",
  ],
  ["timedatectl", "Packet count: 0\n", "warning: systemd-timesyncd is not synchronised"],
])("clock: %s prints %j", async (program, output, verdict) => {
  standIn(program, output);
  expect(await watch({ check: "clock", max_offset: "500ms" }, { [SIGNS[program] ?? ""]: "" }).run()).toBe(verdict);
});

describeWith([needs.samples()], "third parties' hardware", () => {
  test.each([
    [{ check: "cpu", sockets: 1, cores: 4, threads: 8 }, "ok: 1 socket, 4 cores, 8 threads"],
    [{ check: "ecc" }, "critical: 5 uncorrected memory errors (limit 0)"],
    [{ check: "temperature" }, "ok: hottest of 7: mt7996_phy0_2/temp1 is 57 C"],
    [{ check: "fan" }, "ok: slowest of 1: nct6779/fan2 is 1098 RPM"],
  ])("%j", async (check, verdict) => {
    expect(await watch(check, `${SAMPLES}/procfs/node1`).run()).toBe(verdict);
  });

  test("the clock speed comes from /proc/cpuinfo where there is no cpufreq", async () => {
    const readings = await watch({ check: "fan" }, `${SAMPLES}/procfs/node1`).sample("clockspeed");
    expect(readings).toEqual({ values: { mean_hertz: 800_024_000, min_hertz: 799_989_000, max_hertz: 800_083_000 } });
  });

  test.each([
    ["HGST_HUS724020ALE640_28", "ok: 1 healthy disk"],
    ["HITACHI_H109060SESUN600G_10", "ok: 1 healthy disk"],
    ["SAMSUNG_MZQLB1T9HAJR-00007_19", "ok: 1 healthy disk"],
    ["cache_slot2_bad_smartdata-nvme3", "critical: sda: temperature 52 C (limit 50 C)"],
    ["ST3500418AS_11", "critical: sda: reallocated sectors 1 (limit 0)"],
    ["SEAGATE_ST373453LC_26", "critical: sda: reallocated sectors 260 (limit 0); sda: media errors 536 (limit 0)"],
    ["learn_bad_nvme9-nvme9", "critical: sda: 0% of its spare blocks are left (minimum 11%)"],
    ["learn_missing_smartdata-nvme7", "unknown: sda: Read NVMe SMART/Health Information failed: NVMe Status 0x06"],
  ])("%s", async (file, verdict) => {
    standIn("smartctl", readFileSync(`${SAMPLES}/smart/${file}.json`, "utf8"));
    const check = { check: "smart", max_reallocated: 0, max_media_errors: 0, max_celsius: 50 };
    expect(await watch(check, DISK).run()).toBe(verdict);
  });
});
