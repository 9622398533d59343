// `drover read-description`: not for people. A head runs it for each job description that it is sent as text.

import type { Command } from "commander";

export function registerReadDescription(program: Command): void {
  program.command("read-description", { hidden: true }).action(async () => {
    await (await import("../api/job-text-reader.ts")).answerTextQuestion();
  });
}
