// A map in which one key says what it is, such as a step or an expectation.

import type * as z from "zod";

/** Refuses a map that has none or several of the kinds, or a further key that does not go with its kind. */
export function oneOf(kinds: Readonly<Record<string, readonly string[]>>) {
  return (value: object, context: z.RefinementCtx): void => {
    const names = Object.keys(kinds);
    const given = Object.keys(value);
    const kind = given.find((key) => names.includes(key));
    if (kind === undefined) {
      // An unknown key has been refused already.
      if (context.issues.length === 0) context.addIssue(`expected one of ${names.join(", ")}`);
      return;
    }
    const others = [...names, ...Object.values(kinds).flat()];
    for (const key of given) {
      if (key === kind || !others.includes(key) || kinds[kind]?.includes(key)) continue;
      const fix = names.includes(key) ? "; give each its own step" : "";
      context.addIssue({ code: "custom", path: [key], message: `this cannot go with ${kind}${fix}` });
    }
  };
}
