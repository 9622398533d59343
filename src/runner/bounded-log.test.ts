import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { BoundedLog } from "./bounded-log.ts";

test("it keeps the start and the end, however the text is cut into chunks, and only appends", () => {
  const dir = scratchDir();
  let count = 0;
  const property = fc.property(fc.array(fc.stringMatching(/^[a-z]{0,12}$/), { maxLength: 6 }), (chunks) => {
    const path = join(dir, String(count++));
    const log = new BoundedLog(path, { headBytes: 8, tailBytes: 5 });
    for (const chunk of chunks) log.write(Buffer.from(chunk));
    const whileRunning = readFileSync(path, "utf8");
    log.close();
    const all = chunks.join("");
    const kept = readFileSync(path, "utf8");
    expect(whileRunning.startsWith(all.slice(0, 8)) && kept.startsWith(whileRunning)).toBe(true);
    expect(kept.replace(/\n\[drover: .*\]\n/g, "")).toBe(all.slice(0, 8) + all.slice(8).slice(-5));
    expect(kept.includes(`${all.length - 13} B left out`)).toBe(all.length > 13);
  });
  fc.assert(property, { seed: 7, numRuns: 200 });
});
