// Gives a script that was written for sbatch what sbatch would: a copy to run, its folder, and the names of its streams.

import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { DroverError } from "../base/errors.ts";
import { writeFileAtomic } from "../base/files.ts";
import { userName } from "../base/home.ts";
import { withoutDomain } from "../base/hostlist.ts";
import { readTypedFile } from "../base/text-file.ts";
import { JOB_LIMITS, type Payload, type SandboxFile } from "../contracts/job-spec.ts";
import type { Environment } from "./job-environment.ts";
import { locateProgram, type Workplace } from "./job-program.ts";

const MAX_PADDING = 10;

/** The payload as it runs, and where. `own` is a folder of the attempt, outside the job's. */
export function readyScript(payload: Payload, workplace: Workplace, own: string): { payload: Payload; cwd: string } {
  const { batchScript, stdin, stdout, stderr } = payload;
  if (batchScript === undefined) return { payload, cwd: workplace.cwd };
  for (const folder of batchScript.folders) mkdirSync(join(workplace.cwd, folder), { recursive: true });
  const cwd = resolve(workplace.cwd, batchScript.chdir ?? ".");
  if (!existsSync(cwd)) throw new DroverError(`the folder ${batchScript.chdir}, of --chdir, is not on this node`);
  const named = (pattern: string | null): string | null => pattern && streamName(pattern, workplace.env);
  const streams = { stdin: named(stdin), stdout: named(stdout), stderr: named(stderr) };
  const written = [streams.stdout, streams.stderr].filter((name) => name !== null);
  const executable = asUnixText(locateProgram(payload.executable, workplace), own);
  const outputs = [...new Set([...written, ...payload.outputs])].slice(0, JOB_LIMITS.files);
  return { payload: { ...payload, ...streams, executable, outputs }, cwd };
}

/** sbatch's filename patterns. */
export function streamName(pattern: string, env: Environment): string {
  if (pattern.includes("\\")) return pattern.replaceAll("\\", "");
  const id = env.SLURM_JOB_ID ?? env.DROVER_JOB_ID ?? "";
  const task = env.SLURM_ARRAY_TASK_ID ?? "4294967294";
  const values: Record<string, string> = {
    ...{ j: id, J: id, A: env.SLURM_ARRAY_JOB_ID ?? id, a: task, b: task.slice(-1), n: "0", t: "0", s: "batch" },
    ...{ N: withoutDomain(hostname()), u: userName(), x: env.SLURM_JOB_NAME ?? "", "%": "%" },
  };
  return pattern.replace(/%(\d*)(.)/g, (whole, width: string, letter: string) => {
    const value = values[letter]?.replaceAll("/", "_") ?? whole;
    return /^\d+$/.test(value) ? value.padStart(Math.min(Number(width), MAX_PADDING), "0") : value;
  });
}

/** The script itself, or a copy without what an editor has added. */
function asUnixText(path: string, own: string): string {
  const bytes = readFileSync(path);
  const text = bytes.toString("latin1");
  if (/^#![^\r\n]*(\n|$)/.test(text)) return path;
  const copy = join(own, "script");
  const isUtf16 = /^(\xff\xfe|\xfe\xff)/.test(text);
  const clean = isUtf16
    ? Buffer.from(readTypedFile(path, bytes.length).trimStart())
    : Buffer.from(text.replace(/^(\xef\xbb\xbf)?\s*/, "").replace(/\r\n?/g, "\n"), "latin1");
  writeFileAtomic(copy, clean, 0o700);
  return copy;
}

/** A script's outputs are what it has made or changed, and what it names in full. */
export function withoutInputs(outputs: SandboxFile[], inputs: readonly SandboxFile[], payload: Payload): SandboxFile[] {
  if (payload.batchScript === undefined) return outputs;
  const sent = new Map(inputs.map(({ path, sha256 }) => [path, sha256]));
  const named = new Set(payload.outputs);
  return outputs.filter(({ path, sha256 }) => sent.get(path) !== sha256 || named.has(path));
}
