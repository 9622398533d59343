// The end of a job's log, as a terminal would have left it on the screen.

const MAX_CHARACTERS = 200_000;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const TERMINAL_CODES = /\x1b\[[0-?]{0,40}[ -/]?[@-~]|[\0-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;

export class LogText {
  /** How much of the log has been read: where the next request starts. */
  bytes = 0;
  /** Its start is no longer held. */
  isCut = false;
  private held = "";
  private readonly decoder = new TextDecoder();

  constructor(private readonly limit = MAX_CHARACTERS) {}

  add(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    this.held += this.decoder.decode(chunk, { stream: true });
    if (this.held.length <= this.limit) return;
    this.isCut = true;
    this.held = this.held.slice(-this.limit).replace(/^.{0,1000}\n/, "");
  }

  /** Without colours. A progress bar, which returns to the start of its line, shows its latest state. */
  get text(): string {
    const latest = (line: string): string => line.split("\r").findLast((state) => state !== "") ?? "";
    return this.held.replace(TERMINAL_CODES, "").split("\n").map(latest).join("\n");
  }
}
