// Job descriptions that are sent as text, as the dashboard sends them.

import { submitted } from "../contracts/broker.ts";
import { jobText, jobTextReading, jobTextSubmission } from "../contracts/job-text.ts";
import type { JobDesk } from "../jobs/lifecycle/job-desk.ts";
import { askerOf } from "./access.ts";
import type { App } from "./app.ts";

const OPTIONS = { config: { role: "user" }, bodyLimit: 8 << 20 } as const;

/** Loaded at the first use, since most heads are never sent one. */
const reader = () => import("../jobs/jdl/sent-text.ts");

export function jobTextRoutes(api: App, desk: () => JobDesk): void {
  const check = { summary: "What a job description comes to", body: jobText, response: { 200: jobTextReading } };
  api.post("/broker/descriptions/check", { ...OPTIONS, schema: check }, async ({ body }) =>
    (await reader()).checkJobText(body),
  );

  const submit = {
    summary: "Submit a job description whose inputs have been sent",
    body: jobTextSubmission,
    response: { 200: submitted },
  };
  api.post("/broker/descriptions", { ...OPTIONS, schema: submit }, async (request) =>
    desk().submit(askerOf(request).owner, (await reader()).submissionOf(request.body)),
  );
}
