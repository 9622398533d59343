import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../test/support/scratch.ts";
import type { Readings } from "../../contracts/readings.ts";
import { nodeSensors } from "./index.ts";
import { Machine } from "./machine.ts";

/** Each call lets time pass, changes some files, and gives what the sensors publish, by type. */
function sampler(root: string) {
  const clock = new ManualClock();
  const machine = new Machine(root, clock);
  onTestFinished(() => machine.close());
  const sensors = nodeSensors(machine);
  return async (files: Record<string, string> = {}, ms = 10_000) => {
    await clock.advance(ms);
    clock.stepWall(-3_600_000);
    writeTree(root, files);
    const published: Record<string, Readings> = {};
    for (const sensor of sensors) {
      await sensor.sample?.({ publish: (type, payload) => Object.assign(published, { [type.name]: payload }) });
    }
    return published;
  };
}

const net = (received: number | string, sent: number, errors = 0) => ({
  "proc/net/dev": `Inter-|\n face |\n    lo: 9 0 0 0 0 0 0 0 9 0 0\n  eth0:${received} 1 ${errors} 0 0 0 0 0 ${sent} 1 0 0\n`,
});
const cpu = (ticks: string) => ({ "proc/stat": `cpu  ${ticks} 0 0\ncpu0 1\ncpu2 1\nintr 5\n` });

test("a machine with no files has no readings, and no error", async () => {
  expect(await sampler(scratchDir())()).toEqual({ "fact.system": {} });
});

test("CPU time is shared out, also when iowait falls", async () => {
  const sample = sampler(scratchDir());
  expect((await sample(cpu("0 0 0 0 0 0 0 0")))["metric.cpu"]).toEqual({ values: { count: 2 } });
  expect((await sample(cpu("30 10 10 30 10 3 2 5")))["metric.cpu"]?.values).toEqual({
    count: 2,
    busy_percent: 60,
    user_percent: 40,
    system_percent: 15,
    iowait_percent: 10,
    steal_percent: 5,
  });
  const fallen = await sample(cpu("40 10 10 45 5 3 2 5"));
  expect(fallen["metric.cpu"]?.values).toMatchObject({ busy_percent: 50, iowait_percent: 0 });
  expect((await sample())["metric.cpu"]).toEqual({ values: { count: 2 } });
});

test("a counter that wraps or is not a number gives no rate, and the others still do", async () => {
  const sample = sampler(scratchDir());
  const rates = async (files: Record<string, string>, ms?: number) => (await sample(files, ms))["metric.network"];
  const others = { transmit_bytes_per_second: 10, errors_per_second: 0 };
  expect(await rates(net(4294967290, 0))).toBeUndefined();
  expect(await rates(net(5, 100))).toEqual({ instances: { eth0: others } });
  expect(await rates(net("N/A", 200))).toEqual({ instances: { eth0: others } });
  expect(await rates(net(1000, 300))).toEqual({ instances: { eth0: others } });
  const usual = { instances: { eth0: { ...others, receive_bytes_per_second: 100, errors_per_second: 0.5 } } };
  expect(await rates(net(2000, 400, 5))).toEqual(usual);
  expect(await rates(net(9e9, 400, 5), 2)).toEqual(usual);
});

test("whole disks are reported, however long the file", async () => {
  const sample = sampler(scratchDir());
  const names = [...Array(2000).keys()].map((index) => `loop${index}`).concat("sda", "sda1", "nvme0n1", "nvme0n1p2");
  const disks = (n: number) => ({
    "proc/diskstats": names.map((name) => `   8   0 ${name} 1 0 ${n} 0 1 0 ${2 * n} 0 0 ${50 * n} 0\n`).join(""),
  });
  await sample(disks(10));
  const rates = { read_bytes_per_second: 1024, write_bytes_per_second: 2048, busy_percent: 10 };
  expect((await sample(disks(30)))["metric.disk"]).toEqual({ instances: { sda: rates, nvme0n1: rates } });
});

test("facts are sent at first, on a change and each minute", async () => {
  const sample = sampler(scratchDir({ "etc/os-release": 'PRETTY_NAME="Some Linux 9"\n' }));
  const boot = (id: string) => ({ "proc/sys/kernel/random/boot_id": `${id}\n` });
  expect((await sample(boot("a")))["fact.system"]).toEqual({ boot_id: "a", os: "Some Linux 9" });
  expect(await sample()).toEqual({});
  expect((await sample(boot("b")))["fact.system"]).toMatchObject({ boot_id: "b" });
  expect((await sample({}, 60_000))["fact.system"]).toMatchObject({ boot_id: "b" });
});

describeWith([needs.samples()], "a third party's /proc", () => {
  test("is read rightly", async () => {
    const sample = sampler(`${SAMPLES}/procfs/node1`);
    await sample();
    const published = await sample();
    expect(published["metric.cpu"]?.values?.count).toBe(8);
    expect(published["metric.load"]?.values).toEqual({ one: 0.21, five: 0.37, fifteen: 0.39 });
    expect(published["metric.memory"]?.values).toMatchObject({
      available_bytes: (225472 + 22040 + 930888) * 1024,
      swap_used_bytes: (4194300 - 3155360) * 1024,
    });
    expect(published["metric.pressure"]?.values?.io_full_percent).toBe(0.18);
    expect(Object.keys(published["metric.filesystem"]?.instances ?? {})).toEqual(["/", "/run", "/boot", "/dev/shm"]);
    expect(Object.keys(published["metric.disk"]?.instances ?? {})).toEqual(expect.arrayContaining(["sda", "dm-0"]));
  });
});
