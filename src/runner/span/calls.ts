// What the lead asks of the other parts, and a part's runner of its hosts. Hosts are numbered through all parts.

import * as z from "zod";
import { MPI_FLAVOURS } from "../../contracts/job-spec.ts";
import { spanFault, spanHost } from "../../contracts/span.ts";

const index = z.number().int().min(0);
const nothing = z.object({});

const opening = z.object({
  name: z.string().describe("By which the other hosts know that they have reached this one"),
  env: z.record(z.string(), z.string()),
});

const target = spanHost.pick({ addresses: true, port: true }).extend({ name: opening.shape.name });
export type Target = z.infer<typeof target>;

const finding = z.object({
  reached: z.array(index).describe("For each target, a bit for each of its addresses that has answered"),
  failure: z.object({ target: index, cause: z.string() }).optional().describe("The first that none has"),
});
export type Finding = z.infer<typeof finding>;

const siteLaunch = z.object({
  flavour: z.enum(MPI_FLAVOURS),
  proxy: z.string().describe("This site's orted, prted or hydra_pmi_proxy"),
  cwd: z.string(),
  script: z.string().describe("Starts a rank"),
  jobsOwn: z.array(z.string()).describe("The variables that the job's Environment sets"),
});
export type SiteLaunch = z.infer<typeof siteLaunch>;

const proxyOrder = z.object({
  host: index,
  address: z.ipv4(),
  ranks: index,
  worldSize: index,
  words: z.array(z.string()).describe("The proxy's arguments"),
});
export type ProxyOrder = z.infer<typeof proxyOrder>;

const proxyEnd = z.object({ status: z.number().int(), said: z.string() });
export type ProxyEnd = z.infer<typeof proxyEnd>;

const SCHEMAS = {
  // Of a host.
  open: { question: opening, answer: spanHost.pick({ addresses: true, port: true }) },
  look: {
    question: z.object({ mark: z.string(), program: z.string() }),
    answer: z.object({ seesMark: z.boolean(), programBytes: index.nullable() }),
  },
  runProxy: { question: proxyOrder.extend(siteLaunch.shape), answer: proxyEnd },
  endRanks: { question: nothing, answer: nothing },
  // Of a host or a part.
  probe: { question: z.object({ targets: z.array(target), isPatient: z.boolean() }), answer: z.array(finding) },
  ping: { question: nothing, answer: z.object({ hasStartedRanks: z.boolean() }) },
  // Of a part.
  begin: { question: nothing, answer: nothing },
  start: { question: proxyOrder, answer: proxyEnd },
  // Of the lead.
  join: { question: z.object({ index }), answer: nothing },
};

export type CallName = keyof typeof SCHEMAS;
export type Question<Name extends CallName> = z.infer<(typeof SCHEMAS)[Name]["question"]>;
export type Answer<Name extends CallName> = z.infer<(typeof SCHEMAS)[Name]["answer"]>;
export type Calls = { [Name in CallName]: (question: Question<Name>) => Promise<Answer<Name>> };
export type HostCalls = Pick<Calls, "open" | "look" | "runProxy" | "endRanks" | "probe" | "ping">;
export type PartCalls = Pick<Calls, "probe" | "ping" | "begin" | "start">;

type Schemas = { [Name in CallName]: { question: z.ZodType<Question<Name>>; answer: z.ZodType<Answer<Name>> } };
export const CALLS: Schemas = SCHEMAS;

/** How the whole job has ended. */
export const outcome = z.union([z.object({ exitCode: z.number().int() }), z.object({ fault: spanFault })]);
export type Outcome = z.infer<typeof outcome>;

export const linkMessage = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("call"), id: index, name: z.keyof(z.object(SCHEMAS)), question: z.unknown() }),
  z.object({ kind: z.literal("answer"), id: index, answer: z.unknown() }),
  z.object({ kind: z.literal("refusal"), id: index, message: z.string(), fault: spanFault.optional() }),
  z.object({ kind: z.literal("beat") }),
  z.object({ kind: z.literal("goodbye"), outcome: outcome.optional() }),
]);
export type LinkMessage = z.infer<typeof linkMessage>;
