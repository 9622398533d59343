// `drover job logs`. The job's two streams go to the same two of this command.

import { once } from "node:events";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as pause } from "node:timers/promises";
import { InputError } from "../base/errors.ts";
import { oneLine, plural } from "../base/text.ts";
import { formatSize } from "../base/units.ts";
import { findJobOrGroup, readLog, showJob } from "../client/broker.ts";
import type { BrokerSession } from "../client/broker-session.ts";
import type { Connection } from "../client/connection.ts";
import { isGroup } from "../client/job-group.ts";
import { LOG_STREAMS, type LogStream } from "../contracts/attempt.ts";
import { isOver, type JobDetail } from "../contracts/broker.ts";
import { brokerFor } from "./job-broker.ts";
import { standingOf } from "./job-text.ts";
import { type JsonOption, note, print } from "./output.ts";

interface Flags extends JsonOption {
  readonly follow?: boolean;
  readonly stream?: LogStream;
  readonly attempt?: number;
}

type Write = (stream: LogStream, chunk: Buffer) => Promise<void>;

// Each look is a call to the site.
const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 3000;
const MAX_JSON_BYTES = 64 << 20;
/** A colour; else any control character but a tab or the end of a line. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const CONTROLS = /(\x1b\[[\d;]*m)|[^\P{Cc}\t\n\r]/gu;

export async function logs(id: string, flags: Flags, configFile: string | undefined): Promise<void> {
  const session = brokerFor(configFile);
  const found = await session.call((broker) => findJobOrGroup(broker, id));
  if (isGroup(found))
    throw new InputError(`${found.id} is a group; \`drover job status ${found.id}\` has the ids of its jobs`);
  if (flags.attempt !== undefined && !found.attempts.some(({ number }) => number === flags.attempt)) {
    throw new InputError(`${found.id} has had ${plural(found.attempts.length, "attempt")}`);
  }
  const kept = new KeptLogs();
  const write = flags.json ? kept.write : ownStreams();
  const streams = flags.stream ? [flags.stream] : LOG_STREAMS;
  const readerOf = (attempt: number): LogReader => new LogReader(found.id, attempt, streams, write);

  let job = found;
  const attempt = flags.attempt ?? job.attempts.at(-1)?.number;
  if (flags.follow) job = await follow(session, job, readerOf);
  else if (attempt === undefined) note(`${job.id} has not run: ${standingOf(job)}`);
  else await session.call(readerOf(attempt).readOn);
  if (flags.json) print(JSON.stringify({ ...job, stdout: kept.text("stdout"), stderr: kept.text("stderr") }, null, 2));
}

async function follow(
  session: BrokerSession,
  first: JobDetail,
  readerOf: (attempt: number) => LogReader,
): Promise<JobDetail> {
  let reader: LogReader | undefined;
  let pauseMs = SHORTEST_PAUSE_MS;
  for (let job = first; ; job = await session.insist((broker) => showJob(broker, first.id))) {
    const latest = job.attempts.at(-1);
    if (latest && latest.number !== reader?.attempt) {
      if (reader) note(oneLine(`drover: ${job.id} starts again, as attempt ${latest.number} at ${latest.site}`));
      reader = readerOf(latest.number);
    }
    // The state is read first, so the last reading is of a log that is complete.
    if (isOver(job.state)) {
      if (reader) await session.call(reader.readOn);
      return job;
    }
    // A site that does not answer may come back, or the job may move on.
    const bytes = reader && job.state === "running" ? await session.call(reader.readOn).catch(() => 0) : 0;
    pauseMs = bytes > 0 ? SHORTEST_PAUSE_MS : Math.min(pauseMs * 1.2, LONGEST_PAUSE_MS);
    await pause(pauseMs);
  }
}

/** Remembers how far it has come, so that a broken connection repeats nothing. */
class LogReader {
  private readonly offsets = { stdout: 0, stderr: 0 };

  constructor(
    private readonly id: string,
    readonly attempt: number,
    private readonly streams: readonly LogStream[],
    private readonly write: Write,
  ) {}

  /** Gives the number of new bytes. */
  readonly readOn = async (broker: Connection): Promise<number> => {
    const { id, attempt, offsets } = this;
    const before = offsets.stdout + offsets.stderr;
    for (const stream of this.streams) {
      for await (const chunk of readLog(broker, id, { stream, attempt, offset: offsets[stream] })) {
        offsets[stream] += chunk.length;
        await this.write(stream, chunk);
      }
    }
    return offsets.stdout + offsets.stderr - before;
  };
}

/** A file or a pipe gets the very bytes. A terminal gets text and colours, and no other command. */
function ownStreams(): Write {
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
  return async (stream, chunk) => {
    const to = process[stream];
    const content = to.isTTY ? forTerminal(decoders[stream].write(chunk)) : chunk;
    if (!to.write(content)) await once(to, "drain");
  };
}

export function forTerminal(text: string): string {
  return text.replace(CONTROLS, (_, colour: string | undefined) => {
    if (colour === undefined) return "\ufffd";
    return process.env.NO_COLOR ? "" : colour;
  });
}

class KeptLogs {
  private readonly chunks: Record<LogStream, Buffer[]> = { stdout: [], stderr: [] };
  private bytes = 0;

  readonly write: Write = async (stream, chunk) => {
    this.bytes += chunk.length;
    if (this.bytes > MAX_JSON_BYTES)
      throw new InputError(`--json is for up to ${formatSize(MAX_JSON_BYTES)} of output`);
    this.chunks[stream].push(chunk);
  };

  text(stream: LogStream): string {
    return Buffer.concat(this.chunks[stream]).toString();
  }
}
