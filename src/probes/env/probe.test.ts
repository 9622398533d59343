import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Element, ldifOf, SANE_TAGS } from "../../../test/support/glue-services.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { freePort, scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { existingSlapd, ldapNeeds } from "../../../test/support/slapd.ts";
import { systemClock } from "../../base/clock.ts";
import { type ProbeResult, probeResult } from "../../contracts/probes.ts";
import { adsOfModel } from "../../info/glue/ads.ts";
import { glue1Entries } from "../../info/glue/glue1.ts";
import { glue2Entries } from "../../info/glue/glue2.ts";
import { formatLdif } from "../../info/ldif/write.ts";
import { type EnvRequest, probeEnv } from "./probe.ts";
import type { EnvSource } from "./source.ts";

const VERSIONS = ["1.3", "2"] as const;
const host = "ce.example.org";

const tagged = (...tags: string[]) => ({ tags: [tags] });
const limited = (limits: NonNullable<Element["queues"]>[number]) => ({ queues: [limits] });

/** What is published, and the status with each finding's code. */
const ROWS: [string, Omit<Element, "host">, string][] = [
  ["a CPU time of exactly 4 wall times", {}, "OK"],
  ["FLAVOUR-VERSION alone", tagged("MPI-START", "MPICH2-1.4.1"), "OK"],
  ["FLAVOUR-VERSION-COMPILER alone", tagged("MPI-START-1.5.3", "OPENMPI-4.1.4-GCC-12"), "OK"],
  ["tags in lower case", tagged("mpi-start", "mvapich2"), "OK"],
  ["2 slots", limited({ slots: 2 }), "OK"],
  ["a week on 4096 slots", limited({ slots: 4096, wall: 604_800, cpu: 4096 * 604_800 }), "OK"],
  ["no MPI-START", tagged("OPENMPI", "MPI-STARTER"), "CRITICAL no-mpi-start"],
  ["no flavour", tagged("MPI-START", "MPI-INFINIBAND", "OPENMPI-", "OPENMPIX", "LAMMPS"), "CRITICAL no-flavour"],
  ["no sub-cluster", { tags: [] }, "CRITICAL no-mpi-start no-flavour"],
  ["a second sub-cluster without MPI", { tags: [SANE_TAGS, ["MPI-START"]] }, "CRITICAL no-flavour"],
  ...[0, 1, 999_999_999, 2_147_483_647, "18446744073709551615", null].map((slots): (typeof ROWS)[number] => [
    `MaxSlotsPerJob ${slots}`,
    limited({ slots }),
    "WARNING max-slots",
  ]),
  ...[0, 999_999_999, 2_147_483_647, 59_999_999_940, null].flatMap((time): typeof ROWS => [
    [`a CPU time of ${time}`, limited({ cpu: time }), "WARNING max-cpu-time"],
    [`a wall time of ${time}`, limited({ wall: time }), "WARNING max-wall-time"],
  ]),
  ["2^31-1 at a large site", limited({ slots: 4096, wall: 604_800, cpu: 2_147_483_647 }), "WARNING max-cpu-time"],
  ["a ratio just below 4", limited({ cpu: 11_519 }), "WARNING cpu-wall-ratio"],
  ["a fault in the second queue", { queues: [{}, { name: "short", slots: 1 }] }, "WARNING max-slots"],
  [
    "faults of both kinds",
    { tags: [["OPENMPI"]], queues: [{ slots: 0, cpu: 1 }] },
    "CRITICAL no-mpi-start max-slots cpu-wall-ratio",
  ],
];
const GRID = ROWS.map(([, element], index) => ({ ...element, host: `ce${index}.example.org` }));

function fileOf(text: string): EnvSource {
  return { kind: "ldif", path: join(scratchDir({ "grid.ldif": text }), "grid.ldif") };
}

async function probe(source: EnvSource, request: Omit<EnvRequest, "source"> = { host }): Promise<ProbeResult> {
  return probeResult.parse(await probeEnv({ source, ...request }, systemClock));
}

function verdictOf({ status, findings }: ProbeResult): string {
  return [status, ...findings.map(({ code }) => code)].join(" ");
}

describe.each(VERSIONS)("GLUE %s", (glue) => {
  test.each(ROWS)("%s", async (_, element, verdict) => {
    expect(verdictOf(await probe(fileOf(ldifOf(glue, { host, ...element }))))).toBe(verdict);
  });

  test("the result names the site, the flavours, and each finding's queue and value", async () => {
    const tags = [["MPI-START", "OPENMPI-4.1.4", "MPICH2"]];
    const result = await probe(
      fileOf(ldifOf(glue, { host, tags, queues: [{ cpu: 11_519 }, { name: "b", slots: "x" }] })),
    );
    expect(result).toMatchObject({
      site: "EXAMPLE",
      host,
      summary: expect.stringMatching(/^queue mpi: CPU time \/ wall time is 3.99, below 4 .*and 1 more finding\)$/),
      findings: [{ queue: "mpi" }, { queue: "b", message: expect.stringContaining('PerJob is "x", not a whole') }],
      flavours: [{ flavour: "mpich2" }, { flavour: "openmpi" }],
    });
  });

  test("only the queues of the VO, or the queue that is named, count", async () => {
    const queues = [{ rules: ["VOMS:/ops/*"] }, { name: "serial", slots: 1, rules: ["VO:atlas", "VO:opsx"] }];
    const source = fileOf(ldifOf(glue, { host, queues }));
    expect(verdictOf(await probe(source, { host, vo: "ops" }))).toBe("OK");
    expect(verdictOf(await probe(source, { host, vo: "atlas" }))).toBe("WARNING max-slots");
    expect(verdictOf(await probe(source, { host, vo: "cms" }))).toBe("CRITICAL no-queue");
    expect(await probe(source, { host: `${host}:8443/cream-slurm-mpi` })).toMatchObject({ status: "OK", host });
    expect((await probe(source, { host: `${host}:8443/x` })).summary).toContain("has no such queue");
  });

  test("a host is found in any letter case, and never by a part of its name", async () => {
    const source = fileOf(ldifOf(glue, { host }));
    for (const spelt of ["CE.Example.ORG", `${host}.`, `${host}:8443`]) {
      expect(verdictOf(await probe(source, { host: spelt }))).toBe("OK");
    }
    for (const other of ["ce", "ce.example.or", "e.example.org"]) {
      const result = await probe(source, { host: other });
      expect(verdictOf(result)).toBe("CRITICAL not-published");
      expect(result.summary).toMatch(/^host \S+ is not in .*grid.ldif; did you mean ce.example.org\?$/);
    }
  });

  test("a site is told from the others in a grid, and may have another name where it is alone", async () => {
    const bad = { host: "bad.example.org", site: "BAD", tags: [["OPENMPI"]] };
    const grid = fileOf(ldifOf(glue, { host }, bad));
    expect(await probe(grid, { site: "example" })).toMatchObject({ status: "OK", host });
    expect(verdictOf(await probe(grid, { site: "BAD" }))).toBe("CRITICAL no-mpi-start");
    expect(verdictOf(await probe(grid, { site: "other" }))).toBe("CRITICAL not-published");
    const alone = fileOf(ldifOf(glue, { host }));
    expect(await probe(alone, { site: "other" })).toMatchObject({ status: "OK", site: "other" });
    expect(verdictOf(await probe(alone, { site: "other", mustNameSite: true }))).toBe("CRITICAL not-published");
  });

  test("a file reads the same with CRLF, a byte order mark, other letter case and no last line end", async () => {
    const clean = ldifOf(glue, { host, ...limited({ slots: 1 }) });
    const saved = clean.replace(/^\w+:/gm, (name) => name.toLowerCase()).trimEnd();
    expect(verdictOf(await probe(fileOf(`\ufeff${saved.replaceAll("\n", "\r\n")}`)))).toBe("WARNING max-slots");
  });

  test("what Drover publishes of a site with limits is OK, and of a queue without them is not", async () => {
    const model = sampleSite();
    const entries = glue === "1.3" ? glue1Entries(model) : glue2Entries(model);
    const ads: EnvSource = { kind: "ads", address: "alpha", read: async () => ({ ads: adsOfModel(model) }) };
    for (const source of [fileOf(formatLdif(entries)), ads]) {
      const all = await probe(source, { host: model.host, glue });
      expect(verdictOf(all)).toBe("WARNING max-slots max-cpu-time max-wall-time");
      expect(new Set(all.findings.map(({ queue }) => queue))).toEqual(new Set(["gpu"]));
      const main = await probe(source, { host: `${model.host}:7420/drover-slurm-main`, glue });
      expect(main).toMatchObject({ status: "OK", site: "alpha" });
    }
  });
});

test("GLUE 1.3 is read where the host is in both versions, unless the other is asked for", async () => {
  const source = fileOf(ldifOf("1.3", { host }) + ldifOf("2", { host, tags: [["OPENMPI"]] }, { host: "new.org" }));
  expect((await probe(source)).summary).toBe(
    `${host} publishes MPI-START, OPENMPI and sane limits for 1 queue in GLUE 1.3`,
  );
  expect(verdictOf(await probe(source, { host, glue: "2" }))).toBe("CRITICAL no-mpi-start");
  expect(verdictOf(await probe(source, { host: "new.org" }))).toBe("OK");
});

test("GLUE 2's wall time for jobs of several slots comes before that for one", async () => {
  const text = ldifOf("2", { host }).replace(/^.*MaxWallTime.*$/m, "$&\nGLUE2ComputingShareMaxMultiSlotWallTime: 2881");
  expect(verdictOf(await probe(fileOf(text)))).toBe("WARNING cpu-wall-ratio");
});

test("a share that names no execution environment has its own service's", async () => {
  const text = ldifOf("2", { host }, { host: "bare.org", tags: [["OPENMPI"]] });
  const source = fileOf(text.replace(/^GLUE2ComputingShareExecutionEnvironmentForeignKey.*\n/gm, ""));
  expect(verdictOf(await probe(source))).toBe("OK");
  expect(verdictOf(await probe(source, { host: "bare.org" }))).toBe("CRITICAL no-mpi-start");
});

test("of more findings than a result holds, the critical ones stay, and all are counted", async () => {
  const queues = Array.from({ length: 150 }, (_, index) => ({ name: `q${index}`, slots: 1 }));
  const late = { host: "late.example.org", tags: [["OPENMPI"]] };
  const result = await probe(fileOf(ldifOf("1.3", { host, queues }, late)), { site: "EXAMPLE" });
  expect(result.summary).toMatch(/^queue late.example.org:\S+ no MPI-START .*\(and 150 more findings\)$/);
  expect(result.findings[0]?.code).toBe("no-mpi-start");
});

test("a source that cannot be read is UNKNOWN, with the place and the cause", async () => {
  const cases: [EnvSource, RegExp][] = [
    [{ kind: "ldif", path: join(scratchDir(), "none") }, /^cannot read .*none: no such file$/],
    [fileOf("<html>\n"), /grid.ldif:1:\d+: /],
    [fileOf(""), /is not in .*, which has no queue in GLUE 1.3 or 2 at all$/],
    [{ kind: "ldap", url: `ldap://127.0.0.1:${await freePort()}` }, /127.0.0.1:\d+: nothing is listening there$/],
    [{ kind: "ads", address: "site b", read: () => Promise.reject(new Error("down")) }, /^cannot read site b: down$/],
  ];
  for (const [source, summary] of cases) {
    expect(await probe(source)).toMatchObject({ status: "UNKNOWN", summary: expect.stringMatching(summary) });
  }
});

async function silentServer() {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await new Promise((resolve) => server.once("listening", resolve));
  const asked = new Promise((resolve) => server.once("connection", (socket) => socket.once("data", resolve)));
  const closed = new Promise((resolve) => server.once("connection", (socket) => socket.once("close", resolve)));
  const url = `ldap://127.0.0.1:${(server.address() as { port: number }).port}`;
  return { source: { kind: "ldap", url } as const, asked, closed };
}

test("a server that does not answer within 120 s is CRITICAL, and is let go", async () => {
  const { source, asked, closed } = await silentServer();
  const clock = new ManualClock();
  const probing = probeEnv({ source, host }, clock);
  await asked;
  await clock.advance(120_000);
  const result = await probing;
  expect(verdictOf(result)).toBe("CRITICAL timeout");
  expect(result.summary).toBe(`timeout: ${source.url} gave no answer within 2m`);
  await closed;
});

test("a probe that is called off says nothing of the site", async () => {
  const { source, asked } = await silentServer();
  const stop = new AbortController();
  const probing = probe(source, { host, signal: stop.signal });
  await asked;
  stop.abort();
  expect((await probing).status).toBe("UNKNOWN");
});

describeWith(ldapNeeds(), "through slapd", () => {
  test.each(VERSIONS)("every row, from a server with all of them in GLUE %s", async (glue) => {
    const slapd = await existingSlapd();
    await slapd.write(ldifOf(glue, ...GRID));
    const source: EnvSource = { kind: "ldap", url: slapd.url };
    for (const [index, [name, , verdict]] of ROWS.entries()) {
      expect(verdictOf(await probe(source, { host: `CE${index}.example.org` })), name).toBe(verdict);
    }
    expect((await probe(source, { host: "ce0.example.com" })).summary).toMatch(/is not in .*mean ce0.example.org/);
    expect(verdictOf(await probe(source, { host: "*" }))).toBe("CRITICAL not-published");
    const first = { host: "ce0.example.org" };
    expect((await probe({ ...source, url: `${slapd.url}/o=elsewhere` }, first)).status).toBe("UNKNOWN");
    const secure = { ...source, url: `${slapd.secureUrl}/${glue === "2" ? "o=glue" : "o=grid"}` };
    expect((await probe({ ...secure, caFile: slapd.caFile }, first)).status).toBe("OK");
    expect((await probe(secure, first)).status).toBe("UNKNOWN");
  });

  test.each(VERSIONS)("a site's queues are found in GLUE %s without listing the grid's", async (glue) => {
    const slapd = await existingSlapd("sizelimit 4");
    const queues = ["a", "b", "c", "d"].map((name) => ({ name }));
    await slapd.write(ldifOf(glue, { host: "big.example.org", site: "BIG", queues }, { host }));
    expect(await probe({ kind: "ldap", url: slapd.url }, { site: "example" })).toMatchObject({ status: "OK", host });
  });

  test("a server's size limit does not hide a host, and a list that it cuts short is never OK", async () => {
    const slapd = await existingSlapd("sizelimit 3");
    const queues = ["a", "b", "c", "d"].map((name) => ({ name }));
    await slapd.write(ldifOf("1.3", ...GRID, { host, queues }));
    const source: EnvSource = { kind: "ldap", url: slapd.url };
    expect(verdictOf(await probe(source, { host: "ce0.example.org" }))).toBe("OK");
    expect(verdictOf(await probe(source, { host: "absent.example.org" }))).toBe("CRITICAL not-published");
    expect(await probe(source)).toMatchObject({ status: "UNKNOWN", summary: expect.stringContaining("size limit") });
  });
});

describeWith([needs.samples()], "the samples", () => {
  test.each([
    ["glue1", "ok", "OK"],
    ["glue1", "version-only", "OK"],
    ["glue1", "no-mpi-start", "CRITICAL no-mpi-start"],
    ["glue1", "no-flavour", "CRITICAL no-flavour"],
    ["glue1", "one-slot", "WARNING max-slots"],
    ["glue1", "placeholders", "WARNING max-slots max-cpu-time max-wall-time"],
    ["glue1", "low-ratio", "WARNING cpu-wall-ratio"],
    ["glue1", "int32-max", "WARNING max-slots"],
    ["glue1", "no-slots-value", "WARNING max-slots"],
    ["glue2", "ok", "OK"],
  ])("%s %s", async (glue, name, verdict) => {
    const path = join(SAMPLES, `glue/${glue}-mpi-synthetic.ldif`);
    expect(verdictOf(await probe({ kind: "ldif", path }, { host: `${name}.example.org`, vo: "ops" }))).toBe(verdict);
  });
});
