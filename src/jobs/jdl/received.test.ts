import { expect, test } from "vitest";
import { workflowGraph } from "../../contracts/workflow-graph.ts";
import { readJobText } from "./job-file.ts";

const PARENTS = `mesh = [ OutputSandbox = {"mesh.dat", "parts/*.vtk", "bin"} ];
  twin = [ OutputSandbox = "mesh.dat" ];
  mute = [];
  run = [ JobType = "Parametric"; Parameters = {1, 2}; OutputSandbox = {"out", "log._PARAM_"} ];`;

const read = (child: string, outer = "") =>
  readJobText(
    "flow.jdl",
    `Type = "DAG"; Executable = "/bin/true"; ${outer}\nNodes = [ ${PARENTS}\nc = [ ${child} ] ];`,
  );

function edgesOf(child: string, outer = "") {
  const { dependencies } = workflowGraph.parse(read(child, outer).graph);
  return dependencies.map(({ parent, child, files = [] }) => [`${parent} ${child}`, ...files]);
}

test.each([
  ['InputFrom = "mesh"', [["mesh c", { path: null }]]],
  ['InputFrom = {"MESH/./mesh.dat", " mesh/parts "}', [["mesh c", { path: "mesh.dat" }, { path: "parts" }]]],
  ['InputFrom = "mesh/mesh.dat as in/my mesh"', [["mesh c", { path: "mesh.dat", as: "in/my mesh" }]]],
  ['InputFrom = "mesh/mesh.dat as in/"', [["mesh c", { path: "mesh.dat", into: "in" }]]],
  ['InputFrom = "mesh/*.dat as in"', [["mesh c", { path: "*.dat", into: "in" }]]],
  ['InputFrom = "twin as left"', [["twin c", { path: null, into: "left" }]]],
  ['InputFrom = "run_2/log.2"', [["run_2 c", { path: "log.2" }]]],
  ["InputSandbox = root.nodes.mesh.description.OutputSandbox[1]", [["mesh c", { path: "parts/*.vtk" }]]],
  ["InputSandbox = {root.nodes.twin.OutputSandbox}", [["twin c", { path: null }]]],
])("%s makes a dependency", (child, edges) => {
  expect(edgesOf(child)).toEqual(edges);
});

test("a sweep is a node: for all its jobs, each with a folder, or job by job", () => {
  expect(edgesOf('InputFrom = "run/out"', "Dependencies = {{mute, run}};")).toEqual([
    ["mute run_1"],
    ["mute run_2"],
    ["run_1 c", { path: "out", into: "run_1" }],
    ["run_2 c", { path: "out", into: "run_2" }],
  ]);
  expect(edgesOf('JobType = "Parametric"; Parameters = {1, 2}; InputFrom = "run__PARAM_/out"')).toEqual([
    ["run_1 c_1", { path: "out" }],
    ["run_2 c_2", { path: "out" }],
  ]);
});

test("a node may run and read what it receives, and inherit its streams' names", () => {
  expect(read('InputFrom = "mesh"; Executable = "bin/solve"; StdInput = "mesh.dat"').warnings).toEqual([]);
  expect(read('InputFrom = {"mesh", "twin"}', 'StdOutput = "mesh.dat";').warnings).toEqual([]);
});

test.each([
  ['InputFrom = "mess/mesh.dat"', 'flow.jdl:6:19: there is no node "mess"; did you mean mesh?'],
  ['InputFrom = "mesh/mesh.dta"', '"mesh.dta" is not in the OutputSandbox of "mesh"; did you mean mesh.dat?'],
  ['InputFrom = "mute"', '"mute" has no OutputSandbox'],
  ['InputFrom = "/mesh.dat"', 'expected "NODE" or "NODE/FILE"'],
  ['InputFrom = "mesh/../x"', "is not a file in the job's folder"],
  ['InputFrom = "mesh/bin as /etc/x"', "is not a file in the job's folder"],
  ['InputFrom = {"mesh", "twin"}', "mesh.dat of mesh and mesh.dat of twin would both arrive as mesh.dat"],
  ['InputFrom = "twin"; InputSandbox = "old/mesh.dat"', "its input mesh.dat and mesh.dat of twin would both"],
  ['InputFrom = "twin/mesh.dat"; StdOutput = "mesh.dat"', "StdOutput would overwrite the input"],
  ['InputFrom = "twin"; StdInput = "other.dat"', "is not in InputSandbox"],
  ['InputFrom = "c"; OutputSandbox = "x"', "a cycle: c -> c"],
  ["InputSandbox = root.nodes.twin.description.OutputSandbox[1]", '"twin" has no OutputSandbox[1]'],
  ['JobType = "Parametric"; Parameters = {1, 1}', 'two nodes named "c_1"'],
])("%s is refused", (child, message) => {
  expect(() => read(child)).toThrow(message);
});

test("only a DAG's nodes take files, but any group has a limit", () => {
  const text = (more: string) => readJobText("a.jdl", `Executable = "/bin/true"; ${more}`);
  expect(() => text('InputFrom = "a"')).toThrow("only a DAG passes files on");
  expect(() => read("", 'InputFrom = "mesh";')).toThrow("InputFrom belongs in the node");
  expect(read("Max_Running_Nodes = 2").warnings).toEqual([expect.stringContaining("is ignored in a node")]);
  const sweep = text('JobType = "Parametric"; Parameters = 5; Max_Running_Nodes = 2');
  expect(sweep.graph).toMatchObject({ type: "parametric", name: "a", maxRunning: 2 });
  const collection = text('JobName = "all"; Nodes = {[], []}; Max_Nodes_Running = 1');
  expect(collection.graph).toMatchObject({ type: "collection", name: "all", maxRunning: 1 });
});
