// Takes lines and counted bytes from one stream, and holds no more of it than one line.

import { DroverError } from "../../../base/errors.ts";

const NEWLINE = 0x0a;

export class ByteReader {
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly chunks: AsyncIterator<Buffer>) {}

  /** Undefined if the stream ends first. */
  async line(maxBytes: number): Promise<string | undefined> {
    const parts: Buffer[] = [];
    let length = 0;
    while (await this.fill()) {
      const end = this.rest.indexOf(NEWLINE);
      const part = this.take(end < 0 ? this.rest.length : end + 1);
      parts.push(part);
      length += part.length;
      if (length > maxBytes) throw new DroverError(`a line has more than ${maxBytes} bytes`);
      if (end >= 0) return Buffer.concat(parts).toString("utf8", 0, length - 1);
    }
    return undefined;
  }

  async *bytes(count: number): AsyncGenerator<Buffer> {
    for (let left = count; left > 0; ) {
      if (!(await this.fill())) throw new DroverError(`the transfer broke off after ${count - left} of ${count} bytes`);
      const part = this.take(left);
      left -= part.length;
      yield part;
    }
  }

  async *toEnd(): AsyncGenerator<Buffer> {
    while (await this.fill()) yield this.take(this.rest.length);
  }

  private async fill(): Promise<boolean> {
    while (this.rest.length === 0) {
      const next = await this.chunks.next();
      if (next.done) return false;
      this.rest = next.value;
    }
    return true;
  }

  private take(count: number): Buffer {
    const part = this.rest.subarray(0, count);
    this.rest = this.rest.subarray(count);
    return part;
  }
}
