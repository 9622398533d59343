// Other people's JDL files, each held to its reading or its error.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, needs, SAMPLES } from "../../../test/support/peers.ts";
import { scratchDir } from "../../../test/support/scratch.ts";
import { jobSpec } from "../../contracts/job-spec.ts";
import { type JobFile, readJobFile } from "./job-file.ts";

const FOLDER = join(SAMPLES, "jdl");

const ERRORS: Record<string, string> = {
  "code-rade--study6-par-48": ":8:17: a ; is missing here, before SMPGranularity",
  "mpi-start--integration": ":9:78: a ; is missing here, before Rank",
  "org-glite-wms--34508": ":4:25: File: there is no file",
  "org-glite-wms--35250": ":7:15: File: there is no file",
  "org-glite-wms--fake": "Executable is missing",
  "wms-test-suite--35250": ":10:17: File: there is no file",
  "wms-test-suite--dag2": ":7:12: File: there is no file",
  "wms-test-suite--script": ":5:1: there is no attribute ShallowRewtryCount; did you mean ShallowRetryCount?",
};

interface Reading {
  /** Of the last job: its words, and whatever else is telling. */
  last: { executable: string; arguments?: string[]; [field: string]: unknown };
  type?: JobFile["type"];
  dialect?: "dirac";
  jobs?: number;
  /** A part of each message, the obstacles first. */
  says?: string[];
  blocked?: true;
}

const CATALOGUE = ["DataRequirements is ignored", "given again", "DataAccessProtocol is ignored"];
const PICAS = {
  executable: "/bin/sh",
  arguments: ["run_remote_sandbox.sh", "$PICAS_DB", "$PICAS_USR", "$PICAS_USR_PWD"],
  cpus: 4,
  hosts: 1,
};

const READINGS: Record<string, Reading> = {
  "code-rade--example-test-case-cream": {
    last: { executable: "example-test-case.sh", retries: { deep: 2, shallow: 0 } },
    says: ["OutputSandboxBaseDestURI"],
  },
  "code-rade--example_rbf_glibrary-parallel": {
    last: {
      executable: "run_libsvm_rbf-parallel.sh",
      arguments: ["fastrepo", "2K", "1", "1", "1", "1"],
      cpus: 4,
      hosts: 1,
      wholeNodes: true,
    },
    says: CATALOGUE,
  },
  "code-rade--htk-feature-extraction-parametric": {
    type: "parametric",
    jobs: 200,
    last: { executable: "htk-feature-extraction.sh", arguments: ["fastrepo", "200"] },
    says: ["cannot fetch"],
    blocked: true,
  },
  "code-rade--rbf-example-parametric": {
    type: "parametric",
    jobs: 2,
    last: { executable: "run_libsvm_rbf.sh", arguments: ["fastrepo", "4K", "1", "1", "1", "1"] },
    says: CATALOGUE,
  },
  "code-rade--study5-par16": {
    last: { executable: "study8-par.sh", cpus: 16, hosts: 1, wholeNodes: false, outputs: [] },
    says: CATALOGUE,
  },
  "cream-nagios--WN-csh": { last: { executable: "WN-csh.sh" }, says: ["OutputSandboxBaseDestURI"] },
  "dirac--GenericJobWithOD": {
    dialect: "dirac",
    last: { executable: "$DIRACROOT/scripts/dirac-proxy-info", name: "GenericJob" },
    says: ["no shell expands", "CPUTime", "OutputData", "OutputPath"],
    blocked: true,
  },
  "dirac--test": {
    dialect: "dirac",
    last: { executable: "/bin/ls", arguments: [">", "ls.out"] },
    says: ["no shell", "DIRACSetup", "other.DroverSite", "Parameters is ignored"],
  },
  "dirac--testWF": {
    type: "parametric",
    dialect: "dirac",
    jobs: 3,
    last: {
      executable: "dirac-jobexec",
      arguments: [
        "jobDescription.xml",
        "-o",
        "LogLevel=DEBUG",
        "-p",
        "JOB_ID=3",
        "-p",
        "InputData={/lhcb/data/data5,/lhcb/data/data6}",
      ],
      inputs: ["jobDescription.xml"],
    },
    says: ["PATH", "InputData", "JOB_ID", "LogLevel", "Priority"],
  },
  "dirac--testWFSIO": {
    dialect: "dirac",
    last: {
      executable: "dirac-jobexec",
      arguments: ["jobDescription.xml", "-o", "LogLevel=INFO"],
      stdout: "std.out",
      outputs: ["Script1_CodeOutput.log", "std.err", "std.out"],
    },
    says: ["PATH", "LogLevel", "Owner", "OwnerGroup", "Priority"],
  },
  "distributed-knn--distributed_knn": {
    last: { executable: "mpi-start-wrapper.sh", cpus: 32, hosts: 4, cpusAHost: 8, launch: "once" },
  },
  "docker-emi-ui--test-cream": {
    last: { executable: "/bin/hostname", stdout: "out.log" },
    says: ["OutputSandboxBaseDestURI"],
  },
  "grid-lrt--remote-prefactor": { type: "parametric", last: PICAS, says: ["no shell", "DataAccessProtocol"] },
  "grid-lrt--remote-speedtest": { last: PICAS, says: ["no shell", "DataAccessProtocol"] },
  "grid-site-testing--cpuload": { last: { executable: "cpuload.sh", arguments: ["5000000"], requirements: null } },
  "grid-site-testing--probe_cream": {
    last: { executable: "probe.sh", stdout: "output", stderr: "output" },
    says: ["OutputSandboxBaseDestURI"],
  },
  "griddocs--gpu_job": {
    dialect: "dirac",
    last: { executable: "gpu_job.sh", gpus: 1, requirements: expect.stringContaining("GRID.SURF.nl") },
    says: ["CPUTime"],
  },
  "mpi-start--integration-sl5": {
    last: { executable: "tester.sh", arguments: ["-sl5", "4"], cpus: 4, inputs: ["tester.sh"] },
  },
  "org-glite-wms--30308": { last: { executable: "30308_exe.sh", arguments: ["cpi", "4"], cpus: 4, hosts: null } },
  "org-glite-wms--32078": {
    last: { executable: "/bin/ls", prologue: { executable: "/bin/false" } },
    says: ["no function anyMatch()"],
  },
  "picasclient--grid-example": {
    type: "parametric",
    last: { executable: "/bin/sh", arguments: ["startpilot.sh"] },
    says: ["read as a sweep"],
  },
  "vo-support-tools--look_for_cvmfs": { last: { executable: "test.sh", retries: { deep: 0, shallow: 0 } } },
  "vo-support-tools--test_ce": { last: { executable: "/bin/hostname" }, says: ["OutputSandboxDestURI"] },
  "wms-test-suite--31669": {
    type: "collection",
    jobs: 3,
    last: { executable: "/bin/ls", name: "third", fuzzyRank: true, retries: { deep: 10, shallow: 10 } },
    says: ["limit of 10", "limit of 10"],
  },
  "wms-test-suite--70824": {
    last: { executable: "/bin/env", environment: [["ATHENA_RUN_EVENTS", "[(152345L, 216721L)]"]] },
  },
  "wms-test-suite--73699": { last: { executable: "/bin/ls", retries: { deep: 3, shallow: 0 } } },
  "wms-test-suite--75802": { last: { executable: "/bin/env", environment: [["FOO", "bar"]] } },
  "wms-test-suite--77055": {
    type: "parametric",
    jobs: 5,
    last: {
      executable: "/bin/env",
      stdout: "echo8.out",
      environment: [
        ["ParameterValue", "8"],
        ["MYPATH8", "$PATH:/bin:/usr/bin:$HOME"],
      ],
    },
    says: ["MyProxyServer"],
  },
  "wms-test-suite--dag": {
    type: "dag",
    jobs: 3,
    last: { executable: "/bin/date", name: "nodeC" },
  },
  "wms-test-suite--example": { last: { executable: "/usr/bin/env", stdout: "env.out" } },
  "wms-test-suite--interactive": {
    last: { executable: "job.sh" },
    says: ["ListenerHost is ignored", "ListenerPort is ignored", "ListenerPipeName is ignored"],
  },
  "wms-test-suite--test35250": { last: { executable: "Test35250.sh", inputs: ["data/Test35250.sh"] } },
};

describeWith([needs.samples()], "public JDL files", () => {
  const pathOf = (name: string) => join(FOLDER, `${name}.jdl`);

  test("each is listed here", () => {
    const listed = Object.keys({ ...ERRORS, ...READINGS }).map((name) => `${name}.jdl`);
    expect(listed.sort()).toEqual(
      readdirSync(FOLDER)
        .filter((name) => name.endsWith(".jdl"))
        .sort(),
    );
  });

  test.each(Object.entries(ERRORS))("%s is refused", (name, message) => {
    expect(() => readJobFile(pathOf(name))).toThrow(message);
  });

  test.each(Object.entries(READINGS))("%s is read", (name, reading) => {
    const { type = "job", dialect = "glite", jobs = 1, says = [], blocked = false } = reading;
    const file = readJobFile(pathOf(name));
    expect([file.type, file.dialect, file.jobs.length, file.obstacles.length > 0]).toEqual([
      type,
      dialect,
      jobs,
      blocked,
    ]);
    expect([...file.obstacles, ...file.warnings]).toEqual(says.map((part) => expect.stringContaining(part)));
    const { spec, inputs } = file.jobs[jobs - 1];
    const last = {
      ...jobSpec.parse(spec),
      ...spec.payload,
      ...spec.resources,
      inputs: inputs.map(({ pattern }) => pattern),
    };
    expect(last).toMatchObject({ arguments: [], cpus: 1, ...reading.last });
  });

  test.each([
    ["org-glite-wms--34508", 5, undefined],
    ["org-glite-wms--35250", 3, ["nodeA nodeB", "nodeA nodeC"]],
    ["wms-test-suite--35250", 3, ["nodeA nodeB", "nodeA nodeC"]],
    ["wms-test-suite--dag2", 3, ["nodeA nodeB", "nodeB nodeC"]],
  ])("%s is read once its nodes' files are there", (name, jobs, edges) => {
    const text = (sample: string) => readFileSync(pathOf(sample), "utf8");
    const dir = scratchDir({
      "outer.jdl": text(name),
      "data/example.jdl": text("wms-test-suite--example"),
      "data/test35250.jdl": text("wms-test-suite--test35250"),
      "test_dag.jdl": text("wms-test-suite--example"),
    });
    const file = readJobFile(join(dir, "outer.jdl"));
    expect(file.jobs).toHaveLength(jobs);
    expect(file.graph?.dependencies.map(({ parent, child }) => `${parent} ${child}`)).toEqual(edges ?? []);
  });
});
