import { existsSync } from "node:fs";
import { basename } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Lab, labNeeds } from "./support/lab.ts";
import { describeWith } from "./support/peers.ts";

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
});
