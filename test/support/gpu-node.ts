// The files and programs of a made-up GPU node, with something of each kind of hardware that the agent reads.

import { pciCard, standInPrograms } from "./fabric-stand.ts";
import { scratchDir } from "./scratch.ts";

const CPU = "sys/devices/system/cpu";

function under(folder: string, files: Record<string, string | number>): Record<string, string> {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, `${text}\n`]));
}

function gpu(bus: string, busy: number, uncorrected: number): string {
  return `<gpu id="00000000:${bus}:00.0"><product_name>NVIDIA A100-SXM4-80GB</product_name><serial>16500${bus}</serial>
    <pci><pci_gpu_link_info><link_widths><current_link_width>16x</current_link_width></link_widths></pci_gpu_link_info></pci>
    <utilization><gpu_util>${busy} %</gpu_util></utilization><clocks><sm_clock>1410 MHz</sm_clock></clocks>
    <fb_memory_usage><total>81920 MiB</total><used>${busy * 512} MiB</used></fb_memory_usage>
    <temperature><gpu_temp>${30 + busy / 2} C</gpu_temp></temperature>
    <power_readings><power_draw>${60 + 3 * busy} W</power_draw></power_readings>
    <remapped_rows><remapped_row_corr>0</remapped_row_corr></remapped_rows>
    <ecc_errors><volatile><dram_correctable>0</dram_correctable><dram_uncorrectable>${uncorrected}</dram_uncorrectable></volatile></ecc_errors></gpu>`;
}

const thread = (id: number) =>
  under(`${CPU}/cpu${id}`, {
    "topology/physical_package_id": id % 2,
    "topology/thread_siblings_list": `${id % 4},${(id % 4) + 4}`,
    "cpufreq/scaling_cur_freq": 2_400_000,
  });

/** Gives its root. GPU 1 has uncorrected errors, and one temperature is impossible. */
export function gpuNode(): string {
  const log = { critical_warning: 0, available_spare: 100, percentage_used: 7, media_errors: 0 };
  const smart = { smartctl: {}, smart_status: { passed: true }, temperature: { current: 38 } };
  standInPrograms(
    {
      "nvidia-smi": 'if [ "$1" = -q ]; then cat gpus; fi',
      smartctl: "cat disk",
      chronyc: "echo 7F7F0101,,10,1798178631.1,0.000420000,0.0,0.0,0.000,0.000,0.000,0.0,0.0,0.0,Normal",
    },
    {
      gpus: `<?xml version="1.0" ?>\n<nvidia_smi_log><attached_gpus>2</attached_gpus>${gpu("17", 96, 0)}${gpu("65", 0, 2)}</nvidia_smi_log>\n`,
      disk: JSON.stringify({ ...smart, nvme_smart_health_information_log: log }),
    },
  );
  const port = { phys_state: "5: LinkUp", rate: "200 Gb/sec (4X HDR)", link_layer: "InfiniBand" };
  const counters = { symbol_error: 0, link_downed: 0, port_rcv_data: 0, port_xmit_data: 0, port_xmit_discards: 0 };
  const target = "osc/scratch-OST0000-osc-ffff9c5e3a7d1000";
  return scratchDir({
    ...Object.assign({}, ...Array.from({ length: 8 }, (_, id) => thread(id))),
    ...under(CPU, { online: "0-7" }),
    ...under("sys/devices/system/edac/mc/mc0", { ce_count: 12, ue_count: 0 }),
    ...under("sys/class/hwmon/hwmon0", { name: "k10temp", temp1_label: "Tctl", temp1_input: 61_500 }),
    ...under("sys/class/hwmon/hwmon1", { name: "nct6779", temp1_input: 127_000, fan1_input: 5400 }),
    ...under("sys/class/infiniband/mlx5_0/ports/1", { ...port, state: "4: ACTIVE" }),
    ...under("sys/class/infiniband/mlx5_0/ports/1/counters", counters),
    ...under("sys/class/net/eno1", { operstate: "up", mtu: 9000, speed: 25_000, carrier_changes: 2 }),
    ...under(`proc/fs/lustre/${target}`, { state: "current_state: FULL\nstate_history:", active: 1 }),
    ...pciCard("0000:17:00.0", "10de", "030200"),
    ...pciCard("0000:65:00.0", "10de", "030200"),
    ...under("proc", {
      "self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:9 / /home rw - nfs4 files:/home rw",
      "self/mountstats":
        "device files:/home mounted on /home with fstype nfs4 statvers=1.1\n\txprt:\ttcp 832 0 1 0 11 100 100 0 900 0\n" +
        "\tper-op statistics\n\t        READ: 50 50 0 2000 90000 6 70 80 0",
      "sys/kernel/random/boot_id": "5d1c7a52-0000-4000-8000-000000000001",
      meminfo: "MemTotal: 536870912 kB\nMemFree: 300000000 kB\nMemAvailable: 400000000 kB",
      loadavg: "6.10 5.90 5.20 7/900 4242",
      uptime: "864000.00 100.00",
    }),
    "sys/class/nvme/nvme0/state": "live\n",
    "dev/nvme0": "",
    "dev/kmsg": "",
    "run/chrony/chronyd.pid": "",
    "home/.keep": "",
  });
}
