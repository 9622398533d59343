import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchDir } from "../../../test/support/scratch.ts";
import { jobSpec } from "../../contracts/job-spec.ts";
import { gatherInputs } from "../jdl/gather-inputs.ts";
import { readJobFile, readJobText } from "../jdl/job-file.ts";

const read = (text: string) => readJobText("a.sh", text, { now: 5_000_000 });
const withOptions = (...lines: string[]) =>
  read(`#!/bin/sh\n${lines.map((line) => `#SBATCH ${line}\n`).join("")}true\n`);
const specOf = (...lines: string[]) => jobSpec.parse(withOptions(...lines).jobs[0]?.spec);

describe("#SBATCH lines", () => {
  test.for([
    ["-n 4", { cpus: 4, hosts: null }],
    ["-N2", { cpus: 2, hosts: 2, ranksUnsaid: true }],
    ["-N 2 -c4", { cpus: 8, hosts: 2, cpusARank: 4, ranksUnsaid: true }],
    ["--nodes=2 --tasks-per-node 3 --cpus-per-t=2", { cpus: 12, hosts: 2, cpusAHost: 6, cpusARank: 2 }],
    ["-n8 --ntasks-per-node=3", { cpus: 8, hosts: 3, cpusAHost: 3 }],
    ["-n8 -N4 --ntasks-per-node=4", { cpus: 8, hosts: 4, cpusAHost: null }],
    ["-n2 --ntasks-per-node=4", { cpus: 2, hosts: 1, cpusAHost: null }],
    ["-N4 -n2", { cpus: 2, hosts: 2 }],
    ["-N 2-4", { hosts: 2 }],
    ["-N 1-4 -n 64", { cpus: 64, hosts: null }],
    ["-n 1 -n 3 # -n 5", { cpus: 3 }],
    ["-t 90", { wallSeconds: 5400 }],
    ["-t 1:30", { wallSeconds: 90 }],
    ["-t 1:02:03", { wallSeconds: 3723 }],
    ["-t 1-2", { wallSeconds: 93_600 }],
    ["-t 1-2:30", { wallSeconds: 95_400 }],
    ["-t 0", { wallSeconds: null }],
    ["--time=UNLIMITED", { wallSeconds: null }],
    ["--mem=500", { memoryBytes: 500 * 2 ** 20 }],
    ["--mem 4gb", { memoryBytes: 4 * 2 ** 30 }],
    ["--mem=0", { memoryBytes: null, sbatchOptions: ["--mem=0"] }],
    ["--gres=gpu", { gpus: 1, gpuModel: null }],
    ["--gres=gpu:3", { gpus: 3, gpuModel: null }],
    ["--gres=tmp:10G,gpu:a100:2", { gpus: 2, gpuModel: "a100", sbatchOptions: ["--gres=tmp:10G"] }],
    ["--gpus-per-node=4", { gpus: 4 }],
    ["-A chem -q long --exclusive", { account: "chem", qos: "long", wholeNodes: true }],
    [
      "-OC 'ib&a' --comment=\"it's #1\"\\ x",
      { sbatchOptions: ["--overcommit", "--constraint=ib&a", "--comment=it's #1 x"] },
    ],
  ] as const)("%s", ([line, resources]) => {
    expect(specOf(line).resources).toMatchObject(resources);
  });

  test.for([
    ["--ntask-per-node=2", "2:9: sbatch has no option --ntask-per-node; did you mean --ntasks-per-node?"],
    ["--n=2", "2:9: --n may mean"],
    ["-n 2 --time", "2:14: --time needs a value"],
    ["--time=2h", "2:9: --time: expected minutes"],
    ["--mem=1.5G", "--mem: expected a whole number"],
    ["-n $N", '--ntasks: expected a whole number from 1, found "$N"'],
    ["--nodes = 2", 'found "2"'],
    ["\u2013n 2", "typographic dash"],
    ["-J 'a b", "2:12: this ' is not closed"],
    ["-N2 -n9 --ntasks-per-node=4", "2 nodes with 4 tasks each do not hold 9 tasks"],
    ["-d afterok:12", "write a workflow"],
    ["-M other", "add that cluster as a site"],
    ["--mem=1G --mem-per-cpu=1G", "2:18: --mem-per-cpu cannot be combined with --mem"],
    ["hetjob", "heterogeneous"],
    ["--array=5-1", "--array: expected indices"],
    ["--array=1-9999999", "more than the limit of 10000 jobs"],
  ])("%s is refused", ([line, message]) => {
    expect(() => withOptions(line)).toThrow(message);
  });

  test("only those count that start a line before the first command", () => {
    const { jobs, warnings } = read(
      "#!/bin/sh\n\n# a\n##SBATCH -n 9\n #SBATCH -n 8\n#SBATCH -n 2\nset -e\n#SBATCH -n 7\n",
    );
    expect(jobs[0]?.spec.resources.cpus).toBe(2);
    expect(warnings).toEqual([
      expect.stringMatching(/^a.sh:5:1: .*start the line/),
      expect.stringMatching(/^a.sh:8:1: .*first command/),
    ]);
    expect(() => read("#SBATCH -n 2\ntrue")).toThrow("starts with a line such as #!/bin/bash");
  });

  test("a file from Windows reads like a clean one", () => {
    expect(read("\ufeff#!/bin/sh\r\n#SBATCH -n 2 \r\n#SBATCH -J x\r\ntrue\r\n").jobs[0]?.spec).toEqual(
      specOf("-n 2", "-J x"),
    );
  });

  test("streams, the partition and exported values", () => {
    expect(specOf().payload).toMatchObject({ stdout: "slurm-%j.out", stderr: "slurm-%j.out", outputs: ["*"] });
    const { payload, requirements, resources } = specOf("-o /scratch/%x.out -e logs/err -p a,b --export=ALL,A=$B");
    expect(payload).toMatchObject({ stdout: "%x.out", stderr: "logs/err" });
    expect(payload.environment).toContainEqual(["A", "\\$B"]);
    expect(requirements).toMatch(/GlueCEName, \{ ?"a", ?"b" ?\}/);
    expect(resources.namesQueue).toBe(true);
  });

  test("an array is a sweep", () => {
    const { type, jobs } = withOptions("--array=1-7:3,2");
    expect(type).toBe("parametric");
    expect(withOptions("--array=0-9%2").graph?.maxRunning).toBe(2);
    const variables = jobs.map(({ spec }) => Object.fromEntries(spec.payload.environment));
    expect(variables.map((each) => each.SLURM_ARRAY_TASK_ID)).toEqual(["1", "2", "4", "7"]);
    expect(variables[0]).toMatchObject({
      SLURM_ARRAY_TASK_COUNT: "4",
      SLURM_ARRAY_TASK_MAX: "7",
      SLURM_ARRAY_JOB_ID: "5000",
    });
  });

  test("only a script that uses Slurm needs it", () => {
    const needs = (body: string) => read(`#!/bin/sh\n${body}`).jobs[0]?.spec.requirements;
    expect(needs("srun ./a")).toContain("slurm");
    expect(needs("echo $SLURM_NTASKS")).toContain("slurm");
    expect(needs("# no srun\ncd $SLURM_SUBMIT_DIR")).toBeNull();
  });
});

test("#DROVER lines add attributes, and their errors have the script's places", () => {
  const lines = [
    'Site = "beta"',
    'OutputSandbox = {"a",',
    '  "b"};',
    'Environment = "X=1"',
    "Requirements = other.A > 1",
  ];
  const [{ spec }] = read(`#!/bin/sh\n${lines.map((line) => `#DROVER ${line}\n`).join("")}srun a`).jobs;
  expect(spec.payload.outputs).toEqual(["a", "b"]);
  expect(spec.payload.environment.map(([name]) => name)).toEqual(["SLURM_SUBMIT_DIR", "SLURM_JOB_NAME", "X"]);
  expect(spec.requirements).toMatch(/slurm.*other.A > 1.*beta/);
  expect(() => read('#!/bin/sh\n\n#DROVER WallTime = "x"')).toThrow("a.sh:3:20: WallTime");
});

describe("the files that go with a script", () => {
  const FILES = [
    "solver",
    "data/in_1.dat",
    "data/in_2.dat",
    "data/big",
    "echo/x",
    "old.log",
    "res/old",
    "case/a",
    "n.txt",
  ];

  async function sent(body: string) {
    const dir = scratchDir({
      ...Object.fromEntries(FILES.map((path) => [path, "x"])),
      "a.sh": `#!/bin/sh\r\n${body}\n`,
    });
    mkdirSync(join(dir, "empty"));
    const jobs = await gatherInputs(readJobFile(join(dir, "a.sh")));
    return jobs.map(({ inputs, spec }) => [
      ...inputs.map(({ path }) => path),
      ...(spec.payload.batchScript?.folders ?? []),
    ]);
  }

  test("are those that it names, at their paths, and the folders in which it writes", async () => {
    const body = `#SBATCH -a 1-2\n# n.txt\necho >old.log; ./solver --in="data/in_\${SLURM_ARRAY_TASK_ID}.dat" -o res/new ./empty`;
    expect(await sent(body)).toEqual([
      ["a.sh", "solver", "data/in_1.dat", "res", "empty"],
      ["a.sh", "solver", "data/in_2.dat", "res", "empty"],
    ]);
  });

  test("a folder that it enters, and what a variable may stand for", async () => {
    expect(await sent("cat data/in_$i.dat $HOME/n.txt *; cd case")).toEqual([
      ["a.sh", "data/in_1.dat", "data/in_2.dat", "case/a"],
    ]);
  });

  test("the search is bounded", async () => {
    const words = Array.from({ length: 501 }, (_, index) => `data/${index}*`).join(" ");
    await expect(sent(words)).rejects.toThrow("stops at 500 words with wildcards");
  });

  test("or those that it lists", async () => {
    expect(await sent('#DROVER InputSandbox = "n.txt"\n./solver')).toEqual([["a.sh", "n.txt"]]);
  });

  test("text that was sent to a head names none of the head's files", () => {
    expect(read("#!/bin/sh\ncat package.json").jobs[0]?.inputs.map(({ name }) => name)).toEqual(["a.sh"]);
  });
});
