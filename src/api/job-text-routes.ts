// Job descriptions that are sent as text, as the dashboard sends them.

import { submitted } from "../contracts/broker.ts";
import { jobText, jobTextReading, jobTextSubmission } from "../contracts/job-text.ts";
import type { JobDesk } from "../jobs/lifecycle/job-desk.ts";
import { askerOf } from "./access.ts";
import type { App } from "./app.ts";
import { CallQueue } from "./call-queue.ts";
import { checkApart, submissionApart } from "./job-text-process.ts";

const OPTIONS = { config: { role: "user" }, bodyLimit: 8 << 20 } as const;
/** For each person, since every reading is a process. */
const READINGS = { atOnce: 1, waiting: 8 };

export function jobTextRoutes(api: App, desk: () => JobDesk): void {
  const queue = new CallQueue(READINGS);
  const check = { summary: "What a job description comes to", body: jobText, response: { 200: jobTextReading } };
  api.post("/broker/descriptions/check", { ...OPTIONS, schema: check }, (request, reply) =>
    queue.run(askerOf(request).owner.key, reply.raw, () => checkApart(request.body)),
  );

  const submit = {
    summary: "Submit a job description whose inputs have been sent",
    body: jobTextSubmission,
    response: { 200: submitted },
  };
  api.post("/broker/descriptions", { ...OPTIONS, schema: submit }, async (request, reply) => {
    const { owner } = askerOf(request);
    return desk().submit(owner, await queue.run(owner.key, reply.raw, () => submissionApart(request.body)));
  });
}
