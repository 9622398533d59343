import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { detectAllocation, total } from "./allocation.ts";
import { planGeometry, threadsARank } from "./geometry.ts";

const show = (counts: ReadonlyMap<string, number>) => [...counts].map((entry) => entry.join(":")).join(" ");
const file = (text: string) => join(scratchDir({ hosts: text }), "hosts");

test.each([
  [{ SLURM_JOB_NODELIST: "n[1,10-11],x", SLURM_TASKS_PER_NODE: "2(x3),1" }, "slurm", "n1:2 n10:2 n11:2 x:1"],
  [{ SLURM_JOB_NODELIST: "n[1-2]", SLURM_TASKS_PER_NODE: "1", SLURM_JOB_CPUS_PER_NODE: "4,2" }, "slurm", "n1:4 n2:2"],
  [{ LSB_MCPU_HOSTS: "b 4 a 2 b 1 ", LSB_HOSTS: "b" }, "lsf", "b:5 a:2"],
  [{ LSB_HOSTS: "n1 n10 n1" }, "lsf", "n1:2 n10:1"],
  [{ PBS_NODEFILE: "" }, "none", "localhost:1"],
  [{ MPI_START_DUMMY_SCH_HOSTS: "a b", MPI_START_DUMMY_SCH_SLOTS: "3" }, "none", "a:3 b:3"],
])("the allocation of %j", (env, scheduler, slots) => {
  const allocation = detectAllocation(env);
  expect([allocation.scheduler, show(allocation.slots)]).toEqual([scheduler, slots]);
});

test.each([
  ["PBS_NODEFILE", "n1.example.org\nn10\nn1.example.org\n", "n1.example.org:2 n10:1"],
  ["PBS_NODEFILE", "\ufeffn1\r\n\r\n n2 \r\n# spare\r\nn1", "n1:2 n2:1"],
  ["LSB_DJOB_HOSTFILE", "a\na\nb\n", "a:2 b:1"],
  ["PE_HOSTFILE", "a 2 all.q@a UNDEFINED\nb 4 all.q@b 0,0:0,1\na 1 long.q@a <NULL>\n", "a:3 b:4"],
])("%s holding %j", (variable, text, slots) => {
  expect(show(detectAllocation({ [variable]: file(text) }).slots)).toBe(slots);
});

test.each([
  [() => ({ SLURM_JOB_NODELIST: "n[1-3]", SLURM_TASKS_PER_NODE: "2(x2)" }), /does not fit the hosts n\[1-3]/],
  [() => ({ SLURM_JOB_NODELIST: "n1", SLURM_TASKS_PER_NODE: "2(x9999999)" }), /more than 200000 hosts/],
  [() => ({ PBS_NODEFILE: file("\n") }), /names no host/],
  [() => ({ PBS_NODEFILE: file("n1\n-v\n") }), /hosts:2:1: "-v" is not a host's name/],
  [() => ({ PE_HOSTFILE: file("a many q\n") }), /hosts:1:1: slots: expected a number/],
  [() => ({ LSB_MCPU_HOSTS: "a 2 b" }), /the slots of b/],
  [() => ({ MPI_START_DUMMY_SCHEDULER: "0" }), /no scheduler/],
])("a bad allocation is refused (%#)", (env, message) => {
  expect(() => detectAllocation(env())).toThrow(message);
});

const SLOTS = new Map([
  ["a", 4],
  ["b", 2],
]);
const SOCKETS = { MPI_START_SOCKETS: "2", MPI_START_COREPERSOCKET: "3" };

test.each([
  [{}, "a:4 b:2", false],
  [{ I2G_MPI_NP: "3" }, "a:3", false],
  [{ I2G_MPI_NP: "9" }, "a:6 b:3", true],
  [{ I2G_MPI_NP: "5", I2G_MPI_SINGLE_PROCESS: "1" }, "a:1 b:1", false],
  [{ I2G_MPI_PER_NODE: "2", I2G_MPI_PER_SOCKET: "4", ...SOCKETS }, "a:2 b:2", false],
  [{ I2G_MPI_PER_SOCKET: "2", I2G_MPI_PER_CORE: "1", ...SOCKETS }, "a:4 b:4", true],
  [{ I2G_MPI_SINGLE_CORE: "1", ...SOCKETS }, "a:6 b:6", true],
])("the ranks for %j", (env, ranks, isOversubscribed) => {
  const geometry = planGeometry(SLOTS, env);
  expect([show(geometry.ranks), geometry.isOversubscribed]).toEqual([ranks, isOversubscribed]);
});

test("as many ranks are placed as are asked for, and within the slots where they fit", () => {
  const hosts = fc.array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 6 });
  const property = fc.property(hosts, fc.integer({ min: 1, max: 80 }), (counts, wanted) => {
    const slots = new Map(counts.map((count, index) => [`n${index}`, count]));
    const { ranks, isOversubscribed } = planGeometry(slots, {}, wanted);
    expect([total(ranks), isOversubscribed]).toEqual([wanted, wanted > total(slots)]);
  });
  fc.assert(property, { seed: 1 });
});

test("threads fill the slots that a rank has to itself", () => {
  const { ranks } = planGeometry(SLOTS, { I2G_MPI_PER_NODE: "1" });
  expect([threadsARank(SLOTS, ranks, {}), threadsARank(SLOTS, SLOTS, { SLURM_CPUS_PER_TASK: "8" })]).toEqual([2, 8]);
});
