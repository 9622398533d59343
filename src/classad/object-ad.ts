// Plain data seen as an ad. Nothing is copied: a property is converted when an expression reads it.

import { equalIgnoringCase } from "./bytes.ts";
import type { Budget } from "./limits.ts";
import { Real } from "./real.ts";
import { ABSENT, ClassAd, ERROR, type Evaluation, type Value, wrapInteger } from "./values.ts";

const STEPS_PER_PROPERTY = 20;

class ObjectAd extends ClassAd {
  // A reading that is missing from `memory` must stay missing, not be found under the same name further out.
  readonly parent = undefined;

  constructor(private readonly data: object) {
    super();
  }

  get weight(): number {
    return this.names().length * STEPS_PER_PROPERTY;
  }

  names(): readonly string[] {
    return Object.keys(this.data);
  }

  read(_key: string, name: string, evaluation: Evaluation): Value | typeof ABSENT {
    // The exact spelling first, since keys such as paths may differ only in case.
    const property = Object.hasOwn(this.data, name) ? name : this.findIgnoringCase(name, evaluation);
    return property === undefined ? ABSENT : convert(Reflect.get(this.data, property), evaluation);
  }

  syntaxOf(): undefined {
    return undefined;
  }

  private findIgnoringCase(name: string, budget: Budget): string | undefined {
    const names = this.names();
    budget.spend(names.length);
    return names.find((candidate) => equalIgnoringCase(candidate, name));
  }
}

function convert(data: unknown, budget: Budget): Value {
  budget.spend(typeof data === "string" ? 1 + data.length : 1);
  if (data === null || data === undefined) return undefined;
  if (typeof data === "number") return Number.isNaN(data) ? undefined : new Real(data);
  if (typeof data === "bigint") return wrapInteger(data);
  if (typeof data === "string" || typeof data === "boolean") return data;
  if (Array.isArray(data)) return data.map((item) => convert(item, budget));
  return typeof data === "object" ? new ObjectAd(data) : ERROR;
}

/**
 * Objects become ads, arrays lists, and null and NaN undefined. Numbers become reals, so that `used / total` never
 * truncates; pass a bigint for an integer.
 */
export function adFromObject(plain: object): ClassAd {
  return new ObjectAd(plain);
}
