// Archived metrics.

import { Readable } from "node:stream";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import type { FastifyReply } from "fastify";
import * as z from "zod";
import { chartJson, seriesJson } from "../archive/history/answer-json.ts";
import type { MetricHistory } from "../archive/history/metric-history.ts";
import { series } from "../contracts/api.ts";
import { chart, chartQuery, historyQuery, nodeChoice, RESOLUTION_HEADER, STEP_HEADER } from "../contracts/metrics.ts";
import type { App } from "./app.ts";

const config = { role: "viewer" } as const;
const PIECE_CHARACTERS = 256 * 1024;

export function historyRoutes(api: App, history: MetricHistory): void {
  const samples = { summary: "Archived samples", querystring: historyQuery, response: { 200: z.array(series) } };
  api.get("/history", { config, schema: samples }, async (request, reply) => {
    const answer = await history.samples(request.query);
    reply.header(RESOLUTION_HEADER, answer.resolution);
    if (answer.stepMs !== undefined) reply.header(STEP_HEADER, answer.stepMs);
    return sendJson(reply, seriesJson(answer.series));
  });

  const onGrid = {
    summary: "Archived samples on one grid of times",
    querystring: chartQuery,
    response: { 200: chart },
  };
  api.get("/history/chart", { config, schema: onGrid }, async (request, reply) => {
    const answer = await history.chart(request.query);
    return sendJson(reply, chartJson(answer.grid, answer.series));
  });

  const names = { summary: "The archived metrics", querystring: nodeChoice, response: { 200: z.array(z.string()) } };
  api.get("/history/names", { config, schema: names }, (request) => history.names(request.query));
}

/** A short answer goes at once. A long one goes in pieces, and the head does its other work between them. */
function sendJson(reply: FastifyReply, parts: Iterator<string>): FastifyReply {
  const first = nextPiece(parts);
  reply.type("application/json; charset=utf-8");
  return reply.send(
    first.length < PIECE_CHARACTERS ? first : Readable.from(pieces(first, parts), { highWaterMark: 1 }),
  );
}

async function* pieces(first: string, parts: Iterator<string>): AsyncGenerator<string> {
  for (let piece = first; piece !== ""; piece = nextPiece(parts)) {
    yield piece;
    await yieldToOthers();
  }
}

function nextPiece(parts: Iterator<string>): string {
  let piece = "";
  while (piece.length < PIECE_CHARACTERS) {
    const part = parts.next();
    if (part.done) break;
    piece += part.value;
  }
  return piece;
}
