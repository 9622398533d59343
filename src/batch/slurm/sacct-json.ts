// Reads `sacct --json`, Slurm 22.05 to 25.11. The document can be larger than memory, so it is cut into its jobs.

import * as z from "zod";
import { InputError } from "../../base/errors.ts";
import type { AccountingRecord } from "../../contracts/jobs.ts";
import { accountingRecord, type JobWords } from "./job-record.ts";

const MAX_JOB_LENGTH = 64 << 20;
// Within the document, and within its list of jobs.
const DEPTH_OF_JOBS = 2;

const wrapped = z
  .object({ set: z.boolean(), number: z.number() })
  .transform(({ set, number }) => (set ? number : null));
const number = z.union([z.number(), wrapped]).nullish();
const text = z.string().nullish();
const job = z.object({
  job_id: z.number(),
  array: z.object({ job_id: number, task_id: number }).optional(),
  het: z.object({ job_id: number, job_offset: number }).optional(),
  name: text,
  user: text,
  association: z.object({ user: text }).nullish(),
  partition: text,
  nodes: text,
  state: z.object({ current: z.union([z.string(), z.array(z.string())]) }),
  time: z.object({ start: number, end: number }),
  exit_code: z
    .object({ return_code: number, signal: z.object({ id: number, signal_id: number }).optional() })
    .optional(),
  tres: z.object({ allocated: z.array(z.object({ type: z.string(), count: number })) }).optional(),
});

export class SacctJsonReader {
  private line = 1;
  private depth = 0;
  private inString = false;
  private escaped = false;
  /** The latest string at the top of the document, which is the key of any list that follows. */
  private key = "";
  private sawJobs = false;
  private begun: { readonly line: number; text: string } | undefined;

  /** Takes any piece of the text, and gives the jobs that it completes. */
  take(piece: string): AccountingRecord[] {
    const records: AccountingRecord[] = [];
    let from = 0;
    for (let at = 0; at < piece.length; at++) {
      const character = piece.charAt(at);
      if (character === "\n") this.line += 1;
      if (this.inString || character === '"') {
        this.takeQuoted(character);
      } else if (character === "{" || character === "[") {
        this.sawJobs ||= this.key === "jobs";
        if (this.depth++ !== DEPTH_OF_JOBS || this.key !== "jobs") continue;
        this.begun = { line: this.line, text: "" };
        from = at;
      } else if (character === "}" || character === "]") {
        if (--this.depth !== DEPTH_OF_JOBS || !this.begun) continue;
        const whole = this.begun.text + piece.slice(from, at + 1);
        records.push(accountingRecord(this.begun.line, () => wordsOf(JSON.parse(whole))));
        this.begun = undefined;
      }
    }
    if (this.begun) this.begun.text += piece.slice(from);
    if (this.begun && this.begun.text.length > MAX_JOB_LENGTH) {
      throw new InputError(`the job on line ${this.begun.line} is larger than the limit of 64 MiB`);
    }
    return records;
  }

  end(): void {
    if (this.depth !== 0 || this.inString) throw new InputError(`the JSON is cut short at line ${this.line}`);
    if (!this.sawJobs) throw new InputError('this JSON has no list of "jobs", as sacct --json has');
  }

  private takeQuoted(character: string): void {
    const isQuote = character === '"' && !this.escaped;
    this.escaped = character === "\\" && !this.escaped;
    if (this.depth === 1 && isQuote && !this.inString) this.key = "";
    if (this.depth === 1 && !isQuote) this.key = (this.key + character).slice(0, 20);
    if (isQuote) this.inString = !this.inString;
  }
}

function wordsOf(json: unknown): JobWords {
  const { data, error } = job.safeParse(json);
  if (!data) throw new Error(`not a job of sacct --json: no valid ${error.issues[0]?.path.join(".")}`);
  const { array, het, time, exit_code: exit } = data;
  let id = String(data.job_id);
  if (array?.job_id && typeof array.task_id === "number") id = `${array.job_id}_${array.task_id}`;
  else if (het?.job_id && typeof het.job_offset === "number") id = `${het.job_id}+${het.job_offset}`;
  // A base state and its flags.
  const states = [data.state.current].flat();
  const status = exit?.return_code ?? -1;
  return {
    id,
    rawId: String(data.job_id),
    user: data.user || data.association?.user || "",
    partition: data.partition ?? "",
    state: states.includes("REQUEUED") ? "REQUEUED" : (states[0] ?? ""),
    nodes: data.nodes ?? "",
    cpus: String(data.tres?.allocated.find(({ type }) => type === "cpu")?.count ?? 0),
    start: String(time.start ?? ""),
    end: String(time.end ?? ""),
    exit: status >= 0 && status < 256 ? `${status}:${exit?.signal?.id ?? exit?.signal?.signal_id ?? 0}` : "",
    name: data.name ?? "",
  };
}
