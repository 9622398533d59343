// The lines of LDIF: joins folded ones, splits each into name and value, and knows where in the file a fault is.

import { InputError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";

const MAX_LINE_LENGTH = 1 << 20;
const NAME = /^(?:[A-Za-z][\w-]*|\d+(?:\.\d+)+)(?:;[\w-]+)*/;
const NOT_BASE64 = /[^A-Za-z0-9+/=]|=(?!=?$)/;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

export interface Field {
  readonly name: string;
  readonly value: string;
  /** Of the value in its line. */
  readonly offset: number;
  readonly encoded: boolean;
}

export class Line {
  readonly text: string;

  constructor(
    private readonly sourceName: string,
    private readonly number: number,
    /** Without the space that marks a continuation. */
    private readonly pieces: readonly string[],
    /** No line end follows it. */
    readonly unfinished: boolean,
  ) {
    this.text = pieces.join("").trimEnd();
    if (this.text.length > MAX_LINE_LENGTH) throw this.fault(`a line may have ${formatSize(MAX_LINE_LENGTH)}`);
  }

  fault(cause: string, offset = 0): InputError {
    let piece = 0;
    let column = offset;
    while (piece < this.pieces.length - 1 && column >= (this.pieces[piece]?.length ?? 0)) {
      column -= this.pieces[piece++]?.length ?? 0;
    }
    return new InputError(`${this.sourceName}:${this.number + piece}:${column + (piece === 0 ? 1 : 2)}: ${cause}`);
  }

  field(): Field {
    const { text } = this;
    if (/^\s/.test(text)) throw this.fault("this line is indented, but continues no line");
    const name = NAME.exec(text)?.[0] ?? "";
    const mark = /^ *:([:<]?)[ \t]*/.exec(text.slice(name.length));
    if (name === "" || !mark) {
      const cut = this.unfinished && name === text;
      const cause = cut ? "the text is cut short in" : 'expected "NAME: VALUE", not';
      throw this.fault(`${cause} "${oneLine(text, 40)}"`, name.length);
    }
    if (mark[1] === "<") throw this.fault("values are never fetched from a URL; write the value here", name.length);
    const offset = name.length + mark[0].length;
    const encoded = mark[1] === ":";
    return { name, value: encoded ? this.decode(offset) : text.slice(offset), offset, encoded };
  }

  private decode(offset: number): string {
    const base64 = this.text.slice(offset);
    const wrong = base64.search(NOT_BASE64);
    if (wrong >= 0) throw this.fault('expected base64 after "::"', offset + wrong);
    if (base64.length % 4 !== 0) throw this.fault("the base64 value is cut short", this.text.length);
    const bytes = Buffer.from(base64, "base64");
    try {
      return UTF8.decode(bytes);
    } catch {
      return bytes.toString("latin1");
    }
  }
}

/** A blank line has empty text. The last line is always a blank one. */
export function* unfoldedLines(text: string, sourceName: string): Generator<Line> {
  const lineEnd = /\r\n?|\n/g;
  let pieces: string[] = [];
  let first = 1;
  let number = 0;
  let unfinished = false;
  for (let at = 0; at < text.length; ) {
    const end = lineEnd.exec(text);
    // Files that were joined have a byte order mark each.
    const physical = text.slice(at, end?.index).replace(/^\ufeff/, "");
    at = end ? lineEnd.lastIndex : text.length;
    number++;
    // Spaces alone are a blank line, unless they are the middle of a folded value.
    const blank = physical.trim() === "" && (physical === "" || text[at] !== " ");
    if (!blank && physical.startsWith(" ") && pieces[0]) {
      pieces.push(physical.slice(1));
    } else {
      if (pieces.length > 0) yield new Line(sourceName, first, pieces, false);
      pieces = [blank ? "" : physical];
      first = number;
    }
    unfinished = !end;
  }
  if (pieces.length > 0) yield new Line(sourceName, first, pieces, unfinished);
  yield new Line(sourceName, number + 1, [""], false);
}
