// A job's command for people. It is quoted as for a shell, which shows where each word ends.

import { shellQuote } from "../base/shell-words.ts";
import type { JobCommand } from "../contracts/job-spec.ts";

export function commandText(command: JobCommand): string {
  return [command.executable, ...command.arguments].map(wordText).join(" ");
}

export function wordText(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : shellQuote(word);
}
