// The modes that a job's output has switched in a terminal, so that they can be undone when the job leaves them on.

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const SWITCH = /\x1b(?:\[\?([\d;]{1,40})([hl])|([=>])|\[([\d;:]{0,40})m)/g;
const LONGEST_SWITCH = 44;
const ESCAPE = 0x1b;

/** Wrapping, and a visible cursor. */
const USUALLY_ON = ["7", "25"];
/** Cursor keys, reversed video, the second screen, the mouse, focus, bracketed paste and held updates. */
const USUALLY_OFF = "1 5 9 47 1000 1002 1003 1004 1005 1006 1015 1047 1049 2004 2026".split(" ");

export class TerminalModes {
  /** For each mode that is not as usual, what undoes it. */
  private readonly undoings = new Map<string, string>();
  /** The end of the last output, where a sequence may have been cut. */
  private tail = "";

  see(bytes: Uint8Array): void {
    if (this.tail === "" && !bytes.includes(ESCAPE)) return;
    const text = this.tail + Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
    for (const [, modes, setting, keypad, look] of text.matchAll(SWITCH)) {
      for (const mode of modes?.split(";") ?? []) this.noteMode(mode, setting === "h");
      if (keypad !== undefined) this.note("keypad", keypad === "=", "\x1b>");
      if (look !== undefined) this.note("look", !/^0*$/.test(look), "\x1b[m");
    }
    const last = text.lastIndexOf("\x1b");
    this.tail = last >= 0 && text.length - last < LONGEST_SWITCH ? text.slice(last) : "";
  }

  /** Empty if all is as usual. */
  undo(): string {
    const text = [...this.undoings.values()].reverse().join("");
    this.undoings.clear();
    this.tail = "";
    return text;
  }

  private noteMode(mode: string, isOn: boolean): void {
    if (USUALLY_ON.includes(mode)) this.note(mode, !isOn, `\x1b[?${mode}h`);
    if (USUALLY_OFF.includes(mode)) this.note(mode, isOn, `\x1b[?${mode}l`);
  }

  private note(mode: string, isUnusual: boolean, undoing: string): void {
    if (isUnusual) this.undoings.set(mode, undoing);
    else this.undoings.delete(mode);
  }
}
