import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith, needs } from "./support/peers.ts";
import { eventually } from "./support/wait.ts";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";

describeWith(labNeeds(), "the lab", () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await Lab.up();
  });
  afterAll(() => lab?.down());

  test("each user runs jobs on each site as itself", async () => {
    expect(await lab.sh("alpha-ctl", "srun -N2 id -un", { user: "labuser" })).toBe("labuser\nlabuser\n");
    expect(await lab.sh("beta-ctl", "srun -N2 id -un", { user: "labuser2" })).toBe("labuser2\nlabuser2\n");
  });

  test("sudo allows only what a rule in the lab allows", async () => {
    const sudo = (user: "labuser" | "labuser2") => lab.exec("alpha-ctl", ["sudo", "-n", "id", "-u"], { user });
    expect((await sudo("labuser")).status).toBe(1);
    await lab.sh("ops", "echo 'labuser ALL=(root) NOPASSWD: /usr/bin/id' >/etc/sudoers.d/id");
    expect(await sudo("labuser")).toEqual({ status: 0, stdout: "0\n", stderr: "" });
    expect((await sudo("labuser2")).status).toBe(1);
  });

  test("each user logs in over ssh as itself, once sshd is started", async () => {
    expect((await lab.exec("ops", ["ssh", "alpha-ctl", "true"], { user: "labuser" })).status).toBe(255);
    await lab.verb("start", "alpha-ctl", "sshd");
    for (const user of ["labuser", "labuser2"] as const) {
      expect(await lab.sh("ops", "ssh alpha-ctl 'hostname; pwd'", { user })).toBe(`alpha-ctl\n/srv/${user}\n`);
    }
    const asOther = await lab.exec("ops", ["ssh", "labuser2@alpha-ctl", "true"], { user: "labuser" });
    expect(asOther.stderr).toContain("Permission denied");
  });

  test("system folders are the host's own, and Drover's outlast a power cycle", async () => {
    const name = basename(lab.dir);
    const kept = ["/etc/drover", "/usr/local/libexec", "/var/lib/drover"].map((dir) => `${dir}/${name}`);
    const lost = ["/etc", "/usr/local/bin", "/var/lib", "/var/log"].map((dir) => `${dir}/${name}`);
    const all = [...kept, ...lost];
    const present = async (host: string) => (await lab.exec(host, ["ls", ...all])).stdout.split("\n").filter(Boolean);
    await lab.sh("beta1", `touch ${all.join(" ")}`);
    expect(all.filter(existsSync)).toEqual([]);
    expect(await present("beta2")).toEqual([]);
    await lab.verb("power", "beta1", "off");
    await lab.verb("power", "beta1", "on");
    expect(await present("beta1")).toEqual(kept);
  });

  test("a user on a compute node can run Node and read the package", async () => {
    const script = `require("${lab.packageDir}/node_modules/libsql"); process.env.WORD + fs.readFileSync(0)`;
    const options = { user: "labuser2", env: { WORD: "a b" }, input: "!" } as const;
    expect(await lab.exec("alpha1", [lab.node, "-p", script], options)).toMatchObject({ stdout: "a b!\n" });
  });

  test("a signal reaches a daemon and not its children", async () => {
    const script = "sleep 600 & trap 'echo reloaded' HUP; echo child $!; while :; do wait; done";
    const daemon = lab.spawn("alpha1", ["bash", "-c", script], { user: "labuser" });
    const [, child] = await daemon.waitFor(/child (\d+)/);
    await daemon.signal("SIGHUP");
    await daemon.waitFor(/reloaded/);
    await daemon.signal("SIGKILL");
    expect(await daemon.exited).toEqual({ status: null, signal: "SIGKILL" });
    expect(await lab.sh("alpha1", `ps -o args= ${child}`)).toBe("sleep 600\n");
    await expect(daemon.waitFor(/never/)).rejects.toThrow("reloaded");
  });

  test("a reboot through Slurm gives that host alone a new boot, and starts its daemons again", async () => {
    const machine = readFileSync(BOOT_ID, "utf8");
    await lab.startAtBoot("beta2", "greeter", ["sh", "-c", `cat ${BOOT_ID}; exec sleep 600`]);
    await lab.sh("beta-ctl", "scontrol reboot nextstate=down reason=test beta2");
    await eventually(async () => expect(await lab.sh("beta-ctl", "sinfo -hn beta2 -o %E")).toContain("complete"));
    const ids = () => lab.logOf("beta2", "greeter").split(/(?<=\n)/);
    await eventually(() => expect(new Set([machine, ...ids()]).size).toBe(3));
    expect([lab.boots("beta2"), lab.boots("beta-ctl")]).toEqual([2, 1]);
  });

  test("a host can hang in its reboot", async () => {
    await lab.onReboot("alpha2", "hang");
    lab.spawn("alpha2", [lab.askReboot]);
    await eventually(async () => expect(await lab.verb("status")).toMatch(/alpha2 .* on,frozen/));
  });

  describeWith([needs.program("ipmi_sim"), needs.program("ipmitool")], "a BMC", () => {
    test("cycles a frozen host, which is silent until then, and shuts down a live one", async () => {
      const ipmitool = (await lab.verb("bmc", "alpha1")).trim();
      const connect = () => lab.exec("ops", ["timeout", "2", "bash", "-c", ": </dev/tcp/alpha1/6818"]);
      const daemon = lab.spawn("alpha1", ["sh", "-c", "echo up; exec sleep 600"]);
      await daemon.waitFor(/up/);
      await lab.freeze("alpha1");
      expect((await connect()).status).toBe(124);
      expect(await lab.sh("alpha1", "ps -o state= -C slurmd,munged | sort -u")).toBe("T\n");

      await lab.sh("ops", `${ipmitool} chassis power cycle`);
      expect((await daemon.exited).signal).toBe("SIGKILL");
      await eventually(async () => expect((await connect()).status).toBe(0));
      await lab.sh("ops", `${ipmitool} chassis power soft`);
      await eventually(async () => expect(await lab.isOn("alpha1")).toBe(false));
      expect(lab.boots("alpha1")).toBe(2);
    });
  });
});
