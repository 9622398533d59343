// What the firmware says of the hardware, by dmidecode: a BIOS version, the speed of the memory.

import { count, flag, parsedValue, text } from "../../../base/config-values.ts";
import { InputError } from "../../../base/errors.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import { bounded, matches, matchString } from "../../match-string.ts";
import { LoneChild, linesOf } from "./lone-child.ts";

interface DmiRecord {
  readonly handle: number;
  readonly type: string;
  title: string;
  /** Each with the headings above it: "BIOS Information: Version: 2.0.1". */
  readonly lines: string[];
}

/** The tables do not change until the next boot, so a good answer is kept. */
class DmiTables {
  private readonly child = new LoneChild();
  private lines: string[] | undefined;

  constructor(private readonly machine: Machine) {}

  async read(): Promise<string[]> {
    this.lines ??= linesOf(await this.child.ask(this.machine, "dmidecode", [])).filter((line) => line !== "");
    return this.lines;
  }
}

export const dmiCheck: CheckKind = checkKind(
  "dmi",
  () => ({
    match: matchString,
    type: text.optional(),
    handle: parsedValue("a handle such as 0x0400", (typed) =>
      /^0x[\da-f]{1,4}$/i.test(typed) ? Number(typed) : count.safeParse(typed).data,
    ).optional(),
    raw: flag.optional(),
    absent: flag.optional(),
  }),
  ({ match, type, handle, raw, absent }) => {
    if (raw && (type ?? handle) !== undefined) throw new InputError("raw cannot be given with type or handle");
    const isChosen = (record: DmiRecord): boolean =>
      (type === undefined || type === record.type || type === record.title) &&
      (handle ?? record.handle) === record.handle;
    return {
      pace: { everyMs: 300_000, failAfter: 1, clearAfter: 1 },
      start:
        ({ machine }) =>
        async () => {
          const printed = await machine.shared(DmiTables).read();
          const records = recordsOf(printed);
          if (records.length === 0) return unknown("dmidecode printed no DMI record");
          const chosen = records.filter(isChosen);
          if (chosen.length === 0) return critical(`DMI has no record ${type ?? handle}`);
          const lines = raw ? printed : chosen.flatMap((record) => record.lines);
          const found = bounded(() => lines.find((line) => matches(match, line)));
          if (found !== undefined) {
            return absent ? critical(`DMI has "${found.trim()}" (forbidden: ${match.typed})`) : ok(found.trim());
          }
          return (absent ? ok : critical)(`DMI has no line that matches ${match.typed}`);
        },
    };
  },
);

function recordsOf(printed: readonly string[]): DmiRecord[] {
  const records: DmiRecord[] = [];
  let headings: string[] = [];
  for (const line of printed) {
    const [, handle, type = ""] = /^Handle (0x[\da-f]+), DMI type (\d+),/i.exec(line) ?? [];
    if (handle !== undefined) records.push({ handle: Number(handle), type, title: "", lines: [] });
    const record = records.at(-1);
    const depth = line.search(/\S/);
    if (record === undefined || handle !== undefined || depth < 0) continue;
    const said = line.slice(depth);
    headings = headings.slice(0, depth);
    if (depth === 0) record.title = said;
    else record.lines.push([...headings, said].join(" "));
    headings.push(said.endsWith(":") ? said : `${said}:`);
  }
  return records;
}
