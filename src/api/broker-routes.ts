// The broker's jobs. A head and a user's own broker serve the same.

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { Readable } from "node:stream";
import * as z from "zod";
import { type Clock, sleep } from "../base/clock.ts";
import { LOG_STREAMS } from "../contracts/attempt.ts";
import {
  brokerJobQuery,
  brokerLimits,
  checksums,
  type JobNews,
  jobDetail,
  jobNews,
  jobSummary,
  MAX_SUBMISSION_BYTES,
  matchAnswer,
  matchQuestion,
  submission,
  submitted,
} from "../contracts/broker.ts";
import { sandboxFile, sandboxPath } from "../contracts/job-spec.ts";
import { resubmission, workflowView } from "../contracts/workflow.ts";
import type { Asker, JobDesk } from "../jobs/lifecycle/job-desk.ts";
import { askerOf } from "./access.ts";
import { type App, HttpError } from "./app.ts";
import { CallQueue, PORTER_CALLS } from "./call-queue.ts";
import { consoleRoute } from "./console-route.ts";
import { dataRoutes } from "./data-routes.ts";
import { download } from "./download.ts";
import { jobTextRoutes } from "./job-text-routes.ts";

/** Throws, with the cause, while no broker serves. */
export type DeskSource = () => JobDesk;

const USER = { role: "user" } as const;
const MAX_QUESTION_BYTES = 4 << 20;
const LONGEST_WAIT_MS = 10_000;
const PROGRESS_EVERY_MS = 200;
const params = z.object({ id: z.string().max(64) });

export function brokerRoutes(api: App, desk: DeskSource, clock: Clock): void {
  inputRoutes(api, desk);
  jobRoutes(api, desk, clock);
  outputRoutes(api, desk);
  consoleRoute(api, desk, clock);
  jobTextRoutes(api, desk);
  dataRoutes(api, () => desk().data);
}

function inputRoutes(api: App, desk: DeskSource): void {
  const limits = { summary: "How large a job's inputs may be", response: { 200: brokerLimits } };
  api.get("/broker/limits", { config: USER, schema: limits }, async () => desk().limits());

  const missing = { summary: "Which input files still have to be sent", body: checksums, response: { 200: checksums } };
  api.post(
    "/broker/files/missing",
    { config: USER, schema: missing, bodyLimit: MAX_QUESTION_BYTES },
    async (request) => {
      const { owner } = askerOf(request);
      const sums: string[] = [];
      for (const sum of request.body.sums) if (!(await desk().hasInput(owner, sum))) sums.push(sum);
      return { sums };
    },
  );

  const put = {
    summary: "Send an input file, as application/octet-stream",
    params: sandboxFile.pick({ sha256: true }),
    response: { 200: z.object({}) },
  };
  api.put("/broker/files/:sha256", { config: { ...USER, streamed: true }, schema: put }, async (request) => {
    if (!(request.body instanceof Readable)) throw new HttpError(415, "this route takes application/octet-stream");
    await desk().takeInput(askerOf(request).owner, request.params.sha256, request.body);
    return {};
  });
}

function jobRoutes(api: App, desk: DeskSource, clock: Clock): void {
  const submit = { summary: "Submit jobs whose inputs have been sent", body: submission, response: { 200: submitted } };
  api.post("/broker/jobs", { config: USER, schema: submit, bodyLimit: MAX_SUBMISSION_BYTES }, (request) =>
    desk().submit(askerOf(request).owner, request.body),
  );

  const match = { summary: "Rank the queues for a job", body: matchQuestion, response: { 200: matchAnswer } };
  api.post("/broker/match", { config: USER, schema: match, bodyLimit: MAX_QUESTION_BYTES }, (request) =>
    desk().match(askerOf(request).owner, request.body),
  );

  const summaries = { 200: z.array(jobSummary) };
  const list = { summary: "The caller's jobs, newest first", querystring: brokerJobQuery, response: summaries };
  api.get("/broker/jobs", { config: USER, schema: list }, (request) => {
    const { state: states, ...filter } = request.query;
    return desk().list(askerOf(request), { ...filter, states });
  });

  const show = { summary: "A job, its attempts and its timeline", params, response: { 200: jobDetail } };
  api.get("/broker/jobs/:id", { config: USER, schema: show }, (request) =>
    desk().show(askerOf(request), request.params.id),
  );

  const next = {
    summary: "A job, once it differs from the version that was seen, or after 10 s",
    params,
    querystring: z.object({ seen: z.string().max(64).optional() }),
    response: { 200: jobNews },
  };
  api.get("/broker/jobs/:id/next", { config: USER, schema: next }, async (request, reply) => {
    const wait = (stop: () => void): (() => void) => {
      reply.raw.once("close", stop);
      return clock.after(LONGEST_WAIT_MS, stop).cancel;
    };
    const news = await nextNews(desk(), askerOf(request), { ...request.params, ...request.query }, wait);
    // A job in transfer differs with every chunk.
    if (news.job.transfer !== null && request.query.seen !== undefined) await sleep(clock, PROGRESS_EVERY_MS);
    return news;
  });

  const workflow = {
    summary: "A group's jobs, and how they depend on each other",
    params,
    response: { 200: workflowView },
  };
  api.get("/broker/workflows/:id", { config: USER, schema: workflow }, (request) =>
    desk().workflow(askerOf(request), request.params.id),
  );

  const again = {
    summary: "Run again what has not succeeded of a job or a group",
    params,
    body: resubmission,
    response: { 200: submitted },
  };
  api.post("/broker/jobs/:id/resubmit", { config: USER, schema: again, bodyLimit: MAX_SUBMISSION_BYTES }, (request) =>
    desk().resubmit(askerOf(request).owner, request.params.id, request.body),
  );

  const cancel = { summary: "Cancel a job or a group; gives those that were not over", params, response: summaries };
  api.post("/broker/jobs/:id/cancel", { config: USER, schema: cancel }, (request) =>
    desk().cancel(askerOf(request), request.params.id),
  );

  const forget = {
    summary: "Remove a job that is over, with its files; not yet while its site has to be cleaned",
    params,
    response: { 200: z.object({ forgotten: z.boolean() }) },
  };
  api.delete("/broker/jobs/:id", { config: USER, schema: forget }, async (request) => ({
    forgotten: await desk().forget(askerOf(request).owner, request.params.id),
  }));
}

/** `limit` is given a function that ends the wait, and gives one that calls that off. */
async function nextNews(
  desk: JobDesk,
  asker: Asker,
  { id, seen }: { id: string; seen?: string },
  limit: (stop: () => void) => () => void,
): Promise<JobNews> {
  let wake = (): void => {};
  let isTimeUp = false;
  const stopListening = desk.listen((changed) => changed === id && wake());
  const callOff = limit(() => {
    isTimeUp = true;
    wake();
  });
  try {
    for (;;) {
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const job = await desk.show(asker, id);
      const version = createHash("sha256").update(JSON.stringify(job)).digest("base64url");
      if (version !== seen || isTimeUp) return { version, job };
      await woken;
    }
  } finally {
    stopListening();
    callOff();
  }
}

function outputRoutes(api: App, desk: DeskSource): void {
  const queue = new CallQueue(PORTER_CALLS);
  const log = {
    summary: "What a job has printed so far, from a byte on",
    params,
    querystring: z.object({
      stream: z.enum(LOG_STREAMS).default("stdout"),
      offset: z.coerce.number().int().min(0).default(0),
      attempt: z.coerce.number().int().min(1).optional().describe("Default: the latest"),
    }),
  };
  api.get("/broker/jobs/:id/log", { config: USER, schema: log, exposeHeadRoute: false }, async (request, reply) => {
    const { owner } = askerOf(request);
    const content = await queue.run(owner.key, reply.raw, () =>
      desk().readLog(owner, request.params.id, request.query),
    );
    return download(reply, "text/plain; charset=utf-8", content);
  });

  const output = { summary: "A file of a job's output sandbox", params, querystring: z.object({ path: sandboxPath }) };
  api.get(
    "/broker/jobs/:id/output",
    { config: USER, schema: output, exposeHeadRoute: false },
    async (request, reply) => {
      const { path } = request.query;
      const { owner } = askerOf(request);
      const content = await queue.run(owner.key, reply.raw, () => desk().readOutput(owner, request.params.id, path));
      return download(reply.header("content-disposition", attachment(path)), "application/octet-stream", content);
    },
  );
}

/** RFC 8187. A browser saves it, and never shows it as a page of this site. */
function attachment(path: string): string {
  const bytes = [...Buffer.from(posix.basename(path))];
  const encode = (byte: number): string => {
    const character = String.fromCharCode(byte);
    return /[\w.-]/.test(character) ? character : `%${byte.toString(16).padStart(2, "0")}`;
  };
  return `attachment; filename*=UTF-8''${bytes.map(encode).join("")}`;
}
