// What repairs ask of Slurm, against a real one: as root, and as an ordinary user through the sudo helper.

import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { CommandResult } from "../src/base/command.ts";
import type { BatchJob, BatchNode, BatchPartition, BatchReservation } from "../src/contracts/batch.ts";
import type { CheckResult } from "../src/contracts/health.ts";
import { Lab, labNeeds, type RunOptions } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";
import { evaluate, installDriver } from "./support/slurm-driver.ts";
import { eventually } from "./support/wait.ts";

// alpha2 has two make-believe GPUs, and is in no default partition.
const SLURM_CONF = `
GresTypes=gpu
ReturnToService=2
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=10
DebugFlags=NO_CONF_HASH
NodeName=alpha1 NodeAddr=10.77.1.11 CPUs=4 RealMemory=2048
NodeName=alpha2 NodeAddr=10.77.1.12 CPUs=4 RealMemory=2048 Gres=gpu:2
NodeName=loose NodeAddr=10.77.1.50 CPUs=2 State=DOWN Reason=unplugged
PartitionName=main Nodes=alpha1 Default=YES
PartitionName=closed Nodes=alpha2 AllowGroups=labuser2
PartitionName=gpu Nodes=alpha2 Hidden=YES MaxTime=1`;

const LABUSER = { user: "labuser" } as const;
const ACCOUNTS: [string, RunOptions][] = [
  ["root", {}],
  ["labuser", LABUSER],
];

describeWith(labNeeds(), "repairs through Slurm", () => {
  let lab: Lab;
  const ctl = (script: string, options?: RunOptions) => lab.sh("alpha-ctl", script, options);
  const call = <Value>(code: string, options?: RunOptions) => evaluate<Value>(lab, code, options);
  const jobs = () => call<BatchJob[]>("batch.jobs()");
  const node = async (name: string) => (await call<BatchNode[]>("batch.nodes()")).find((each) => each.name === name);
  const listed = (options?: RunOptions) => call<BatchReservation[]>("batch.reservations.list()", options);
  const submit = async (words: string) =>
    (await ctl(`sbatch --parsable -o /dev/null ${words}`, { user: "labuser2" })).trim();
  const helper = (...words: string[]) =>
    lab.exec("alpha-ctl", ["sudo", "-n", `${lab.packageDir}/libexec/drover-helper`, ...words], LABUSER);

  beforeAll(async () => {
    lab = await Lab.up({ sites: ["alpha"] });
    await installDriver(lab);
    await ctl(`echo 'labuser ALL=(root) NOPASSWD: ${lab.packageDir}/libexec/drover-helper' >/etc/sudoers.d/drover`);
    await lab.verb("stop", "alpha-ctl", "slurmctld", "TERM");
    const configure = `cd /etc/slurm; rm -r ${lab.dir}/alpha/state/*
      sed -i -E '/^(PartitionName|NodeName|ReturnToService|SelectTypeParameters)=/d' slurm.conf; cat >>slurm.conf
      echo 'NodeName=alpha2 Name=gpu Flags=nvidia_gpu_env File=/dev/null,/dev/zero' >gres.conf`;
    await ctl(configure, { input: `${SLURM_CONF}\n` });
    for (const host of ["alpha1", "alpha2"]) await lab.verb("stop", host, "slurmd", "TERM");
    await lab.verb("start", "alpha-ctl", "slurmctld");
    for (const host of ["alpha1", "alpha2"]) await lab.verb("start", host, "slurmd");
    await eventually(async () => expect(await ctl("sinfo -h -n alpha[1-2] -p main,closed -o %t")).toBe("idle\n"));
  });
  afterAll(() => lab?.down());
  afterEach(async () => {
    await ctl(`rm -f ${lab.dir}/alpha/hooks/*; scancel --user=labuser2`);
    await eventually(async () => expect(await ctl("squeue -ah")).toBe(""));
  });

  test("a rebooted node keeps its drain and its reason, even where Slurm returns every node to service", async () => {
    const hosts = ["alpha1", "alpha2"];
    await ctl("scontrol update NodeName=alpha[1-2] State=drain Reason='drover: x : reboot issued'");
    await call('batch.reboot(["alpha1"], "drover: x")');
    await call('batch.reboot(["alpha2"], "drover: x")', LABUSER);
    for (const host of hosts) {
      const back = { state: "drained", down: false, rebooting: false, reason: "drover: x : reboot issued" };
      await eventually(async () => expect(await node(host)).toMatchObject({ ...back, responding: true }));
      expect(lab.boots(host)).toBe(2);
    }
    await call('batch.resume(["alpha1", "alpha2"])');
  });

  test("a missing RebootProgram is named, with the fix", async () => {
    const without = `${lab.share}/slurm.conf`;
    await ctl(`grep -v ^RebootProgram /etc/slurm/slurm.conf >${without}`);
    await ctl(`umask 022; echo SLURM_CONF=${without} >/etc/drover/helper.conf`);
    for (const [, as] of ACCOUNTS) {
      const reboot = call('batch.reboot(["alpha1"], "why")', { ...as, env: { SLURM_CONF: without } });
      await expect(reboot).rejects.toThrow(/cannot reboot alpha1: Slurm has no RebootProgram. Add .* to slurm.conf/);
    }
    await ctl("rm /etc/drover/helper.conf");
    expect(await node("alpha1")).toMatchObject({ rebooting: false });
  });

  describe("doctor", () => {
    async function doctor(settings: object) {
      const file = `${lab.share}/drover.yaml`;
      await ctl(`umask 022; cat >${file}`, { input: JSON.stringify(settings) });
      const { stdout } = await lab.exec("alpha-ctl", [...lab.drover, "--config", file, "doctor", "--json"], LABUSER);
      const findings: CheckResult[] = JSON.parse(stdout).findings;
      return Object.fromEntries(findings.map(({ id, status, message }) => [id, `${status}: ${message}`]));
    }
    const withSteps = (...repair: unknown[]) => ({ checks: [{ id: "sshd", check: "process", name: "sshd", repair }] });

    test("it holds Slurm's settings against the ladders that reboot", async () => {
      expect(await doctor(withSteps("restart-service"))).not.toHaveProperty("reboot");
      expect((await doctor(withSteps({ step: "reboot", deadline: "30s" }))).reboot).toMatch(/^ok: .*ask-reboot/);
      expect((await doctor(withSteps("reboot"))).reboot).toMatch(/^warning: .* after 30s.*ResumeTimeout=900/);

      await ctl("sed -i 's/^RebootProgram/#&/' /etc/slurm/slurm.conf; scontrol reconfigure");
      onTestFinished(
        async () => void (await ctl("sed -i 's/^#Reboot/Reboot/' /etc/slurm/slurm.conf; scontrol reconfigure")),
      );
      const acting = { repair: { checks: { sshd: { mode: "act", steps: ["reboot"] } } }, ...withSteps() };
      await eventually(async () =>
        expect((await doctor(acting)).reboot).toMatch(/^critical: Slurm has no RebootProgram/),
      );
    });

    test("it finds a helper of an older release, and its fix works", async () => {
      const old = "/usr/local/libexec/drover-helper";
      await ctl(`umask 022; sed 's/^revision=.*/revision=1/' ${lab.packageDir}/libexec/drover-helper >${old}
        chmod 755 ${old}; echo 'labuser ALL=(root) NOPASSWD: ${old}' >/etc/sudoers.d/old`);
      const settings = { repair: { mode: "act", helper: old } };
      const { batch } = await doctor(settings);
      expect(batch).toMatch(/^critical: .*is from an older release/);
      await ctl(batch.slice(batch.indexOf("install -D")));
      expect((await doctor(settings)).batch).toMatch(/^ok: /);
    });
  });

  describe.each(ACCOUNTS)("as %s", (account, as) => {
    const end = (ids: string[], how: string) => call(`batch.endJobs(${JSON.stringify(ids)}, "${how}")`, as);
    const states = async () => Object.fromEntries((await jobs()).map(({ id, state }) => [id, state]));

    test("jobs are requeued and cancelled by the ids that the listing gives", async () => {
      const finished = await submit("--wrap true");
      const fixed = await submit("--no-requeue --wrap 'sleep 600'");
      const mixed = await submit("-n1 : -n1 -p closed --wrap 'sleep 600'");
      const array = await submit("-p closed --array=1-5%2 --wrap 'sleep 600'");
      const running = [fixed, `${mixed}+0`, `${mixed}+1`, `${array}_1`, `${array}_2`];
      const before = { ...Object.fromEntries(running.map((id) => [id, "running"])), [`${array}_[3-5%2]`]: "pending" };
      await eventually(async () => expect(await states()).toEqual(before));

      await ctl("scontrol update NodeName=alpha[1-2] State=drain Reason=test");
      await end([finished, "99999", "99999_1", `${array}_[3-5%2]`, `${mixed}+1`], "requeue");
      const refusal = new RegExp(`cannot requeue \\S+: Requested operation is presently disabled for job ${fixed}$`);
      await expect(end(["99999", fixed, `${array}_1`], "requeue")).rejects.toThrow(refusal);
      await end([finished, "99999", `${array}_[3-5%2]`], "cancel");
      const after = { [fixed]: "running", [`${array}_1`]: "pending", [`${array}_2`]: "running" };
      const requeued = { [`${mixed}+0`]: "pending", [`${mixed}+1`]: "pending" };
      await eventually(async () => expect(await states()).toEqual({ ...after, ...requeued }));

      await end([fixed, `${mixed}+1`, `${array}_1`], "cancel");
      await eventually(async () => expect(await states()).toEqual({ [`${array}_2`]: "running" }));
      await call('batch.resume(["alpha1", "alpha2"])');
    });

    test("a partition goes down and up", async () => {
      for (const state of ["down", "up"]) {
        await call(`batch.setPartition("main", "${state}")`, as);
        expect((await call<BatchPartition[]>("batch.partitions()"))[0]).toMatchObject({ name: "main", state });
      }
      await expect(call('batch.setPartition("absent", "up")', as)).rejects.toThrow("Invalid partition name");
    });

    test("reservations hold busy and down nodes, overlap others, and keep their times in any zone", async () => {
      const far = { ...as, env: { TZ: "NPT-5:45", SLURM_TIME_FORMAT: "relative" } };
      const odd = "a b\nc StartTime=1 EndTime=2 Duration=1 Nodes=x NodeCnt=1";
      const env = { NAME: odd };
      await ctl('scontrol create reservation "ReservationName=$NAME" Nodes=alpha2 Users=root Start=now Duration=9', {
        env,
      });
      const job = await submit("--wrap 'sleep 600'");
      await eventually(async () => expect(await states()).toEqual({ [job]: "running" }));

      const startsAt = Math.ceil(Date.now() / 1000) * 1000 + 3_600_000;
      const period = { startsAt, endsAt: startsAt + 7_200_000 };
      const nodes = ["alpha1", "alpha2", "loose"];
      const create = (...words: unknown[]) => call(`batch.reservations.create(...${JSON.stringify(words)})`, far);
      await create("drover-now", nodes);
      await create("drover-later", ["alpha1"], period);
      await create("drover-begun", ["alpha1"], { ...period, startsAt: 0 });
      await expect(create("drover-now", nodes)).rejects.toThrow("Duplicate reservation name");
      expect(await listed(far)).toMatchObject([
        { name: odd, nodes: ["alpha2"] },
        { name: "drover-now", nodes },
        { name: "drover-later", nodes: ["alpha1"], ...period },
        { name: "drover-begun", endsAt: period.endsAt },
      ]);
      const shown = await ctl("scontrol -o show reservation drover-now");
      expect(shown).toMatch(new RegExp(`Flags=MAINT,IGNORE_JOBS.* Users=(${account}|${as.user ? 61000 : 0}) `));

      await ctl("sbatch -o /dev/null --reservation=drover-now --wrap 'sleep 600'", as);
      for (const name of ["now", "later", "begun", "now"])
        await call(`batch.reservations.remove("drover-${name}")`, as);
      await eventually(async () => expect(await states()).toEqual({ [job]: "running" }));
      await ctl('scontrol delete "ReservationName=$NAME"', { env });
      expect(await listed()).toEqual([]);
    });
  });

  describe("a job in a reservation", () => {
    function run(fields: object, as: RunOptions = LABUSER, signal = "new AbortController().signal") {
      const job = {
        reservation: "drover-job",
        node: "alpha1",
        argv: ["true"],
        options: [],
        timeoutMs: 90_000,
        ...fields,
      };
      return call<CommandResult>(`batch.reservations.run({ ...${JSON.stringify(job)}, signal: ${signal} })`, as);
    }
    const notStarted = (cause: RegExp) => ({ kind: "not-started", cause: expect.stringMatching(cause) });

    beforeAll(async () => {
      await call('batch.reservations.create("drover-job", ["alpha1", "alpha2"])', LABUSER);
      await call('batch.reservations.create("drover-maintenance-1", ["alpha1", "alpha2"])');
    });

    test("it gets the whole of a node that was just resumed, in a partition that admits it", async () => {
      await call('batch.drain(["alpha2"], "drover: x")');
      expect(await run({ node: "alpha2" })).toEqual(notStarted(/on alpha2: it is drained \(drover: x\)/));
      await call('batch.resume(["alpha2"])');
      const script = `echo $(id -un) $(hostname) $SLURM_JOB_PARTITION $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES $SECRET "$0"
        scontrol --all show node alpha2 | grep -o 'AllocMem=[0-9]*'; echo oops >&2; exit 3`;
      const as = { ...LABUSER, env: { SECRET: "x", SRUN_ERROR: "/dev/null", SLURM_JOB_ID: "7" } };
      expect(await run({ node: "alpha2", argv: ["sh", "-c", script, "a; $(b)"] }, as)).toEqual({
        ...{ kind: "exited", status: 3, stderr: "oops\n", truncated: false },
        stdout: "labuser alpha2 gpu 4 0,1 a; $(b)\nAllocMem=2048\n",
      });
      const argv = ["sh", "-c", "echo $(id -un) $CUDA_VISIBLE_DEVICES"];
      const options = ["--partition=gpu", "--time=1", "--ntasks=2", "--gpus=1"];
      const asRoot = await run({ reservation: "drover-maintenance-1", node: "alpha2", argv, options }, {});
      expect(asRoot).toMatchObject({ status: 0, stdout: "root 0\nroot 0\n", stderr: "" });
    });

    test("one that cannot start says why, and leaves nothing in the queue", async () => {
      expect(await run({ reservation: "drover-absent" })).toEqual(notStarted(/reservation is invalid/));
      expect(await run({ options: ["--wrong"] })).toEqual(notStarted(/unrecognized option/));
      expect(await run({ node: "absent" })).toEqual(notStarted(/absent not found/));
      // Slurm says PartitionConfig until its scheduler has looked at the job.
      const tooLong = notStarted(/closed, .*gpu, .*Partition(TimeLimit|Config)/);
      expect(await run({ node: "alpha2", options: ["--time=5"] })).toEqual(tooLong);
      await call('batch.setPartition("main", "down")');
      expect(await run({})).toEqual(notStarted(/the partition main is down/));
      expect(await run({ options: ["--partition=main"] })).toEqual(notStarted(/waits for: Partition(Down|Config)/));
      await call('batch.setPartition("main", "up")');
      expect(await jobs()).toEqual([]);
    });

    test("an abort cancels it, and so does its deadline", async () => {
      const began = `${lab.share}/began`;
      const argv = ["sh", "-c", `echo so far; touch ${began}; sleep 600`];
      const onceBegun = `(() => {
        const controller = new AbortController();
        setInterval(() => fs.existsSync("${began}") && controller.abort(), 50).unref();
        return controller.signal;
      })()`;
      expect(await run({ argv }, LABUSER, onceBegun)).toMatchObject({ kind: "signalled" });
      await eventually(async () => expect(await jobs()).toEqual([]));
      // On a slow machine the deadline can come before the job has begun.
      let timeoutMs = 1000;
      await eventually(async () => {
        timeoutMs *= 2;
        expect(await run({ argv, timeoutMs })).toMatchObject({ kind: "timed-out", stdout: "so far\n" });
      });
      await eventually(async () => expect(await jobs()).toEqual([]));
    });

    afterAll(async () => {
      for (const { name } of await listed()) await call(`batch.reservations.remove("${name}")`);
    });
  });

  test("a node is only completing once no job runs there any more, and setting it down lets it reboot", async () => {
    const epilog = `${lab.dir}/alpha/hooks/epilog`;
    await ctl(`cat >${epilog}; chmod 755 ${epilog}`, {
      input: `#!/bin/sh\nwhile [ -e ${epilog} ]; do sleep 0.2; done\n`,
    });
    const [first, second] = [await submit("--wrap 'sleep 600'"), await submit("--wrap 'sleep 600'")];
    await eventually(async () => expect(await node("alpha1")).toMatchObject({ allocatedCpus: 2 }));
    await ctl(`scancel ${first}`);
    expect(await node("alpha1")).toMatchObject({ state: "completing", busy: true });
    expect((await node("alpha1"))?.onlyCompleting).toBeUndefined();
    await ctl(`scancel ${second}`);
    expect(await node("alpha1")).toMatchObject({ busy: true, onlyCompleting: true });

    const boots = lab.boots("alpha1");
    await call('batch.drain(["alpha1"], "drover: x")');
    await call('batch.reboot(["alpha1"], "drover: x")');
    expect(await node("alpha1")).toMatchObject({ rebooting: true, onlyCompleting: true });
    await call('batch.setDown(["alpha1"], "drover: x")', LABUSER);
    const back = { drain: true, busy: false, rebooting: false, responding: true, reason: "drover: x : reboot issued" };
    await eventually(async () => expect(await node("alpha1")).toMatchObject(back), 90_000);
    expect(lab.boots("alpha1")).toBe(boots + 1);
    await ctl(`rm ${epilog}`);
    await call('batch.resume(["alpha1"])');
  });

  test("an account with no privilege changes nothing, and is told what it lacks", async () => {
    const job = (await ctl("sbatch --parsable -o /dev/null --wrap 'sleep 600'")).trim();
    await eventually(async () => expect(await jobs()).toMatchObject([{ state: "running" }]));
    const calls = [
      ...['reboot(["alpha1"], "why")', 'setPartition("main", "down")', 'reservations.create("drover-x", ["alpha1"])'],
      ...[`endJobs(["${job}"], "requeue")`, `endJobs(["${job}"], "cancel")`, 'reservations.remove("drover-x")'],
    ];
    for (const code of calls) {
      await expect(call(`batch.${code}`, { user: "labuser2" }), code).rejects.toThrow("labuser2 is not a Slurm admin");
    }
    await ctl(`scancel ${job}`);
  });

  test("the helper refuses bad arguments to each verb", async () => {
    const attempts = [
      ...["ALL", "asap", "", "nextstate=resume"].map((nodes) => ["reboot", nodes, "why"]),
      ...[[], [""], ["0"], ["--user=root"], ["1", "2\n3"], ["1,2"], ["1+1"]].map((ids) => ["cancel", ...ids]),
      ...["", "theirs", "drover-", "drover-a,theirs", "drover-a\ntheirs"].flatMap((name) => [
        ["reserve", name, "alpha1", "now", "never"],
        ["cancel-reserved", name],
        ["unreserve", name],
      ]),
      ["requeue", "State=SpecialExit", "1"],
      ["partition", "main", "inactive"],
      ["partition", "a b", "up"],
      ["reserve", "drover-a", "ALL", "now", "never"],
      ["reserve", "drover-a", "alpha1", "tomorrow", "never"],
      ["reserve", "drover-a", "alpha1", "now", "never", "Users=root"],
    ];
    for (const words of attempts) {
      const refusal = { status: 2, stderr: expect.stringMatching(/^drover-helper: /) };
      expect(await helper(...words), words.join(" ")).toMatchObject(refusal);
    }
  });
});
