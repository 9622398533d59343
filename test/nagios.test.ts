// examples/nagios under real Nagios and Icinga 2. Nagios runs outside the site, reads the site's own LDAP server, and
// sends its jobs over ssh.

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findProgram } from "../src/base/programs.ts";
import { EGI_NAMES } from "../src/cli/probe-plugin.ts";
import { ldifOf } from "./support/glue-services.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { scratchDir, writeTree } from "./support/scratch.ts";
import { CONTROLLER, Site, siteNeeds } from "./support/site.ts";
import { ldapNeeds } from "./support/slapd.ts";
import { eventually } from "./support/wait.ts";

const DEBIAN_OBJECTS = ["templates", "timeperiods", "contacts", "commands"].map(
  (name) => `/etc/nagios4/objects/${name}.cfg`,
);
const LDAP = `ldap://${CONTROLLER}:2170`;
const BROKEN = "broken.example.org";
const example = (name: string): string => readFileSync(join(REPOSITORY, "examples/nagios", name), "utf8");

/** A minute of the configuration lasts a second. */
function nagiosFiles(dir: string, hosts: string): Record<string, string> {
  const settings = {
    resource_file: "resource.cfg",
    log_file: "nagios.log",
    status_file: "status.dat",
    object_cache_file: "objects.cache",
    lock_file: "nagios.lock",
    temp_file: "nagios.tmp",
    temp_path: ".",
    check_result_path: "results",
    command_file: "nagios.cmd",
    query_socket: "nagios.qh",
  };
  const lines = [
    ...[...DEBIAN_OBJECTS, `${dir}/drover-mpi.cfg`, `${dir}/hosts.cfg`].map((path) => `cfg_file=${path}`),
    ...Object.entries(settings).map(([key, name]) => `${key}=${join(dir, name)}`),
    ...["interval_length=1", "status_update_interval=2", "service_check_timeout=130", "check_external_commands=1"],
    "illegal_macro_output_chars=`~$&|<>",
    ...["enable_notifications=0", "check_for_updates=0", "use_syslog=0", "retain_state_information=0"],
  ];
  return {
    "nagios.cfg": `${lines.join("\n")}\n`,
    "resource.cfg": `$USER1$=${dir}/plugins\n`,
    "drover-mpi.cfg": example("drover-mpi.cfg").replace("/var/lib/nagios/drover", `${dir}/home`),
    "hosts.cfg": hosts,
    "results/.keep": "",
  };
}

const NAGIOS = [needs.program("nagios4"), ...DEBIAN_OBJECTS.map(needs.file)];

describeWith([...NAGIOS, ...siteNeeds(), ...ldapNeeds()], "a Drover site with sane limits", () => {
  let site: Site;
  let dir: string;
  const asUser = () => ({ user: "labuser", env: { DROVER_HOME: `${dir}/home` } }) as const;
  const drover = (...words: string[]) => site.lab.exec("ops", [...site.lab.drover, ...words], asUser());

  function service(host: string, name: string): Record<string, string> {
    const blocks = readFileSync(join(dir, "status.dat"), "utf8").split("servicestatus {");
    const block = blocks.find((text) => text.includes(`host_name=${host}\n\tservice_description=${name}\n`)) ?? "";
    return Object.fromEntries(
      [...(block.split("\n\t}")[0] ?? "").matchAll(/^\t(\w+)=(.*)$/gm)].map((match) => match.slice(1)),
    );
  }

  beforeAll(async () => {
    site = await Site.up();
    const { lab } = site;
    dir = join(lab.share, "nagios");
    await lab.sh(CONTROLLER, "scontrol update partitionname=main maxtime=2-0");
    await Promise.all([site.start({ ldap: {} }), lab.verb("start", CONTROLLER, "sshd")]);
    const hosts = `define host {
        use mpi-host
        host_name ${CONTROLLER}
        _MPI_OPTIONS --site alpha --ldap ${LDAP} --vo ops
        _MPI_JOB_OPTIONS --flavour openmpi
      }
      define host {
        use mpi-host
        host_name ${BROKEN}
        _MPI_OPTIONS --ldif ${dir}/broken.ldif
      }\n`;
    writeTree(dir, {
      ...nagiosFiles(dir, hosts),
      "broken.ldif": ldifOf("1.3", { host: BROKEN, tags: [["OPENMPI"]] }),
      "home/drover.yaml": `sites: [{ name: alpha, batch: slurm, ssh: ${CONTROLLER}, node: ${lab.node} }]\n`,
    });
    const links = Object.values(EGI_NAMES).map((name) => `ln -s ${lab.drover[1]} plugins/${name}`);
    await lab.sh("ops", `cd ${dir}; mkdir plugins; ${links.join("; ")}; chown -hR labuser: .`);
  });
  afterAll(() => site?.lab.down());

  test("is OK on its own LDAP server in both versions of GLUE", async () => {
    for (const glue of ["1.3", "2"]) {
      await eventually(async () => {
        // Without --ldap, the host's own server is read.
        const { stdout } = await drover("probe", "env", "--config", "/dev/null", "-H", CONTROLLER, "--glue", glue);
        expect(stdout).toContain(`OK: ${CONTROLLER} publishes MPI-START, MPICH, OPENMPI and sane limits`);
        expect(stdout).toContain(`in GLUE ${glue} |`);
      });
    }
    expect(await site.json("probe", "env", "--site", "alpha")).toMatchObject({ status: "OK", host: CONTROLLER });
  });

  test("passes all three probes under Nagios, which sends no job to a host whose env probe fails", async () => {
    const { lab } = site;
    const env = { PATH: `${join(lab.node, "..")}:/usr/bin:/bin` };
    const nagios = lab.spawn("ops", ["/usr/sbin/nagios4", join(dir, "nagios.cfg")], { user: "labuser", env });
    await nagios.waitFor(/Successfully launched command file worker/);
    const orders = [CONTROLLER, BROKEN].map((host) => `[0] SCHEDULE_FORCED_SVC_CHECK;${host};${EGI_NAMES.env};1\n`);
    writeFileSync(join(dir, "nagios.cmd"), orders.join(""));

    for (const probe of [EGI_NAMES.simple, EGI_NAMES.complex]) {
      await eventually(() =>
        expect(service(CONTROLLER, probe)).toEqual(
          expect.objectContaining({
            current_state: "0",
            performance_data: expect.stringMatching(/^openmpi_latency=[\d.]+us openmpi_bandwidth=\d+B /),
          }),
        ),
      );
      expect(service(BROKEN, probe)).toMatchObject({ has_been_checked: "0" });
    }
    expect(service(CONTROLLER, EGI_NAMES.env)).toMatchObject({ has_been_checked: "1", current_state: "0" });
    expect(service(BROKEN, EGI_NAMES.env)).toMatchObject({
      current_state: "2",
      plugin_output: "CRITICAL: queue mpi: no MPI-START tag in sub-cluster nodes0",
    });
    expect(nagios.output()).not.toMatch(new RegExp(`SERVICE ALERT: ${CONTROLLER};[^;]+;(WARNING|CRITICAL)`));
    await eventually(async () => expect(JSON.parse((await drover("job", "list", "--json")).stdout)).toEqual([]));
    // However often Nagios has called them, each probe has sent one job.
    expect((await lab.sh(CONTROLLER, "squeue -h -t all -u labuser -o %i")).trim().split("\n")).toHaveLength(2);
  });
});

describeWith(NAGIOS, "Nagios", () => {
  test("accepts the examples beside Debian's templates", () => {
    const dir = scratchDir();
    const files = nagiosFiles(dir, example("hosts.cfg"));
    const { uid, gid } = userInfo();
    writeTree(dir, { ...files, "nagios.cfg": `${files["nagios.cfg"]}nagios_user=${uid}\nnagios_group=${gid}\n` });
    const { status, stdout } = spawnSync(findProgram("nagios4") as string, ["-v", join(dir, "nagios.cfg")], {
      encoding: "utf8",
    });
    expect(stdout).toMatch(/Checked 6 services.*Checked 8 service dependencies.*Total Warnings: 0/s);
    expect(status).toBe(0);
  });
});

describeWith([needs.program("icinga2")], "Icinga 2", () => {
  test("accepts the examples, and makes three services and two dependencies for each host", () => {
    const head = 'const PluginDir = "/usr/lib/nagios/plugins"\ninclude <itl>\n';
    const dir = scratchDir({ "icinga2.conf": head + example("icinga2.conf") + example("icinga2-hosts.conf") });
    const group = spawnSync("id", ["-gn"], { encoding: "utf8" }).stdout.trim();
    const folders = ["DataDir", "LogDir", "CacheDir", "SpoolDir", "InitRunDir", "ZonesDir"].map(
      (name) => `-D${name}=${dir}`,
    );
    const words = [
      "daemon",
      "-C",
      "-c",
      join(dir, "icinga2.conf"),
      `-DRunAsUser=${userInfo().username}`,
      `-DRunAsGroup=${group}`,
    ];
    const { status, stdout } = spawnSync(findProgram("icinga2") as string, [...words, ...folders], {
      encoding: "utf8",
    });
    expect(stdout).toContain("Instantiated 6 Services");
    expect(stdout).toContain("Instantiated 4 Dependencies");
    expect(status).toBe(0);
  });
});
