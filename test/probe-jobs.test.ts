// The job probes against real Slurm and MPI, with each fault of their table caused for real.
// At alpha a job's folder is shared. At beta it is on the first node's own disk, so the binary has to travel.

import { chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { JobSummary } from "../src/contracts/broker.ts";
import { PROBE_STATUSES, probeResult } from "../src/contracts/probes.ts";
import type { StandingAnswer } from "../src/probes/job/standing-answer.ts";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { eventually } from "./support/wait.ts";

const FLIPS_A_BIT = `#include <mpi.h>
int MPI_Recv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm world, MPI_Status *status) {
  int result = PMPI_Recv(data, count, type, from, tag, world, status);
  if (count > 1000) ((char *)data)[777] ^= tag == 1 && from != 0;
  return result;
}
`;
const QUEUED_FOR_AN_HOUR = 'SbatchOptions = {"--begin=now+1hour"};';
const CASE_MS = 300_000;

describeWith(labNeeds(), "the job probes", () => {
  let lab: Lab;
  let home: string;
  const asUser = () => ({ user: "labuser", env: { DROVER_HOME: home } }) as const;
  const drover = (...words: string[]) => lab.exec("ops", [...lab.drover, ...words], asUser());
  const jobs = async (): Promise<JobSummary[]> => JSON.parse((await drover("job", "list", "--json")).stdout);

  beforeAll(async () => {
    lab = await Lab.up();
    home = join(lab.share, "home");
    await Promise.all(["alpha-ctl", "beta-ctl", "alpha1", "alpha2"].map((host) => lab.verb("start", host, "sshd")));
    const site = (name: string) => ({
      name,
      batch: "slurm",
      ssh: `${name}-ctl`,
      setup: "export OMPI_MCA_mpi_yield_when_idle=1",
      node: lab.node,
      workdir: join(lab.share, `at-${name}`),
    });
    const input = JSON.stringify({ sites: [site("alpha"), { ...site("beta"), scratch: "/tmp" }] });
    await lab.sh("ops", `mkdir ${home}; cat >${home}/drover.yaml`, { ...asUser(), input });
  });
  afterAll(() => lab?.down());

  /** The flags for a job that finds these settings of the site's, and these files in `$MPI_START_ETC`. */
  function atFaultySite(name: string, settings: string, files: Record<string, string> = {}): string[] {
    const folder = join(lab.share, name);
    writeTree(folder, { "mpi-config.local": `${settings}\n`, ...files });
    for (const file of Object.keys(files)) chmodSync(join(folder, file), 0o755);
    return ["--attributes", `Environment = {"MPI_START_ETC=${folder}"};`];
  }

  async function probe(words: string, ...more: string[]) {
    const { status, stdout, stderr } = await drover("probe", ...words.split(" "), ...more, "--json");
    const result: StandingAnswer = JSON.parse(stdout);
    expect(probeResult.safeParse(result).error, stdout + stderr).toBeUndefined();
    expect(PROBE_STATUSES[status]).toBe(result.status);
    const rows = result.findings.map((finding) => `${finding.status} ${finding.code}`);
    return { ...result, rows, stderr, told: stdout };
  }

  const it = (name: string, run: () => Promise<void>) => test.concurrent(name, run, CASE_MS);

  it("complex passes on two whole machines, with each published flavour", async () => {
    const { status, flavours, told } = await probe("complex --site beta");
    expect(status, told).toBe("OK");
    expect(flavours.map(({ flavour, hosts }) => `${flavour} ${hosts}`)).toEqual([
      "openmpi beta1,beta2",
      "mpich beta1,beta2",
    ]);
    // Each node has four CPUs, and the job was given them all.
    const record = new RegExp(`Name=\\S*${flavours[0]?.jobId}.* NodeCnt=2 ProcCnt=8 `);
    await eventually(() => expect(readFileSync(join(lab.dir, "beta/jobcomp.txt"), "utf8")).toMatch(record));
  });

  it("simple passes, and prints what it has measured as performance data", async () => {
    const { status, stdout } = await drover(
      "probe",
      "org.sam.mpi.SimpleJob",
      "-H",
      "alpha-ctl",
      "--flavour",
      "OPENMPI",
    );
    expect(stdout).toMatch(
      /^OK: openmpi ran on 2 slots of 2 hosts, .* \| openmpi_latency=[\d.]+us openmpi_bandwidth=[1-9]\d+B time=/,
    );
    expect(status).toBe(0);
  });

  it("a scheduler of no known kind is a WARNING", async () => {
    const settings = 'unset $(compgen -v SLURM_); MPI_START_DUMMY_SCH_HOSTS="alpha[1-2]"; MPI_START_DUMMY_SCH_SLOTS=1';
    const found = await probe("simple --site alpha --flavour mpich", ...atFaultySite("scheduler", settings));
    expect(found.rows, found.told).toEqual(["WARNING scheduler-unknown"]);
    expect(found.flavours).toMatchObject([{ stage: "scheduler", hosts: ["alpha1", "alpha2"] }]);
  });

  it("a flavour that turns out to be another, or that the launcher does not know, is a WARNING", async () => {
    const found = await probe("simple --site alpha --flavour mvapich2,lam");
    expect(found.rows, found.told).toEqual(["WARNING flavour-unconfirmed", "WARNING flavour-unconfirmed"]);
    expect(found.summary).toMatch(/^mvapich2: .* built with MPICH.*; lam: .* does not know it/);
  });

  it("compilation fails with a broken compiler, and with a missing installation", async () => {
    const site = atFaultySite("compile", "export OMPI_CC=/opt/gone/gcc; MPI_INTELMPI_PATH=/opt/gone");
    const found = await probe("simple --site alpha --flavour openmpi,intelmpi", ...site);
    expect(found.rows, found.told).toEqual([
      "CRITICAL compile-failed",
      "WARNING flavour-unconfirmed",
      "CRITICAL compile-failed",
    ]);
    expect(found.flavours).toMatchObject([
      { stage: "compile", output: expect.stringContaining("/opt/gone/gcc") },
      { stage: "compile", output: expect.stringContaining("/opt/gone has no folder bin") },
    ]);
  });

  it("a binary that cannot be distributed", async () => {
    const site = atFaultySite("distribute", "MPI_START_SSH_AGENT=ssh");
    const found = await probe("simple --site beta --flavour openmpi", ...site);
    expect(found.rows, found.told).toEqual(["CRITICAL distribute-failed"]);
    expect(found.flavours).toMatchObject([{ stage: "distribute", output: expect.stringContaining("refused") }]);
  });

  it("a run without a transport between the hosts fails, and the other flavour passes", async () => {
    const found = await probe(
      "simple --site alpha",
      ...atFaultySite("run", "export OMPI_MCA_btl=self OMPI_MCA_pml=ob1"),
    );
    expect(found.rows, found.told).toEqual(["CRITICAL run-failed"]);
    expect(found.flavours).toMatchObject([
      { flavour: "openmpi", stage: "run", output: expect.stringMatching(/MPI/) },
      { flavour: "mpich", status: "OK" },
    ]);
  });

  it("data that arrives changed fails the run", async () => {
    const site = atFaultySite("flips", "MPI_MPICC_OPTS=$MPI_START_ETC/flip.c", { "flip.c": FLIPS_A_BIT });
    const found = await probe("simple --site beta --flavour openmpi", ...site);
    expect(found.rows, found.told).toEqual(["CRITICAL run-failed"]);
    expect(found.summary).toMatch(/\d+ words arrived changed/);
  });

  it("results that cannot be collected", async () => {
    const files = {
      "rsh-once": `#!/bin/sh
mkdir "$DROVER_ATTEMPT_DIR/used" 2>/dev/null || { echo "connection lost" >&2; exit 255; }
exec srun -N1 -n1 -w "$1" --chdir=/ sh -c "$2"
`,
    };
    const site = atFaultySite("collect", "MPI_START_SSH_AGENT=$MPI_START_ETC/rsh-once", files);
    const found = await probe("simple --site beta --flavour openmpi", ...site);
    expect(found.rows, found.told).toEqual(["CRITICAL collect-failed"]);
    expect(found.flavours).toMatchObject([{ stage: "collect", output: expect.stringContaining("connection lost") }]);
  });

  it("fewer slots than asked", async () => {
    const found = await probe("simple --site beta --flavour openmpi", ...atFaultySite("fewer", "I2G_MPI_NP=1"));
    expect(found.rows, found.told).toEqual(["CRITICAL wrong-layout"]);
    expect(found.summary).toContain("it ran on 1 slot (1 on beta1), not on 2 slots, 1 on each of 2 hosts");
  });

  it("the right number of slots in the wrong layout", async () => {
    const site = atFaultySite("layout", "export SLURM_TASKS_PER_NODE=3,1");
    const found = await probe("complex --site alpha --flavour mpich", ...site);
    expect(found.rows, found.told).toEqual(["CRITICAL wrong-layout"]);
    expect(found.summary).toContain("4 slots (3 on alpha1, 1 on alpha2)");
  });

  it("a stage that hangs is ended at the run limit", async () => {
    const site = atFaultySite("hang", "MPI_MPICC=$MPI_START_ETC/mpicc", { mpicc: "#!/bin/sh\nexec sleep 600\n" });
    const found = await probe("simple --site beta --flavour openmpi --run-limit 2", ...site);
    expect(found.rows, found.told).toEqual(["CRITICAL compile-failed"]);
    expect(found.summary).toContain("did not end within 2s");
  });

  it("a second timeout in a row is CRITICAL for simple, and not for complex", async () => {
    const twice = async (name: string) => {
      const once = async () => (await probe(`${name} --site alpha -t 3 --attributes`, QUEUED_FOR_AN_HOUR)).rows;
      return [...(await once()), ...(await once())];
    };
    expect(await Promise.all([twice("simple"), twice("complex")])).toEqual([
      ["WARNING timeout", "CRITICAL timeout"],
      ["WARNING timeout", "WARNING timeout"],
    ]);
  });

  it("SIGTERM cancels the job", async () => {
    const words = ["probe", "simple", "--site", "beta", "--attributes", QUEUED_FOR_AN_HOUR];
    const waiting = lab.spawn("ops", [...lab.drover, ...words], asUser());
    const queue = () => lab.sh("beta-ctl", "squeue -h -o %r");
    await eventually(async () => expect(await queue()).toContain("BeginTime"));
    await waiting.signal("SIGTERM");
    expect(await waiting.exited).toEqual({ status: 3, signal: null });
    expect(waiting.output()).toContain("UNKNOWN: stopped by SIGTERM, and the job is cancelled");
    expect(await queue()).not.toContain("BeginTime");
  });

  it("the site's own mpi-start is used on request, and its absence is a failure", async () => {
    const own = `#!/bin/sh\ntouch "$MPI_START_ETC/used/$I2G_MPI_TYPE"\nexec ${lab.drover.join(" ")} mpi start "$@"\n`;
    const site = atFaultySite("own", "", { "mpi-start": own });
    await lab.sh("ops", "mkdir -m 777 own/used");
    const [found, absent] = await Promise.all([
      probe(`simple --site alpha --flavour openmpi --mpi-start ${lab.share}/own/mpi-start`, ...site),
      probe("simple --site alpha --flavour openmpi --mpi-start"),
    ]);
    expect(found.status, found.told).toBe("OK");
    expect(existsSync(join(lab.share, "own/used/openmpi"))).toBe(true);
    expect([absent.status, absent.summary]).toEqual(["CRITICAL", expect.stringContaining("has an mpi-start")]);
  });

  it("a source of flavours that cannot be read is UNKNOWN", async () => {
    const { status, stdout } = await drover("probe", "simple", "--site", "alpha", "--ldif", "absent.ldif");
    expect([status, stdout]).toEqual([3, expect.stringMatching(/^UNKNOWN: cannot read .*absent\.ldif/)]);
  });

  it("a service that the broker cannot reach is UNKNOWN", async () => {
    const found = await probe("simple --host ce.example.org");
    expect(found.rows).toEqual(["UNKNOWN unreachable"]);
    expect(found.summary).toBe(
      "the broker has no way to reach ce.example.org: none of its sites has a queue on that host",
    );
  });

  it("--poll makes one job for two workers, replaces one that a damaged file knew of, and keeps its result", async () => {
    const site = atFaultySite("poll", 'until [ -e "$MPI_START_ETC/go" ]; do sleep 0.2; done');
    const poll = (...more: string[]) => probe("simple --site alpha --flavour openmpi --poll", ...site, ...more);
    const answers = await Promise.all([poll(), poll()]);
    expect(answers.map(({ rows }) => rows)).toEqual([["UNKNOWN pending"], ["UNKNOWN pending"]]);
    const first = answers.find(({ pending }) => pending?.jobId)?.pending?.jobId;
    const name = (await jobs()).find(({ id }) => id === first)?.name;
    const named = async () => (await jobs()).filter((job) => job.name === name && job.state !== "cancelled");
    expect(await named()).toMatchObject([{ id: first }]);

    for (const ending of ["json", "lock"])
      writeFileSync(join(home, "probe-runs", `${name}.${ending}`), '{"run": {"pha');
    const afresh = await poll();
    expect(afresh.stderr).toContain("starting afresh");
    expect(afresh.pending?.jobId).not.toBe(first);
    expect(await named()).toMatchObject([{ id: afresh.pending?.jobId }]);

    writeFileSync(join(lab.share, "poll/go"), "");
    expect((await drover("job", "wait", afresh.pending?.jobId ?? "")).status).toBe(0);
    await eventually(async () => {
      expect(await poll()).toMatchObject({ status: "OK", pending: null });
      expect((await jobs()).filter((job) => job.name === name)).toEqual([]);
    });
  });

  test("nothing is left at the sites, on their nodes or at the broker", async () => {
    expect(await jobs()).toEqual([]);
    const filesIn = (folder: string) =>
      readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name));
    expect(filesIn(join(home, "sandboxes"))).toEqual([]);
    for (const site of ["alpha", "beta"]) {
      await eventually(async () => expect(await lab.sh(`${site}-ctl`, "squeue -h")).toBe(""));
      expect(filesIn(join(lab.share, `at-${site}`)).filter((path) => !path.includes("/.drover-"))).toEqual([]);
      for (const node of [1, 2])
        expect(await lab.sh(`${site}${node}`, "find /tmp -maxdepth 1 -name '*drover*'")).toBe("");
    }
  });
});
