// The message types that a process knows. A message of any other type is refused.

import { Memo } from "../base/memo.ts";
import type { MessageType } from "./envelope.ts";

const TYPE_NAME = /^[a-z][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)*$/;
const MAX_TYPE_LENGTH = 100;

export class TypeRegistry {
  private readonly types = new Map<string, MessageType>();
  private readonly found = new Memo((name) => this.types.get(name) ?? this.findFamily(name));

  constructor(types: readonly MessageType[] = []) {
    for (const type of types) this.register(type);
  }

  register(type: MessageType): void {
    if (!TYPE_NAME.test(type.name)) throw new Error(`"${type.name}" is not a dotted lower-case type name`);
    const known = this.find(type.name);
    if (known && known.schema !== type.schema) throw new Error(`the type ${type.name} already has another schema`);
    if (!known || type.headOnly) this.types.set(type.name, type);
    this.found.forget();
  }

  /** The type of that name, or the nearest family above it. */
  find(name: string): MessageType | undefined {
    return this.found.of(name);
  }

  private findFamily(name: string): MessageType | undefined {
    if (name.length > MAX_TYPE_LENGTH || !TYPE_NAME.test(name)) return undefined;
    for (let end = name.lastIndexOf("."); end > 0; end = name.lastIndexOf(".", end - 1)) {
      const ancestor = this.types.get(name.slice(0, end));
      if (ancestor?.family) return ancestor;
    }
    return undefined;
  }
}
