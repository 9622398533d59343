import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { readLdd, startsMpiItself } from "./program.ts";

const ldd = (...names: string[]) => names.map((name) => `\t${name} => /opt/mpi/lib/${name} (0x00007f12)\n`).join("");

test.each([
  [["libmpi.so.40", "libc.so.6"], "openmpi"],
  [["libmpi.so.12", "libopen-pal.so.13"], "openmpi"],
  [["libmpi.so.12"], "mpich"],
  [["libmpich.so.12"], "mpich"],
  [["libmpfr.so.6"], undefined],
])("a program with %j", (libraries, flavour) => {
  expect(readLdd(ldd(...libraries), "p").flavour).toBe(flavour);
});

test("a missing library still tells the flavour, and two MPIs are refused", () => {
  expect(readLdd("\tlibmpi.so.40 => not found\n", "p")).toMatchObject({
    flavour: "openmpi",
    missing: ["libmpi.so.40"],
  });
  expect(() => readLdd(ldd("libmpi.so.40", "libmpich.so.12"), "/x/p")).toThrow("p is linked with two MPIs");
});

test.each([
  ["$I2G_MPI_START", true],
  ["exec mpi-start -v p", true],
  ["cd run && /opt/mpi/bin/mpirun -np 4 p", true],
  ['time "$MPIEXEC" -n 2 p', true],
  ["if mpiexec.mpich p; then :; fi", true],
  ["OMP_NUM_THREADS=1 mpirun p", true],
  ["# mpirun -np 4 this", false],
  ['echo "started by mpirun or srun"', false],
  ["export I2G_MPI_START_VERBOSE=1", false],
  ["exec ./p --launcher=srun", false],
])("whether %j starts MPI", (line, expected) => {
  expect(startsMpiItself(join(scratchDir({ job: `#!/bin/sh\n${line}\n` }), "job"))).toBe(expected);
});

test.each([
  ["mpirun", true],
  ["mpiexec.hydra", true],
  ["srun", true],
  ["mpi-start", true],
  ["my-mpirun", false],
  ["mpirun.test", false],
])("whether a binary called %s starts MPI", (name, expected) => {
  expect(startsMpiItself(join(scratchDir({ [name]: "\0" }), name))).toBe(expected);
});
