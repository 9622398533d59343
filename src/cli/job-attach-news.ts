// What Drover says about an attached job: where it runs, why it waits, and when its link is down.

import type { ConsoleStatus } from "../contracts/console.ts";

/** Most starts, and most breaks in the link, are over sooner, and need no word. */
const PATIENCE_MS = 1500;

export class ConsoleNews {
  private status: ConsoleStatus | undefined;
  private announced: number | null | undefined;
  private hasBeenLinked = false;
  private isBroken = false;
  private told = "";
  private latest = "";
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
    this.tellSoon(reason === null ? `${this.id} is starting${where}` : `${this.id} waits${where}: ${reason}`);
  }

  noteLink(cause: string | null): void {
    if (cause !== null) {
      if (!this.hasBeenLinked) this.tellSoon(`${this.id}: ${cause}`);
      else if (!this.isBroken) this.tellSoon(this.withHint(`reconnecting: ${cause}`));
      this.isBroken = true;
      return;
    }
    const hasToldOfBreak = this.isBroken && this.pending === undefined;
    this.stop();
    if (hasToldOfBreak && this.announced === this.status?.attempt) this.tell("reconnected");
    this.isBroken = false;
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
    if (!this.status || this.announced === this.status.attempt) return;
    const { attempt, site, hosts, guestOf } = this.status;
    const again = this.announced === undefined ? "" : " again";
    this.announced = attempt;
    const on = hosts === null ? "" : ` on ${hosts}`;
    const slot = guestOf === undefined ? "" : `, in the slot of job ${guestOf}`;
    const place = `${this.id} ${verb}${again} at ${site}${on}${slot}`;
    this.tell(verb === "runs" ? this.withHint(place) : place);
  }

  private withHint(text: string): string {
    return [text, this.hint()].filter(Boolean).join("; ");
  }

  /** Later news take its place, and do not put off the telling. */
  private tellSoon(text: string): void {
    this.latest = text;
    this.pending ??= setTimeout(() => this.tell(this.latest), PATIENCE_MS);
  }

  private tell(text: string): void {
    this.stop();
    if (text !== this.told) this.say(text);
    this.told = text;
  }
}
