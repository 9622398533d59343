// The gateway under /api/v1/gateway, through which a head runs other brokers' attempts at its own site.

import * as z from "zod";
import { attemptId, attemptReport, claimHolder, LOG_STREAMS, leftFolder, receipt, wantedFile } from "./attempt.ts";
import { sandboxPath } from "./job-spec.ts";

export const GATEWAY_LIMITS = {
  attempts: 100_000,
  requestBytes: 16 << 20,
  answerBytes: 128 << 20,
  relays: 16,
} as const;

/** Of an answer which says that the site has not done it. */
export const REFUSED_STATUS = 422;
export const refusal = z.object({ error: z.string(), fault: z.enum(["site", "owner", "job"]) });

/** POST /gateway/attempts is streamed: a list of AttemptOrders as one line of JSON, then each distinct input's bytes. */
export const submitted = z.object({ receipts: z.array(receipt) });

const reference = z.object({ id: attemptId, batchId: z.string().max(256).nullable() });
export const attemptList = z.object({ attempts: z.array(reference).max(GATEWAY_LIMITS.attempts) });
export const attemptIds = z.object({ ids: z.array(attemptId).max(GATEWAY_LIMITS.attempts) });
export const polled = z.object({ reports: z.array(attemptReport) });
export const revoked = z.object({ claims: z.array(claimHolder) });
export const cleaned = z.object({ left: z.array(leftFolder) });
export const fileList = z.object({ files: z.array(wantedFile).max(GATEWAY_LIMITS.attempts) });
export const nothing = z.object({});

export const oneAttempt = z.object({ id: attemptId });
export const logQuery = z.object({ stream: z.enum(LOG_STREAMS), offset: z.coerce.number().int().min(0).default(0) });
export const outputQuery = z.object({ path: sandboxPath });
