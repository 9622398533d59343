// Cuts text into tokens, one at a time. The lexer's fields describe the current token.

import { oneLine } from "../base/text.ts";
import { fromBytes, toBytes } from "./bytes.ts";
import { MAX_TEXT } from "./limits.ts";
import { Real } from "./real.ts";
import { ClassAdSyntaxError, type Literal } from "./syntax.ts";
import { wrapInteger } from "./values.ts";

const SYMBOL = />>>|=\?=|=!=|<<|>>|[<>=!]=|&&|\|\||\?:|[-+*/%<>=!~&|^?:;,.()[\]{}]/y;
const WORD = /[A-Za-z_]\w*/y;
const NUMBER = /0[xX][\da-fA-F]+|(?:\d*\.\d+|\d+)(?:[eE][-+]?\d+)?/y;
const SPACE = /\s+|\/\/[^\n]*/y;
const ESCAPE = /\\([0-3][0-7]{0,2}|[4-7][0-7]?|.)/gs;
const ESCAPES: Readonly<Record<string, string>> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };
const SYNONYMS: ReadonlyMap<string, string> = new Map([
  ["=?=", "is"],
  ["=!=", "isnt"],
]);

export const KEYWORDS: ReadonlySet<string> = new Set(["true", "false", "undefined", "error", "is", "isnt"]);

export class Lexer {
  /** `name`, `literal`, `end`, a keyword in lower case, or a symbol. */
  token = "end";
  name = "";
  literal: Literal;
  start = 0;
  end = 0;
  previousEnd = 0;

  constructor(private readonly text: string) {
    if (text.length > MAX_TEXT) this.fail(`the text is longer than ${MAX_TEXT} characters`, MAX_TEXT);
    this.advance();
  }

  fail(cause: string, offset = this.start): never {
    throw new ClassAdSyntaxError(this.text, offset, cause);
  }

  /** The current token, for a message. */
  describe(): string {
    return this.start === this.end
      ? "the end of the text"
      : `\`${oneLine(this.text.slice(this.start, this.end), 40)}\``;
  }

  advance(): void {
    const afterMinus = this.token === "-";
    this.previousEnd = this.end;
    this.skipSpace();
    this.start = this.end;
    this.token = this.scan(afterMinus);
  }

  private scan(afterMinus: boolean): string {
    const first = this.text[this.start];
    if (first === undefined) return "end";
    if (first === '"') return this.scanString();
    if (first === "'") {
      this.name = this.scanQuoted("'");
      if (this.name === "") this.fail("an attribute name cannot be empty");
      return "name";
    }
    const word = this.take(WORD);
    if (word !== undefined) {
      this.name = word;
      const lower = word.toLowerCase();
      return KEYWORDS.has(lower) ? lower : "name";
    }
    const digits = this.take(NUMBER);
    if (digits !== undefined) {
      if (this.take(WORD) !== undefined) this.fail(`${this.describe()} is not a number; numbers take no unit`);
      this.literal = this.numberFrom(digits, afterMinus);
      return "literal";
    }
    const symbol = this.take(SYMBOL) ?? this.fail(`unexpected character ${describeCharacter(this.text, this.start)}`);
    return SYNONYMS.get(symbol) ?? symbol;
  }

  private take(pattern: RegExp): string | undefined {
    const from = this.end;
    pattern.lastIndex = from;
    if (!pattern.test(this.text)) return undefined;
    this.end = pattern.lastIndex;
    return this.text.slice(from, this.end);
  }

  private skipSpace(): void {
    for (;;) {
      if (this.take(SPACE) !== undefined) continue;
      if (!this.text.startsWith("/*", this.end)) return;
      const close = this.text.indexOf("*/", this.end + 2);
      if (close < 0) this.fail("this comment is never closed", this.end);
      this.end = close + 2;
    }
  }

  private numberFrom(digits: string, afterMinus: boolean): Literal {
    const hexadecimal = /^0x/i.test(digits);
    if (!hexadecimal && /[.e]/i.test(digits)) return new Real(Number(digits));
    const octal = !hexadecimal && digits.length > 1 && digits.startsWith("0");
    if (octal && /[89]/.test(digits)) this.fail(`${this.describe()} starts with 0, so it must be octal`);
    const spelling = octal ? `0o${digits}` : digits;
    const rough = Number(spelling);
    if (Number.isSafeInteger(rough)) return rough;
    // The smallest integer is written as a minus sign and a number one beyond the largest.
    const largest = afterMinus ? 2n ** 63n : 2n ** 63n - 1n;
    if (rough > 2 ** 63 || BigInt(spelling) > largest) this.fail(`${this.describe()} does not fit in 64 bits`);
    return wrapInteger(BigInt(spelling));
  }

  /** Adjacent strings are one string. */
  private scanString(): string {
    let joined = "";
    let end: number;
    do {
      joined += this.scanQuoted('"');
      end = this.end;
      this.skipSpace();
    } while (this.text[this.end] === '"');
    this.end = end;
    this.literal = joined;
    return "literal";
  }

  private scanQuoted(quote: string): string {
    const open = this.end;
    let close = open + 1;
    while (this.text[close] !== quote) {
      if (close >= this.text.length) this.fail(`this ${quote} is never closed`, open);
      close += this.text[close] === "\\" ? 2 : 1;
    }
    this.end = close + 1;
    const raw = this.text.slice(open + 1, close);
    const content = raw.includes("\\") ? fromBytes(toBytes(raw).replace(ESCAPE, unescaped)) : raw;
    if (content.includes("\0")) this.fail("a string cannot hold a zero byte", open);
    return content;
  }
}

function unescaped(_: string, code: string): string {
  if (/^[0-7]/.test(code)) return String.fromCharCode(Number.parseInt(code, 8));
  return ESCAPES[code] ?? code;
}

function describeCharacter(text: string, offset: number): string {
  const code = text.codePointAt(offset) ?? 0;
  if (code > 32 && code < 127) return `\`${text[offset]}\``;
  return `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
}
