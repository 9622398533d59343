// Orders for a JobSite, and the waiting that its tests share.

import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { expect } from "vitest";
import type { AttemptOrder, AttemptReport } from "../../src/contracts/attempt.ts";
import type { Owner } from "../../src/contracts/broker.ts";
import type { Resources } from "../../src/contracts/job-spec.ts";
import { type JobSite, SiteRefused } from "../../src/jobs/sites/job-site.ts";
import type { OpenInput } from "../../src/jobs/sites/travelling-inputs.ts";
import { orderFor, sh } from "./attempts.ts";
import { eventually } from "./wait.ts";

export const BROKER_OWNER: Owner = { key: "own", name: "own", account: "own", runsBroker: true };

export interface OrderParts extends Partial<Pick<AttemptOrder, "id" | "queue" | "hostlist">> {
  readonly resources?: Partial<Resources>;
  readonly files?: Readonly<Record<string, string | Buffer>>;
  readonly outputs?: string[];
}

let orders = 0;

/** One that runs `script` with /bin/sh, and the arguments of `submitOne` for it. */
export function shellOrder(script: string, parts: OrderParts = {}): [AttemptOrder, OpenInput] {
  const { id = `attempt${++orders}-1`, queue = "main", hostlist = null, files = {}, outputs = [] } = parts;
  const order: AttemptOrder = {
    ...orderFor({ ...sh(script), outputs, resources: parts.resources }),
    ...{ id, queue, hostlist },
    inputs: Object.entries(files).map(([path, content]) => ({
      path,
      bytes: Buffer.byteLength(content),
      sha256: createHash("sha256").update(content).digest("hex"),
      executable: path.endsWith(".sh"),
    })),
  };
  return [order, ({ path }) => Readable.from([Buffer.from(files[path])])];
}

/** Gives the batch id, and throws what any other receipt says. */
export async function submitOne(site: JobSite, order: AttemptOrder, open: OpenInput): Promise<string> {
  const [receipt] = await site.submit([order], open);
  if (receipt.kind === "accepted") return receipt.batchId;
  throw receipt.kind === "refused" ? new SiteRefused(receipt.message, receipt.fault) : new Error(receipt.message);
}

/** Gives the attempt's id. */
export async function submitShell(site: JobSite, script: string, parts: OrderParts = {}): Promise<string> {
  const [order, open] = shellOrder(script, parts);
  await submitOne(site, order, open);
  return order.id;
}

/** Asked as by a broker that has lost the batch id. */
export async function reportOn(site: JobSite, id: string): Promise<AttemptReport> {
  return (await site.poll([{ id, batchId: null }]))[0];
}

export function untilOver(site: JobSite, id: string): Promise<AttemptReport> {
  return eventually(async () => {
    const report = await reportOn(site, id);
    expect(["pending", "running"]).not.toContain(report.batch);
    return report;
  });
}

export function untilStarted(site: JobSite, id: string): Promise<void> {
  return eventually(async () => expect((await reportOn(site, id)).record?.payloadStarted).toBe(true));
}
