// Attempt folders as the porter leaves them, for tests of the runner.

import { createHash } from "node:crypto";
import type { AttemptOrder } from "../../src/contracts/attempt.ts";
import type { Payload, Resources } from "../../src/contracts/job-spec.ts";
import { AttemptFolder } from "../../src/runner/attempt-folder.ts";
import { writeTree } from "./scratch.ts";

export interface Wish extends Partial<Payload> {
  /** The input sandbox. None of it is executable. */
  readonly files?: Record<string, string>;
  readonly resources?: Partial<Resources>;
}

export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
export const sh = (script: string) => ({ executable: "/bin/sh", arguments: ["-c", script] });

export function orderFor({ files = {}, resources, ...payload }: Wish): AttemptOrder {
  return {
    id: "abc123-2",
    jobId: "abc123",
    name: "trial",
    queue: "main",
    subCluster: null,
    hostlist: null,
    vo: null,
    resources: {
      ...{ cpus: 1, hosts: null, cpusAHost: null, wholeNodes: false, wallSeconds: null },
      ...{ memoryBytes: null, gpus: 0, gpuModel: null, account: null },
      ...resources,
    },
    payload: {
      ...{ executable: "/bin/true", arguments: [], launch: "once", environment: [], outputs: [] },
      ...{ stdin: null, stdout: null, stderr: null, prologue: null, epilogue: null },
      ...payload,
    },
    inputs: Object.entries(files).map(([path, text]) => ({
      path,
      bytes: Buffer.byteLength(text),
      sha256: sha256(text),
      executable: false,
    })),
  };
}

export function prepareAttempt(path: string, wish: Wish): AttemptFolder {
  const folder = new AttemptFolder(path);
  folder.make();
  writeTree(folder.work, wish.files ?? {});
  folder.writeOrder(orderFor(wish));
  return folder;
}
