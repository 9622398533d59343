// `drover probe env` as a person or Nagios calls it.

import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DROVER, drover } from "./support/drover.ts";
import { ldifOf } from "./support/glue-services.ts";
import { scratchDir } from "./support/scratch.ts";

const GRID = ldifOf(
  "1.3",
  { host: "ok.example.org", site: "GOOD" },
  { host: "serial.example.org", site: "POOR", queues: [{}, { name: "a|b", slots: 1, rules: ["VO:atlas"] }] },
  { host: "bare.example.org", site: "POOR", tags: [["OPENMPI"]], queues: [{ cpu: 0 }] },
);

function stand() {
  const home = scratchDir({ "grid.ldif": GRID });
  const file = join(home, "grid.ldif");
  const probe = (words: string[], input?: string) => drover(["probe", ...words], { env: { DROVER_HOME: home }, input });
  return { home, file, probe };
}

test("the first line and the exit status are a Nagios plugin's", async () => {
  const { file, probe } = stand();
  const [ok, warning, critical, json] = await Promise.all([
    probe(["env", "-H", "ok.example.org", "--ldif", "-", "-t", "60"], GRID),
    probe(["org.sam.mpi.EnvSanityCheck", "--host", "serial.example.org", "--ldif", file]),
    probe(["env", "--host", "bare.example.org", "--ldif", file]),
    probe(["env", "--site", "poor", "--vo", "ops", "--ldif", file, "--json"]),
  ]);
  expect(ok).toMatchObject({ status: 0, stderr: "", stdout: expect.stringMatching(/^OK: [^|\n]+ \| time=[\d.]+s\n$/) });
  expect(warning).toMatchObject({ status: 1, stdout: expect.stringMatching(/^WARNING: queue a\/b: [^|]+\|[^|]+$/) });
  expect(critical.status).toBe(2);
  expect(critical.stdout.split("\n").slice(1)).toEqual([
    "CRITICAL: queue mpi: no MPI-START tag in sub-cluster nodes0",
    "WARNING: queue mpi: GlueCEPolicyMaxCPUTime is 0",
    "",
  ]);
  expect(json.status).toBe(2);
  expect(JSON.parse(json.stdout)).toMatchObject({
    status: "CRITICAL",
    findings: [{ code: "no-mpi-start" }, { code: "max-cpu-time" }],
  });
});

test("bad usage is UNKNOWN", async () => {
  const { file, probe } = stand();
  const cases: [string[], string][] = [
    [["evn"], "unknown command 'evn'"],
    [["env", "--ldif", file], "give --host CE or --site NAME"],
    [["env", "--site", "x", "--ldif", file, "--ldap", "ldap://127.0.0.1:1"], "cannot be used with"],
    [["env", "-H", "", "--ldif", file], "It is empty"],
    [["env", "--site", "x", "--ldap", "ftp://me:secret@127.0.0.1"], '"ftp://...@127.0.0.1" is no address'],
    [["env", "--site", "nowhere"], "no site is called nowhere"],
  ];
  const runs = cases.map(async ([words, text]) => {
    const { status, stdout } = await probe(words);
    expect([status, stdout.split(":")[0]], text).toEqual([3, "UNKNOWN"]);
    expect(stdout).toContain(text);
  });
  await Promise.all(runs);
  const { status, stdout } = await probe(["env", "-t", "soon", "--json"]);
  expect([status, JSON.parse(stdout).status]).toEqual([3, "UNKNOWN"]);
});

test("a source that never ends is a timeout, and the command returns", async () => {
  const { home, probe } = stand();
  execFileSync("mkfifo", [join(home, "pipe")]);
  const outcome = await probe(["env", "-H", "ok.example.org", "--ldif", join(home, "pipe"), "-t", "0.2"]);
  expect(outcome).toMatchObject({ status: 2, stdout: expect.stringMatching(/^CRITICAL: timeout: .*within 200ms/) });
});

test("the configuration says where a site or a registered host is published", async () => {
  const { home, file, probe } = stand();
  const config = `
sites: [{ name: good, ldif: ${file} }, { name: desk, batch: local }]
probes: { services: [{ site: poor, host: serial.example.org, ldif: ${file}, vo: ops }] }`;
  writeFileSync(join(home, "drover.yaml"), config);
  const result = async (...words: string[]) => JSON.parse((await probe(["env", ...words, "--json"])).stdout);
  const [site, registered, overruled, direct, stranger] = await Promise.all([
    result("--site", "GOOD"),
    result("--host", "serial.example.org"),
    result("--site", "poor", "--vo", "atlas"),
    result("--site", "desk"),
    result("--site", "desk", "--host", "other.example.org"),
  ]);
  expect(site).toMatchObject({ status: "OK", site: "good", host: "ok.example.org" });
  expect(registered).toMatchObject({ status: "OK", site: "poor" });
  expect(overruled).toMatchObject({ status: "WARNING", host: "serial.example.org" });
  expect(direct.findings).toContainEqual(expect.objectContaining({ code: "max-wall-time" }));
  expect(stranger.findings).toMatchObject([{ code: "not-published" }]);
});

test("a link with EGI's name is that probe", () => {
  const { home, file } = stand();
  const link = join(home, "org.sam.mpi.EnvSanityCheck");
  symlinkSync(DROVER, link);
  const options = { encoding: "utf8", env: { PATH: process.env.PATH, DROVER_HOME: home } } as const;
  const outcome = spawnSync(link, ["-H", "serial.example.org", "--ldif", file], options);
  expect(outcome).toMatchObject({ status: 1, stdout: expect.stringMatching(/^WARNING: /) });
});
