// What Prometheus scrapes.

import { promisify } from "node:util";
import { constants, gzip } from "node:zlib";
import { EXPOSITION_TYPE } from "../archive/prometheus/exposition.ts";
import type { App } from "./app.ts";

const ACCEPTS_GZIP = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i;

export function prometheusRoute(api: App, scrape: () => Promise<Buffer>): void {
  // Scrapes that overlap share one text.
  let making: Promise<Buffer> | undefined;
  const schema = { summary: "The latest readings and the state of the site, for Prometheus; also at /metrics" };
  api.get("/metrics", { config: { role: "viewer" }, schema }, async (request, reply) => {
    making ??= scrape().finally(() => {
      making = undefined;
    });
    const text = await making;
    reply.type(EXPOSITION_TYPE).header("vary", "accept-encoding");
    if (!ACCEPTS_GZIP.test(request.headers["accept-encoding"] ?? "")) return text;
    reply.header("content-encoding", "gzip");
    return await promisify(gzip)(text, { level: constants.Z_BEST_SPEED });
  });
}
