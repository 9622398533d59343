import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, existsSync, mkdirSync, openSync, symlinkSync } from "node:fs";
import { machine } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { describeWith, needs, SAMPLES } from "../../../../test/support/peers.ts";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { eventually } from "../../../../test/support/wait.ts";
import { VERSION } from "../../../base/package.ts";
import { INVENTORY, type InventoryWishes } from "../../../contracts/inventory-reading.ts";
import { readInventory } from "./read.ts";

const BASE = {
  "proc/uptime": "9000.1 100.0",
  "proc/cpuinfo": "processor\t: 0\nmodel\t\t: 143\nmodel name\t: Xeon  8480\nmicrocode\t: 0x2b\n\nmicrocode\t: 0x2a\n",
  "proc/meminfo": "MemTotal:       263741234 kB\n",
  "usr/sbin/ip": "#!/bin/sh\n",
};
const prints = (text: string): string => `#!/bin/sh\ncat <<'END'\n${text}\nEND\n`;
const inFolder = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, `${text}\n`]));

function tree(files: Record<string, string>, links: Record<string, string> = {}): string {
  const all = { ...BASE, ...files };
  const root = scratchDir(all);
  for (const [path, text] of Object.entries(all)) if (text.startsWith("#!")) chmodSync(join(root, path), 0o755);
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(join(root, target), join(root, path));
  }
  return root;
}

async function read(root: string, wishes: Partial<InventoryWishes> = {}) {
  const { reading } = await readInventory(root, { packages: [], mpi: [], ...wishes });
  return INVENTORY.schema.parse(reading);
}

const below = (values: Record<string, string>, prefix: string) =>
  Object.fromEntries(Object.entries(values).filter(([key]) => key.startsWith(prefix)));

test("a GPU node's hardware, firmware and software", async () => {
  const root = tree(
    {
      ...inFolder("sys/class/dmi/id", {
        sys_vendor: "Acme",
        product_name: "R1",
        product_serial: "S1",
        bios_version: "2.1",
      }),
      "sys/devices/platform/ipmi_bmc.0/firmware_revision": "7.10\n",
      ...inFolder("sys/devices/system/memory", { block_size_bytes: "80000000", "memory0/a": "", "memory2/a": "" }),
      ...inFolder("sys/block/nvme0n1", { size: "3750748848", "device/model": "PM9A3  ", "device/serial": "N1" }),
      "sys/block/nvme0n1/device/firmware_rev": "GDC5\n",
      ...inFolder("sys/block/sda", { size: "937703088", "device/model": "MZ7", "device/rev": "D4" }),
      "sys/block/sda/device/vpd_pg80": "\0\x01\0\x04  S7",
      ...inFolder("sys/block/sdb", { size: "100", removable: "1", "device/model": "Virtual Floppy" }),
      "sys/block/loop0/size": "100\n",
      ...inFolder("sys/class/net/eth0", { "device/vendor": "0x8086", "device/device": "0x159b", address: "aa:00" }),
      "sys/class/net/eth0/bonding_slave/perm_hwaddr": "aa:01\n",
      ...inFolder("sys/class/net/eth0v1", { "device/physfn/a": "", address: "aa:02" }),
      "sys/class/net/lo/address": "00:00\n",
      "sys/bus/pci/drivers/ice/bind": "",
      ...inFolder("sys/class/infiniband/mlx5_0", { "device/a": "", fw_ver: "20.39.3560", hca_type: "MT4123" }),
      ...inFolder("sys/bus/pci/devices/0000:07:00.0", { vendor: "0x10de", device: "0x20b2", class: "0x030200" }),
      ...inFolder("sys/bus/pci/devices/0000:08:00.0", { vendor: "0x10de", device: "0x1af1", class: "0x068000" }),
      "proc/driver/nvidia/gpus/0000:07:00.0/information":
        "Model: \t\t A100\nGPU UUID: \t GPU-51\nVideo BIOS: \t 92.00.36.00.02\n",
      "sys/module/nvidia/version": "535.54.03\n",
      "sys/fs/lustre/version": "2.15.5\n",
      "usr/bin/ofed_info": prints("MLNX_OFED_LINUX-5.8-1.0.1.1:"),
      "usr/sbin/ethtool": prints("driver: ice\nfirmware-version: 4.40 0x8001"),
      "usr/sbin/slurmd": prints("slurm 24.11.5"),
      "opt/pbs/sbin/pbs_mom": prints("pbs_version = 23.06.06"),
      "usr/sbin/ip": prints(
        [
          "1: lo    inet 127.0.0.1/8 scope host lo",
          "2: eth0    inet 10.0.0.5/16 brd 10.0.255.255 scope global dynamic eth0\\       valid_lft 77sec",
          "2: eth0    inet6 fd00::77/64 scope global temporary dynamic \\",
          "2: eth0    inet6 fe80::1/64 scope link \\",
          "3: docker0    inet 172.17.0.1/16 scope global docker0",
        ].join("\n"),
      ),
    },
    { "sys/class/net/eth0/device/driver": "sys/bus/pci/drivers/ice" },
  );
  expect(await read(root)).toEqual({
    settling: false,
    packages: [],
    unread: {},
    values: {
      "machine.vendor": "Acme",
      "machine.model": "R1",
      "machine.serial": "S1",
      "bios.version": "2.1",
      "bmc.firmware": "7.10",
      "cpu.model": "Xeon 8480",
      "cpu.architecture": machine(),
      "cpu.microcode": "0x2a, 0x2b",
      "memory.size": "4 GiB",
      "disk.count": "2",
      "disk.0.model": "MZ7",
      "disk.0.size": "480 GB",
      "disk.0.serial": "S7",
      "disk.0.firmware": "D4",
      "disk.1.model": "PM9A3",
      "disk.1.size": "1920 GB",
      "disk.1.serial": "N1",
      "disk.1.firmware": "GDC5",
      "nic.eth0.driver": "ice",
      "nic.eth0.model": "8086:159b",
      "nic.eth0.mac": "aa:01",
      "nic.eth0.firmware": "4.40 0x8001",
      "ib.mlx5_0.model": "MT4123",
      "ib.mlx5_0.firmware": "20.39.3560",
      "address.eth0": "10.0.0.5/16",
      "gpu.count": "1",
      "gpu.0.address": "0000:07:00.0",
      "gpu.0.id": "10de:20b2",
      "gpu.0.model": "A100",
      "gpu.0.uuid": "GPU-51",
      "gpu.0.vbios": "92.00.36.00.02",
      "driver.nvidia": "535.54.03",
      "driver.lustre": "2.15.5",
      "driver.ofed": "MLNX_OFED_LINUX-5.8-1.0.1.1",
      "batch.slurm": "24.11.5",
      "batch.pbs": "23.06.06",
      "drover.version": VERSION,
    },
  });
});

test("what fails is unread, with its cause, and costs nothing else", async () => {
  const root = tree({
    "proc/uptime": "42.0 1.0",
    "sys/class/dmi/id/sys_vendor": "Acme",
    "sys/class/dmi/id/bios_version/not-a-file": "",
    "sys/class/net/eth0/device/a": "",
    ...inFolder("sys/bus/pci/devices/0000:07:00.0", { vendor: "0x10de", class: "0x030200" }),
    "proc/driver/nvidia/gpus/0000:07:00.0/information": "Model: \t\t A100\nVideo BIOS: \t ??.??.??.??.??\n",
    "usr/sbin/slurmd": "#!/bin/sh\necho no library >&2; exit 127\n",
    "usr/bin/dpkg-query": "#!/bin/sh\necho locked >&2; exit 2\n",
  });
  const { values, unread, settling } = await read(root, { packages: ["glibc"], mpi: ["/sw/mpi/*"] });
  expect(values).toMatchObject({ "machine.vendor": "Acme", "gpu.0.model": "A100", "memory.size": "252 GiB" });
  expect(settling).toBe(true);
  expect(unread).toEqual({
    "bios.version": expect.stringContaining("EISDIR"),
    "nic.*.firmware": "ethtool is not installed",
    "gpu.0.vbios": "the driver has not started this GPU",
    "batch.slurm": "slurmd exited with status 127: no library",
    "mpi./sw/mpi/*": "no such folder; is it mounted?",
    package: "dpkg-query exited with status 2: locked",
  });
});

test("a read that hangs is given up", async () => {
  const root = tree({ "sys/devices/platform/ipmi_bmc.0/a": "" });
  const fifo = join(root, "sys/devices/platform/ipmi_bmc.0/firmware_revision");
  execFileSync("mkfifo", [fifo]);
  const clock = new ManualClock();
  const timers = new Set<object>();
  const counting = {
    ...clock,
    after(ms: number, callback: () => void) {
      const timer = clock.after(ms, callback);
      timers.add(timer);
      return { cancel: () => void (timers.delete(timer) && timer.cancel()) };
    },
  };
  const pending = readInventory(root, { packages: [], mpi: [] }, counting);
  await eventually(() => expect(timers.size).toBe(1));
  await clock.advance(25_000);
  const { reading, hung } = await pending;
  closeSync(openSync(fifo, "w"));
  expect([hung, reading.unread, reading.values["cpu.model"]]).toEqual([
    true,
    { bmc: "no answer within 25s" },
    "Xeon 8480",
  ]);
});

test("MPI is known by its header, else by its launcher, and a link to it is not another", async () => {
  const root = tree(
    {
      "opt/intel/oneapi/mpi/2021.11/include/mpi.h":
        '#define MPICH_VERSION "3.4a2"\n#define I_MPI_VERSION "2021.11.0"\n',
      "sw/ompi/5/include/mpi.h":
        "#define OMPI_MAJOR_VERSION 5\n#define OMPI_MINOR_VERSION 0\n#define OMPI_RELEASE_VERSION 3\n",
      "usr/lib64/openmpi/bin/mpirun": prints("mpirun (Open MPI) 4.1.1"),
      "opt/compilers/README": "",
    },
    { "opt/intel/oneapi/mpi/latest": "opt/intel/oneapi/mpi/2021.11" },
  );
  expect(below((await read(root, { mpi: ["/sw/ompi/*"] })).values, "mpi")).toEqual({
    "mpi./opt/intel/oneapi/mpi/2021.11": "Intel MPI 2021.11.0",
    "mpi./sw/ompi/5": "Open MPI 5.0.3",
    "mpi./usr/lib64/openmpi": "Open MPI 4.1.1",
  });
});

test("more than a message holds is unread, not gone", async () => {
  const lines = Array.from({ length: 900 }, (_, index) => `installed\tlib${index}\t1.0`);
  const { values, unread } = await read(tree({ "usr/bin/dpkg-query": prints(lines.join("\n")) }), { packages: ["*"] });
  expect([Object.keys(values).length, unread.package]).toEqual([600, "the node has more than an inventory can hold"]);
  expect(values).toHaveProperty(["cpu.model"]);
});

describeWith([needs.root()], "as root", () => {
  test("a launcher that others can change is not run", async () => {
    const root = tree({ "opt/mpi/bin/mpirun": '#!/bin/sh\ntouch "$0.ran"\n' });
    chmodSync(join(root, "opt/mpi/bin"), 0o777);
    expect((await read(root)).unread["mpi./opt/mpi"]).toMatch(/mpirun is not run, since .* can be written by others/);
    expect(existsSync(join(root, "opt/mpi/bin/mpirun.ran"))).toBe(false);
  });
});

describeWith([needs.program("rpmbuild")], "with a real rpm", () => {
  test("packages by name and by pattern; a broken database is no removal", async () => {
    const spec = (name: string, more: string) =>
      `Name: ${name}\n${more}\nRelease: 3.el9\nSummary: s\nLicense: MIT\nBuildArch: noarch\n%description\nd\n%files\n`;
    const dir = scratchDir({
      "a.spec": spec("libstdc++", "Version: 11.4"),
      "b.spec": spec("nvidia-driver", "Epoch: 3\nVersion: 550.1"),
      "broken/rpmdb.sqlite": "rubbish ".repeat(1000),
    });
    const quietly = { cwd: dir, stdio: "pipe" } as const;
    execFileSync("rpmbuild", ["-bb", "-D", `_topdir ${dir}`, "-D", `_dbpath ${dir}/db`, "a.spec", "b.spec"], quietly);
    execFileSync("rpm", ["--dbpath", `${dir}/db`, "-i", "--justdb", "--nodeps", "RPMS/noarch/*.rpm"], quietly);
    const withDatabase = (name: string) =>
      tree({ "usr/bin/rpm": `#!/bin/sh\nexec rpm --dbpath ${dir}/${name} "$@"\n` });

    const both = { "package.libstdc++": "11.4-3.el9", "package.nvidia-driver": "3:550.1-3.el9" };
    for (const packages of [
      ["libstdc++", "absent", "nvidia-driver"],
      ["libstdc++", "nvidia*"],
    ]) {
      const { values, unread } = await read(withDatabase("db"), { packages });
      expect([below(values, "package"), unread]).toEqual([both, {}]);
    }
    expect((await read(withDatabase("db"), { packages: ["absent"] })).unread).toEqual({});
    for (const packages of [["libstdc++"], ["lib*"]]) {
      expect((await read(withDatabase("broken"), { packages })).unread).toHaveProperty("package");
    }
  });
});

describeWith([needs.samples()], "on a recorded /proc", () => {
  test("the CPU and memory are read", async () => {
    expect((await read(join(SAMPLES, "procfs/node1"))).values).toMatchObject({
      "cpu.model": "Intel(R) Core(TM) i7-8650U CPU @ 1.90GHz",
      "cpu.microcode": "0xb4",
      "cpu.vendor": "GenuineIntel",
      "cpu.mhz": "1900",
      "cpu.bogomips": "4200",
      "memory.size": "4 GiB",
    });
  });
});
