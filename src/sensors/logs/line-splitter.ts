// Cuts a stream of text into lines. Of a very long line only the start is kept.

export const MAX_LINE = 8192;

export class LineSplitter {
  private partial = "";

  /** The lines that this text completes. */
  push(text: string): string[] {
    const lines = (this.partial + text).split("\n");
    this.partial = lines.pop()?.slice(0, MAX_LINE) ?? "";
    return lines.map((line) => line.slice(0, MAX_LINE));
  }

  /** The last line, if it had no end. */
  end(): string[] {
    const lines = this.partial === "" ? [] : [this.partial];
    this.partial = "";
    return lines;
  }
}
