// Repair steps on a lab host: real processes, mounts, init scripts and Slurm jobs. systemctl is a stand-in.

import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import type { Lab, RunOptions } from "./support/lab.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { Site, siteNeeds, typesOf } from "./support/site.ts";
import type { Account, Errand } from "./support/step-driver.ts";
import { eventually } from "./support/wait.ts";

const NODE = "alpha1";
const MENDED = { before: "critical", after: "ok" };
const STRAY = { check: "stray" };

describeWith([...siteNeeds(), needs.program("bindfs"), needs.file("/dev/fuse")], "repair steps", () => {
  let site: Site;
  let lab: Lab;
  const sh = (script: string, user?: RunOptions["user"]) => lab.sh(NODE, script, { user });
  const words = async (script: string) => (await sh(script)).split(/\s+/).filter(Boolean);

  async function perform(errand: Errand, user?: RunOptions["user"]): Promise<Account> {
    const argv = [lab.node, join(lab.packageDir, "step-driver.mjs"), JSON.stringify(errand)];
    const { stdout, stderr } = await lab.exec(NODE, argv, { user });
    expect(stderr).toBe("");
    return JSON.parse(stdout);
  }

  /** The test's processes are copies of sleep, called nap-NAME. Gives the names of the living. */
  async function naps(): Promise<string[]> {
    const living = await words("ps -eo stat=,comm= | awk '$1 !~ /Z/ && $2 ~ /^nap-/ { print $2 }'");
    return living.map((name) => name.slice(4)).sort();
  }
  const untilNaps = (...names: string[]) => eventually(async () => expect(await naps()).toEqual(names));

  async function nap(name: string, user?: RunOptions["user"], line = "exec NAP"): Promise<void> {
    const before = await naps();
    await sh(`setsid -f sh -c '${line.replace("NAP", `/run/naps/nap-${name} 600`)}' >/dev/null 2>&1`, user);
    await untilNaps(...[...before, name].sort());
  }

  /** Its script leaves nap-left behind, outside its session, and goes on as nap-job. Gives its id. */
  async function startJob(): Promise<string> {
    const script = "setsid -f /run/naps/nap-left 600; exec /run/naps/nap-job 600";
    const submit = `sbatch --parsable -w ${NODE} -o /dev/null --wrap '${script}'`;
    const id = (await lab.sh("alpha-ctl", submit, { user: "labuser" })).trim();
    onTestFinished(() => endJob(id));
    await untilNaps("job", "left");
    return id;
  }

  async function endJob(id: string): Promise<void> {
    await sh(`scancel --quiet ${id}`);
    await eventually(async () => expect(await sh("squeue -h; pgrep -x slurmstepd || true")).toBe(""));
  }

  beforeAll(async () => {
    site = await Site.up();
    lab = site.lab;
    const entryPoints = [join(REPOSITORY, "test/support/step-driver.ts")];
    const outfile = join(lab.packageDir, "step-driver.mjs");
    buildSync({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
    await sh(`chmod a+r ${outfile}; mkdir /run/naps
      for name in a b job left stray admin daemon; do cp /bin/sleep /run/naps/nap-$name; done`);
  });
  afterEach(async () => {
    // The host has its own processes, so this reaches no others.
    await sh("pkill -9 '^nap-' || true");
    await untilNaps();
  });
  afterAll(() => lab?.down());

  describe("processes", () => {
    const forbidden = (name: string) => ({ check: "process", name, max: 0 });
    const runaway = (keys: object) => ({ check: "runaway", max_virtual: "1K", ...keys });
    const kill = { step: "kill-process" } as const;

    test("kill-process ends the newest beyond the limit, with KILL if TERM is ignored", async () => {
      await nap("a");
      const oldest = await sh("pgrep nap-a");
      await nap("a", "labuser", 'trap "" TERM; exec NAP');
      await nap("b");
      const account = await perform({ check: { check: "process", name: "nap-a", max: 1 }, step: kill });
      expect(account).toEqual({
        ...MENDED,
        done: expect.stringMatching(/^ended nap-a \(pid \d+\); 1 needed SIGKILL$/),
      });
      expect(await sh("pgrep nap-a")).toBe(oldest);
      expect(await naps()).toEqual(["a", "b"]);
    });

    test("the batch system, and system accounts that the check does not name, are spared", async () => {
      expect((await perform({ check: forbidden("slurmd"), step: kill })).failed).toMatch(/belongs to the batch system/);
      await nap("daemon");
      await nap("a", "labuser");
      const { done } = await perform({ check: runaway({ except: "^(?!/run/naps)" }), step: kill });
      expect(done).toMatch(/^ended nap-a .*nap-daemon \(pid \d+\) is left alone: it is a system account's/);
      expect(await naps()).toEqual(["daemon"]);
      expect(await perform({ check: runaway({ match: "nap-daemon" }), step: kill })).toMatchObject(MENDED);
    });

    test("kill-parent ends a parent of the same user, and never init", async () => {
      await nap("a", "labuser", "NAP; true");
      const errand = { check: forbidden("nap-a"), step: { step: "kill-parent" } } as const;
      expect((await perform(errand)).done).toMatch(/^ended sh \(pid \d+\)$/);
      expect((await perform(errand)).failed).toMatch(/has a parent of the same user/);
      await nap("b");
      expect((await perform({ ...errand, check: forbidden("nap-b") })).failed).toMatch(/it is the init process/);
      expect(await naps()).toEqual(["a", "b"]);
    });

    test("renice-process lowers a priority, and never raises it", async () => {
      await nap("a", "labuser");
      for (const options of ["17", "3"]) {
        await perform({ check: forbidden("nap-a"), step: { step: "renice-process", options } });
        expect(await words("ps -o ni= -C nap-a")).toEqual(["17"]);
      }
    });

    test("an agent that is not root says so", async () => {
      await nap("a", "labuser2");
      const { failed } = await perform({ check: forbidden("nap-a"), step: kill }, "labuser");
      expect(failed).toMatch(/it is another user's, and Drover runs here as uid \d+, not as root/);
    });

    test("a running job is spared unless the check says in_jobs", async () => {
      const id = await startJob();
      for (const name of ["nap-job", "nap-left"]) {
        expect((await perform({ check: forbidden(name), step: kill })).failed).toContain(`it is in job ${id}`);
      }
      const check = runaway({ match: "nap-job", in_jobs: true });
      expect(await perform({ check, step: kill })).toMatchObject(MENDED);
    });
  });

  describe("after a job", () => {
    const leave = (name: string) =>
      `mkdir -p /tmp/${name}/deep; touch /tmp/${name}/deep/f /dev/shm/${name}; ipcmk -M 1`;
    const cleanUp = { check: STRAY, step: { step: "clean-up" } } as const;

    test("clean-up takes an absent user's processes, files and IPC, and nothing of a job or behind a link", async () => {
      await startJob();
      await sh(leave("left-by-job"), "labuser");
      await sh(leave("left-by-root"));
      await sh(
        `${leave("left-by-stray")}; mkdir ~/work; touch ~/work/f; ln -s ~/work /tmp/left-by-stray/l`,
        "labuser2",
      );
      await nap("stray", "labuser2");
      await nap("admin");
      const kept = await perform({ ...cleanUp, agent: { clean_up: { keep_users: ["labuser2"] } } });
      expect(kept.done).toBe("found nothing that a job or user had left");

      const account = await perform(cleanUp);
      expect(account).toMatchObject(MENDED);
      expect(account.done).toMatch(/^ended nap-stray .* 1 System V object; removed 4 files .* 1 file .* \/dev\/shm$/);
      expect(await naps()).toEqual(["admin", "job", "left"]);
      expect(await words("ls -d /dev/shm/left-* /tmp/left-*/deep/f /srv/labuser2/work/f")).toEqual([
        "/dev/shm/left-by-job",
        "/dev/shm/left-by-root",
        "/srv/labuser2/work/f",
        "/tmp/left-by-job/deep/f",
        "/tmp/left-by-root/deep/f",
      ]);
      expect(await words("ipcs -m | awk '/^0x/ { print $3 }'")).toEqual(["labuser", "root"]);
    });

    test("clear-jobs leaves a job that runs, and ends what it has left once it is over", async () => {
      const id = await startJob();
      await nap("a", "labuser");
      const errand = { check: STRAY, clearJobs: [id] };
      expect((await perform(errand)).done).toBe(`left alone, as running here: job ${id}`);
      await endJob(id);
      expect(await naps()).toEqual(["a", "left"]);
      expect((await perform(errand)).done).toMatch(/^ended nap-left \(pid \d+\)$/);
      expect(await naps()).toEqual(["a"]);
    });

    test("nothing is ended while Slurm cannot say who has a job", async () => {
      const id = await startJob();
      await nap("stray", "labuser2");
      await sh(
        "printf '#!/bin/sh\\necho no controller >&2; exit 1' >/usr/local/bin/squeue; chmod +x /usr/local/bin/squeue",
      );
      const cleaned = await perform(cleanUp);
      const cleared = await perform({ check: STRAY, clearJobs: [id] });
      await sh("rm /usr/local/bin/squeue");
      expect(cleaned.failed).toMatch(/^cannot tell who has a job here: .*no controller/);
      expect(cleared.done).toMatch(/^left alone/);
      expect(await naps()).toEqual(["job", "left", "stray"]);
    });
  });

  describe("services", () => {
    const check = { check: "process", name: "nap-daemon" };
    const START = "setsid -f /run/naps/nap-daemon 600 >/dev/null 2>&1; until pgrep nap-daemon; do sleep 0.05; done";
    async function install(path: string, body: string): Promise<void> {
      await lab.sh(NODE, `cat >${path}; chmod 755 ${path}`, { input: `#!/bin/sh\n${body}\n` });
      onTestFinished(async () => void (await sh(`rm -f ${path}`)));
    }

    test("without systemd, the init script is used if root owns it", async () => {
      const restart = { check, step: { step: "restart-service" } } as const;
      expect((await perform(restart)).failed).toMatch(/\/etc\/init.d has no nap-daemon/);
      await install("/etc/init.d/nap-daemon", `if [ $1 = stop ]; then pkill nap-daemon; else ${START}; fi`);
      await sh("chown labuser /etc/init.d/nap-daemon");
      expect((await perform(restart)).failed).toMatch(/is not owned by root/);
      await sh("chown root /etc/init.d/nap-daemon");
      expect(await perform(restart)).toEqual({ ...MENDED, done: "restarted nap-daemon by its init script" });
      expect((await perform(restart)).done).toBe("nothing was done: the check passes now");
      await perform({ check: { ...check, max: 0 }, step: { step: "stop-service" } });
      await untilNaps();
    });

    test("systemd is asked for the unit's name, and to forget its failures", async () => {
      const show = "case $3 in ssh.service) echo Id=ssh.service;; *) echo LoadState=not-found;; esac";
      await install("/usr/local/bin/systemctl", `if [ $1 = show ]; then ${show}; else echo $2 $3 >>/run/asked; fi`);
      expect((await perform({ check, step: { step: "start-service", service: "sshd" } })).done).toBe(
        "started ssh.service",
      );
      expect(await sh("cat /run/asked")).toBe("reset-failed ssh.service\nstart ssh.service\n");
      expect((await perform({ check, step: { step: "start-service" } })).failed).toMatch(/knows no service nap-daemon/);
    });
  });

  describe("mounts", () => {
    const onMount = (name: string, keys: object = {}) => {
      return { check: "filesystem", mount: `/run/${name}`, mounted: true, timeout: "2s", ...keys };
    };
    const list = (name: string, source: string, rest: string) =>
      sh(`mkdir /run/${name}; echo '${source} /run/${name} ${rest} 0 0' >>/etc/fstab`);
    const remount = { step: "remount" } as const;

    test("what is in fstab is mounted, and made writable again in place", async () => {
      await list("scratch", "none", "tmpfs size=1m,rw");
      const check = onMount("scratch", { writable: true });
      expect(await perform({ check, step: { step: "mount" } })).toEqual({ ...MENDED, done: "mounted /run/scratch" });
      await sh("touch /run/scratch/f; mount -o remount,ro /run/scratch");
      const risky = await perform({ check, step: { ...remount, options: "rw,suid" } });
      expect(risky.failed).toMatch(/the mount option suid needs agent.commands: root/);
      expect(await perform({ check, step: remount })).toEqual({ ...MENDED, done: "remounted /run/scratch in place" });
      expect(await words("ls /run/scratch")).toEqual(["f"]);
    });

    test("a source that only the check gives needs the node's trust", async () => {
      await sh("mkdir /run/unlisted");
      const check = onMount("unlisted", { source: "spare", type: "tmpfs" });
      const errand = { check, step: { step: "mount", options: "size=1m" } } as const;
      expect((await perform(errand)).failed).toMatch(/is not in \/etc\/fstab, .* needs agent.commands: root/);
      expect(await perform({ ...errand, commands: { kind: "as-self" } })).toMatchObject(MENDED);
    });

    test.each(["STOP", "KILL"])("a mount whose server got SIG%s is mounted afresh", async (signal) => {
      await sh(`mkdir /run/back-${signal}; touch /run/back-${signal}/f`);
      await list(signal, `/run/back-${signal}`, "fuse.bindfs defaults");
      await sh(`mount /run/${signal}; pkill -${signal} -f '^bindfs /run/back-${signal}'`);
      const done = `/run/${signal} did not answer, so it was unmounted and mounted again`;
      expect(await perform({ check: onMount(signal), step: remount })).toEqual({ ...MENDED, done });
      expect(await words(`ls /run/${signal}`)).toEqual(["f"]);
    });

    test("what could not be mounted again is not unmounted", async () => {
      await sh("mkdir /run/once /run/back; bindfs /run/back /run/once; pkill -KILL -f '^bindfs /run/back /run/once'");
      expect((await perform({ check: onMount("once"), step: remount })).failed).toMatch(/is not in \/etc\/fstab/);
      expect(await sh("cat /proc/mounts")).toContain("/run/once");
    });
  });

  describe("run-command", () => {
    const running = (command: string): Errand => ({
      check: { check: "process", name: "absent" },
      step: { step: "run-command", command },
    });

    test("runs as the node's policy says, and only what root owns", async () => {
      const errand = running("id -un");
      expect((await perform(errand)).done).toBe("ran `id -un`: nobody");
      expect((await perform({ ...errand, commands: { kind: "as-self" } })).done).toBe("ran `id -un`: root");
      expect((await perform({ ...errand, commands: { kind: "refuse" } })).failed).toMatch(/refuses commands/);
      await sh("cp /bin/true ~/mine", "labuser");
      expect((await perform(running("/srv/labuser/mine"))).failed).toMatch(/is not owned by root/);
    });

    test("is ended at its deadline, with what it started", async () => {
      const { failed } = await perform({ ...running("/run/naps/nap-a 600 & /run/naps/nap-b 600"), deadlineMs: 2000 });
      expect(failed).toMatch(/no answer within|not finished within/);
      await untilNaps();
    });
  });

  test("NHC's side effects, imported, mend a drained node through a head and an agent", async () => {
    const start = "setsid -f /run/naps/nap-daemon 600 >/dev/null 2>&1";
    await sh(`printf '#!/bin/sh\\n${start}\\n' >/etc/init.d/nap-daemon; chmod 755 /etc/init.d/nap-daemon; ${start}
      mkdir /run/data; echo 'none /run/data tmpfs size=1m 0 0' >>/etc/fstab; mount /run/data`);
    const conf = join(lab.share, "nhc.conf");
    await sh(`printf '${NODE} || %s\\n' 'check_ps_service -S nap-daemon' 'check_fs_mount_rw -r -f /run/data' >${conf}`);
    await site.start({ checks: parse(await site.succeed("import", "nhc", conf)).checks });
    const events = await site.watchEvents();
    await sh("pkill nap-daemon; umount /run/data");

    await eventually(async () => expect(typesOf(await events())).toContain("repair.resumed"));
    await site.untilWell();
    expect(site.timesDrained(NODE)).toBeGreaterThan(0);
    expect((await events("--type", "repair.step-done")).map(({ message }) => message).sort()).toEqual([
      "mount: mounted /run/data",
      "start-service: started nap-daemon by its init script",
    ]);
  });
});
