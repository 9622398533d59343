// What one reading has found, and what it could not read, within the limits of a message.

import { codeOf, messageOf } from "../../../base/errors.ts";
import { oneLine } from "../../../base/text.ts";
import { type InventoryReading, READING_LIMITS } from "../../../contracts/inventory-reading.ts";

// Leaves room in a message for everything else, even if each character takes three bytes.
const MAX_CHARACTERS = 40_000;

export class Sheet {
  private readonly values = new Map<string, string>();
  private readonly unread = new Map<string, string>();
  private characters = 0;

  /** Undefined or empty: the machine has no such thing. */
  put(key: string, value: string | number | undefined): void {
    const text = oneLine(String(value ?? ""), READING_LIMITS.valueLength);
    if (text === "") return;
    this.characters += key.length + text.length;
    if (this.values.size < READING_LIMITS.keys && this.characters <= MAX_CHARACTERS) {
      this.values.set(oneLine(key, READING_LIMITS.keyLength), text);
    } else {
      this.miss(key.slice(0, key.indexOf(".")), "the node has more than an inventory can hold");
    }
  }

  miss(keys: string, error: unknown): void {
    const denied = codeOf(error) === "EACCES" || codeOf(error) === "EPERM";
    const cause = oneLine(denied ? "the agent's user may not read it" : messageOf(error), READING_LIMITS.valueLength);
    const hasRoom = this.unread.size < READING_LIMITS.unread - 1;
    this.unread.set(hasRoom ? oneLine(keys, READING_LIMITS.keyLength) : "*", cause);
  }

  /** A failure costs only this key. */
  async read(key: string, value: Promise<string | undefined>): Promise<void> {
    try {
      this.put(key, await value);
    } catch (error) {
      this.miss(key, error);
    }
  }

  contents(): Pick<InventoryReading, "values" | "unread"> {
    const sorted = (entries: Map<string, string>) => Object.fromEntries([...entries].sort());
    return { values: sorted(this.values), unread: sorted(this.unread) };
  }
}
