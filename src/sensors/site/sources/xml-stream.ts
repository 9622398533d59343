// Streams the elements of an XML document within limits. A DTD is passed over, and no entity of one is ever expanded.

import { isUtf8 } from "node:buffer";
import { SaxesParser } from "saxes";
import { InputError, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { formatSize } from "../../../base/units.ts";

/** Gives an attribute of the element. */
export type Attributes = (name: string) => string | undefined;

/** What either throws is told with the place. */
export interface XmlListener {
  open(name: string, attribute: Attributes): void;
  close(name: string): void;
}

const MAX_DEPTH = 32;
const MAX_BETWEEN_TAGS = 1 << 20;
// What telnet prints before the document, and after it.
const MAX_PREAMBLE = 4096;
const TEXT_OUTSIDE = "text data outside of root node";

export class XmlStream {
  private readonly parser = new SaxesParser();
  private readonly open: string[] = [];
  /** Undefined once the document has begun. */
  private preamble: Buffer | undefined = Buffer.alloc(0);
  private wideDecoder: InstanceType<typeof TextDecoder> | undefined;
  private linesSkipped = 0;
  private bytes = 0;
  private sinceTag = 0;
  private ended = false;

  constructor(
    private readonly sourceName: string,
    listener: XmlListener,
    private readonly maxBytes: number,
  ) {
    this.parser.on("error", ({ message }) => {
      if (!this.ended || !message.includes(TEXT_OUTSIDE)) throw new Error(message.replace(/^\d+:\d+: |\.$/g, ""));
    });
    this.parser.on("doctype", (doctype) => {
      if (doctype.includes("<!ENTITY")) throw new Error("the DTD declares entities, which are never expanded");
    });
    this.parser.on("opentag", ({ name, attributes }) => {
      this.sinceTag = 0;
      if (this.open.push(name) > MAX_DEPTH) throw new Error(`nested deeper than the limit of ${MAX_DEPTH}`);
      listener.open(name, (key) => this.textOf(attributes[key]));
    });
    this.parser.on("closetag", ({ name }) => {
      this.open.pop();
      this.ended = this.open.length === 0;
      listener.close(name);
    });
  }

  write(chunk: Buffer): void {
    this.placed(() => {
      this.bytes += chunk.length;
      if (this.bytes > this.maxBytes) throw new Error(`larger than the limit of ${formatSize(this.maxBytes)}`);
      if (this.sinceTag > MAX_BETWEEN_TAGS) throw new Error(`no tag within ${formatSize(MAX_BETWEEN_TAGS)}`);
      this.sinceTag += chunk.length;
      this.parser.write(this.preamble ? this.begin(Buffer.concat([this.preamble, chunk])) : this.decode(chunk));
    });
  }

  end(): void {
    this.placed(() => {
      if (this.preamble) throw new Error(this.bytes === 0 ? "it is empty" : "there is no XML here");
      const inside = this.open.length > 0 ? ` inside <${this.open.at(-1)}>` : "";
      if (!this.ended) throw new Error(`the XML is cut short${inside}`);
      this.parser.close();
    });
  }

  /** The source, and how far it has been read. */
  get place(): string {
    return `${this.sourceName}:${this.parser.line + this.linesSkipped}:${Math.max(this.parser.column, 1)}`;
  }

  private begin(start: Buffer): string {
    const tag = start.indexOf("<");
    if (tag > MAX_PREAMBLE || (tag < 0 && start.length > MAX_PREAMBLE)) throw new Error("there is no XML here");
    this.preamble = tag < 0 ? start : undefined;
    if (tag < 0) return "";
    if (start[0] === 0xff && start[1] === 0xfe) this.wideDecoder = new TextDecoder("utf-16le");
    if (start[0] === 0xfe && start[1] === 0xff) this.wideDecoder = new TextDecoder("utf-16be");
    const text = this.decode(start);
    const skipped = text.slice(0, Math.max(text.indexOf("<"), 0));
    this.linesSkipped = skipped.split("\n").length - 1;
    return text.slice(skipped.length);
  }

  private decode(chunk: Buffer): string {
    return this.wideDecoder?.decode(chunk, { stream: true }) ?? chunk.toString("latin1");
  }

  /** Ganglia declares ISO-8859-1 whatever bytes it was given, so each value is UTF-8 if it can be. */
  private textOf(value: string | undefined): string | undefined {
    if (value === undefined || !/[\x80-\xff]/.test(value) || /[\u0100-\uffff]/.test(value)) return value;
    const bytes = Buffer.from(value, "latin1");
    return isUtf8(bytes) ? bytes.toString() : value;
  }

  private placed(work: () => void): void {
    try {
      work();
    } catch (cause) {
      throw new InputError(`${this.place}: ${oneLine(messageOf(cause), 200)}`, { cause });
    }
  }
}
