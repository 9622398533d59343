// What Drover says about an attached job: where it runs, why it waits, and when its link is down.

import type { ConsoleStatus } from "../contracts/console.ts";

/** Most starts, and most breaks in the link, are over sooner, and need no word. */
const PATIENCE_MS = 1500;

export class ConsoleNews {
  private status: ConsoleStatus | undefined;
  private announced: number | null | undefined;
  private hasBeenLinked = false;
  private hasToldOfBreak = false;
  private told = "";
  private pending: NodeJS.Timeout | undefined;

  constructor(
    private readonly id: string,
    private readonly say: (text: string) => void,
    /** How to leave, if there is a key for it. */
    private readonly hint: () => string | undefined,
  ) {}

  noteStatus(status: ConsoleStatus): void {
    this.status = status;
    const { state, reason, site } = status;
    if (!["submitted", "waiting", "scheduled"].includes(state) || this.announced === status.attempt) return;
    const where = state === "scheduled" && site !== null ? ` at ${site}` : "";
    if (reason !== null) this.tell(`${this.id} waits${where}: ${reason}`);
    else this.tellSoon(`${this.id} is starting${where}`);
  }

  noteLink(cause: string | null): void {
    if (cause !== null) {
      this.tellSoon(this.hasBeenLinked ? this.withHint(`reconnecting: ${cause}`) : `${this.id}: ${cause}`, true);
      return;
    }
    this.stop();
    if (this.hasToldOfBreak && this.announced === this.status?.attempt) this.tell("reconnected");
    this.hasToldOfBreak = false;
    this.hasBeenLinked = true;
    this.announce("runs");
  }

  /** A job may be over before it is reached. */
  noteOutput(): void {
    this.announce("ran");
  }

  stop(): void {
    clearTimeout(this.pending);
    this.pending = undefined;
  }

  private announce(verb: "runs" | "ran"): void {
    if (this.status === undefined || this.announced === this.status.attempt) return;
    const { attempt, site, hosts } = this.status;
    const again = this.announced === undefined ? "" : ` again, as attempt ${attempt},`;
    this.announced = attempt;
    const place = `${this.id} ${verb}${again} at ${site}${hosts === null ? "" : ` on ${hosts}`}`;
    this.tell(verb === "runs" ? this.withHint(place) : place);
  }

  private withHint(text: string): string {
    return [text, this.hint()].filter(Boolean).join("; ");
  }

  private tellSoon(text: string, isBreak = false): void {
    // The first cause of a break says most, and later ones must not put off the telling.
    if (isBreak && this.hasBeenLinked && (this.pending || this.hasToldOfBreak)) return;
    this.stop();
    this.pending = setTimeout(() => {
      this.hasToldOfBreak ||= isBreak;
      this.tell(text);
    }, PATIENCE_MS);
  }

  private tell(text: string): void {
    this.stop();
    if (text !== this.told) this.say(text);
    this.told = text;
  }
}
