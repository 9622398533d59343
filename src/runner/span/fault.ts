// Why a part of a spanning job fails, in the form that the broker and the other parts are told.

import { DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { SpanFault } from "../../contracts/span.ts";

const MAX_MESSAGE_LENGTH = 2000;

export class Fault extends DroverError {
  constructor(
    private readonly kind: SpanFault["kind"],
    private readonly parts: readonly number[],
    message: string,
  ) {
    super(oneLine(message, MAX_MESSAGE_LENGTH));
  }

  static from({ kind, parts, message }: SpanFault): Fault {
    return new Fault(kind, parts, message);
  }

  /** Any other error is the failure of the part in which it happens. */
  static of(error: unknown, part: number): Fault {
    return error instanceof Fault ? error : new Fault("lost", [part], messageOf(error));
  }

  get told(): SpanFault {
    return { kind: this.kind, parts: [...new Set(this.parts)], message: this.message };
  }
}
