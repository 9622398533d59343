// One attribute of many ads. Each distinct value is kept once, and an index tells which rows have it.

import { lowerCase } from "./bytes.ts";
import type { Attribute } from "./compile.ts";
import { allRows, type RowSet, rowSetOf } from "./row-set.ts";
import { ABSENT, isList, type Value } from "./values.ts";

/** A value is indexed if there are no more than so many, and a list's word if one row in so many has it. */
const MAX_GROUPS = 64;

interface Index {
  /** The number of rows when it was made. */
  readonly count: number;
  /** For each value, and for the rows that have none. Undefined where there are too many. */
  readonly byValue: readonly RowSet[] | undefined;
  readonly present: RowSet;
  /** By word in lower case. Undefined unless every value is a list of strings. */
  readonly byWord: ReadonlyMap<string, RowSet | readonly number[]> | undefined;
}

export class Column {
  /** For each row, its place in `cells`. A row that lacks the attribute has a hole. */
  readonly codes: number[] = [];
  readonly cells: (Attribute | undefined)[] = [undefined];
  /** What is read most of each cell, side by side in memory. ABSENT for an expression. */
  readonly constants: (Value | typeof ABSENT)[] = [ABSENT];
  readonly costs: number[] = [0];
  /** The cells that are no constants. */
  readonly expressions: Attribute[] = [];
  private readonly known = new Map<unknown, number>();
  private made: Index | undefined;

  /** Cells with the same `identity` are the same. */
  put(row: number, identity: unknown, make: () => Attribute): void {
    let code = this.known.get(identity);
    if (code === undefined) {
      const cell = make();
      if (cell.constant === ABSENT) this.expressions.push(cell);
      this.constants.push(cell.constant);
      this.costs.push(cell.cost);
      code = this.cells.push(cell) - 1;
      this.known.set(identity, code);
    }
    this.codes[row] = code;
    this.made = undefined;
  }

  /**
   * The table's `count` rows in groups that are alike: in their value, or in whether their list has `word`.
   * Undefined where they differ too much.
   */
  groups(word: string | undefined, count: number): readonly RowSet[] | undefined {
    const { byValue, byWord, present } = this.index(count);
    if (word === undefined || byWord === undefined) return byValue;
    const found = byWord.get(lowerCase(word)) ?? 0n;
    const having = typeof found === "bigint" ? found : rowSetOf(found, count);
    return [having, present ^ having, allRows(count) ^ present];
  }

  index(count: number): Index {
    if (this.made?.count === count) return this.made;
    const rowsOf = this.cells.map((): number[] => []);
    // A sparse array's holes are passed over.
    this.codes.forEach((code, row) => void rowsOf[code]?.push(row));
    const present = rowSetOf(rowsOf.flat(), count);
    const used = rowsOf.filter((rows) => rows.length > 0);
    const byValue =
      used.length > MAX_GROUPS ? undefined : [...used.map((rows) => rowSetOf(rows, count)), allRows(count) ^ present];
    this.made = { count, present, byValue, byWord: this.indexWords(rowsOf, count) };
    return this.made;
  }

  private indexWords(rowsOf: readonly (readonly number[])[], count: number): Index["byWord"] {
    const rowsWith = new Map<string, number[]>();
    for (const [code, cell] of this.cells.entries()) {
      if (cell === undefined) continue;
      if (cell.constant === ABSENT || !isList(cell.constant)) return undefined;
      for (const item of cell.constant) {
        if (typeof item !== "string") return undefined;
        const word = lowerCase(item);
        const rows = rowsWith.get(word) ?? [];
        for (const row of rowsOf[code] ?? []) rows.push(row);
        rowsWith.set(word, rows);
      }
    }
    const compact = (rows: readonly number[]) => (rows.length * MAX_GROUPS < count ? rows : rowSetOf(rows, count));
    return new Map(Array.from(rowsWith, ([word, rows]) => [word, compact(rows)]));
  }
}
