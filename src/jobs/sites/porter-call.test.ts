// Commands that stand for a porter and misbehave.

import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { SiteUnreachable } from "./job-site.ts";
import { ByteReader } from "./porter/byte-reader.ts";
import { type Call, callPorter } from "./porter-call.ts";

/** The script finds the marker in $m. */
function call(script: string, more: Partial<Call> = {}, silenceMs?: number) {
  const argv = ["/bin/sh", "-c", `read -r line; m=\${line#*:\\"}; m=\${m%%\\"*}; ${script}`];
  return callPorter({ argv, settings: {}, silenceMs }, { errand: { verb: "describe" }, ...more });
}

const announce = (bytes: number) => `echo $m; echo '{"kind":"done","value":null,"bytes":${bytes}}'`;

test("a file ends where the reply says, and one that is cut short is an error", async () => {
  expect(await text((await call(`${announce(3)}; echo abcGoodbye`)).body)).toBe("abc");
  await expect(text((await call(`${announce(9)}; printf abc`)).body)).rejects.toThrow("after 3 of 9 bytes");
});

test.each([
  ["sleep 100", "gave no answer within"],
  ['printf "%s\\r\\n" $m', "gives the porter a terminal"],
  ['printf "%s\\r\\n" "$line"; cat', "gives the porter a terminal"],
  ["echo $m; printf '{\"kind\":'", "cut short or malformed"],
  ["yes a banner that goes on and on and on and on and on and on and on", "more than 1 MiB"],
  ["true", "the porter has not run"],
])("after `%s` nothing is known", async (script, cause) => {
  const answer = call(script, {}, script.startsWith("sleep") ? 50 : undefined);
  await expect(answer).rejects.toThrow(SiteUnreachable);
  await expect(answer).rejects.toThrow(cause);
});

test("a call ends when nobody waits for it", async () => {
  await expect(call("sleep 100", { signal: AbortSignal.timeout(1) })).rejects.toThrow("has not answered in time");
});

test("an input that is no longer wanted is closed", async () => {
  const endless = new Readable({ read: () => endless.push(Buffer.alloc(65_536)) });
  const closed = new Promise((resolve) => endless.on("error", () => {}).once("close", resolve));
  await call(`head -c 1 >/dev/null; ${announce(0)}`, { contents: () => endless });
  await closed;
  expect(endless.readableEnded).toBe(false);
});

test("lines and bytes are the same wherever the stream is divided", async () => {
  const whole = Buffer.from("é\n\nab\ncd");
  for (let cut = 0; cut <= whole.length; cut++) {
    const reader = new ByteReader(Readable.from([whole.subarray(0, cut), whole.subarray(cut)])[Symbol.asyncIterator]());
    const parts = [await reader.line(9), await reader.line(9), await text(reader.bytes(4)), await reader.line(9)];
    expect(parts).toEqual(["é", "", "ab\nc", undefined]);
  }
});
