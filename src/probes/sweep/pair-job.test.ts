import { expect, test } from "vitest";
import { readPairOutput } from "./pair-job.ts";

const BEGAN = "drover-probe began\ndrover-probe flavour mpich\n";
const figures = (hosts = "n1 n2", wrong = 0) =>
  [`world ${hosts}`, "latency-us 1.500", "bytes-a-second 9000000000", `wrong-words ${wrong}`]
    .map((line) => `drover-probe ${line}\n`)
    .join("");
const read = (status: number, stdout: string, stderr = "") =>
  readPairOutput({ kind: "exited", status, stdout, stderr, truncated: false }, 60_000, (host) => host === "n3");

test("a run gives its figures and its flavour", () => {
  const speed = { latencyUs: 1.5, bandwidthBytesPerSecond: 9e9 };
  expect(read(0, BEGAN + figures())).toEqual({ kind: "ran", speed, flavour: "mpich" });
});

test.each([
  [1, figures("n1 n2", 7), "launch: 7 words arrived other than they were sent"],
  [0, "drover-probe world n1\ndrover-probe wrong-words 0\n", "launch: the ranks did not form one world on two hosts"],
  [1, "drover: pre-hook failed: build.sh exited with status 1\n", "compile: build.sh exited with status 1"],
  [124, "drover: distribute failed: stopped by SIGTERM\n", "distribute: it did not end within 1m"],
  [1, "mkdir: No space left on device\n", "start: mkdir: No space left on device"],
])("status %i with %j is a failure", (status, printed, cause) => {
  expect(read(status, BEGAN + printed)).toMatchObject({ kind: "failed", cause, output: printed });
});

test("what is not the fault of the pair's MPI says nothing about it", () => {
  const outcomes = [
    read(1, "", "srun: error: Unable to create step"),
    read(1, "drover-probe no-drover\n"),
    read(0, BEGAN + figures("n1 n3.example.org")),
  ];
  expect(outcomes.map(({ kind }) => kind)).toEqual(["not-run", "not-run", "not-run"]);
});
