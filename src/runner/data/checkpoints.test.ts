import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareAttempt } from "../../../test/support/attempts.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { keepCheckpoint } from "./checkpoints.ts";
import { filesAt, placesIn } from "./places.ts";

test("only the checkpoint is kept, also of a job that has closed its folders", () => {
  const site = scratchDir();
  const files = { "run/state": "1", "run/log": "2", "closed/deep/file": "3" };
  const data = { checkpoint: ["run/state"], siteInputs: [], siteOutputs: [] };
  const folder = prepareAttempt(join(site, "abc123-2"), { files, data });
  folder.writeRecord({ hosts: "n1", payloadStarted: true, stages: [], warnings: [], outputs: [], end: null });
  chmodSync(join(folder.work, "run"), 0o500);
  chmodSync(join(folder.work, "closed"), 0o000);
  keepCheckpoint(folder);
  const { checkpoints } = placesIn(site);
  expect([...filesAt(checkpoints)].map(({ path }) => path)).toEqual([join(checkpoints, "abc123/2/run/state")]);
});
