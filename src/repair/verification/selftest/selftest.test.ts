import * as fs from "node:fs";
import { expect, test, vi } from "vitest";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { testDisk } from "./disk.ts";
import { allowedCpus, isVirtual, sizeBeyondCaches, usableMemory } from "./hardware.ts";
import { makeKernels } from "./kernels.ts";
import { testCpus, testMemory } from "./processor.ts";

vi.mock("node:fs", { spy: true });

const MIB = 1 << 20;

/** The real kernels of two threads, run in this one. `spoil` stands for a fault of the second. */
function twoThreads(spoil: (kernel: string, arrays: Float64Array[]) => void) {
  const arrays: Float64Array[] = [];
  class Seen extends Float64Array {
    constructor(length: number) {
      super(length);
      arrays.push(this);
    }
  }
  const seeing = <T>(work: () => T): T => {
    vi.stubGlobal("Float64Array", Seen);
    const result = work();
    vi.unstubAllGlobals();
    return result;
  };
  const [first, second] = [makeKernels(), seeing(makeKernels)];
  return {
    names: ["CPU 0", "CPU 1"],
    async all(kernel, task) {
      spoil(kernel, arrays);
      return [first[kernel](task), seeing(() => second[kernel](task))];
    },
  };
}

test("one changed number fails the test of CPUs or of memory, and names the CPU", async () => {
  const sound = twoThreads(() => {});
  expect((await testCpus(sound, 10)).problem).toBeUndefined();
  expect((await testMemory(sound, 10, 4 * MIB)).problem).toBeUndefined();

  const badCore = twoThreads((_, arrays) => arrays[0]?.set([1], 5));
  expect((await testCpus(badCore, 10)).problem).toMatch(/^\d+ wrong products on CPU 1 \(limit 0\)$/);
  const badCell = twoThreads((kernel, arrays) => kernel === "inspect" && arrays.at(-1)?.set([1], 5));
  expect((await testMemory(badCell, 10, 4 * MIB)).problem).toBe("1 wrong number on CPU 1 (limit 0)");
});

test.each([
  [15, 100, undefined],
  [Infinity, 50, 50],
])("it outlasts other work that takes half a CPU for %d rounds, or says so", async (busyRounds, speed, disturbed) => {
  let rounds = 0;
  const all = async () => {
    const waited = ++rounds <= busyRounds ? 0.5 : 0;
    return [0, waited].map((share) => ({ rate: 100e9 * (1 - share), wrong: 0, waited: share }));
  };
  const found = await testCpus({ names: ["CPU 0", "CPU 1"], all }, 10);
  expect([found.figures[1]?.value, found.disturbed]).toEqual([speed, disturbed]);
});

test("a write that is lost fails the test of the disk, which leaves no file", async () => {
  const { writeSync } = await vi.importActual<typeof fs>("node:fs");
  const options = { folder: scratchDir(), bytes: 2 * MIB, durationMs: 10 };
  expect(testDisk(options).figures[0]?.value).toBeGreaterThan(0);

  let writes = 0;
  vi.mocked(fs.writeSync).mockImplementation((file, data, offset, length, position) =>
    position === MIB && ++writes === 2 ? length : writeSync(file, data, offset, length, position),
  );
  expect(() => testDisk(options)).toThrow(/^block 1 of a file in .* did not read back/);
  expect(fs.readdirSync(options.folder)).toEqual([]);
});

test("it knows a virtual machine", () => {
  const withFlags = (flags: string) => isVirtual(scratchDir({ "proc/cpuinfo": `flags\t\t: ${flags}\n` }));
  expect([withFlags("fpu hypervisor avx2"), withFlags("fpu avx2")]).toEqual([true, false]);
});

test("it keeps to the CPUs and the memory of its job, and goes beyond the caches", () => {
  const cache = "sys/devices/system/cpu/cpu0/cache/index3";
  const root = scratchDir({
    "proc/self/status": "Cpus_allowed_list:\t0-2,8\n",
    "sys/devices/system/cpu/online": "0-1,8\n",
    [`${cache}/size`]: "262144K\n",
    [`${cache}/shared_cpu_list`]: "0-8\n",
    "proc/meminfo": "MemAvailable:    8388608 kB\n",
    "proc/self/cgroup": "0::/slurm/job_7\n",
    "sys/fs/cgroup/slurm/job_7/memory.max": "max\n",
    "sys/fs/cgroup/slurm/memory.max": `${512 * MIB}\n`,
  });
  expect(allowedCpus(root)).toEqual([0, 1, 8]);
  expect(sizeBeyondCaches(root, [0, 1, 8])).toBe(12 * 256 * MIB);
  expect(usableMemory(root)).toBe(512 * MIB);
});
