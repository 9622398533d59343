// Names a folder for each job of a group.

import type { JobSummary } from "../contracts/broker.ts";

/** Of up to 4 bytes each, which leaves room for an id within a file system's 255. */
const MAX_CHARACTERS = 55;

/** By id. It is the job's name; where that is cut short or not its own, the id follows. */
export function outputFolders(jobs: readonly Pick<JobSummary, "id" | "name">[]): Map<string, string> {
  const uses = new Map<string, number>();
  // A Mac's disk tells neither letter case nor the forms of an accent apart.
  const keyOf = (name: string): string => harmless(name).normalize().toLowerCase();
  for (const { name } of jobs) uses.set(keyOf(name), (uses.get(keyOf(name)) ?? 0) + 1);

  function folderOf(id: string, name: string): string {
    const characters = [...harmless(name)];
    if (characters.length === 0) return id;
    const isOwn = characters.length <= MAX_CHARACTERS && uses.get(keyOf(name)) === 1;
    return isOwn ? harmless(name) : `${characters.slice(0, MAX_CHARACTERS).join("")}.${id}`;
  }
  return new Map(jobs.map(({ id, name }) => [id, folderOf(id, name)]));
}

/** One folder, neither hidden nor taken for an option. */
function harmless(name: string): string {
  return name.trim().replace(/^[.-]|[/\\\p{Cc}\p{Cf}\p{Cs}]/gu, "_");
}
