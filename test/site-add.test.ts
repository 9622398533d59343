// `drover site add` as an ordinary user, over real sshd, at a Slurm site that has no Node.js and whose Slurm is only on
// the PATH of a login shell.

import { chmodSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, test } from "vitest";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";

const PARTITIONS = "PartitionName=held Nodes=alpha1 MaxTime=10 State=DOWN";
const TYPED = "# My clusters\r\ndefault_checks:   false   # quiet\r\n";
const SLURM_COMMANDS = "sbatch squeue sinfo scontrol scancel sacct sacctmgr";
/** Nothing listens there. */
const NO_MIRROR = "http://127.0.0.1:9";

describeWith(labNeeds(), "adding a site", () => {
  let lab: Lab;
  const configOf = (home: string) => join(lab.share, home, "drover.yaml");
  const siteNode = () => join(lab.share, "node20");
  const drover = (home: string, ...words: string[]) =>
    lab.exec("ops", [...lab.drover, ...words], {
      user: "labuser",
      env: { DROVER_HOME: join(lab.share, home), NODEJS_ORG_MIRROR: NO_MIRROR, HOME: "/home/laptop" },
    });
  const makeHome = async (home: string) => {
    await lab.sh("ops", `mkdir ${home}; touch ${home}/drover.yaml`, { user: "labuser" });
    writeFileSync(configOf(home), TYPED);
  };
  const atSite = (script: string) => lab.sh("alpha-ctl", `. /etc/profile.d/site.sh; ${script}`, { user: "labuser" });

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"], slurmConf: PARTITIONS });
    // Off the PATH, for the tests that name the site's own.
    copyFileSync(lab.node, siteNode());
    // Each host has mounts of its own.
    const hideNode = "for node in $(type -ap node); do mount --bind /dev/null $node; done";
    await Promise.all(["alpha-ctl", "alpha1", "alpha2"].map((host) => lab.sh(host, hideNode)));
    await lab.sh(
      "alpha-ctl",
      `mkdir -p /srv/slurm/bin /run/scratch; chown labuser /run/scratch
       for name in ${SLURM_COMMANDS}; do
         cp "$(type -p $name)" /srv/slurm/bin; for path in $(type -ap $name); do mount --bind /dev/null $path; done
       done
       echo 'PATH=/srv/slurm/bin:$PATH' >/etc/profile.d/site.sh
       echo 'echo Welcome to alpha; [ $USER = labuser ] && export SCRATCH=/run/scratch' >/etc/profile.d/welcome.sh`,
    );
    await lab.verb("start", "alpha-ctl", "sshd");
  });
  afterAll(() => lab?.down());

  test.concurrent("it finds the way, runs jobs, outlasts a purge, and is removed", async ({ expect }) => {
    await makeHome("first");
    expect(
      await lab.sh("ops", "ssh alpha-ctl 'for p in node sbatch; do $p --version && echo has $p; done; true'", {
        user: "labuser",
      }),
    ).toBe("");

    const added = await drover("first", "site", "add", "alpha", "ssh://labuser@alpha-ctl", "--json");
    expect(added.status, added.stderr).toBe(0);
    const { found, node, test: proof, entry } = JSON.parse(added.stdout);
    expect(found.batch).toMatchObject({ kind: "slurm", environment: ["PATH=/srv/slurm/bin:$PATH"] });
    expect(found.batch.partitions).toEqual([
      { name: "main", isDefault: true, state: "up", timeLimit: expect.any(String), nodes: 2 },
      { name: "held", isDefault: false, state: "down", timeLimit: "10:00", nodes: 1 },
    ]);
    expect(found.mpi.map(({ flavour }: { flavour: string }) => flavour)).toEqual(
      expect.arrayContaining(["mpich", "openmpi"]),
    );
    // $SCRATCH is the login node's alone.
    expect(added.stderr).toContain("/run/scratch/drover will not do: the test job");
    expect(await atSite("find /run/scratch -name 'drover-node-*'")).toBe("");
    expect(entry.workdir).toBe("~/.drover/jobs");
    expect(proof).toMatchObject({ state: "passed", queue: "main", host: expect.stringMatching(/^alpha[12]$/) });
    expect(await atSite(`sha256sum <${node.path}`)).toBe(await lab.sh("ops", `sha256sum <${lab.node}`));
    expect(readFileSync(configOf("first"), "utf8")).toBe(
      [
        TYPED,
        "sites:",
        "  - name: alpha",
        "    batch: slurm",
        "    ssh: ssh://labuser@alpha-ctl",
        "    workdir: ~/.drover/jobs",
        `    node: ${node.path}`,
        '    environment: ["PATH=/srv/slurm/bin:$PATH"]',
        "",
      ].join("\r\n"),
    );

    await atSite("rm -r ~/.drover");
    const jdl = join(lab.share, "wait.jdl");
    writeFileSync(jdl, 'Executable = "/bin/sleep"; Arguments = "600";');
    chmodSync(jdl, 0o644);
    const id = (await drover("first", "job", "submit", jdl)).stdout.trim();
    await expect
      .poll(async () => (await drover("first", "job", "status", id, "--json")).stdout, {
        timeout: 60_000,
        interval: 500,
      })
      .toContain('"state": "running"');
    expect(await drover("first", "site", "remove", "alpha")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`alpha has 1 open job, such as ${id}`),
    });
    await drover("first", "job", "cancel", id);
    await drover("first", "job", "wait", id);
    expect(await drover("first", "site", "remove", "Alpha", "--clean")).toMatchObject({ status: 0 });
    expect(readFileSync(configOf("first"), "utf8")).toBe(TYPED);
    expect(await atSite("find ~/.drover -name 'drover-node-*'")).toBe("");
  });

  test.concurrent("a test job that is refused or fails leaves the configuration as it was", async ({ expect }) => {
    await makeHome("refused");
    // As the user's shell expands ~/refused.
    const words = [
      "--site-node",
      siteNode(),
      "--workdir",
      "/home/laptop/refused",
      "--sbatch-option=--constraint=absent",
    ];
    expect(await drover("refused", "site", "add", "alpha", "alpha-ctl", ...words)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/refused by main: .*Invalid feature.*--sbatch-option/),
    });
    const badSetup = [...words.slice(0, -1), "--setup", "no-such-command"];
    expect(await drover("refused", "site", "add", "alpha", "alpha-ctl", ...badSetup)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/the test job .* has failed: .*setup/),
    });
    expect(readFileSync(configOf("refused"), "utf8")).toBe(TYPED);
    expect(await atSite("ls ~/refused")).toBe("");
  });

  test.concurrent("a test job that only waits is taken back, and --update tests again", async ({ expect }) => {
    await makeHome("busy");
    const words = ["--site-node", siteNode(), "--workdir", "~/busy", "--partition", "held", "--wait", "1s"];
    expect(await drover("busy", "site", "add", "alpha", "alpha-ctl", ...words)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("untested"),
      stderr: expect.stringContaining("held took the test job, which still waited"),
    });
    expect(await atSite("squeue -h -p held")).toBe("");
    const before = readFileSync(configOf("busy"), "utf8");
    expect(await drover("busy", "site", "add", "alpha", "--update", "--partition", "main")).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/has run on alpha[12]/),
    });
    expect(readFileSync(configOf("busy"), "utf8")).toBe(before.replace("[held]", "[main]"));
  });
});
