// A JobSite whose every call is one errand of the porter.

import { PassThrough } from "node:stream";
import * as z from "zod";
import { claimHolder, leftFolder, receipt } from "../../contracts/attempt.ts";
import { type JobSite, type RelayWire, SiteUnreachable } from "./job-site.ts";
import { type PorterSettings, reports } from "./porter/protocol.ts";
import { type Call, callPorter, type Porter } from "./porter-call.ts";
import { joined, travellingInputs } from "./travelling-inputs.ts";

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
    submit(orders, open) {
      const contents = () => joined(travellingInputs(orders), open);
      return ask(porter, { errand: { verb: "submit", orders }, contents }, z.array(receipt).length(orders.length));
    },
    poll: async (attempts) =>
      attempts.length === 0 ? [] : ask(porter, { errand: { verb: "poll", attempts } }, reports),
    revoke: (ids) => ask(porter, { errand: { verb: "revoke", ids } }, z.array(claimHolder).length(ids.length)),
    async cancel(attempts) {
      if (attempts.length > 0) await porter({ errand: { verb: "cancel", attempts } });
    },
    readLog: async (id, stream, offset) => (await porter({ errand: { verb: "read-log", id, stream, offset } })).body,
    readOutput: async (id, path) => (await porter({ errand: { verb: "read-output", id, path } })).body,
    readFiles: async (files) => (await porter({ errand: { verb: "read-files", files } })).body,
    data: async (request, contents) => (await porter({ errand: { verb: "data", request }, contents })).value,
    relay: (signal) => trunkOf(porter, signal),
    clean: async (ids) =>
      ids.length === 0 ? [] : ask(porter, { errand: { verb: "clean", ids } }, z.array(leftFolder)),
  };
}

async function trunkOf(porter: Porter, signal: AbortSignal): Promise<RelayWire> {
  let output = new PassThrough();
  // A call may be tried more than once, and each try uses up its stream.
  const contents = (): PassThrough => {
    output = new PassThrough();
    return output;
  };
  const { body, lend } = await porter({ errand: { verb: "relay" }, contents, signal });
  return { input: body, output, lend };
}

export async function ask<Value>(porter: Porter, call: Call, schema: z.ZodType<Value>): Promise<Value> {
  const result = schema.safeParse((await porter(call)).value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new SiteUnreachable(`the porter's answer is malformed: ${issue?.path.join(".")}: ${issue?.message}`);
}
