// The relays that hold sessions of one ssh connection. Each can start porters for the account that it runs as.

import { setMaxListeners } from "node:events";
import type { Multiplexer } from "../../../runner/relay/multiplexer.ts";

export class LentTrunks {
  /** By the words that run Node there. */
  private readonly trunks = new Map<string, Multiplexer>();
  private next = listenedToByMany();

  /** Fires when the next one is added. */
  get added(): AbortSignal {
    return this.next.signal;
  }

  add(argv: readonly string[], trunk: Multiplexer): void {
    this.trunks.set(nodeOf(argv), trunk);
    const { next } = this;
    this.next = listenedToByMany();
    next.abort();
  }

  of(argv: readonly string[]): Multiplexer | undefined {
    const trunk = this.trunks.get(nodeOf(argv));
    return trunk?.isOpen ? trunk : undefined;
  }
}

/** Of `NODE... RUNNER porter`, or of `NODE... -`, which installs the runner. A relay's porter can do that too. */
function nodeOf(argv: readonly string[]): string {
  return JSON.stringify(argv.slice(0, argv.at(-1) === "porter" ? -2 : -1));
}

function listenedToByMany(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}
