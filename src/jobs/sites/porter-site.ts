// A JobSite whose every call is one errand of the porter.

import type { Readable } from "node:stream";
import * as z from "zod";
import { DroverError } from "../../base/errors.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import { type JobSite, SiteUnreachable } from "./job-site.ts";
import { claimant, type PorterSettings, reports } from "./porter/protocol.ts";
import { type Call, callPorter, type Porter } from "./porter-call.ts";

export interface PorterSiteOptions {
  readonly name: string;
  /** Any command that runs `runner.cjs porter`, and passes its standard streams on. It is the same for every call. */
  readonly command: readonly string[];
  readonly settings: PorterSettings;
}

export function porterSite({ name, command, settings }: PorterSiteOptions): JobSite {
  return siteServedBy(name, (call) => callPorter({ argv: command, settings }, call));
}

export function siteServedBy(name: string, porter: Porter): JobSite {
  return {
    name,
    submit: (order, open) =>
      ask(
        porter,
        { errand: { verb: "submit", order }, contents: () => joined(order.inputs, open) },
        z.string().max(256),
      ),
    poll: async (attempts) =>
      attempts.length === 0 ? [] : ask(porter, { errand: { verb: "poll", attempts } }, reports),
    revoke: (id) => ask(porter, { errand: { verb: "revoke", id } }, claimant),
    async cancel(attempts) {
      if (attempts.length > 0) await porter({ errand: { verb: "cancel", attempts } });
    },
    readLog: async (id, stream, offset) => (await porter({ errand: { verb: "read-log", id, stream, offset } })).body,
    readOutput: async (id, path) => (await porter({ errand: { verb: "read-output", id, path } })).body,
    async clean(ids) {
      if (ids.length > 0) await porter({ errand: { verb: "clean", ids } });
    },
  };
}

export async function ask<Value>(porter: Porter, call: Call, schema: z.ZodType<Value>): Promise<Value> {
  const result = schema.safeParse((await porter(call)).value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new SiteUnreachable(`the porter's answer is malformed: ${issue?.path.join(".")}: ${issue?.message}`);
}

/** Nothing stands between two files, so one of another length must not be sent. */
export async function* joined(
  inputs: readonly SandboxFile[],
  open: (input: SandboxFile) => Readable,
): AsyncGenerator<Buffer> {
  for (const input of inputs) {
    let length = 0;
    for await (const chunk of open(input)) {
      const bytes: Buffer = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
      length += bytes.length;
      if (length > input.bytes) break;
      yield bytes;
    }
    if (length !== input.bytes) throw new DroverError(`${input.path} does not have its ${input.bytes} bytes`);
  }
}
