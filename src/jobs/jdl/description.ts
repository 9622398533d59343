// The attributes of one job, or of a set of jobs, read by type. A wrong value is refused at its place.

import { systemClock } from "../../base/clock.ts";
import { oneLine } from "../../base/text.ts";
import { compile } from "../../classad/compile.ts";
import { type ClassAd, formatValue, numberOf, parseClassAd, unparse, type Value } from "../../classad/index.ts";
import { LimitExceeded, MAX_NESTING } from "../../classad/limits.ts";
import { referencesOf } from "../../classad/references.ts";
import type { Definition, Node } from "../../classad/syntax.ts";
import { Evaluation } from "../../classad/values.ts";
import { JOB_LIMITS } from "../../contracts/job-spec.ts";
import type { Dialect } from "./dialect.ts";
import { type Findings, fail, JDL_LIMITS, type Place, type Source } from "./source.ts";

/** Its place is that of its name. */
export interface Setting extends Place {
  readonly name: string;
  readonly value: Node;
}

export interface Text extends Place {
  readonly text: string;
}

export type Settings = ReadonlyMap<string, Setting>;

export function placeOfValue({ source, value }: Setting): Place {
  return { source, offset: value.start };
}

/** Of two definitions with one name, the later counts, as in every ClassAd. */
export function settingsOf(source: Source, definitions: readonly Definition[], findings: Findings): Settings {
  const settings = new Map<string, Setting>();
  for (const { name, value, start } of definitions) {
    const setting = { name, value, source, offset: start };
    const earlier = settings.get(name.toLowerCase());
    if (earlier) findings.warnings.add(earlier, `${name} is given again further down, and only the last counts`);
    settings.set(name.toLowerCase(), setting);
    if (settings.size > JDL_LIMITS.attributes) fail(setting, `more than ${JDL_LIMITS.attributes} attributes`);
  }
  return settings;
}

export class Description {
  private adText: string | undefined;
  private ad: ClassAd | undefined;
  private referred: ReadonlySet<string> | undefined;

  constructor(
    readonly place: Place,
    readonly settings: Settings,
    readonly dialect: Dialect,
    readonly findings: Findings,
  ) {}

  with(settings: Settings): Description {
    return new Description(this.place, settings, this.dialect, this.findings);
  }

  get(name: string): Setting | undefined {
    return this.settings.get(name.toLowerCase());
  }

  /** The place of an attribute's value, or the job's own if it has none. */
  at(name: string): Place {
    const setting = this.get(name);
    return setting ? placeOfValue(setting) : this.place;
  }

  warn(name: string, message: string): void {
    this.findings.warnings.add(this.at(name), message);
  }

  /** Whether some expression reads this attribute, which makes it one of the user's own. */
  isReferredTo(name: string): boolean {
    this.referred ??= new Set(
      [...this.settings.values()]
        .flatMap(({ value }) => referencesOf(value))
        .map(([first = "", second = ""]) => (/^(my|self|root)$/i.test(first) ? second : first).toLowerCase()),
    );
    return this.referred.has(name.toLowerCase());
  }

  /** As a ClassAd. */
  written(): string {
    if (this.adText !== undefined && this.adText.length <= JOB_LIMITS.ad) return this.adText;
    const definitions = Array.from(this.settings.values(), ({ name, value }) => ({ name, value, start: 0, end: 0 }));
    this.adText ??= unparse({ kind: "ad", definitions, start: 0, end: 0 });
    if (this.adText.length > JOB_LIMITS.ad) fail(this.place, `a job's attributes pass ${JOB_LIMITS.ad} characters`);
    return this.adText;
  }

  /** An empty string counts as absent. */
  text(name: string): string | undefined {
    const [first, second] = this.texts(name);
    if (second) fail(second, `${name} takes one value, not a list`);
    return first?.text;
  }

  /** One value serves as a list, lists within it are flattened, and empty strings are left out. */
  texts(name: string): Text[] {
    return this.words(name).filter(({ text }) => text.trim() !== "");
  }

  /** The same with the empty strings. */
  words(name: string): Text[] {
    const setting = this.get(name);
    return setting ? this.textsOf(setting, setting.value) : [];
  }

  number(name: string): number | undefined {
    const setting = this.get(name);
    if (!setting) return undefined;
    const { value: node, source } = setting;
    if (
      node.kind === "literal" &&
      typeof node.value === "number" &&
      /^0\d/.test(source.text.slice(node.start, node.end))
    ) {
      fail(this.at(name), `${name}: a leading 0 would make this number octal; leave it out`);
    }
    const value = this.evaluate(setting, node);
    const isNumeral = typeof value === "string" && /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(value);
    const number = isNumeral ? Number(value) : numberOf(value);
    const isNumber = number !== undefined && Number.isFinite(number) && typeof value !== "boolean";
    return isNumber ? number : this.refuse(setting, node, "a number");
  }

  integer(name: string, least: number, most: number): number | undefined {
    const number = this.number(name);
    if (number === undefined || (Number.isInteger(number) && number >= least && number <= most)) return number;
    return fail(this.at(name), `${name}: expected a whole number from ${least} to ${most}, found ${number}`);
  }

  flag(name: string): boolean | undefined {
    const setting = this.get(name);
    if (!setting) return undefined;
    const value = this.evaluate(setting, setting.value);
    const word = typeof value === "object" ? "" : String(value).toLowerCase();
    if (["true", "yes", "1"].includes(word)) return true;
    return ["false", "no", "0"].includes(word) ? false : this.refuse(setting, setting.value, "true or false");
  }

  textsOf(setting: Setting, node: Node): Text[] {
    if (node.kind === "list") return node.items.flatMap((item) => this.textsOf(setting, item));
    const flatten = (value: Value, depth: number): Text[] => {
      if (Array.isArray(value) && depth < MAX_NESTING) return value.flatMap((item) => flatten(item, depth + 1));
      if (typeof value !== "string" && numberOf(value) === undefined) {
        this.refuse(setting, node, "text in double quotes");
      }
      const text = typeof value === "string" ? value : formatValue(value);
      const place = { source: setting.source, offset: node.start };
      if (text.length > JOB_LIMITS.text) fail(place, `${setting.name}: longer than ${JOB_LIMITS.text} characters`);
      return [{ source: place.source, offset: place.offset, text }];
    };
    return flatten(this.evaluate(setting, node), 0);
  }

  private evaluate(setting: Setting, node: Node): Value {
    if (node.kind === "literal") return node.value;
    this.ad ??= parseClassAd(this.written());

    const place = { source: setting.source, offset: node.start };
    const evaluation = new Evaluation(this.ad, undefined, systemClock);
    try {
      const value = compile(node)(this.ad, evaluation);
      this.findings.work(place, evaluation.restart(this.ad));
      return value;
    } catch (error) {
      if (error instanceof RangeError) fail(place, `${setting.name}: the evaluation is nested too deeply`);
      if (error instanceof LimitExceeded) fail(place, `${setting.name}: ${error.message}`);
      throw error;
    }
  }

  private refuse({ name, source }: Setting, node: Node, wanted: string): never {
    return fail({ source, offset: node.start }, `${name}: expected ${wanted}, found ${oneLine(unparse(node), 80)}`);
  }
}
