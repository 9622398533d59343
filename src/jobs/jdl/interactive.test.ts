import { expect, test } from "vitest";
import { jobSpec } from "../../contracts/job-spec.ts";
import { readJobText } from "./job-file.ts";

function read(attributes: string) {
  const file = readJobText("a.jdl", `Executable = "/bin/true"; NodeNumber = 2;\n${attributes}`);
  const spec = jobSpec.parse(file.jobs[0].spec);
  const { launch, console, performanceLoss } = spec.payload;
  const meaning = { launch, label: console?.label, performanceLoss, wait: spec.wait, span: spec.span };
  return { ...file, meaning };
}

test.each([
  ["", { launch: "once" }],
  ['JobType = "Interactive";', { launch: "once", label: "none" }],
  ["Interactive = true;", { launch: "once", label: "none" }],
  ["Interactive = false;", { launch: "once" }],
  ['Interactive = "yes"; JobType = "Parallel"; SubJobType = "openmpi";', { launch: "openmpi", label: "none" }],
  ['JobType = {"MPICH", "interactive"}; ConsoleLabel = "Rank";', { launch: "mpich", label: "rank" }],
  ['JobType = {"interactive", "mpich-g2"};', { launch: "mpi", label: "none", span: true }],
  ['JobType = "PACX-MPI";', { launch: "mpi", span: true }],
  ['JobType = "Parallel"; SubJobType = "pacx-mpi";', { launch: "mpi", span: true }],
  ['JobType = "mpich-g2"; SubJobType = "openmpi";', { launch: "openmpi", span: true }],
  ['JobType = "mpich-g2"; SpanSites = false;', { launch: "mpi" }],
  ['JobType = "mpich"; SpanSites = true;', { launch: "mpich", span: true }],
  ["Interactive = true; WaitForSlots = true;", { launch: "once", label: "none", wait: true }],
  ["PerformanceLoss = 0;", { launch: "once", performanceLoss: 0 }],
  ['PerformanceLoss = "25";', { launch: "once", performanceLoss: 25 }],
  ['Interactive = true; PerformanceLoss = "100 %";', { launch: "once", label: "none", performanceLoss: 100 }],
])("%j is read", (attributes, meaning) => {
  expect(read(attributes)).toMatchObject({ warnings: [], obstacles: [] });
  expect(read(attributes).meaning).toEqual(meaning);
});

test.each([
  ["PerformanceLoss = 101;", "2:19: PerformanceLoss: expected a whole number from 0 to 100, found 101"],
  ["PerformanceLoss = 0.25;", "expected a whole number from 0 to 100, found 0.25"],
  ['PerformanceLoss = "120%";', "PerformanceLoss: expected a number"],
  ["PerformanceLos = 10;", "did you mean PerformanceLoss?"],
  ['JobType = "interactive"; Interactive = false;', "contradicts JobType"],
  ['Interactive = true; ConsoleLabel = "host";', 'expected "rank", "subjob" or "none"'],
  ["SpanSites = true;", "2:13: only an MPI job can span sites"],
  ['JobType = "mpich-g2"; SubJobType = "plain";', "only an MPI job can span sites"],
])("%j is refused", (attributes, message) => {
  expect(() => read(attributes)).toThrow(message);
});

test.each([
  ['ConsoleLabel = "rank";', "ConsoleLabel is ignored"],
  ['Interactive = true; ConsoleLabel = "rank";', "only an MPI job has ranks"],
  ["WaitForSlots = true;", "WaitForSlots is ignored"],
  ['Interactive = true; InteractiveAgent = "glogin";', "the console comes through the broker"],
  ["Span = true;", "did you mean SpanSites?"],
])("%j gets a warning", (attributes, warning) => {
  expect(read(attributes).warnings).toEqual([expect.stringContaining(warning)]);
});

test.each([
  'JobType = {"interactive", "parametric"}; Parameters = 2;',
  'Type = "collection"; Nodes = { [ Interactive = true ] };',
])("%j cannot be submitted", (attributes) => {
  expect(read(attributes).obstacles).toEqual([expect.stringContaining("an interactive job is submitted alone")]);
});

test("--span holds for a file's MPI jobs, and needs one", () => {
  const spans = (attributes: string) =>
    readJobText("a.jdl", `Executable = "/bin/true"; ${attributes}`, { span: true }).jobs.map(({ spec }) => spec.span);
  expect(spans('Nodes = { [ JobType = "MPI"; CpuNumber = 4 ], [ CpuNumber = 4 ] };')).toEqual([true, undefined]);
  expect(() => spans("CpuNumber = 4;")).toThrow("--span: only an MPI job can span sites");
});
