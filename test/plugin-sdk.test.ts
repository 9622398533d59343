// The two SDKs, the examples and the manual's code, under Drover's own host and as the package ships them.

import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { drover } from "./support/drover.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { scratchDir, writeTree } from "./support/scratch.ts";

const run = promisify(execFile);
const EXAMPLES = join(REPOSITORY, "examples/plugins");

/** The code blocks of a page that open with a comment such as `# NAME/plugin.py`, by that path. */
function filesIn(page: string): Record<string, string> {
  const blocks = readFileSync(join(REPOSITORY, "docs", page), "utf8").matchAll(/^```\w+\n(.*?)^```$/gms);
  const files: Record<string, string> = {};
  for (const [, code = ""] of blocks) {
    const path = /^(?:#!.*\n)?(?:#|\/\/) ([a-z-]+\/[\w.]+)\n/.exec(code)?.[1];
    if (path) files[path] = code;
  }
  return files;
}

async function expectTestsToPass(dir: string, env: Record<string, string> = {}) {
  const { status, stdout, stderr } = await drover(["plugin", "test", dir], { env });
  expect(status, stdout + stderr).toBe(0);
}

const EFFECTOR_TEST = `
parameters: { program: "{scratch}/bin/client" }
tests:
  - name: it flushes
    files: { bin/client: "#!/bin/sh\\necho $1 > {scratch}/asked" }
    steps: [perform, { expect: { result: flushed the cache } }, { expect: { file: asked, text: -E } }]
  - name: it fails with the program
    files: { bin/client: "#!/bin/sh\\necho no daemon >&2; exit 1" }
    steps: [perform, { expect: { failure: "exited with status 1: no daemon" } }]`;

const ANALYZER_TEST = `
tests:
  - name: it asks for samples only while hot
    steps:
      - send: { type: metric.pressure, values: { io_full_percent: 5 } }
      - expect: { not_published: control.sample }
      - send: { type: metric.pressure, values: { io_full_percent: 50 } }
      - expect: { published: control.sample, with: { sensor: disk, every: 2, for: 60 } }`;

const FOLLOWER_TEST = `
parameters: { log: "{scratch}/flexlm.log" }
tests:
  - name: it reports a denial
    steps:
      - append: { file: flexlm.log, text: "OUT: cfd\\nDENIED: cfd\\n" }
      - expect: { published: event.licence.denied, with: { message: "DENIED: cfd" }, times: 1 }`;

for (const python of ["python3", "python3.6"]) {
  describeWith([needs.python(python)], `the Python SDK under ${python}`, () => {
    const env = { PATH: process.env.PATH ?? "", PYTHONPATH: join(REPOSITORY, "python"), LANG: "C" };

    test("passes its unit tests", async () => {
      const words = ["-B", "-W", "error", "-m", "unittest", "discover", "-s", "python/tests"];
      const { stderr } = await run(python, words, { cwd: REPOSITORY, env });
      expect(stderr).toMatch(/Ran [1-9]\d+ tests.*\n\nOK\n$/);
    });

    test.each(readdirSync(EXAMPLES))("the example %s passes its tests", async (name) => {
      await expectTestsToPass(join(EXAMPLES, name), { DROVER_PYTHON: python });
    });

    test("the manual's unit test passes", async () => {
      const cwd = join(scratchDir(filesIn("plugins.md")), "core-files");
      const { stderr } = await run(python, ["-m", "unittest"], { cwd, env });
      expect(stderr).toMatch(/Ran 1 test.*\n\nOK\n$/);
    });
  });
}

describeWith([needs.program("python3")], "the manual's Python plugins", () => {
  const tests = {
    "flush-sssd/test.yaml": EFFECTOR_TEST,
    "io-stalls/test.yaml": ANALYZER_TEST,
    "licence-log/test.yaml": FOLLOWER_TEST,
  };

  test.each(["core-files", "flush-sssd", "io-stalls", "licence-log"])("%s works", async (name) => {
    await expectTestsToPass(join(scratchDir({ ...filesIn("plugins.md"), ...tests }), name));
  });
});

test("the protocol's shell example works", async () => {
  const dir = scratchDir({
    ...filesIn("plugin-protocol.md"),
    "open-files/test.yaml": `
tests:
  - name: it counts
    steps: [sample, sample, { expect: { published: metric.open_files, with: { limit: "> 0" }, times: 2 } }]`,
  });
  await run("chmod", ["+x", join(dir, "open-files/plugin")]);
  await expectTestsToPass(join(dir, "open-files"));
});

describe("the TypeScript SDK", () => {
  test("is found with nothing installed, and keeps the protocol clean", async () => {
    const dir = scratchDir({
      "probe/plugin.mjs": `
        import { analyzer } from "drover-hpc/plugin";
        console.log("at the top");
        let starts = 0;
        analyzer({
          consumes: ["metric.gpu"],
          produces: ["metric.probe", "check.probe", "control.sample"],
          parameters: { limit: { type: "integer", default: 80 } },
          start: () => starts++,
          consume(plugin, { payload }) {
            console.log("in a call");
            plugin.check("probe", payload.values.temp < plugin.config.limit, "on " + plugin.address.node);
            plugin.requestSample("disk", { every: "2s", lasting: "1m" });
          },
          async conclude(plugin) {
            if (plugin.config.limit === 0) plugin.event("undeclared", "text");
            plugin.metric("probe", { starts, missing: NaN });
          },
        });`,
      "probe/test.yaml": `
tests:
  - name: it judges, and is reconfigured
    steps:
      - send: { type: metric.gpu, values: { temp: 90 } }
      - expect: { published: check.probe, with: { status: critical, message: on n1 } }
      - expect: { published: control.sample, with: { every: 2, for: 60 } }
      - configure: { limit: 95 }
      - send: { type: metric.gpu, values: { temp: 90 } }
      - sample
      - expect: { published: check.probe, with: { status: ok } }
      - expect: { published: metric.probe, with: { starts: 2 } }
      - configure: { limit: 0 }
      - sample
      - expect: { failure: '"event.undeclared" is not in produces' }
      - send: { type: metric.gpu, instances: { a: { temp: 1 } } }
      - expect: { failure: reading 'temp' }`,
    });
    await expectTestsToPass(join(dir, "probe"));
  });

  test("the package ships both SDKs, and types that compile the manual's plugin and refuse a wrong one", async () => {
    const manual = filesIn("plugins.md");
    const dir = scratchDir({
      "queue/plugin.mts": manual["queue/plugin.mts"] ?? "",
      "wrong.mts": `
        import { effector } from "drover-hpc/plugin";
        effector({ parameters: { path: { type: "text" } }, perform: (plugin) => plugin.config.path.toFixed() });`,
    });
    const installed = join(dir, "node_modules/drover-hpc");
    mkdirSync(installed, { recursive: true });
    const packed = await run("npm", ["pack", "--silent", "--pack-destination", dir], { cwd: REPOSITORY });
    await run("tar", ["-xf", join(dir, packed.stdout.trim()), "-C", installed, "--strip-components=1"]);

    const sources = readdirSync(join(REPOSITORY, "python/drover")).filter((name) => name !== "__pycache__");
    expect(readdirSync(join(installed, "python/drover"))).toEqual(sources);
    expect(sources).toContain("py.typed");

    const types = ["--types", "node", "--typeRoots", join(REPOSITORY, "node_modules/@types")];
    const options = ["--strict", "--module", "nodenext", "--lib", "es2023", "--skipLibCheck", ...types];
    const tsc = join(REPOSITORY, "node_modules/.bin/tsc");
    const { stdout } = await run(tsc, [...options, "queue/plugin.mts", "wrong.mts"], { cwd: dir }).catch((ran) => ran);
    expect(stdout).toMatch(/^wrong\.mts.*'toFixed' does not exist on type 'string'.*\n$/);

    writeTree(dir, {
      "queue/test.yaml": `
parameters: { path: "{scratch}" }
tests:
  - name: it counts
    files: { a: "", b: "" }
    steps: [sample, { expect: { published: metric.queue, with: { length: 2 } } }]`,
    });
    await expectTestsToPass(join(dir, "queue"));
  });
});
