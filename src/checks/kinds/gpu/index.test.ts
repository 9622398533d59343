import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pciCard, stand, standInPrograms } from "../../../../test/support/fabric-stand.ts";
import { describeWith, needs, SAMPLES } from "../../../../test/support/peers.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { GpuReader } from "../../../sensors/node/gpu/gpu-reader.ts";

const CARD = pciCard("0000:1a:00.0", "10de", "030200");
const TWO_CARDS = { ...CARD, ...pciCard("0000:3b:00.0", "10de", "030200") };
const report = (body = "") =>
  `<?xml version="1.0" ?>\n<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu id="00000000:1A:00.0">
   <product_name>G1</product_name>${body}</gpu></nvidia_smi_log>\n`;
const nested = (path: string, value: string | number) =>
  path.split("/").reduceRight((inner, name) => `<${name}>${inner}</${name}>`, String(value));

function smi(xml: string, { links = "", text = xml } = {}) {
  const script = 'echo "$*" >>calls; case "$*" in "-q -x") cat xml ;; -q) cat text ;; "nvlink -s") cat links ;; esac';
  return standInPrograms({ "nvidia-smi": script }, { xml, text, links });
}
const gpu = (keys: object = {}, files: Record<string, string> = {}) =>
  stand({ check: "gpu", ...keys }, scratchDir(files));

test.each([
  ["ecc_errors/volatile/dram_uncorrectable", 2, "has had 2 uncorrected ECC errors (limit 0)"],
  ["ecc_errors/volatile/double_bit/total", 1, "has had 1 uncorrected ECC error (limit 0)"],
  ["remapped_rows/remapped_row_failure", "Yes", "has failed to remap a row of memory"],
  ["remapped_rows/remapped_row_pending", "Yes", "needs a reset to remap a row of memory"],
  ["retired_pages/double_bit_retirement/retired_count", 60, "has retired 60 pages of memory (limit 59)"],
  ["clocks_throttle_reasons/clocks_throttle_reason_hw_thermal_slowdown", "Active", "is slowed down by its hardware"],
  ["clocks_event_reasons/clocks_event_reason_hw_slowdown", "Active", "is slowed down by its hardware"],
  ["fabric/state", "In Progress", "has not joined the NVLink fabric"],
  ["gpu_recovery_action", "Reset", 'asks for the recovery action "Reset"'],
  ["temperature/gpu_temp", "Unknown Error", 'answers "Unknown Error" for temperature/gpu_temp'],
  ["fan_speed", "GPU is lost", 'answers "GPU is lost"'],
])("the default fails on %s: %s", async (path, value, expected) => {
  smi(report(nested(path, value)));
  expect(await gpu({ optional: true }, CARD).verdict()).toContain(`critical: GPU 0 (00000000:1A:00.0) ${expected}`);
});

test.each([
  ["ecc_errors/aggregate/dram_uncorrectable", 2],
  ["ecc_errors/volatile/dram_correctable", 900],
  ["remapped_rows/remapped_row_unc", 1],
  ["clocks_event_reasons/clocks_event_reason_sw_power_cap", "Active"],
  ["fan_speed", "Unknown Error"],
  ["processes/process_info", "<process_name>a & <b>\nGPU is lost </gpu></process_name><used_memory>1</used_memory>"],
])("%s: %j is no fault", async (path, value) => {
  smi(report(nested(path, value)));
  expect(await gpu().verdict()).toBe("ok: 1 GPU: G1");
});

test("GPUs are counted against the check and against the bus", async () => {
  smi(report());
  expect(await gpu({ count: 4 }).verdict()).toBe("critical: found 1 GPU (expected 4)");
  expect(await gpu({}, TWO_CARDS).verdict()).toBe(
    "critical: nvidia-smi lists 1 of 2 GPUs on the PCI bus, not 0000:3b:00.0",
  );
  expect(await gpu({ optional: true }, { ...TWO_CARDS, "dev/nvidia0": "" }).verdict()).toBe("ok: 1 GPU: G1");
});

describeWith([needs.root()], "as root outside a container", () => {
  test("the default also counts against the bus", async () => {
    smi(report());
    const files = { ...TWO_CARDS, "dev/nvidia0": "", "dev/nvidia1": "" };
    expect(await gpu({ optional: true }, files).verdict()).toMatch(/^critical: nvidia-smi lists 1 of 2/);
  });
});

test("without a GPU, neither the default nor the sensor starts nvidia-smi", async () => {
  const folder = smi(report());
  const { verdict, sample } = gpu({ optional: true });
  expect([await verdict(), await sample("gpu")]).toEqual(["ok: GPU: not present", undefined]);
  expect(existsSync(join(folder, "calls"))).toBe(false);
});

test("the sensor and the check share one run", async () => {
  const folder = smi(report());
  const { verdict, sample } = gpu({}, CARD);
  await Promise.all([verdict(0), sample("gpu")]);
  expect(readFileSync(join(folder, "calls"), "utf8")).toBe("-q -x\nnvlink -s\n");
});

const NO_DRIVER = "echo NVIDIA-SMI has failed; exit 9";
test.each([
  [NO_DRIVER, {}, {}, /^ok: GPU: not present/],
  [NO_DRIVER, { required: true }, {}, /^critical: nvidia-smi exited with status 9: NVIDIA-SMI has failed/],
  [NO_DRIVER, { optional: true }, CARD, /^critical: nvidia-smi exited with status 9/],
  ["echo 'Unable to determine the device handle for GPU0: Unknown Error'; exit 255", {}, {}, /^critical: .*GPU0: Unk/],
  ["echo Insufficient Permissions; exit 4", {}, CARD, /^unknown: .*Insufficient Permissions/],
  ["echo Insufficient Permissions; exit 4", { optional: true }, CARD, /^ok: not checked/],
  ["exec sleep 60", { timeout: "200ms" }, CARD, /^critical: nvidia-smi gave no answer within 200ms/],
  ["echo nonsense", {}, CARD, /^unknown: nvidia-smi printed "nonsense"/],
  ["echo '<nvidia_smi_log><gpu>'", {}, CARD, /^unknown: the XML from nvidia-smi is broken: unclosed tag/],
])("nvidia-smi does `%s`, with %j", async (script, keys, files, expected) => {
  standInPrograms({ "nvidia-smi": script });
  expect(await gpu(keys, files).verdict()).toMatch(expected);
});

test("the default passes in a container that was given no GPU", async () => {
  standInPrograms({ "nvidia-smi": "echo Failed to initialize NVML: Unknown Error; exit 255" });
  const root = scratchDir(CARD);
  symlinkSync("../../drivers/nvidia", join(root, "sys/bus/pci/devices/0000:1a:00.0/driver"));
  expect(await stand({ check: "gpu", optional: true }, root).verdict()).toMatch(/^ok: not checked/);
});

test("the fabric manager must run where it is asked for", async () => {
  smi(report());
  const running = { "proc/5/stat": `5 (nv-fabricmanage) S ${"0 ".repeat(18)}77 0 0\n` };
  expect(await gpu({ fabric_manager: true }, running).verdict()).toBe("ok: 1 GPU: G1");
  const other = { "proc/5/stat": `5 (sshd) S ${"0 ".repeat(18)}77 0 0\n` };
  expect(await gpu({ fabric_manager: true }, other).verdict()).toMatch(/^critical: nv-fabricmanager is not running/);
});

describeWith([needs.samples()], "recorded nvidia-smi", () => {
  const recorded = (name: string) => readFileSync(join(SAMPLES, "gpu", name), "utf8");
  const MIB = 2 ** 20;

  test("v11: a T4 in a slot of eight lanes", async () => {
    smi(recorded("nvidia-smi-q-x-tesla-t4.xml"));
    const { verdict, sample, machine } = gpu();
    expect(await verdict()).toBe("ok: 1 GPU: Tesla T4; GPU 0 uses 8 of its 16 PCIe lanes");
    expect(await sample("gpu")).toMatchObject({
      values: { count: 1 },
      instances: { 0: { temperature_celsius: 40, busy_percent: 0, power_watts: 26.78, memory_used_bytes: 1032 * MIB } },
    });
    expect(await sample("gpu-facts")).toMatchObject({ driver: "515.105.01" });
    expect(machine.shared(GpuReader).latest()?.[0]?.processes).toEqual([
      { pid: 675, memoryBytes: 22 * MIB },
      { pid: 5762, memoryBytes: 1005 * MIB },
    ]);
    expect(await gpu({ pcie_width: 16, max_temperature: 35 }).verdict()).toMatch(
      /^critical: .* is at 40 C \(limit 35 C\) and has a PCIe link of x8 \(minimum x16\)/,
    );
  });

  test.each([
    [
      "a100-sxm4-v12",
      "NVIDIA A100-SXM4-80GB",
      { celsius: 27, watts: 67.03, busyPercent: undefined, partitioned: true },
    ],
    ["rtx-4000-sff-ada-v13", "NVIDIA RTX 4000 SFF Ada Generation", { celsius: 38, watts: 8.81, busyPercent: 0 }],
  ])("%s", async (name, model, values) => {
    smi(recorded(`nvidia-smi-q-x-${name}.xml`));
    const { verdict, machine } = gpu({ pcie_width: 16 });
    expect(await verdict()).toBe(`ok: 1 GPU: ${model}`);
    expect(machine.shared(GpuReader).latest()).toMatchObject([values]);
  });

  test.each([
    ["nvidia-smi-q-535.161.08.out.0.valid.txt", /^critical: GPU 0 \(00000000:19:00.0\) .* because of the power brake/],
    ["orig_nvsmi8_output.txt", /^ok: 8 GPUs$/],
    ["bad_nvsmi8_output.txt", /^critical: GPU 0 .* has retired 65 pages .* GPU 1 .* needs a reset .*; and 2 more$/],
  ])("text is read where the XML is broken: %s", async (name, expected) => {
    smi("<?xml", { text: recorded(name) });
    expect(await gpu({ count: 8 }).verdict()).toMatch(expected);
  });

  test("a report that is cut short is unknown", async () => {
    smi(recorded("nvidia-smi-q-535.183.01.out.0.invalid.txt"));
    expect(await gpu().verdict()).toBe("unknown: nvidia-smi counts 8 GPUs but describes 1");
  });

  test("NVLinks", async () => {
    const good = recorded("good_nvlink_status.txt").replace("GPU 7", "GPU 0");
    smi(report(), { links: good });
    expect(await gpu({ nvlinks: 12 }).verdict()).toMatch(/^ok/);
    smi(report(), { links: good.replace("3: 25 GB/s", "3: <inactive>") });
    expect(await gpu({ nvlinks: 12 }).verdict()).toBe("critical: GPU 0 has 11 active NVLinks (minimum 12)");
    smi(report(), { links: good + recorded("bad_nvlink_status.txt") });
    expect(await gpu().verdict()).toBe("warning: GPU 6 has 0 active NVLinks (others of its model have 12)");
  });
});
