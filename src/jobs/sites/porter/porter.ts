// The porter: runs at a site as the jobs' owner, does one errand, and exits. protocol.ts has what it reads and writes.

import { Readable, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { DroverError, InputError, messageOf } from "../../../base/errors.ts";
import { userName } from "../../../base/home.ts";
import { detectBatchKind } from "../../../batch/open.ts";
import type { Wire } from "../../../runner/relay/multiplexer.ts";
import { SiteRefused } from "../job-site.ts";
import { ByteReader } from "./byte-reader.ts";
import { serveData } from "./data/serve.ts";
import { describeSite } from "./describe.ts";
import { cancel, clean, revoke } from "./endings.ts";
import { setVariables } from "./environment.ts";
import { LocalScheduler } from "./local.ts";
import { PbsScheduler } from "./pbs.ts";
import type { Post } from "./post.ts";
import { type Errand, MAX_LINE_BYTES, type PorterSettings, porterRequest, type Reply } from "./protocol.ts";
import { openFiles, openLog, openOutput } from "./read-file.ts";
import { poll } from "./reports.ts";
import type { Scheduler } from "./scheduler.ts";
import { SlurmScheduler } from "./slurm.ts";
import { submit } from "./submit.ts";
import { Workdir } from "./workdir.ts";

export interface PorterProcess {
  readonly input: Readable;
  readonly output: Writable;
  /** The runner's script, which holds the porter too. */
  readonly script: string;
}

/** What follows the reply. */
interface Content {
  readonly bytes: number | null;
  readonly stream: Readable;
}

interface Outcome {
  readonly value?: unknown;
  readonly content?: Content;
  /** Takes over both streams after the reply. */
  readonly converse?: (wire: Wire) => Promise<void>;
}

/** Throws only if there is no request to answer, or nobody takes the answer. */
export async function runPorter(own: Partial<PorterProcess> = {}): Promise<void> {
  const { input = process.stdin, output = process.stdout, script = process.argv[1] ?? "" } = own;
  const reader = new ByteReader(input[Symbol.asyncIterator]());
  try {
    const line = await reader.line(MAX_LINE_BYTES);
    const marker = /^\{"marker":"([\w-]+)"/.exec(line ?? "")?.[1];
    if (line === undefined || marker === undefined)
      throw new InputError("the porter takes a broker's request as input");
    const { reply, content, converse } = await answer(line, reader, script);
    const opening = `\n${marker}\n${JSON.stringify(reply)}\n`;
    if (converse) {
      output.write(opening);
      return await converse({ input: Readable.from(reader.toEnd(), { objectMode: false }), output });
    }
    await pipeline(async function* () {
      yield opening;
      if (content) yield* content.stream;
    }, output);
  } finally {
    input.destroy();
  }
}

async function answer(line: string, reader: ByteReader, script: string): Promise<Outcome & { reply: Reply }> {
  try {
    const { data, error } = porterRequest.safeParse(JSON.parse(line));
    if (!data)
      throw new SiteRefused(`a bad request: ${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`, "job");
    const { settings, errand } = data;
    // The porters that a relay starts would set them a second time.
    if (errand.verb !== "relay") setVariables(settings.environment ?? []);
    const workdir = new Workdir(settings.workdir, script);
    const {
      value = null,
      content,
      converse,
    } = await perform({ workdir, settings, scheduler: schedulerOf(workdir, settings) }, errand, reader);
    const bytes = content ? content.bytes : 0;
    return { reply: { kind: "done", value, bytes: converse ? null : bytes }, content, converse };
  } catch (error) {
    const message = messageOf(error);
    return {
      reply:
        error instanceof SiteRefused ? { kind: "refused", message, fault: error.fault } : { kind: "failed", message },
    };
  }
}

function schedulerOf(workdir: Workdir, settings: PorterSettings): Scheduler {
  const kind = settings.batch ?? detectBatchKind();
  if (kind === "slurm") return new SlurmScheduler(workdir);
  return kind === "pbs" ? new PbsScheduler() : new LocalScheduler(workdir, settings);
}

async function perform(post: Post, errand: Errand, reader: ByteReader): Promise<Outcome> {
  const { workdir } = post;
  switch (errand.verb) {
    case "install":
      return { value: install(workdir) };
    case "describe":
      return { value: await describeSite(post) };
    case "relay":
      return { converse: await (await import("../relay/errand.ts")).startRelay(post) };
    case "submit":
      return { value: await submit(post, errand.orders, reader) };
    case "poll":
      return { value: await poll(post, errand.attempts) };
    case "revoke":
      return { value: revoke(workdir, errand.ids) };
    case "cancel":
      await cancel(post, errand.attempts);
      return {};
    case "read-log":
      return { content: openLog(workdir.folder(errand.id), errand.stream, errand.offset) };
    case "read-output":
      return { content: openOutput(workdir.folder(errand.id), errand.path) };
    case "read-files":
      return { content: { bytes: null, stream: openFiles(workdir, errand.files) } };
    case "data":
      return { value: await serveData(post, errand.request, reader) };
    case "clean":
      await post.scheduler.release?.(errand.ids);
      return { value: clean(workdir, errand.ids) };
  }
}

function install(workdir: Workdir): string {
  try {
    return workdir.runner();
  } catch (cause) {
    throw new DroverError(`${userName()} cannot use the workdir ${workdir.path}: ${messageOf(cause)}`, { cause });
  }
}
