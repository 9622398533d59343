// Logs and output sandboxes at the broker. An output is stored under its checksum, so its own name is never a path here.

import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { LOG_STREAMS, type LogStream } from "../../contracts/attempt.ts";
import type { SandboxFile } from "../../contracts/job-spec.ts";
import type { BrokerSettings } from "../settings.ts";
import type { JobSite } from "../sites/job-site.ts";
import { type Delivery, FileArea, WrongContent } from "./file-area.ts";
import { type Attempt, idOfAttempt, type Job } from "./job.ts";
import type { Transfer } from "./transfers.ts";

export class ResultFiles {
  private readonly area: FileArea;

  constructor(root: string, settings: () => BrokerSettings) {
    this.area = new FileArea(root, () => ({ key: "broker.output_quota", bytes: settings().output_quota }));
  }

  /** Fetches what is not here yet. */
  async collect(site: JobSite, job: Job, attempt: Attempt, transfer: Transfer): Promise<void> {
    const id = idOfAttempt(job, attempt);
    const fetchLog = async (stream: LogStream): Promise<void> => {
      if (this.has(job, attempt, stream)) return;
      const content = transfer.watch(await site.readLog(id, stream, 0), { counted: false });
      await this.keep(job, attempt, { name: stream, content });
    };
    for (const result of await Promise.allSettled(LOG_STREAMS.map(fetchLog))) {
      if (result.status === "rejected") throw result.reason;
    }
    const missing = attempt.outputs.filter(({ sha256 }) => !this.has(job, attempt, sha256));
    this.area.requireRoom(job.owner, bytesOf(missing));
    for (const { path, bytes, sha256 } of attempt.outputs) {
      if (this.has(job, attempt, sha256)) {
        transfer.advance(bytes);
        continue;
      }
      const onBytes = (received: number): void => {
        if (received > bytes) throw new WrongContent("it has grown");
      };
      const content = transfer.watch(await site.readOutput(id, path));
      await this.keep(job, attempt, { name: sha256, content, sha256, onBytes }).catch((cause) => {
        throw cause instanceof WrongContent ? new WrongContent(`${path} is not as the job left it`, { cause }) : cause;
      });
    }
  }

  /** `name` is a stream's, or an output's checksum. Undefined if it is not here. */
  read(job: Job, attempt: Attempt, name: string, offset = 0): Readable | undefined {
    if (!this.has(job, attempt, name)) return undefined;
    return createReadStream(join(this.area.folderOf(job.owner), nameOf(job, attempt, name)), { start: offset });
  }

  remove(job: Job): void {
    this.area.remove(this.area.folderOf(job.owner), job.id);
  }

  private has(job: Job, attempt: Attempt, name: string): boolean {
    return existsSync(join(this.area.folderOf(job.owner), nameOf(job, attempt, name)));
  }

  private async keep(job: Job, attempt: Attempt, delivery: Omit<Delivery, "owner">): Promise<void> {
    try {
      await this.area.receive({ ...delivery, owner: job.owner, name: nameOf(job, attempt, delivery.name) });
    } finally {
      delivery.content.destroy();
    }
  }
}

export function bytesOf(files: readonly SandboxFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

function nameOf(job: Job, attempt: Attempt, name: string): string {
  return join(job.id, `${attempt.number}.${name}`);
}
