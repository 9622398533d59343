// The JDL attributes that a script comes to, each placed at the option from which it stems.

import type { Node } from "../../classad/syntax.ts";
import type { Setting } from "../jdl/description.ts";
import type { Place } from "../jdl/source.ts";

type Scalar = string | number | boolean;

function literal(value: Scalar, { offset }: Place): Node {
  return { kind: "literal", value, start: offset, end: offset };
}

export class Draft {
  readonly settings = new Map<string, Setting>();

  set(name: string, value: Scalar | undefined, place: Place): void {
    if (value !== undefined) this.put(name, literal(value, place), place);
  }

  /** To a list. */
  add(name: string, values: readonly string[], place: Place): void {
    if (values.length === 0) return;
    const items = values.map((value) => literal(value, place));
    this.addNodes(name, items, place);
  }

  addNodes(name: string, nodes: readonly Node[], place: Place): void {
    const earlier = this.settings.get(name.toLowerCase())?.value;
    const items = [...(earlier?.kind === "list" ? earlier.items : []), ...nodes];
    this.put(name, { kind: "list", items, start: place.offset, end: place.offset }, place);
  }

  /** Joins a clause to Requirements. */
  require(clause: Node, place: Place): void {
    const earlier = this.settings.get("requirements")?.value;
    const span = { start: place.offset, end: place.offset };
    const operand: Node = { kind: "parentheses", inner: clause, ...span };
    const both: Node | undefined = earlier && {
      kind: "chain",
      first: earlier,
      links: [{ operator: "&&", operand }],
      ...span,
    };
    this.put("Requirements", both ?? clause, place);
  }

  put(name: string, value: Node, { source, offset }: Place): void {
    this.settings.set(name.toLowerCase(), { name, value, source, offset });
  }
}
