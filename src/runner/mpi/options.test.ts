import { expect, test } from "vitest";
import { parseCommandLine } from "./options.ts";
import { wordsIn } from "./variables.ts";

test.each([
  ["-t OPENMPI -npnode 2 prog -np 3", { I2G_MPI_TYPE: "OPENMPI", I2G_MPI_PER_NODE: "2" }, "prog -np 3"],
  ["--flavour=mpich2 --pre h.sh -- -odd --", { I2G_MPI_TYPE: "mpich2", I2G_MPI_PRE_RUN_HOOK: "h.sh" }, "-odd --"],
  ["-x A=b=c -x PATH -d B= -pnode p", { A: "b=c", B: "", I2G_MPI_SINGLE_PROCESS: "1" }, "p"],
])("%s", (line, variables, command) => {
  expect(parseCommandLine(line.split(" "))).toEqual({ kind: "start", variables, command: command.split(" ") });
});

test.each([
  ["-npnod 2 p", "unknown option -npnod; did you mean -npnode?"],
  ["-np 0 p", '-np: expected a number from 1 to 10000000, not "0"'],
  ["-pre -- p", "-pre needs a value"],
  ["-t opnmpi p", "did you mean openmpi?"],
  ["-x a-b=1 p", "expected NAME=VALUE"],
])("%s is refused", (line, message) => {
  expect(() => parseCommandLine(line.split(" "))).toThrow(message);
});

test("a variable is split with quotes and variables, and is never run", () => {
  expect(wordsIn({ ARGS: `-a 'b c' "$N x" d\\ e`, N: "4" }, "ARGS")).toEqual(["-a", "b c", "4 x", "d e"]);
  for (const ARGS of ["< input", "a; b", "$(date)", "'open"]) {
    expect(() => wordsIn({ ARGS }, "ARGS")).toThrow(/^ARGS: .* needs a shell/);
  }
});
