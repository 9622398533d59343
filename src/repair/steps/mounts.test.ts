// What is not done to a mount. The site is a stand-in that runs no program; test/steps.test.ts has real mounts.

import { expect, test } from "vitest";
import { standInPrograms } from "../../../test/support/fabric-stand.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { checkList } from "../../checks/definitions.ts";
import { NodeChecks } from "../../checks/node-checks.ts";
import { stepSite } from "../../checks/step-site.ts";
import { Attempt } from "./attempt.ts";
import { remount } from "./mounts.ts";

function remountFor(check: object, answers: boolean, options?: string): Promise<string> {
  const site = {
    mountAt: (path: string) => ({ path, mounted: { readOnly: false }, automounted: false, mountsBelow: [] }),
    mountAnswers: async () => answers,
    trustsHead: () => false,
    program: (name: string) => Promise.reject(new Error(`${name} would run`)),
  };
  const [definition] = checkList.parse([{ id: "x", mount: "/no/such/mount", ...check }]);
  const attempt = new Attempt(site, new ManualClock(), 60_000, new Set());
  return remount({ ...definition?.logic.subject?.mount, options }, attempt);
}

describeWith([needs.root()], "remount", () => {
  test.each([
    [{ check: "filesystem", optional: true }, "the check would pass without it"],
    [{ check: "filesystem", if_mounted: true }, "the check would pass without it"],
    [{ check: "nfs", optional: true }, "the check would pass without it"],
    [{ check: "nfs" }, "is not in /etc/fstab"],
  ])("a mount that hangs is not detached for %j", async (check, cause) => {
    await expect(remountFor(check, false)).rejects.toThrow(cause);
  });

  test.each([
    ["rw,umask=0", "the mount option umask=0 needs agent.commands: root"],
    ["uid=1000", "the mount option uid=1000 needs agent.commands: root"],
    ["rw,timeo=600", "mount would run"],
  ])("the options %s from the head: %s", async (options, outcome) => {
    await expect(remountFor({ check: "nfs" }, true, options)).rejects.toThrow(outcome);
  });
});

test.each([
  ["echo \"stat: cannot read '$2': Permission denied\" >&2; exit 1", true],
  ["echo \"stat: cannot read '$2': Stale file handle\" >&2; exit 1", false],
  ["kill -9 $$", "/data cannot be asked: stat was ended by SIGKILL"],
])("whether a mount answers, where stat does `%s`: %s", async (stat, expected) => {
  standInPrograms({ stat });
  const checks = new NodeChecks({ root: scratchDir(), clock: new ManualClock(), commands: { kind: "as-self" } });
  const answer = stepSite(checks).mountAnswers("/data", 60_000);
  expect(await answer.catch(({ message }) => message)).toBe(expected);
});
