// MUNGE credentials, through its own commands.

import { describeFailure, runCommand } from "../base/command.ts";
import { DroverError } from "../base/errors.ts";

const OPTIONS = { timeoutMs: 5000, maxOutputBytes: 16_384 };

async function run(program: string, input: string): Promise<string> {
  const result = await runCommand([program], { ...OPTIONS, input });
  if (result.kind !== "exited" || result.status !== 0) throw new DroverError(describeFailure(program, result));
  return result.stdout;
}

export function mungeEncode(payload: string): Promise<string> {
  return run("munge", payload);
}

/** Rejects a credential that is forged, expired or already used. */
export async function mungeDecode(credential: string): Promise<{ readonly uid: number; readonly payload: string }> {
  const output = await run("unmunge", credential);
  const end = output.indexOf("\n\n");
  const uid = /^UID:.*\((\d+)\)$/m.exec(output.slice(0, end))?.[1];
  if (end < 0 || uid === undefined) throw new DroverError("the output of unmunge cannot be read");
  return { uid: Number(uid), payload: output.slice(end + 2) };
}
