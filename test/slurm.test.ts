// The Slurm backend and its sudo helper against a real Slurm, run inside the lab as root and as ordinary users.

import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { batchReason } from "../src/batch/batch-system.ts";
import type { BatchJob, BatchNode } from "../src/contracts/batch.ts";
import { Lab, labNeeds, type RunOptions } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { evaluate, installDriver } from "./support/slurm-driver.ts";
import { eventually } from "./support/wait.ts";

const SLURM_CONF = `
NodeName=loose NodeAddr=10.77.1.50 NodeHostName=loose-host CPUs=2 State=DOWN Reason=unplugged
NodeName=later[001-300] NodeAddr=10.77.1.51 Port=[7001-7300] NodeHostName=later CPUs=1 State=FUTURE
PartitionName=main Nodes=alpha[1-2] Default=YES
PartitionName=secret Nodes=alpha2 Hidden=YES MaxTime=1-02:03:00 State=DRAIN`;

const LABUSER = { user: "labuser" } as const;

describeWith(labNeeds(), "Slurm", () => {
  let lab: Lab;
  const ctl = (script: string, options?: RunOptions) => lab.sh("alpha-ctl", script, options);

  const call = <Value>(code: string, options?: RunOptions, host?: string) => evaluate<Value>(lab, code, options, host);
  const jobs = (options?: RunOptions) => call<BatchJob[]>("batch.jobs()", options);
  const nodes = (options?: RunOptions) => call<BatchNode[]>("batch.nodes()", options);
  const node = async (name: string) => (await nodes()).find((each) => each.name === name);

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    await installDriver(lab);
    await lab.verb("stop", "alpha-ctl", "slurmctld", "TERM");
    await ctl(`sed -i /^PartitionName/d /etc/slurm/slurm.conf; cat >>/etc/slurm/slurm.conf`, {
      input: `${SLURM_CONF}\nDebugFlags=NO_CONF_HASH\n`,
    });
    await lab.verb("start", "alpha-ctl", "slurmctld");
    await eventually(async () => expect(await node("alpha2")).toMatchObject({ state: "idle", responding: true }));
  });
  afterAll(() => lab?.down());
  afterEach(async () => {
    await ctl(`rm -f /etc/sudoers.d/* /etc/drover/* /usr/local/libexec/*
      scancel --user=labuser
      for node in alpha1 alpha2; do scontrol update NodeName=$node State=resume 2>/dev/null || true; done`);
    await eventually(async () => expect(await ctl("squeue -h; sinfo -h -p main -o '%D %t'")).toBe("2 idle\n"));
  });

  describe("reading", () => {
    test("lists each node once, with hidden partitions and nodes in none, even for an ordinary user", async () => {
      const listed = await nodes(LABUSER);
      const named = (name: string) => listed.find((each) => each.name === name);
      expect(listed).toHaveLength(303);
      expect(named("alpha2")).toEqual({
        ...{ name: "alpha2", address: "10.77.1.12", hostname: "alpha2", partitions: ["main", "secret"] },
        ...{ state: "idle", understood: true, drain: false, down: false, busy: false, responding: true },
        ...{ powerSaved: false, rebooting: false, maintenance: false },
        ...{ reason: null, reasonBy: null, cpus: 4, allocatedCpus: 0 },
        machine: expect.objectContaining({ jobCpus: 4, memoryBytes: 2 ** 31, gpus: 0 }),
      });
      expect(named("loose")).toMatchObject({ down: true, reason: "unplugged", hostname: "loose-host", partitions: [] });
      expect(named("later300")).toMatchObject({ state: "future", powerSaved: true });
      expect(await call("batch.partitions()", LABUSER)).toEqual([
        { name: "main", state: "up", isDefault: true, nodes: 2, maxSeconds: null, priority: 1 },
        { name: "secret", state: "drain", isDefault: false, nodes: 1, maxSeconds: 93_780, priority: 1, hidden: true },
      ]);
      expect(await jobs()).toEqual([]);
    });

    test("a person's reason comes back whole, whatever it holds", async () => {
      const reason = `a|b [x@1] State=IDLE é ${"long ".repeat(400)}\nNodeName=alpha9 CPUTot=1\n   State=IDLE\n   Comment=`;
      await ctl('scontrol update NodeName=alpha1 State=drain Reason="$TEXT" Comment="Reason=no"', {
        env: { TEXT: reason },
      });
      expect(await node("alpha1")).toMatchObject({ state: "drained", reason, reasonBy: "root" });
      expect(await nodes()).toHaveLength(303);
    });

    test("no job's name forges or hides a row, and no variable changes the listing", async () => {
      const name = "x|y\t%j é\n999|root|main|RUNNING|alpha1|1|0|forged\nJOBID";
      const submit = async (words: string, jobName: string) => {
        const script = `sbatch --parsable -o /dev/null -J "$NAME" ${words} --wrap 'sleep 600'`;
        return (await ctl(script, { ...LABUSER, env: { NAME: jobName } })).trim();
      };
      const before = Date.now() - 1000;
      const running = await submit("-N2 -n2", name);
      const tasks = "1,4,9,16,25,36,49,64,81,100,121,144,169";
      const waiting = await submit(`--begin=now+1hour --array=${tasks}`, "n".repeat(1000));
      await eventually(async () => expect((await jobs())[0]?.state).toBe("running"));
      const env = {
        ...{ SQUEUE_USERS: "root", SQUEUE_STATES: "CD", SQUEUE_FORMAT2: "Name", SQUEUE_ARRAY: "1" },
        ...{ SINFO_PARTITION: "none", SLURM_TIME_FORMAT: "relative", SLURM_CLUSTERS: "other" },
      };
      const listed = await jobs({ user: "labuser2", env });
      expect(listed).toMatchObject([
        { id: running, name, user: "labuser", partition: "main", nodes: ["alpha1", "alpha2"], cpus: 2 },
        { id: `${waiting}_[${tasks}]`, name: "n".repeat(128), state: "pending", nodes: [], startedAt: null },
      ]);
      expect(listed[0]?.startedAt).toBeGreaterThanOrEqual(before);
      expect(listed[0]?.startedAt).toBeLessThanOrEqual(Date.now());

      await call('batch.drain(["alpha1"], "drover: test")', { env });
      expect((await nodes({ env })).slice(0, 2)).toMatchObject([
        { state: "draining", busy: true, allocatedCpus: 1, reason: "drover: test", reasonBy: "root" },
        { state: "mixed", busy: true, drain: false },
      ]);
    });

    test("Slurm is detected where it is configured, and in a hook with no PATH", async () => {
      expect(await call("batch.name", {}, "ops")).toBe("local");
      expect(await call("batch.name", { env: { PATH: "" } }, "alpha1")).toBe("slurm");
      await lab.sh("ops", "mkdir -p /run/slurm/conf; touch /run/slurm/conf/slurm.conf");
      expect(await call("batch.name", {}, "ops")).toBe("slurm");
    });

    test("a controller that is down gives errors, not empty lists", async () => {
      await lab.verb("stop", "alpha-ctl", "slurmctld", "TERM");
      try {
        const calls = ["nodes()", "partitions()", "jobs()", 'resume(["alpha1"])'];
        const refusal = /^BatchError: .*(Unable to contact slurm controller|gave no answer)/;
        await Promise.all(calls.map((code) => expect(call(`batch.${code}`)).rejects.toThrow(refusal)));
      } finally {
        await lab.verb("start", "alpha-ctl", "slurmctld");
      }
    });
  });

  async function drainsAndResumes(batch: string, options?: RunOptions) {
    const ascii = Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index)).join("");
    const reason = batchReason(`-drover: $(id) %s NodeName=loose ${ascii} ${"x".repeat(200)}`);
    await call(`${batch}.then((it) => it.drain(["alpha1", "alpha2"], ${JSON.stringify(reason)}))`, options);
    const drained = { state: "drained", drain: true, reason };
    expect((await nodes()).slice(0, 2)).toMatchObject([drained, drained]);
    await call(`${batch}.then((it) => it.resume(["alpha1", "alpha2"]))`, options);
    const resumed = { state: "idle", drain: false, reason: null };
    expect((await nodes()).slice(0, 2)).toMatchObject([resumed, resumed]);
  }

  test("root drains and resumes, and the reason comes back byte for byte", async () => {
    await drainsAndResumes("open({})");
    await expect(call('batch.drain(["absent"], "why")')).rejects.toThrow(/cannot drain absent: .*Invalid node name/);
    await expect(call('batch.resume(["alpha1"])')).rejects.toThrow(/cannot resume alpha1: .*Invalid node state/);
  });

  describe("without root", () => {
    async function followInstructions(helper?: string) {
      const lines = await call<string[]>(`helper.sudoInstructions("labuser", ${JSON.stringify(helper)})`, LABUSER);
      const commands = lines.filter((line) => line.startsWith("install "));
      const input = `${lines.find((line) => line.includes("NOPASSWD"))}\n`;
      await ctl([...commands, "cat >/etc/sudoers.d/drover", "visudo -cqf /etc/sudoers.d/drover"].join("\n"), { input });
      return commands;
    }
    const helper = (...words: string[]) =>
      lab.exec("alpha-ctl", ["sudo", "-n", `${lab.packageDir}/libexec/drover-helper`, ...words], LABUSER);

    test("a refusal says what to do, and the printed rule is enough, for that user alone", async () => {
      const advice = /labuser is not a Slurm administrator.*labuser ALL=\(root\) NOPASSWD: \/\S+\/drover-helper/;
      await expect(call('batch.drain(["alpha1"], "why")', LABUSER)).rejects.toThrow(advice);
      expect(await call("helper.checkPrivilege()", LABUSER)).toMatch(advice);
      expect(await followInstructions()).toEqual([]);
      expect(await call("helper.checkPrivilege()", LABUSER)).toBeUndefined();
      await drainsAndResumes("open({})", LABUSER);
      await expect(call('batch.resume(["alpha1"])', LABUSER)).rejects.toThrow("Invalid node state");
      await expect(call('batch.drain(["alpha1"], "why")', { user: "labuser2" })).rejects.toThrow("labuser2 is not");
    });

    test("a package that its user can change gets a root-owned copy of the helper", async () => {
      await ctl(`chown labuser ${lab.packageDir}`);
      try {
        expect(await followInstructions()).toEqual([expect.stringMatching(/ \/usr\/local\/libexec\/drover-helper$/)]);
        await drainsAndResumes("open({})", LABUSER);
      } finally {
        await ctl(`chown root ${lab.packageDir}`);
      }
    });

    test("a configured path may hold spaces and punctuation", async () => {
      const path = "/usr/local/libexec/it's a,b=c";
      await followInstructions(path);
      await drainsAndResumes(`open({ helper: ${JSON.stringify(path)} })`, LABUSER);
    });

    test("the helper refuses everything but its verbs", async () => {
      await followInstructions();
      const badNodes = ["", "ALL", "alpha1,all", "alpha1 alpha2", "-h", "/etc/hosts", "alpha1;id", "alpha1\nalpha2"];
      const badReasons = ["", "a\nb", 'a"b', "a|b", "a\\b", "é", "x".repeat(201)];
      const attempts = [
        ...[[], ["down", "alpha1"], ["drain", "alpha1"], ["resume", "alpha1", "Weight=2"]],
        ...badNodes.map((text) => ["drain", text, "why"]),
        ...badReasons.map((text) => ["drain", "alpha1", text]),
      ];
      for (const words of attempts) {
        const refusal = { status: 2, stderr: expect.stringMatching(/^drover-helper: /) };
        expect(await helper(...words), words.join(" ")).toMatchObject(refusal);
      }
      expect(await node("alpha1")).toMatchObject({ drain: false });
    });

    test("the helper takes PATH and SLURM_CONF from a file that only root can write", async () => {
      await followInstructions();
      const configure = (input: string) => ctl("umask 022; cat >/etc/drover/helper.conf", { input });
      await ctl(`printf '#!/bin/sh\necho "$SLURM_CONF" >&2\n' | install /dev/stdin /usr/local/libexec/scontrol`);
      await configure('\ufeff# Slurm\r\n\r\nPATH="/usr/local/libexec:/bin"\r\nSLURM_CONF=/opt/my slurm.conf');
      expect(await helper("check")).toMatchObject({ status: 0, stderr: "/opt/my slurm.conf\n" });
      await configure("\nPATH=/bin:.\n");
      expect(await call("helper.checkPrivilege()", LABUSER)).toContain("helper.conf:2: PATH may hold only absolute");
      await ctl("chown labuser /etc/drover/helper.conf");
      expect(await helper("check")).toMatchObject({ status: 2, stderr: expect.stringContaining("owned by root") });
    });
  });
});

describeWith([...labNeeds(), needs.program("slurmdbd"), needs.program("mariadbd")], "Slurm with accounting", () => {
  test("a Slurm administrator needs no sudo", async () => {
    const lab = await Lab.up({ sites: ["alpha"], accounting: true });
    onTestFinished(() => lab.down());
    await installDriver(lab);
    expect(await evaluate(lab, "helper.checkPrivilege()", LABUSER)).toContain("not a Slurm administrator");
    // A running slurmctld 22.05.8 can crash when a user is added.
    await lab.verb("stop", "alpha-ctl", "slurmctld", "TERM");
    await lab.sh("alpha-ctl", "sacctmgr -i add account ops; sacctmgr -i add user labuser account=ops adminlevel=admin");
    await lab.verb("start", "alpha-ctl", "slurmctld");
    expect(await evaluate(lab, "helper.checkPrivilege()", LABUSER)).toBeUndefined();
    await evaluate(lab, 'batch.drain(["alpha1"], "why")', LABUSER);
    const [first] = await evaluate<BatchNode[]>(lab, "batch.nodes()");
    expect(first).toMatchObject({ state: "drained", reason: "why", reasonBy: "labuser" });
  });
});
