import { expect, test } from "vitest";
import { LineEditor } from "./line-editor.ts";

async function typed(keys: string): Promise<{ job: string[]; echo: string }> {
  const job: string[] = [];
  let echo = "";
  const editor = new LineEditor(
    { write: async (bytes) => void job.push(Buffer.from(bytes).toString()), end: async () => void job.push("END") },
    (bytes) => {
      echo += bytes.toString();
    },
    (signal) => job.push(signal),
  );
  await editor.write(Buffer.from(keys));
  return { job, echo };
}

const RUB = "\b \b";

test.for([
  ["12\r", ["12\n"], "12\n"],
  ["unfinished", [], "unfinished"],
  ["a\r\nb\n\r", ["a\n", "b\n", "\n"], "a\nb\n\n"],
  ["4é\x7f\x7f\x7f5\r", ["5\n"], `4é${RUB}${RUB}5\n`],
  ["a bc \x17d\r", ["a d\n"], `a bc ${RUB.repeat(3)}d\n`],
  ["a\x1b\x15\r", ["\n"], `a^[${RUB.repeat(3)}\n`],
  ["lost\x03\r\x1c", ["SIGINT", "\n", "SIGQUIT"], "lost^C\n^\\"],
  ["half\x04\x04", ["half", "END"], "half"],
] as const)("%j", async ([keys, job, echo]) => {
  expect(await typed(keys)).toEqual({ job, echo });
});

test("a line of any length arrives", async () => {
  const line = "x".repeat(10_000);
  expect((await typed(`${line}\r`)).job.join("")).toBe(`${line}\n`);
});
