// A job has entered a phase. The envelope says when, and on which node.

import * as z from "zod";
import type { MessageType } from "./envelope.ts";
import { PHASE_NAME } from "./phase-socket.ts";

const jobPhase = z.object({ job: z.string().max(256), phase: z.string().regex(PHASE_NAME) });
export type JobPhase = z.infer<typeof jobPhase>;

export const JOB_PHASE: MessageType<JobPhase> = { name: "job.phase", schema: jobPhase, durable: true };
