import { expect, test } from "vitest";
import { parseYaml } from "../base/yaml-file.ts";
import { parseConfig } from "../roles/config.ts";
import { probeOwner } from "../roles/probe-owner.ts";
import { probeSchema } from "./settings.ts";

const read = (text: string) => parseYaml(text, "drover.yaml", probeSchema());

test("a probe's timing is a word or keys, in any letter case, and the rest keeps its default", () => {
  expect(read("\ufeffEnv: 30m\r\nsimple: { Timeout: 1h }\r\ncomplex: Off\r\nmpi_start: yes\r\n")).toMatchObject({
    env: { every: 1_800_000, timeout: 120_000 },
    simple: { every: 21_600_000, timeout: 3_600_000 },
    complex: { every: Number.POSITIVE_INFINITY, timeout: 86_400_000 },
    mpi_start: true,
  });
  expect([read("simple: true").simple, read("simple:").simple]).toEqual(Array(2).fill(read("{}").simple));
});

test.each([
  ["simple: daily", /1:9: .*expected a duration from 100ms to 30d, or off, not "daily"/],
  ["env: { timeout: 0s }", /expected from 100ms to 30d/],
  ["max_jobs: 0", /expected from 1 to 1000/],
  ["account: -x", /expected the name of an account/],
  ["mpi_start: bin/mpi-start", /true, false or an absolute path/],
  ["keep: 1h", /at least 1d/],
])("%s is refused", (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

test("the account is used here and at other heads, but not where the head's own login is the only way", () => {
  const sites =
    '[{ name: here, batch: slurm }, { name: beta, url: "https://beta:7420" }, { name: campus, batch: slurm, ssh: me@login }]';
  const config = parseConfig(`sites: ${sites}\nprobes: { account: prober }`, "drover.yaml");
  const owners = ["here", "BETA", "campus"].map((site) => probeOwner(config, "here", site));
  expect(owners).toMatchObject([
    { account: "prober", key: "probes:prober" },
    { account: "prober" },
    { runsBroker: true },
  ]);
});
