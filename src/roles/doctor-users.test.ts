import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { examineGateway, namesJobAccounts } from "./doctor-users.ts";

test.each([
  ["PATH=/bin\r\nJOB_ACCOUNTS=@hpc\r\n", "warning"],
  ["# JOB_ACCOUNTS=all\n", "ok"],
  ["JOB_ACCOUNTS=\nPATH=/bin\n", "ok"],
])("with the settings %j, a helper that cannot run gives %s", async (settings, status) => {
  const dir = scratchDir({ settings });
  const [found] = await examineGateway(join(dir, "no-helper"), namesJobAccounts(join(dir, "settings")));
  expect(found).toBe(status);
});
