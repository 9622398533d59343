// The built runner with setup lines, batch scripts and images. Apptainer is a stand-in that prints what it is given.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { removeTree } from "../src/runner/remove-tree.ts";
import { runnerScriptPath } from "../src/runner/script.ts";
import { prepareAttempt, sh, type Wish } from "./support/attempts.ts";

const site = mkdtempSync(join(tmpdir(), "drover-test- $x'"));
afterAll(() => removeTree(site));

async function run(wish: Wish) {
  const folder = prepareAttempt(mkdtempSync(join(site, "a")), wish);
  const env = { PATH: `${site}:/usr/bin:/bin`, HOME: site };
  await once(spawn(process.execPath, [runnerScriptPath(), "run", folder.path], { detached: true, env }), "exit");
  const [stdout, stderr] = (["stdout", "stderr"] as const).map((name) => readFileSync(folder.log(name), "utf8"));
  return { ...folder.readRecord(), stdout, stderr, work: folder.work };
}

const shallow = (reason: RegExp) => ({ payloadStarted: false, end: { reason: expect.stringMatching(reason) } });

writeFileSync(
  join(site, ".bash_profile"),
  "echo welcome\nPATH=/usr/bin:/bin\ntool() { false; export M=$2; [ $2 != no ]; }\n",
);
writeFileSync(
  join(site, "apptainer"),
  `#!/bin/sh
while [ "\${1%.sif}" = "$1" ]; do words="$words $1"; shift; done
grep -q good "$1" || { printf "INFO: no fuse\\nFATAL: not an image" >&2; exit 255; }
shift; WORDS=$words exec "$@"`,
  { mode: 0o755 },
);

describe.concurrent("setup", () => {
  test("runs in a login shell, and the job gets its variables, limits and umask", async () => {
    const { stdout, stderr, warnings, end } = await run({
      setup: [
        "tool load gcc",
        "if true; then\r\n  export A='x\ny'\nfi",
        "ulimit -S -s 4000; umask 027; cd /",
        "[ -f /none ] && . /none",
      ],
      environment: [["B", "$M!"]],
      ...sh(
        'echo "$A $B $(ulimit -s) $(umask) $(basename "$PWD")"; command -v apptainer mpi-start >/dev/null && echo found',
      ),
    });
    expect(end).toEqual({ kind: "exited", exitCode: 0 });
    expect(stdout).toBe("x\ny gcc! 4000 0027 work\nfound\n");
    expect(stderr).toContain("welcome");
    expect(warnings).toEqual([]);
  });

  test.for([
    [["true", "tool load no", "true"], /^the setup line `tool load no` failed with status 1/],
    [["true\n\nnonesuch"], /line `nonesuch` failed with status 127: .*not found/],
    [["echo 'unknown: x\nPlease check the spelling or version number.\n#%Module' >&2; false"], /status 1: unknown: x$/],
    [["if true"], /^the setup failed with status 2: .*syntax error/],
    [["exit 0"], /ended with status 0 before the end of the setup/],
  ] as const)("%j fails before the payload", async ([setup, reason]) => {
    expect(await run({ setup: [...setup] })).toMatchObject(shallow(reason));
  });

  test("a limit that the job cannot get is a warning", async () => {
    expect((await run({ setup: ["ulimit -S -t 100"] })).warnings).toEqual([
      expect.stringContaining("limit on cpu time"),
    ]);
  });
});

test.concurrent("a batch script from Windows runs, and gives back what it has made or changed", async () => {
  const script = "\ufeff#!/bin/sh\r\necho out; echo err >&2\r\necho 2 >>changed; touch res/new\r\n";
  const { outputs, work, end } = await run({
    files: { "a.sh": script, same: "1", changed: "1" },
    ...{ executable: "a.sh", stdout: "logs/%x-%3a.out", stderr: "logs/%x-%3a.out", outputs: ["*"] },
    environment: Object.entries({ SLURM_JOB_NAME: "a/b", SLURM_ARRAY_TASK_ID: "7" }),
    batchScript: { chdir: null, folders: ["res"] },
  });
  expect(end).toEqual({ kind: "exited", exitCode: 0 });
  expect(outputs?.map(({ path }) => path).sort()).toEqual(["changed", "logs/a_b-007.out", "res/new"]);
  expect(readFileSync(join(work, "logs/a_b-007.out"), "utf8")).toBe("out\nerr\n");
});

describe.concurrent("an image", () => {
  const image = { name: "./a.sif", options: ["--nv"] };

  test("holds the program, and gets the job's folder and variables", async () => {
    const { stdout, work } = await run({
      ...{ files: { "a.sif": "good" }, image, environment: [["A", "1"]] },
      ...sh('echo "$WORDS $APPTAINERENV_A"'),
    });
    expect(stdout).toBe(` exec --bind ${work} --pwd ${work} --nv 1\n`);
  });

  test.for([
    [{}, "/bin/true", /the image .\/a.sif is not on this node/],
    [{ "a.sif": "bad" }, "/bin/true", /cannot be started: status 255: FATAL: not an image/],
    [{ "a.sif": "good" }, "nonesuch", /nonesuch is not in the image/],
  ] as const)("%j with %s fails before the payload", async ([files, executable, reason]) => {
    expect(await run({ files, image, executable })).toMatchObject(shallow(reason));
  });
});
