import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../test/support/peers.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { SacctJsonReader } from "../batch/slurm/sacct-json.ts";
import { accountingRecords } from "./job-files.ts";

async function readFile(path: string): Promise<string[]> {
  const told: string[] = [];
  for await (const record of accountingRecords(path)) {
    if (record.kind === "invalid") told.push(`line ${record.line}: ${record.cause}`);
    if (record.kind !== "run") continue;
    const { id, user, outcome, exitCode, nodes, cpus, startedAt, endedAt } = record.run;
    told.push(`${id} ${user} ${outcome} ${exitCode} ${nodes.length}x ${cpus} ${(endedAt - (startedAt ?? 0)) / 1000}s`);
  }
  return told;
}

function read(content: string | Buffer): Promise<string[]> {
  const path = join(scratchDir(), "file");
  writeFileSync(path, content);
  return readFile(path);
}

const SACCT = `State|JobName|JobID|User|NodeList|Start|End|ExitCode|NCPUS
FAILED|a|b|7_1|ann|n[1-2]|2030-01-01T00:00:00|2030-01-01T00:01:00|3:0|8
FAILED|batch|7_1.batch||n1|2030-01-01T00:00:00|2030-01-01T00:01:00|3:0|8
CANCELLED by 0|two
lines|8|bob|n1|100|130|0:15|1
COMPLETED|cut|9
COMPLETED|x|10|bob|n1|yesterday|130|0:0|1

CANCELLED|never ran|11|bob|None assigned|None|130|0:0|1
`;

test.each([
  ["plain", SACCT],
  ["from Windows", `\ufeff${SACCT.replaceAll("\n", "\r\n")}`],
  ["in UTF-16", Buffer.from(`\ufeff${SACCT}`, "utf16le")],
  ["with --parsable", SACCT.replace(/(\|\d|NCPUS)\n(?!COMPLETED\|x)/g, "$1|\n")],
  ["quoted", SACCT.replace(/State|JobID|7_1(?=\|)|ann/g, '"$&"').replace("\n\n", "\n||||||||\n")],
  ["packed", gzipSync(SACCT)],
])("sacct's text, %s", async (_, content) => {
  expect(await read(content)).toEqual([
    "7_1 ann failed 3 2x 8 60s",
    "8 bob cancelled null 1x 1 30s",
    expect.stringMatching(/^line 6: 3 fields, but the heading has/),
    'line 7: "yesterday" is not a valid time',
  ]);
});

test("PBS's accounting log", async () => {
  const common = "user=ann queue=q start=100 end=160";
  const log = [
    "01/01/2030 00:00:00;Q;1.s;queue=q",
    `01/01/2030 00:00:00;R;1.s;${common} exec_host=a/0*4 exec_vnode=(a:ncpus=4) Resource_List.ncpus=4 Exit_status=-11`,
    `01/01/2030 00:00:00;E;2.s;${common} exec_host=a.x/0-3+b.x/0-3 account="a user=b" Exit_status=-11`,
    `01/01/2030 00:00:00;E;3.s;${common} exec_host=a/0 Exit_status=2`,
    "01/01/2030 00:00:00;E;4.s;user=ann queue=q sta",
  ];
  expect(await read(log.join("\n"))).toEqual([
    "1.s ann requeued null 1x 4 60s",
    "2.s ann timed-out null 2x 8 60s",
    "3.s ann failed 2 1x 1 60s",
    "line 5: the record of job 4.s has no valid end",
  ]);
});

test("JSON may be cut anywhere", () => {
  const job = { job_id: 1, name: '"}]\\', nodes: "n1", state: { current: "FAILED" }, time: { start: 1, end: 2 } };
  const reader = new SacctJsonReader();
  const text = JSON.stringify({ errors: [{ jobs: [{}] }], jobs: [job, {}] });
  expect([...text].flatMap((character) => reader.take(character))).toMatchObject([
    { run: { id: "1", name: job.name } },
    { kind: "invalid", cause: expect.stringContaining("job_id") },
  ]);
});

test.each([
  ["hello\n", "begins neither"],
  ["JobID   State\n", "--parsable2"],
  ["JobID|State\n", "lacks NodeList, Start, End"],
  ['{"jobs": [', "cut short"],
  ['{"nodes": []}', "no list"],
  [gzipSync(SACCT).subarray(0, 60), "ends too early"],
])("file %# is refused", async (content, cause) => {
  await expect(read(content)).rejects.toThrow(cause);
});

describeWith([needs.samples()], "other sites' records", () => {
  test.each([
    [
      "text/sacct-one-multiline.txt",
      ["201729 test_user failed 6 128x 12288 79396s", "201844 test_user requeued null 32x 2048 87356s"],
    ],
    ["text/sacct-output-with-invalid-lines.txt", [expect.stringMatching(/^line 2: \d+ fields/)]],
    ["text/sacct-running-output.txt", []],
    ["rest-24.05-v0.0.41/slurmdb-job-completed.json", ["649718 user1 completed 0 1x 1 1s"]],
    ["rest-25.11-v0.0.44/slurmdb-job-failed.json", ["5739 user1 failed 1 1x 1 2s"]],
  ])("%s", async (path, expected) => {
    expect(await readFile(join(SAMPLES, "slurm", path))).toEqual(expected);
  });
});
