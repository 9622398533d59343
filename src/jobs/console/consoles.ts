// The consoles that a broker serves. Only a job's owner attaches: to anyone else there is no such job.

import type { Duplex } from "node:stream";
import { DroverError, InputError, messageOf } from "../../base/errors.ts";
import type { JobSummary, Owner } from "../../contracts/broker.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { Job } from "../lifecycle/job.ts";
import { Attachment } from "./attachment.ts";
import { ClientLine } from "./client-line.ts";

export const CONSOLES_AN_OWNER = 100;

export interface JobFinder {
  /** Throws unless the job is that owner's. */
  find(owner: Owner, id: string): Promise<Job>;
  summarise(job: Job): JobSummary;
  hurry(job: Job): void;
}

export class Consoles {
  private readonly lines = new Map<ClientLine, Owner>();
  private isClosed = false;

  constructor(
    private readonly context: BrokerContext,
    private readonly jobs: JobFinder,
  ) {}

  /**
   * Serves a client until it goes, and never rejects. `socket` reads and writes whole frames.
   * `resumes` is the attempt at which its last connection broke.
   */
  async attach(owner: Owner, id: string, socket: Duplex, resumes: number | undefined): Promise<void> {
    const { context, jobs } = this;
    const line = new ClientLine(socket, context.clock);
    this.lines.set(line, owner);
    try {
      if (this.isClosed) return;
      if ([...this.lines.values()].filter(({ key }) => key === owner.key).length > CONSOLES_AN_OWNER) {
        throw new InputError(`${owner.name} has ${CONSOLES_AN_OWNER} consoles attached, which is the limit`);
      }
      await jobs.find(owner, id);
      const wish = (await context.book.order(id)).spec.payload.console;
      if (!wish) throw new InputError(`job ${id} is not interactive; \`drover job logs ${id}\` shows its output`);
      // It may have changed meanwhile, and from here on the attachment hears of that.
      const job = await jobs.find(owner, id);
      const first = Math.min(resumes ?? Math.max(1, job.attempts.length), job.attempts.length + 1);
      await new Attachment(context.book.get(id) ?? job, { ...jobs, context, line, wish }).run(first);
    } catch (error) {
      if (!(error instanceof DroverError)) context.log.warn(`the console of job ${id} failed: ${messageOf(error)}`);
      if (!this.isClosed) line.tell({ kind: "refused", message: messageOf(error) });
    } finally {
      this.lines.delete(line);
      line.close();
    }
  }

  /** Their clients look for the next broker. */
  close(): void {
    this.isClosed = true;
    for (const line of this.lines.keys()) line.close();
  }
}
