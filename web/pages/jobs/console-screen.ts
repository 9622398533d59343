// A terminal in the page, joined to a job. It is a chunk of its own, fetched when someone attaches.

import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { type ITheme, Terminal } from "@xterm/xterm";
import { AttachedConsole, type ConsoleOptions } from "../../../src/client/console.ts";
import { dialFromPage } from "../../data/console-socket.ts";

export type ScreenEvents = Required<Pick<ConsoleOptions, "onStatus" | "onLink" | "onNotice">>;

/** Ctrl-], as at the command line. It also frees the keyboard, since Tab is the job's. */
const DETACH_KEY = "\x1d";
const FEWEST_COLUMNS = 20;
const SCROLLBACK_LINES = 10_000;

export class ConsoleScreen {
  readonly job: AttachedConsole;
  private readonly terminal = new Terminal({
    fontFamily: 'ui-monospace, "DejaVu Sans Mono", monospace',
    fontSize: 13,
    minimumContrastRatio: 4.5,
    scrollback: SCROLLBACK_LINES,
    theme: themeOfPage(),
    // Without one, a link in the job's output would open wherever it points.
    linkHandler: { activate: () => {} },
  });
  private readonly resizing: ResizeObserver;
  private hasTerminal = true;

  constructor(box: HTMLElement, id: string, events: ScreenEvents) {
    const { terminal } = this;
    const fitter = new FitAddon();
    terminal.loadAddon(fitter);
    terminal.open(box);
    fitter.fit();
    this.resizing = new ResizeObserver(() => {
      // A line that is being typed is cut for good, so a box that has collapsed for a moment is not followed.
      if ((fitter.proposeDimensions()?.cols ?? 0) >= FEWEST_COLUMNS) fitter.fit();
    });
    this.resizing.observe(box);

    this.job = new AttachedConsole({
      ...events,
      dial: dialFromPage(id),
      size: { rows: terminal.rows, columns: terminal.cols },
      recall: true,
      onOutput: (bytes) => new Promise((resolve) => terminal.write(bytes, resolve)),
      onStatus: (status) => {
        this.hasTerminal = status.console.terminal;
        terminal.options.convertEol = !this.hasTerminal;
        events.onStatus(status);
      },
    });
    terminal.onResize(({ rows, cols }) => this.job.resize({ rows, columns: cols }));
    terminal.onData((keys) => (keys === DETACH_KEY ? this.job.detach() : this.type(new TextEncoder().encode(keys))));
    // Mouse reports of the oldest kind are not UTF-8.
    terminal.onBinary((report) => this.type(Uint8Array.from(report, (byte) => byte.charCodeAt(0))));
    terminal.attachCustomKeyEventHandler((event) => this.hasTerminal && !isForBrowser(event, terminal.hasSelection()));
    terminal.focus();
    void this.job.outcome.catch(() => {}).then(() => this.freeKeyboard());
  }

  /** For a job with pipes, which echoes nothing. */
  sendLine(line: string): void {
    this.terminal.write(`${line.replace(/\p{Cc}/gu, " ")}\n`);
    void this.job.write(new TextEncoder().encode(`${line}\n`));
  }

  close(): void {
    this.job.detach();
    this.resizing.disconnect();
    this.terminal.dispose();
  }

  private type(bytes: Uint8Array): void {
    if (this.hasTerminal) void this.job.write(bytes);
  }

  private freeKeyboard(): void {
    this.hasTerminal = false;
    this.terminal.blur();
  }
}

/** Ctrl-C copies while something is selected, and Ctrl-V pastes. */
function isForBrowser({ ctrlKey, altKey, key }: KeyboardEvent, hasSelection: boolean): boolean {
  return ctrlKey && !altKey && (key.toLowerCase() === "v" || (key === "c" && hasSelection));
}

function themeOfPage(): ITheme {
  const style = getComputedStyle(document.documentElement);
  const [background, foreground] = ["--terminal", "--on-terminal"].map((name) => style.getPropertyValue(name));
  return { background, foreground, cursor: foreground, cursorAccent: background };
}
