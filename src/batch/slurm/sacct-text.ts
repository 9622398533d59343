// Reads sacct's parsable output, with any columns and delimiter. sacct escapes nothing, so a user's text may break a
// record over lines or add delimiters to it.

import { InputError } from "../../base/errors.ts";
import type { AccountingReader, AccountingRecord } from "../../contracts/jobs.ts";
import { accountingRecord } from "./job-record.ts";

const REQUIRED = ["State", "NodeList", "Start", "End"];
const FREE_TEXT = /^(jobname|submitline|constraints|workdir|extra|(admin|system)?comment)$/;
const MAX_LINES_A_RECORD = 1000;

export class SacctTextReader implements AccountingReader {
  private heading: string | undefined;
  private delimiter = "|";
  private columns: readonly string[] = [];
  /** The lines of a record that does not have all its fields yet. */
  private begun: { readonly line: number; readonly lines: string[]; fields: number } | undefined;

  take(text: string, line: number): AccountingRecord[] {
    if (this.heading === undefined) this.readHeading(text);
    // Outputs that were joined repeat their heading.
    if (text === this.heading) return this.end();
    if (text.replaceAll(this.delimiter, "").trim() === "" && !this.begun) return [];
    const fields = text.split(this.delimiter).length;
    const beginsAnother = fields >= this.columns.length || this.begun?.lines.length === MAX_LINES_A_RECORD;
    const records = beginsAnother ? this.end() : [];
    this.begun ??= { line, lines: [], fields: 1 };
    this.begun.lines.push(text);
    this.begun.fields += fields - 1;
    return this.begun.fields < this.columns.length ? records : [...records, ...this.end()];
  }

  end(): AccountingRecord[] {
    if (!this.begun) return [];
    const { line, lines } = this.begun;
    this.begun = undefined;
    const cells = lines.join("\n").split(this.delimiter);
    // Surplus delimiters may be in any of the users' texts. Every reading that makes sense must be the same.
    const readings = this.alignments(cells).map((aligned) => this.recordOf(aligned, line));
    if (cells.length === this.columns.length) return readings;
    const sensible = readings.filter(({ kind }) => kind !== "invalid");
    if (new Set(sensible.map((record) => JSON.stringify(record))).size === 1) return sensible.slice(0, 1);
    return [{ kind: "invalid", line, cause: `${cells.length} fields, but the heading has ${this.columns.length}` }];
  }

  private alignments(cells: readonly string[]): (readonly string[])[] {
    const surplus = cells.length - this.columns.length;
    if (surplus <= 0) return surplus === 0 ? [cells] : [];
    return this.columns.flatMap((column, at) => {
      if (!FREE_TEXT.test(column)) return [];
      const after = at + surplus + 1;
      return [[...cells.slice(0, at), cells.slice(at, after).join(this.delimiter), ...cells.slice(after)]];
    });
  }

  private readHeading(text: string): void {
    this.heading = text;
    this.delimiter = /\w"? *([^\w "]+)/.exec(text)?.[1] ?? "";
    if (this.delimiter === "") throw new InputError("this is sacct's table for people; run sacct with --parsable2");
    this.columns = text.split(this.delimiter).map((name) => bare(name).toLowerCase());
    const missing = REQUIRED.filter((name) => !this.columns.includes(name.toLowerCase()));
    if (missing.length > 0) throw new InputError(`the heading lacks ${missing.join(", ")}; add to sacct's --format`);
  }

  private recordOf(cells: readonly string[], line: number): AccountingRecord {
    const cell = (...names: string[]): string =>
      names.map((name) => bare(cells[this.columns.indexOf(name)] ?? "")).find(Boolean) ?? "";
    return accountingRecord(line, () => ({
      id: cell("jobid", "jobidraw"),
      rawId: cell("jobidraw"),
      user: cell("user", "uid"),
      partition: cell("partition"),
      state: cell("state"),
      nodes: cell("nodelist"),
      cpus: cell("alloccpus", "ncpus"),
      start: cell("start"),
      end: cell("end"),
      exit: cell("exitcode"),
      name: cell("jobname"),
    }));
  }
}

/** A spreadsheet may have put it in quotes. */
function bare(cell: string): string {
  return cell.trim().replace(/^"(.*)"$/s, "$1");
}
