// A head's live messages.

import { addAbortSignal } from "node:stream";
import type { MessageQuery } from "../contracts/recorded-messages.ts";
import type { Connection } from "./connection.ts";
import { open, UnreachableError } from "./http.ts";

/** Resolves once the head is listening. Each line is a whole RecordedMessage; they end only with the signal. */
export async function openMessages(
  head: Connection,
  query: MessageQuery,
  signal: AbortSignal,
): Promise<AsyncIterable<string>> {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, value);
  const response = await open(head, "GET", `/messages?${search}`);
  return wholeLines(addAbortSignal(signal, response.setEncoding("utf8")), signal);
}

async function* wholeLines(chunks: AsyncIterable<string>, signal: AbortSignal): AsyncGenerator<string> {
  let rest = "";
  let cause: unknown;
  try {
    for await (const chunk of chunks) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      yield* lines.filter((line) => line !== "");
    }
  } catch (error) {
    cause = error;
  }
  if (signal.aborted) return;
  throw new UnreachableError(
    "the recording is cut short: the head has stopped, the token has ended, or its reader fell behind",
    { cause },
  );
}
