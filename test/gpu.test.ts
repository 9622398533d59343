// The built command loads its XML parser and judges a GPU, with a script in place of nvidia-smi.

import { expect, test } from "vitest";
import { drover } from "./support/drover.ts";
import { pciCard, standInPrograms } from "./support/fabric-stand.ts";
import { scratchDir } from "./support/scratch.ts";

const REPORT = `<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu id="00000000:1A:00.0">
  <remapped_rows><remapped_row_failure>Yes</remapped_row_failure></remapped_rows></gpu></nvidia_smi_log>`;

test("the default checks find a GPU with bad memory", async () => {
  standInPrograms({ "nvidia-smi": "cat report" }, { report: REPORT });
  const root = scratchDir({ ...pciCard("0000:1a:00.0", "10de", "030200"), "drover.yaml": "checks: []\n" });
  const { status, stdout } = await drover(["check", "--root", root, "--config", `${root}/drover.yaml`]);
  expect(stdout).toContain("GPU 0 (00000000:1A:00.0) has failed to remap a row of memory");
  expect(status).toBe(2);
});
