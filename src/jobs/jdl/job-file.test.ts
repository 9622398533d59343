import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { InputError } from "../../base/errors.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { compileExpression, formatValue, parseClassAd } from "../../classad/index.ts";
import { jobSpec } from "../../contracts/job-spec.ts";
import { withSettings } from "../../runner/job-environment.ts";
import { type ReadOptions, readJobFile, readJobText } from "./job-file.ts";

const NOW = Date.parse("2030-01-01T00:00:00Z");
const TRUE = 'Executable = "/bin/true";\n';

function read(text: string, options: ReadOptions = {}) {
  const file = readJobText("a.jdl", text, { now: NOW, ...options });
  for (const { spec } of file.jobs) jobSpec.parse(spec);
  return file;
}
const specOf = (attributes: string) => read(TRUE + attributes).jobs[0].spec;
const argumentsOf = (attributes: string, options?: ReadOptions) =>
  read(TRUE + attributes, options).jobs.map(({ spec }) => spec.payload.arguments.join(" "));

describe("syntax", () => {
  const clean = `[
  Executable = "run.sh";
  Arguments = "caf\u00e9 2";
  InputSandbox = {"run.sh"};
  CpuNumber = 4;
  Requirements = other.GlueCEName == "main" && other.GlueCEStateFreeCPUs >= CpuNumber;
]
`;
  const meaning = ({ jobs: [{ spec, inputs }], warnings }: ReturnType<typeof read>) => [
    { ...spec, ad: "" },
    inputs.map(({ pattern }) => pattern),
    warnings,
  ];

  test.each<[string, string | Buffer]>([
    ["CRLF and a byte order mark", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["CR", clean.replaceAll("\n", "\r")],
    ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["Latin-1", Buffer.from(clean, "latin1")],
    ["no brackets and no last semicolon", clean.replace("[", "").replace(";\n]\n", "")],
    ["a semicolon after the bracket", clean.replace("]", "];")],
    ["other letter case", clean.replace(/^ {2}\w+/gm, (name) => name.toUpperCase())],
    ["comments", `# it's "new\n// [\n${clean.replaceAll(";", '; # a "b').replace("= 4", "= /* ; */ 4")}// end`],
    ["a string for a list", clean.replace('{"run.sh"}', '"run.sh"')],
    ["a comma that ends a list", clean.replace('"run.sh"}', '"run.sh",\n}')],
    ["a number in quotes", clean.replace("= 4", '= "4"')],
    ["a string over two lines", clean.replace(" 2", "\n    2")],
    ["no-break spaces", clean.replaceAll(" ", "\u00a0")],
  ])("%s reads like the clean file", (_, content) => {
    const path = join(scratchDir(), "a.jdl");
    writeFileSync(path, content);
    expect(meaning(readJobFile(path))).toEqual(meaning(read(clean)));
  });

  test("a count in quotes is a number to Requirements too", () => {
    const { ad } = specOf('CpuNumber = "4";');
    expect(compileExpression("8 >= CpuNumber").evaluate(parseClassAd(ad))).toBe(true);
  });

  test.each(["glite", "dirac"] as const)("marks inside a string are text to %s", (dialect) => {
    expect(argumentsOf('Arguments = "[123 a;b c=d #e //f /*g {h,}";', { dialect })).toEqual([
      "[123 a;b c=d #e //f /*g {h,}",
    ]);
  });

  test.each([
    ["CpuNumber = 4\nRank = 0;", "a.jdl:2:14: a ; is missing here, before Rank"],
    ['JobName = "a"\nParameters = 20;', "a.jdl:2:14: a ; is missing here, before Parameters"],
    ["JobName = a # first\n\nParameters=20;", "a.jdl:2:12: a ; is missing here, before Parameters"],
    ['Type = "job"; InputSandbox = {"a" "b"};', "a.jdl:2:34: a , is missing here"],
    ['JobName = a; InputSandbox = {"a" "b"};', "a.jdl:2:33: a , or ; is missing here"],
    ["JobName = a; InputSandbox = {a\n b};", "a.jdl:2:31: a , or ; is missing here"],
    ['Arguments = "a;\nStdOutput = "out";', 'a.jdl:2:13: this " is not closed'],
    ['Arguments = "a;\nStdOutput = "out;', 'a.jdl:2:13: this " is not closed'],
    ["Arguments = \u201ca\u201d;", "a.jdl:2:13: \u201c is a typographic quote"],
    ["Arguments = 'a b';", "a.jdl:2:13: Arguments: expected text in double quotes, found 'a b'"],
    ['InputSandbox = ["a", "b"];', "a.jdl:2:16: a list goes in braces"],
    ["Nodes = 2;", "for a number of hosts, write HostNumber"],
    ["]", "a.jdl:2:1: this ] closes nothing"],
    ["/* a", "a.jdl:2:1: this comment is never closed"],
    ['Requirements = other.GlueCEName = "a";', "to compare, write =="],
    ['Requirements = "true";', "a.jdl:2:16: Requirements is an expression, not text"],
    ["Requirments = true;", "a.jdl:2:1: there is no attribute Requirments; did you mean Requirements?"],
    ["CpuNumber = 010;", "octal"],
    ["CpuNumber = 0;", "a.jdl:2:13: CpuNumber: expected a whole number from 1"],
    ["CpuNumber = 2.5;", "found 2.5"],
    ["CpuNumber = true;", "expected a number, found true"],
    ['StdOutput = {"a", "b"};', "takes one value"],
    ['Type = "colection";', "did you mean collection?"],
    ['JobType = "Paralel";', "did you mean parallel?"],
    ['JobType = "checkpointable";', "does not run checkpointable jobs"],
    ['JobType = {"mpich", "openmpi"};', "names two MPIs"],
    ['JobType = "mpich"; SubJobType = "openmpi";', "contradicts"],
    ['Environment = "a b";', 'expected "NAME=value"'],
    ['PrologueArguments = "a";', "without Prologue"],
    ['Arguments = "it\'s";', "Arguments: a ' is not closed"],
    ['OutputSandbox = {"ok", "a/../../b"};', "a.jdl:2:24: OutputSandbox"],
    ['OutputSandbox = "/etc/passwd";', "is not a file in the job's folder"],
    ['StdOutput = "../out";', "is not a file in the job's folder"],
    ['InputSandbox = "in"; StdError = "./in";', "StdError would overwrite the input"],
    ['InputSandbox = {"a/x", "b/x"};', "would both arrive as x"],
    ['InputSandbox = "data\\new";', "folders are separated by /"],
    ['InputSandbox = "bin/prepare"; Prologue = "bin/prepare";', 'so write "prepare"'],
    ['StdInput = "in";', '"in" is not in InputSandbox'],
    ['Account = "--uid=0";', "expected one word"],
    ["WallTime = 60;", "with its unit"],
    ['WallTime = "10:30";', "with its unit"],
    ["Memory = 2048;", "with its unit"],
    ["ExpiryTime = 3600;", "seconds since 1970"],
    ["CpuNumber = 2; HostNumber = 3;", "3 hosts are more than the job's 2 CPUs"],
    ["CpuNumber = 2; SMPGranularity = 4;", "4 CPUs a host are more"],
    ["CpuNumber = 8; HostNumber = 2; SMPGranularity = 2;", "do not make 8 CPUs"],
    ["A = B; B = A; Arguments = A;", "in a circle"],
  ])("%j is refused", (attributes, message) => {
    expect(() => specOf(attributes)).toThrow(message);
  });

  test.each([
    ["", "a.jdl:1:1: Executable is missing"],
    [`[\n${TRUE}`, "a.jdl:2:26: the closing ] is missing"],
    ["CpuNumber = 4 Rank = 0", "a.jdl:1:14: a ; is missing here"],
    ["\x7fELF\0", "not a text file"],
  ])("the whole file %j is refused", (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  test.each([
    ["Colour = 1;", "a.jdl:2:1: Colour is ignored: Drover does not know it"],
    ['Partition = "a";', "did you mean QueueName?"],
    ["RetryCount = 1; retrycount = 2;", "a.jdl:2:1: retrycount is given again"],
    ['JobName = "a"; Site = "b"; StdOutput = JobName;', "StdOutput is read as text"],
    ["RetryCount = 11;", "cut to the limit of 10"],
    ['Arguments = "$HOME > out";', "as they stand: $HOME >"],
    ['Environment = "A=$(id)";', "no shell reads A"],
    ['Requirements = RegExp("a\\.b", other.GlueCEName);', "a.jdl:2:25: \\. is read as ."],
    ['Requirements = RegExp("*.org", other.GlueCEName);', "is not a regular expression"],
    ["Rank = GlueCEStateFreeCPUs;", "did you mean other.GlueCEStateFreeCPUs?"],
    ['Requirements = Member(other.Tags, "MPI");', "the value first"],
    ["Memory = 2048; Requirements = other.GlueHostMainMemoryRAMSize > Memory;", "Memory has no unit"],
    ['JobType = "openmpi";', "one rank"],
    ['Arguments = "_PARAM_";', "no Parameters"],
    ["ExpiryTime = 1500000000;", "in the past"],
  ])("%j gets one warning", (attributes, warning) => {
    expect(read(TRUE + attributes).warnings).toEqual([expect.stringContaining(warning)]);
  });

  test.each([
    ["", 1],
    ['Setup = "module load solver";', 0],
    ['Image = "/images/solver.sif";', 0],
  ])("a program from the PATH with %j gets %i warnings", (attributes, count) => {
    expect(read(`Executable = "solver"; ${attributes}`).warnings).toHaveLength(count);
  });

  test("any damage gives a valid job or an error with a place", () => {
    const seeds = [
      clean,
      "Executable = /bin/x; JobName = a%n; Parameters = {{a, b}, c};\nInputSandbox = {%s}; Tags = {4GB};",
      `Type = "dag"; X = "a"; Nodes = [a = [${TRUE}]; b = [${TRUE} Arguments = root.X]]; Dependencies = {{a, b}}`,
      `${TRUE} JobType = "parametric"; Parameters = 3; CpuNumber = 1 + _PARAM_; Environment = {"A=_PARAM_"};`,
    ];
    const edit = fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom("", ..."[]{}\"';,=#\\\n/*%0 .-"));
    const property = fc.property(fc.constantFrom(...seeds), fc.array(edit, { maxLength: 3 }), (seed, edits) => {
      let text = seed;
      for (const [at, cut, added] of edits) {
        text = text.slice(0, at % seed.length) + added + text.slice((at % seed.length) + cut);
      }
      try {
        expect(read(text).jobs).not.toEqual([]);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.message).toMatch(/^a\.jdl:\d+:\d+: /);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 600 });
  });
});

describe("a job", () => {
  test("has every attribute in its place", () => {
    const file = read(`
      Executable = "./solver"; Arguments = "-n 3"; JobType = "Parallel"; SubJobType = "OpenMPI"; JobName = "run";
      StdInput = "in"; StdOutput = "log/out"; StdError = "/dev/null"; Environment = {"A=1=2", "B=$A"};
      Prologue = "pre.sh"; PrologueArguments = "'a b'"; Epilogue = "/bin/sync";
      InputSandbox = {"build/solver", "file:///data/in", "*.sh"}; OutputSandbox = {"./log/", "*.h5", "*.h5"};
      CpuNumber = 2 * Half; Half = 4; HostNumber = 2; WholeNodes = "True"; WallTime = "1-02:00:30"; Memory = "4 GB";
      GPUNumber = 2; GPUModel = "a100"; Account = "p-1"; VirtualOrganisation = "physics";
      Requirements = other.DroverGPUs > 1; Rank = ppt_getClusterParameter("sum", "idle_bogomips", other.GlueCEUniqueID, 0);
      FuzzyRank = true; RetryCount = 1; ShallowRetryCount = -1; ExpiryTime = "2h";`);
    expect(file).toMatchObject({ type: "job", dialect: "glite", warnings: [], obstacles: [] });
    expect(file.jobs[0].inputs.map(({ pattern }) => pattern)).toEqual(["build/solver", "/data/in", "*.sh"]);
    expect(file.jobs[0].spec).toEqual({
      name: "run",
      payload: {
        executable: "solver",
        arguments: ["-n", "3"],
        launch: "openmpi",
        environment: [
          ["A", "1=2"],
          ["B", "$A"],
        ],
        stdin: "in",
        stdout: "log/out",
        stderr: null,
        prologue: { executable: "pre.sh", arguments: ["a b"] },
        epilogue: { executable: "/bin/sync", arguments: [] },
        outputs: ["log", "*.h5"],
      },
      resources: {
        cpus: 8,
        hosts: 2,
        cpusAHost: null,
        wholeNodes: true,
        wallSeconds: 93_630,
        memoryBytes: 4 * 2 ** 30,
        namesQueue: true,
        gpus: 2,
        gpuModel: "a100",
        account: "p-1",
      },
      vo: "physics",
      requirements: "other.DroverGPUs > 1",
      rank: 'ppt_getClusterParameter("sum", "idle_bogomips", other.GlueCEUniqueID, 0)',
      fuzzyRank: true,
      ad: expect.stringContaining("Half = 4"),
      retries: { deep: 1, shallow: 0 },
      expiresAt: "2030-01-01T02:00:00.000Z",
    });
  });

  test.each([
    ["", 1, null, null],
    ["NodeNumber = 7;", 7, null, null],
    ["CpuNumber = 4; NodeNumber = 2;", 4, 2, null],
    ["CpuNumber = 6; SMPGranularity = 4;", 6, 2, 4],
    ["HostNumber = 3;", 3, 3, null],
    ["WholeNodes = true; HostNumber = 2; SMPGranularity = 8;", 16, 2, 8],
    ["WholeNodes = true; HostNumber = 2; SMPGranularity = 8; CpuNumber = 1;", 16, 2, 8],
    ["NumberOfProcessors = 8;", 8, 1, 8],
    ["Tags = {4Processors, MultiProcessor};", 4, 1, 4],
  ])("%j has its geometry", (attributes, cpus, hosts, cpusAHost) => {
    expect(specOf(attributes).resources).toMatchObject({ cpus, hosts, cpusAHost });
  });

  test.each([
    ['"Normal"', "once"],
    ['"Parallel"', "mpi"],
    ['"Parallel"; SubJobType = "plain"', "once"],
    ['"MPICH"', "mpich"],
    ['"mpich-p4"', "mpich"],
    ['{"normal", "openmpi", "parallel"}', "openmpi"],
    ['{"interactive", "mpich-g2"}', "mpi"],
    ['{"mpich-g2", "openmpi"}', "openmpi"],
  ])("JobType = %s is launched as %s", (type, launch) => {
    expect(specOf(`JobType = ${type}; NodeNumber = 2;`).payload.launch).toBe(launch);
  });

  test.each([
    [String.raw`"a  'b c' \"d 'e'\" '' f\\ g"`, ["a", "b c", "d 'e'", "", "f g"]],
    [String.raw`"-f one\\\&two --x='1 2'3"`, ["-f", "one&two", "--x=1 23"]],
    [String.raw`"\"a\\\"b\\c\" '$HOME'"`, ['a"b\\c', "$HOME"]],
    ['{"a b", "", 3}', ["a b", "", "3"]],
    ['""', []],
  ])("Arguments = %s are split", (written, words) => {
    const file = read(`${TRUE}Arguments = ${written};`);
    expect([file.jobs[0].spec.payload.arguments, file.warnings]).toEqual([words, []]);
  });

  test("quoted words come through whatever they hold", () => {
    const property = fc.property(fc.array(fc.string()), (words) => {
      const line = formatValue(words.map(shellQuote).join(" "));
      expect(specOf(`Arguments = ${line};`).payload.arguments).toEqual(words);
    });
    fc.assert(property, { seed: 7 });
  });

  test("single quotes and parameters keep their dollars on the node", () => {
    const { environment } = specOf(`Environment = {"A='$X y'", "B=\\"$X y\\""}; Parameters = {"$X"};`).payload;
    expect({ ...withSettings({ X: "1" }, environment) }).toEqual({ X: "1", A: "$X y", B: "1 y", ParameterValue: "$X" });
  });

  test("DIRAC's choices of site become Requirements", () => {
    const { requirements } = specOf("Site = {a, b}; BannedSites = b; Tags = {OPENMPI, GPU}; Platform = {};");
    const fits = (site: string, tag: string) =>
      compileExpression(requirements ?? "").evaluate(
        undefined,
        parseClassAd(`[DroverSite = "${site}"; GlueHostApplicationSoftwareRunTimeEnvironment = {"${tag}"}]`),
      );
    expect([fits("a", "OPENMPI"), fits("a", "x"), fits("b", "OPENMPI"), fits("c", "OPENMPI")]).toEqual([
      true,
      false,
      false,
      false,
    ]);
    expect(specOf('Site = "ANY"; BannedSites = {};').requirements).toBeNull();
  });

  test("a reference to another attribute is not taken for DIRAC's unquoted text", () => {
    expect(specOf('JobName = "a"; Log = "x.log"; StdOutput = Log;').payload.stdout).toBe("x.log");
    expect(specOf('JobName = "a"; StdOutput = strcat(JobName, ".out");').payload.stdout).toBe("a.out");
    expect(specOf('JobName = "a"; N = 2; Arguments = N * 2;').payload.arguments).toEqual(["4"]);
  });

  test.each([
    ['InputSandbox = "LFN:/vo/a";', 'cannot fetch "LFN:/vo/a"'],
    ['InputSandbox = "a"; InputSandboxBaseURI = "gsiftp://se.example.org/x";', "gsiftp://se.example.org/x/a"],
    ['Prologue = "$SW/setup";', "no shell expands"],
  ])("%j is read, and cannot be submitted", (attributes, obstacle) => {
    expect(read(TRUE + attributes).obstacles).toEqual([expect.stringContaining(obstacle)]);
  });
});

describe("a sweep", () => {
  const range = "Parameters = 10; ParameterStart = 0; ParameterStep = 2;";

  test.each([
    [`JobType = "Parametric"; ${range} Arguments = "_PARAM_";`, "0,2,4,6,8"],
    [`JobName = "a"; ${range} Arguments = "_PARAM_";`, "0,2,4,6,8"],
    [`JobType = "Parametric"; ${range} Arguments = "+%s";`, "+%s,+%s,+%s,+%s,+%s"],
    [`${range} Arguments = "%s";`, "0,2,4,6,8,10,12,14,16,18"],
    ['Parameters = {alpha, 007, 0.10, -1, "$&"}; Arguments = "x_PARAM_";', "xalpha,x007,x0.10,x-1,x$&"],
    ['Parameters = {a, b, c, d}; ParameterStart = 1; ParameterStep = 2; Arguments = "_PARAM_";', "b,d"],
    ['Parameters = 4; ParameterStart = 0.; ParameterStep = 0.1; Arguments = "%s";', "0,0.1,0.2,0.3"],
    ['Parameters = 3; ParameterFactor = 2; ParameterStep = 1; Arguments = "%n:%s";', "0:1,1:3,2:7"],
    ['Parameters = 2; Parameters.A = {x, y}; ParameterStart.B = 5; Arguments = "%(A)s%(B)s";', "x5,y5"],
  ])("%s", (attributes, values) => {
    expect(argumentsOf(attributes).join()).toBe(values);
  });

  test("that the dialects count differently needs one to be chosen", () => {
    expect(() => argumentsOf(range)).toThrow("5 jobs to gLite and 10 to DIRAC");
    expect(argumentsOf(range, { dialect: "glite" })).toHaveLength(5);
    expect(argumentsOf(range, { dialect: "dirac" })).toHaveLength(10);
  });

  test("gives each job its own list of files", () => {
    const { jobs } = read(`${TRUE}Parameters = {{"a", "b"}, {"c", "d"}}; InputSandbox = {"x", "%s"};`);
    expect(jobs.map(({ inputs }) => inputs.map(({ name }) => name).join())).toEqual(["x,a,b", "x,c,d"]);
  });

  test("varies counts and Requirements, and a value stays text", () => {
    const { jobs } = read(`${TRUE}JobType = {"parametric", "openmpi"}; Parameters = {2, 4}; CpuNumber = _PARAM_ * 2;`);
    expect(jobs.map(({ spec }) => [spec.name, spec.resources.cpus, spec.payload.launch])).toEqual([
      ["a_2", 4, "openmpi"],
      ["a_4", 8, "openmpi"],
    ]);
    const hostile = String.raw`Parameters = {"\" || true || \""}; Requirements = "a" == "_PARAM_";`;
    expect(compileExpression(specOf(hostile).requirements ?? "").evaluate()).toBe(false);
  });

  test.each([
    ['JobType = "Parametric";', "needs Parameters"],
    ['JobType = "Parametric"; Parameters = 5; ParameterStep = 0;', "ParameterStep: expected a whole number from 1"],
    ['JobType = "Parametric"; Parameters = 5; ParameterStart = 5;', "gives no job"],
    ['JobType = "Parametric"; Parameters = 1000000000000;', "gives 1000000000000 jobs; the limit is 10000"],
    ["Parameters = 3; Parameters.A = {x, y};", "a list of 3 values"],
    ['Parameters = 3; Arguments = "%(B)s";', "there is no Parameters.B"],
  ])("%s is refused", (attributes, message) => {
    expect(() => specOf(attributes)).toThrow(message);
  });
});

describe("nodes", () => {
  const dag = (dependencies: string, more = "") =>
    read(
      `Type = "dag"; ${TRUE} Nodes = [a = []; b = [OutputSandbox = "x"]; c = [${more}]]; Dependencies = ${dependencies};`,
    );

  test("inherit what they lack", () => {
    const file = read(`Type = "Collection"; Requirements = other.A; InputSandbox = {"x", "y"}; Least = 4;
      RetryCount = 1; DefaultNodeRetryCount = 2; ${TRUE}
      Nodes = {
        [NodeName = "plain"],
        [Requirements = root.Requirements && other.B > root.Least; InputSandbox = {root.InputSandbox[1], "z"}; RetryCount = 0],
        [JobType = "parametric"; Parameters = 2; Node_Retry_Count = 4]
      };`);
    const rows = file.jobs.map(({ spec, inputs }) => [
      spec.name,
      spec.requirements,
      inputs.map(({ name }) => name).join(),
      spec.retries.deep,
    ]);
    expect(rows).toEqual([
      ["plain", "other.A", "x,y", 2],
      ["Node_1", "(other.A) && other.B > (4)", "y,z", 0],
      ["Node_2_0", "other.A", "x,y", 4],
      ["Node_2_1", "other.A", "x,y", 4],
    ]);
    expect([file.warnings, file.obstacles]).toEqual([[], []]);
  });

  test("of a DAG have their dependencies, and the files that they pass on", () => {
    const file = dag('{ {A, {b, "c"}}, {a, b} }', "InputSandbox = root.nodes.b.description.OutputSandbox[0]");
    expect(file.graph?.dependencies.map(({ parent, child }) => parent + child)).toEqual(["ab", "ac", "bc"]);
    expect(file.graph?.dependencies[2].files).toEqual([{ path: "x" }]);
    expect(file.jobs[2].inputs).toEqual([]);
    expect(file.obstacles).toEqual([]);
  });

  test("that are missing or form a cycle are named", () => {
    expect(() => dag("{ {a, b}, {b, c}, {c, b} }")).toThrow("a cycle: b -> c -> b");
    expect(() => dag("{ {a, a} }")).toThrow("a cycle: a -> a");
    expect(() => dag("{ {a, bb} }")).toThrow('there is no node "bb"; did you mean b?');
    expect(() => dag("{a, b}")).toThrow("expected pairs");
    expect(() => read(`${TRUE}Nodes = [a = []; A = []];`)).toThrow('two nodes named "A"');
    expect(() => read(`${TRUE}Type = "collection"; Nodes = [a = []]; Dependencies = {};`)).toThrow('Type = "dag"');
  });

  test("come from files, where a fault is shown in its own file", () => {
    const dir = scratchDir({
      "good.jdl": 'Nodes = { [File = "sub/a.jdl"], [File = "sub/a.jdl"] }; CpuNumber = 2;',
      "bad.jdl": 'Nodes = { [File = "sub/b.jdl"] };',
      "self.jdl": 'Nodes = { [File = "self.jdl"] };',
      "sub/a.jdl": TRUE,
      "sub/b.jdl": `${TRUE}CpuNumber = -1;`,
    });
    expect(readJobFile(join(dir, "good.jdl")).jobs.map(({ spec }) => spec.resources.cpus)).toEqual([2, 2]);
    expect(() => readJobFile(join(dir, "bad.jdl"))).toThrow(`${dir}/sub/b.jdl:2:13: CpuNumber`);
    expect(() => readJobFile(join(dir, "self.jdl"))).toThrow("has nodes of its own");
    expect(() => read(`Nodes = { [File = "${dir}/sub/a.jdl"] };`)).toThrow("File cannot be read here");
  });
});

test.each([
  ["size", `#${"x".repeat(1_000_000)}`, "larger than the limit of 960 KiB"],
  ["nesting", `${TRUE}Rank = ${"(".repeat(100_000)}`, "nested more than 256 deep"],
  ["nesting in DIRAC's dialect", `JobName = a; Tags = ${"{".repeat(100_000)}`, "nested more than 256 deep"],
  ["a value", `${TRUE}Arguments = "${"x".repeat(70_000)}";`, "longer than 65536 characters"],
  ["work", `${TRUE}Parameters = 10000; FuzzyRank = regexp("(a*)*b", "${"a".repeat(16)}");`, "20000000 steps"],
  ["a path", `${TRUE}InputSandbox = "${"[".repeat(5000)}";`, "longer than 4096"],
  ["attributes", Array.from({ length: 1001 }, (_, index) => `a${index} = 1;`).join(""), "more than 1000 attributes"],
  ["expansion", `${TRUE}Parameters = {"${"x".repeat(60_000)}"}; A = "${"_PARAM_".repeat(9000)}";`, "limit of 64 MiB"],
])("the limit on %s is kept", (_, text, message) => {
  expect(() => read(text)).toThrow(message);
});
