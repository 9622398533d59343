// Many ads kept by attribute, with each distinct value once. Queues differ in few ways, so a question about some of
// their attributes is asked once for each set of values, not once for each ad.

import { keyOf, lowerCase } from "./bytes.ts";
import { Column } from "./column.ts";
import { type Attribute, attributeOf, REFERENCE_COST, readAttribute } from "./compile.ts";
import { type Aspect, aspectsOf } from "./dependence.ts";
import { parseAd } from "./parser.ts";
import { Real } from "./real.ts";
import { allRows, lastRowIn, type RowSet, rowsIn } from "./row-set.ts";
import type { Node } from "./syntax.ts";
import { ABSENT, ClassAd, type Evaluation, isList, type Value } from "./values.ts";

/** A whole number is an integer, and any other a real. */
export type PlainValue = string | number | boolean | readonly string[];

const STEPS_PER_ATTRIBUTE = 50;
/** Beyond so many, finding groups costs more than it saves. */
const MAX_ASPECTS = 64;
/** So few ads are quicker asked one by one. */
const FEW_ADS = 32;
/** A group must hold about so many ads to be worth making. */
const ADS_A_GROUP = 16;
const MAX_INDEXED_COLUMNS = 500;

export interface Question {
  /** All that `holds` depends on; undefined where that is not known. */
  readonly aspects: readonly Aspect[] | undefined;
  holds(ad: TableAd): boolean;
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
    const column = this.columns.get(key);
    if (column === undefined) return ABSENT;
    const code = column.codes[this.row] ?? 0;
    const constant = column.constants[code];
    if (constant === ABSENT)
      return code === 0 ? ABSENT : readAttribute(column.cells[code] as Attribute, this, evaluation);
    evaluation.spend(column.costs[code] as number);
    return constant;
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

  /** Whether any ad has that attribute. */
  has(key: string): boolean {
    return this.columns.has(key);
  }

  /** Makes now the indexes that `select` would make as it needs them. */
  index(): void {
    const columns = [...this.columns.values()].slice(0, MAX_INDEXED_COLUMNS);
    for (const column of columns) column.index(this.ads.length);
  }

  /** The ads, in their order, for which every question of `my` holds. */
  select(questions: readonly Question[], my: ClassAd): TableAd[] {
    const { ads } = this;
    let left = allRows(ads.length);
    const oneByOne: Question[] = [];
    for (const question of questions) {
      const groups = ads.length > FEW_ADS ? this.groupsOf(question.aspects, my, left) : undefined;
      if (groups === undefined) oneByOne.push(question);
      for (const group of groups ?? []) {
        if (!question.holds(ads[lastRowIn(group)] as TableAd)) left ^= group;
      }
    }
    const kept = rowsIn(left).map((row) => ads[row] as TableAd);
    return oneByOne.reduce((some, { holds }) => some.filter(holds), kept);
  }

  /** Those `rows` in groups that are alike in the aspects, and in all that the ads' own expressions for them read. */
  private groupsOf(aspects: readonly Aspect[] | undefined, my: ClassAd, rows: RowSet): RowSet[] | undefined {
    if (aspects === undefined) return undefined;
    const wanted = [...aspects];
    const isNew = (aspect: Aspect): boolean =>
      !wanted.some(({ key, word }) => key === aspect.key && word === aspect.word);
    let groups = rows === 0n ? [] : [rows];
    // The loop takes in what is added meanwhile.
    for (const { key, word } of wanted) {
      const column = this.columns.get(key);
      if (column === undefined) continue;
      const parts = column.groups(word, this.ads.length);
      const further = this.aspectsBehind(column, my);
      if (!parts || !further || groups.length * parts.length * ADS_A_GROUP > this.ads.length) return undefined;
      for (const aspect of further) if (isNew(aspect)) wanted.push(aspect);
      if (wanted.length > MAX_ASPECTS) return undefined;
      groups = groups.flatMap((group) => parts.map((part) => group & part).filter((common) => common !== 0n));
    }
    return groups;
  }

  private aspectsBehind({ expressions }: Column, my: ClassAd): Aspect[] | undefined {
    if (expressions.length === 0) return [];
    if (expressions.length > MAX_ASPECTS || this.columns.has("other") || this.columns.has("target")) return undefined;
    const each = expressions.map(({ syntax }) => syntax && aspectsOf(syntax, my, "other"));
    return each.every((aspects) => aspects !== undefined) ? each.flat() : undefined;
  }

  private addRow(): TableAd {
    const ad = new TableAd(this.columns, this.ads.length);
    this.ads.push(ad);
    return ad;
  }

  private columnOf(name: string): Column {
    const key = keyOf(name);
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
