// A head that probes its own site by schedule: on its own LDAP, through its broker and helper, on real Slurm and MPI.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { EventRecord } from "../src/contracts/api.ts";
import type { JobSummary, MatchAnswer } from "../src/contracts/broker.ts";
import type { CheckResult } from "../src/contracts/health.ts";
import type { ScheduledProbe } from "../src/contracts/probe-schedule.ts";
import type { ProbeResult } from "../src/contracts/probes.ts";
import { describeWith, needs } from "./support/peers.ts";
import { writeTree } from "./support/scratch.ts";
import { CONTROLLER, NODES, Site, siteNeeds } from "./support/site.ts";
import { eventually } from "./support/wait.ts";

const SLAPD = [needs.file("/usr/sbin/slapd"), needs.file("/etc/ldap/schema/GLUE20.schema")];
const MPI_SETTINGS = "/etc/openmpi/openmpi-mca-params.conf";
const RUN_MS = 100_000;

describeWith([...siteNeeds(), ...SLAPD, needs.program("curl")], "the probes' schedule", () => {
  let site: Site;
  const onController = (script: string) => site.lab.sh(CONTROLLER, script);
  const schedule = () => site.json<ScheduledProbe[]>("probe", "list", "alpha");
  const settings = (probes: object = {}) => ({
    // No agent runs here to find the MPI.
    info: { mpi: ["OPENMPI"] },
    ldap: {},
    probes: { services: ["alpha", { site: "far", ldif: "far.ldif" }], account: "labuser", ...probes },
  });
  const doctor = async () => {
    const { findings }: { findings: CheckResult[] } = JSON.parse((await site.drover("doctor", "--json")).stdout);
    return findings.find(({ id }) => id === "probes")?.message;
  };
  const matches = async (file: string): Promise<MatchAnswer> =>
    JSON.parse((await site.drover("job", "match", file, "--json")).stdout);

  function untilStatuses(wanted: string) {
    return eventually(async () => {
      const rows = await schedule();
      expect(rows.map(({ result }) => result?.status).join(" "), JSON.stringify(rows) + site.logs()).toBe(wanted);
      return rows;
    }, RUN_MS);
  }

  beforeAll(async () => {
    site = await Site.up();
    writeTree(site.lab.share, {
      "mpi.jdl": 'JobType = "openmpi"; Executable = "/bin/true"; CpuNumber = 2;',
      "serial.jdl": 'Executable = "/bin/true";',
    });
    for (const node of NODES) await site.lab.sh(node, `echo mpi_yield_when_idle = 1 >>${MPI_SETTINGS}`);
    await onController("scontrol update partitionname=main maxtime=2:00:00");
    await site.init();
    site.writeConfig(settings());
  });
  afterAll(() => site?.lab.down());

  test("doctor says what the jobs lack", async () => {
    await onController(`printf 'JOB_ACCOUNTS=labuser2\\nNODE=${site.lab.node}\\n' >/etc/drover/helper.conf`);
    expect(await doctor()).toMatch(/no way to reach far.*alpha would take no job of labuser: .*does not cover labuser/);
    await onController("sed -i s/labuser2/labuser/ /etc/drover/helper.conf");
    expect(await doctor()).toBe("the broker has no way to reach far: it is not under sites:");
  });

  test("a site with sane limits passes all three, and a killed head neither doubles nor loses a job", async () => {
    const queued = async () => (await onController("squeue -h -t all -o '%u %T' --sort=i")).trim().split("\n");
    site.writeConfig(settings({ attributes: 'SbatchOptions = {"--begin=now+1hour"};' }));
    await site.startHead();
    await eventually(async () => {
      expect(await queued(), await site.succeed("probe", "list")).toEqual(["labuser PENDING", "labuser PENDING"]);
    });
    await site.stop(CONTROLLER, "SIGKILL");
    await onController("for job in $(squeue -h -o %i); do scontrol update jobid=$job starttime=now; done");
    site.writeConfig(settings());
    await site.startHead();

    const [env, ...jobs] = await untilStatuses("OK OK OK");
    expect(env.result?.summary).toContain("in GLUE 1.3");
    for (const { result, state } of jobs) {
      expect(result?.flavours).toMatchObject([{ flavour: "openmpi", hosts: NODES, latencyUs: expect.any(Number) }]);
      expect(state).toBe("waiting");
    }
    expect(await queued()).toEqual(["labuser COMPLETED", "labuser COMPLETED"]);
    expect(await site.succeed("probe", "list", "far")).toMatch(/far +simple +UNKNOWN .* no way to reach far/);
  });

  test("what they have measured is in the archive and for Prometheus", async () => {
    await eventually(async () => {
      const series = await site.json<{ metric: string; points: unknown[] }[]>("metrics", "probe.latency_seconds");
      expect(series.map(({ metric, points }) => `${metric} ${points.length}`).sort()).toEqual([
        "probe.latency_seconds{alpha/complex/openmpi} 1",
        "probe.latency_seconds{alpha/simple/openmpi} 1",
      ]);
    });
    const { token } = await site.json<{ token: string }>("token", "create", "scraper", "--role", "viewer");
    const curl = `curl -sf --cacert ${site.home}/pki/ca.pem -H 'Authorization: Bearer ${token}' https://${CONTROLLER}:7420`;
    expect(await onController(`${curl}/metrics`)).toMatch(
      /^drover_probe_bandwidth_bytes_per_second\{.*probe="alpha\/simple\/openmpi".*\} [1-9]/m,
    );
    const viewer = {
      env: { DROVER_URL: `https://${CONTROLLER}:7420`, DROVER_TOKEN: token, DROVER_CA: `${site.home}/pki/ca.pem` },
    };
    const asViewer = (...words: string[]) => site.lab.exec(CONTROLLER, [...site.lab.drover, "probe", ...words], viewer);
    expect(await asViewer("run", "alpha")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("role operator"),
    });
    expect(await asViewer("env", "--site", "alpha", "--ldap", `ldap://${CONTROLLER}:2170`, "--record")).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^WARNING: .*not recorded: this needs the role operator/),
    });
  });

  test("a broken MPI keeps MPI jobs away, until a retry finds it mended", async () => {
    expect((await matches("mpi.jdl")).matches).toHaveLength(1);
    await site.lab.sh("alpha2", `echo pml = none_such >>${MPI_SETTINGS}`);
    const failed = await site.drover("probe", "run", "alpha", "simple", "--wait");
    expect(failed.stdout).toMatch(/alpha +simple +CRITICAL.*the run fails[\s\S]*Output of openmpi, stage run/);
    expect(failed.status).toBe(1);
    await eventually(async () => {
      expect(await site.succeed("info", "ads")).toContain('DroverProbeSimpleOpenMPI = "CRITICAL"');
      const answer = await matches("mpi.jdl");
      expect([answer.matches, JSON.stringify(answer.rejected)]).toEqual([[], expect.stringContaining("CRITICAL")]);
    });
    expect((await matches("serial.jdl")).matches).toHaveLength(1);

    await site.lab.sh("alpha2", `sed -i /none_such/d ${MPI_SETTINGS}`);
    await site.reconfigure(settings({ simple: { retry: "1s" } }));
    await untilStatuses("OK OK OK");
    await eventually(async () => expect((await matches("mpi.jdl")).matches).toHaveLength(1));
    const events = await site.json<EventRecord[]>("events", "--type", "check");
    const ofAlpha = events.filter(({ check }) => check?.startsWith("probe:alpha"));
    expect(ofAlpha.map(({ type, check }) => `${type} ${check}`)).toEqual([
      "check.failed probe:alpha:simple",
      "check.cleared probe:alpha:simple",
    ]);
  });

  test("a result from outside counts like the head's own, and nothing is left behind", async () => {
    const ldif = (await site.succeed("info", "ldif")).replace(/^.*MPI-START.*\n/gm, "");
    writeTree(site.lab.share, { "untagged.ldif": ldif });
    expect((await site.drover("probe", "env", "-H", CONTROLLER, "--ldif", "untagged.ldif", "--record")).status).toBe(2);
    expect((await schedule()).map(({ state, why }) => `${state} ${why}`).slice(1)).toEqual(
      Array(2).fill("blocked env is CRITICAL"),
    );
    const history = await site.json<ProbeResult[]>("probe", "history", "alpha", "env");
    expect(history.map(({ status, recordedBy }) => [status, recordedBy])).toEqual([
      ["OK", undefined],
      ["CRITICAL", "root"],
    ]);

    await eventually(async () => expect(await site.json<JobSummary[]>("job", "list", "--everyone")).toEqual([]));
    expect(await onController("squeue -h; find /srv/labuser/.drover/jobs -name 'probe*'")).toBe("");
    const kept = readdirSync(join(site.home, "sandboxes"), { recursive: true, withFileTypes: true });
    expect(kept.filter((entry) => entry.isFile())).toEqual([]);
  });
});
