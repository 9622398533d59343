// Many ads kept by attribute, with each distinct value once. Queues differ in few ways, so a question about some of
// their attributes is asked once for each set of values, not once for each ad.

import { lowerCase } from "./bytes.ts";
import { type Attribute, attributeOf, REFERENCE_COST, readAttribute } from "./compile.ts";
import { parseAd } from "./parser.ts";
import { Real } from "./real.ts";
import type { Node } from "./syntax.ts";
import { ABSENT, ClassAd, type Evaluation, isList, type Value } from "./values.ts";

/** A whole number is an integer, and any other a real. */
export type PlainValue = string | number | boolean | readonly string[];

const STEPS_PER_ATTRIBUTE = 50;
const HOLDS = 1;
const FAILS = 2;

class Column {
  /** For each row, its place in `cells`. A row that lacks the attribute has a hole. */
  readonly codes: number[] = [];
  readonly cells: (Attribute | undefined)[] = [undefined];
  /** Some cell is an expression, whose value may depend on more than its text. */
  hasExpressions = false;
  private readonly known = new Map<unknown, number>();

  /** Cells with the same `identity` are the same. */
  put(row: number, identity: unknown, make: () => Attribute): void {
    let code = this.known.get(identity);
    if (code === undefined) {
      const cell = make();
      this.hasExpressions ||= cell.constant === ABSENT;
      code = this.cells.push(cell) - 1;
      this.known.set(identity, code);
    }
    this.codes[row] = code;
  }
}

export class TableAd extends ClassAd {
  readonly parent = undefined;

  constructor(
    private readonly columns: ReadonlyMap<string, Column>,
    readonly row: number,
  ) {
    super();
  }

  get weight(): number {
    return this.columns.size * STEPS_PER_ATTRIBUTE;
  }

  names(): readonly string[] {
    return [...this.columns.keys()].flatMap((key) => this.cell(key)?.name ?? []);
  }

  read(key: string, _name: string, evaluation: Evaluation): Value | typeof ABSENT {
    const cell = this.cell(key);
    return cell === undefined ? ABSENT : readAttribute(cell, this, evaluation);
  }

  syntaxOf(name: string): Node | undefined {
    return this.cell(lowerCase(name))?.syntax;
  }

  private cell(key: string): Attribute | undefined {
    const column = this.columns.get(key);
    return column?.cells[column.codes[this.row] ?? 0];
  }
}

export class AdTable {
  readonly ads: TableAd[] = [];
  private readonly columns = new Map<string, Column>();
  private readonly words = new Map<string, string>();

  /** Throws ClassAdSyntaxError. */
  addText(text: string): TableAd {
    const { definitions } = parseAd(text);
    const ad = this.addRow();
    for (const definition of definitions) {
      const source = text.slice(definition.value.start, definition.value.end);
      this.columnOf(definition.name).put(ad.row, source, () => this.compact(attributeOf(definition)));
    }
    return ad;
  }

  addValues(values: Readonly<Record<string, PlainValue>>): TableAd {
    const ad = this.addRow();
    for (const [name, value] of Object.entries(values)) this.set(ad, name, value);
    return ad;
  }

  set(ad: TableAd, name: string, value: PlainValue): void {
    // No source text begins with a space.
    const identity = typeof value === "string" ? ` ${value}` : value;
    this.columnOf(name).put(ad.row, identity, () => {
      const constant = typeof value === "number" && !Number.isSafeInteger(value) ? new Real(value) : value;
      return { name, syntax: undefined, cost: REFERENCE_COST + String(value).length, constant, evaluator: undefined };
    });
  }

  /**
   * For how many sets of values `keep` would have to ask at most. `keys` are attribute names in lower case, or
   * undefined for a question that may depend on anything.
   */
  variety(keys: readonly string[] | undefined): number {
    let product = keys === undefined ? Number.POSITIVE_INFINITY : 1;
    for (const column of this.columnsOf(keys ?? [])) {
      product *= column.hasExpressions ? Number.POSITIVE_INFINITY : column.cells.length;
    }
    return product;
  }

  /** The rows for which `holds` is true. It must depend on nothing of an ad but its `keys`. */
  keep(
    rows: readonly number[],
    keys: readonly string[] | undefined,
    holds: (ad: TableAd) => boolean,
  ): readonly number[] {
    const { ads } = this;
    const variety = this.variety(keys);
    if (variety >= rows.length) return rows.filter((row) => holds(ads[row] as TableAd));
    const [first, ...others] = this.columnsOf(keys ?? []);
    if (first === undefined) return holds(ads[rows[0] as number] as TableAd) ? rows : [];

    const codes = others.length === 0 ? first.codes : jointCodes([first, ...others], rows);
    const verdicts = new Uint8Array(variety);
    return rows.filter((row) => {
      const code = codes[row] ?? 0;
      verdicts[code] ||= holds(ads[row] as TableAd) ? HOLDS : FAILS;
      return verdicts[code] === HOLDS;
    });
  }

  private columnsOf(keys: readonly string[]): Column[] {
    return keys.flatMap((key) => this.columns.get(key) ?? []);
  }

  private addRow(): TableAd {
    const ad = new TableAd(this.columns, this.ads.length);
    this.ads.push(ad);
    return ad;
  }

  private columnOf(name: string): Column {
    const key = lowerCase(name);
    const column = this.columns.get(key) ?? new Column();
    this.columns.set(key, column);
    return column;
  }

  /** A constant needs no syntax tree, and lists share their words. */
  private compact(attribute: Attribute): Attribute {
    const { name, cost, constant } = attribute;
    if (constant === ABSENT) return attribute;
    const shared = isList(constant) ? constant.map((item) => this.shared(item)) : constant;
    return { name, syntax: undefined, cost, constant: shared, evaluator: undefined };
  }

  private shared(item: Value): Value {
    if (typeof item !== "string") return item;
    if (!this.words.has(item)) this.words.set(item, item);
    return this.words.get(item);
  }
}

/** For each row, a number that stands for its values in all of the columns. */
function jointCodes(columns: readonly Column[], rows: readonly number[]): number[] {
  const joint: number[] = [];
  for (const row of rows) {
    joint[row] = columns.reduce((code, { cells, codes }) => code * cells.length + (codes[row] ?? 0), 0);
  }
  return joint;
}
