import { expect, test } from "vitest";
import { checkJobText, submissionOf } from "./sent-text.ts";

const filesAt = (paths: string[]) =>
  paths.map((path) => ({ path, bytes: 1, sha256: "0".repeat(64), executable: false }));
const taking = (entries: string, paths: string[]) => ({
  key: "12345678",
  name: "a.jdl",
  text: `Executable = "/bin/true";\nInputSandbox = {${entries}};`,
  files: filesAt(paths),
});

test.each([
  ['"texts/*.txt"', ["texts/a.txt", "b.txt"], ["texts/a.txt"], ["a.txt"]],
  ['"texts/*.txt"', ["b.txt", "c.dat"], ["b.txt"], ["b.txt"]],
  [
    '"/home/ann/mesh", "~/x/../in"',
    ["mesh/a", "mesh/d/b", "in"],
    ["mesh/a", "mesh/d/b", "in"],
    ["mesh/a", "mesh/d/b", "in"],
  ],
  ['"./case/mesh"', ["case/mesh/a", "case/other"], ["case/mesh/a"], ["mesh/a"]],
])("%s, of %j, needs %j", (entries, paths, needs, arrivals) => {
  const sent = taking(entries, paths);
  expect(checkJobText(sent)).toMatchObject({ type: "job", count: 1, needs, faults: [] });
  expect(submissionOf(sent).jobs[0]?.inputs.map(({ path }) => path)).toEqual(arrivals);
});

test.each([
  ['"/etc/passwd"', [], 'a.jdl:2:17: InputSandbox: add "/etc/passwd" to the files'],
  ['"*/x"', ["a/x", "b/x"], "a.jdl:2:17: InputSandbox: a/x and b/x would both arrive as x"],
  ['"a" "b"', [], "a.jdl:2:"],
])("%s is refused", (entries, paths, fault) => {
  const sent = taking(entries, paths);
  expect(checkJobText(sent).faults).toEqual([expect.stringContaining(fault)]);
  expect(() => submissionOf(sent)).toThrow(fault);
});

test("a node's File is not opened", () => {
  const text = `Type = "collection"; Nodes = {[File = "${import.meta.filename}"]};`;
  expect(checkJobText({ name: "a.jdl", text, files: [] }).faults[0]).toContain("File cannot be read here");
});

test("each job of a sweep gets its own files, and its program may be executed", () => {
  const text = 'JobType = "parametric"; Parameters = 2; Executable = "run"; InputSandbox = {"run", "in_PARAM_"};';
  const { jobs } = submissionOf({ key: "12345678", name: "a.jdl", text, files: filesAt(["run", "in0", "in1"]) });
  expect(jobs.map(({ inputs }) => inputs.map(({ path, executable }) => `${path} ${executable}`))).toEqual([
    ["run true", "in0 false"],
    ["run true", "in1 false"],
  ]);
});
