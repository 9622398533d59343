// Opens each line of an MPI job's output with its rank or subjob. Lines of different ranks are kept whole and apart,
// and one that is not finished, such as a prompt, is shown after a moment.

import type { Clock, Timer } from "../../base/clock.ts";
import { HIDDEN_NEWLINE, RANK_TAG, TAG_BEGUN } from "../mpi/at-console.ts";

/** How long the rest of a line is waited for. */
const PATIENCE_MS = 30;
/** A launcher cuts this much anywhere, and the rest of a line can wait behind other ranks' output. */
const FLOOD_BYTES = 2000;
const FLOOD_PATIENCE_MS = 1000;
const LONGEST_HELD = 64 << 10;
const LONGEST_TAG = 48;
/** What no rank has written: the launcher's and the hooks' lines. */
const NOBODY = -1;

/** Its strings hold a byte in each character. */
export class Labeller {
  /** What may be the start of a tag. */
  private undecided = "";
  private writer = NOBODY;
  private readonly unfinished = new Map<number, { text: string; readonly since: number }>();
  /** Whose line has been shown in part. */
  private open: number | undefined;
  private out = "";
  private timer: Timer | undefined;
  private heardAt = 0;
  /** Since the last silence. */
  private heardBytes = 0;

  constructor(
    private readonly clock: Clock,
    private readonly nameOf: (rank: number) => string,
    private readonly emit: (chunk: Buffer) => void,
    /** While output is held, the rest of a line may be waiting in the pipe. */
    private readonly isHeld: () => boolean,
  ) {}

  write(chunk: Buffer): void {
    const text = this.undecided + chunk.toString("latin1");
    const now = this.clock.monotonic();
    this.heardBytes = chunk.length + (now - this.heardAt < FLOOD_PATIENCE_MS ? this.heardBytes : 0);
    this.heardAt = now;
    let from = 0;
    for (const tag of text.matchAll(RANK_TAG)) {
      this.take(text.slice(from, tag.index));
      this.writer = Number(tag[1] ?? tag[2]);
      from = tag.index + tag[0].length;
    }
    this.undecided = TAG_BEGUN.exec(text.slice(Math.max(from, text.length - LONGEST_TAG)))?.[0] ?? "";
    this.take(text.slice(from, text.length - this.undecided.length));
    this.hand();
  }

  /** The terminal has echoed the end of a line. */
  noteNewline(): void {
    this.open = undefined;
    this.heardBytes = 0;
  }

  /** Shows all that it holds. */
  flush(): void {
    this.showOlderThan(0);
    this.timer?.cancel();
    this.timer = undefined;
  }

  private take(text: string): void {
    for (let from = 0; from < text.length; ) {
      const newline = text.indexOf("\n", from);
      const to = newline === -1 ? text.length : newline + 1;
      const part = text.slice(from, to);
      this.gather(this.writer, this.writer === NOBODY ? part : part.replaceAll(HIDDEN_NEWLINE, "\n"));
      // A rank's next line has a tag of its own.
      if (newline !== -1) this.writer = NOBODY;
      from = to;
    }
  }

  private gather(rank: number, text: string): void {
    const held = this.unfinished.get(rank);
    const cut = text.lastIndexOf("\n") + 1;
    if (held && cut === 0 && held.text.length < LONGEST_HELD) {
      held.text += text;
      return;
    }
    this.unfinished.delete(rank);
    this.show(rank, (held?.text ?? "") + text.slice(0, cut));
    if (cut < text.length) this.unfinished.set(rank, { text: text.slice(cut), since: this.heardAt });
  }

  private show(rank: number, text: string): void {
    if (text === "") return;
    const label = rank === NOBODY ? "" : `[${Buffer.from(this.nameOf(rank)).toString("latin1")}] `;
    if (this.open !== rank) this.out += this.open === undefined ? label : `\n${label}`;
    this.out += text.slice(0, -1).split("\n").join(`\n${label}`) + text.slice(-1);
    this.open = text.endsWith("\n") ? undefined : rank;
  }

  private showOverdue(): void {
    this.timer = undefined;
    const now = this.clock.monotonic();
    if (this.isHeld()) {
      this.heardAt = now;
      for (const [rank, { text }] of this.unfinished) this.unfinished.set(rank, { text, since: now });
      this.hand();
      return;
    }
    const patience = this.heardBytes < FLOOD_BYTES ? PATIENCE_MS : FLOOD_PATIENCE_MS;
    // Without a silence, as when another rank goes on printing, a prompt must still appear.
    this.showOlderThan(now - this.heardAt >= patience ? 0 : 3 * FLOOD_PATIENCE_MS);
  }

  private showOlderThan(ms: number): void {
    if (ms === 0) {
      this.take(this.undecided);
      this.undecided = "";
    }
    for (const [rank, { text, since }] of this.unfinished) {
      if (this.clock.monotonic() - since < ms) continue;
      this.unfinished.delete(rank);
      this.show(rank, text);
    }
    this.hand();
  }

  private hand(): void {
    const { out } = this;
    this.out = "";
    if (out !== "") this.emit(Buffer.from(out, "latin1"));
    if (this.unfinished.size === 0 && this.undecided === "") return;
    this.timer ??= this.clock.after(PATIENCE_MS, () => this.showOverdue());
  }
}
