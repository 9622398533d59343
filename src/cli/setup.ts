// `drover init`, `enroll` and `doctor`.

import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { InputError } from "../base/errors.ts";
import { droverHome, isRoot, userName } from "../base/home.ts";
import { compressHostlist, expandHostlist } from "../base/hostlist.ts";
import type { JoinMethod } from "../contracts/join.ts";
import { configFileOf, JSON_FLAG } from "./options.ts";
import { type JsonOption, report, table } from "./output.ts";

interface EnrollFlags extends JsonOption {
  readonly out: string;
  readonly image?: boolean;
  readonly join?: JoinMethod;
  readonly replace?: boolean;
}

export function registerSetup(program: Command): void {
  program
    .command("init")
    .description("prepare DROVER_HOME for a head: authority, configuration and bus")
    .requiredOption("--site <name>", "the site's name")
    .requiredOption("--address <host>", "the name or address at which nodes reach this machine")
    .option("--user <name>", "the account that will run the head, for the sudo rule (default: this one)")
    .option(...JSON_FLAG)
    .action(init);
  program
    .command("enroll")
    .description("make the DROVER_HOME of each node's agent, or one for a shared image")
    .argument("[hostlist]", "the nodes, as the batch system names them")
    .requiredOption("--out <dir>", "where the homes go")
    .option("--image", "one home for a shared image; each node joins at boot")
    .addOption(
      new Option("--join <method>", "how an image's nodes prove themselves (default: munge, if installed)").choices([
        "munge",
        "token",
      ]),
    )
    .option("--replace", "earlier images can no longer join")
    .option(...JSON_FLAG)
    .action(enroll);
  program
    .command("doctor")
    .description("say what is missing or misconfigured")
    .option(...JSON_FLAG)
    .action(doctor);
}

async function init(
  flags: JsonOption & { site: string; address: string; user?: string },
  command: Command,
): Promise<void> {
  const [{ initHead }, { detectBatchKind }, { sudoInstructions }, { pbsInstructions }] = await Promise.all([
    import("../roles/init.ts"),
    import("../batch/open.ts"),
    import("../batch/slurm/helper.ts"),
    import("../batch/pbs/privilege.ts"),
  ]);
  const home = droverHome();
  const { site, address } = flags;
  const { config, configKept } = await initHead(home, configFileOf(command), { site, address }, Date.now());
  const user = flags.user ?? (isRoot() ? "drover" : userName());
  const isPbs = (config.batch ?? detectBatchKind()) === "pbs";
  const sudo = (isPbs ? pbsInstructions : sudoInstructions)(user, config.repair.helper);
  const where = isPbs ? " on the PBS server's host" : "";
  const ownership = isRoot()
    ? [`A head that runs as root${where} needs nothing more.`, `To run it as ${user} instead: chown -R ${user} ${home}`]
    : [];
  report(flags, { home, site, address, config: config.path, sudo }, () => [
    `${home} is set up for the head of ${site}.`,
    `${configKept ? "Kept" : "Wrote"} ${config.path}.`,
    "",
    "Next:",
    "  drover enroll 'n[01-16]' --out DIR    then copy DIR/NODE to each node as its DROVER_HOME",
    "  drover head                           here",
    "  drover agent                          on each node",
    "  drover doctor                         anywhere, to see what is missing",
    "",
    ...ownership,
    ...sudo,
  ]);
}

async function enroll(hostlist: string | undefined, flags: EnrollFlags, command: Command): Promise<void> {
  if ((hostlist === undefined) !== (flags.image === true)) throw new InputError("give either a hostlist or --image");
  if (!flags.image && (flags.join || flags.replace)) throw new InputError("--join and --replace go with --image");
  const { enrollImage, enrollNodes } = await import("../roles/enroll.ts");
  const options = { home: droverHome(), configFile: configFileOf(command), out: resolve(flags.out), now: Date.now() };
  if (hostlist === undefined) {
    const method = await enrollImage(options, flags.join, flags.replace === true);
    report(flags, { home: options.out, join: method }, () => [
      `${options.out} is a DROVER_HOME for a shared image. Each node joins at boot, by ${method}.`,
    ]);
    return;
  }
  const nodes = expandHostlist(hostlist);
  report(flags, await enrollNodes(options, nodes), () => [
    `Enrolled ${compressHostlist(nodes)}. Copy ${options.out}/NODE to each node as its DROVER_HOME, and run \`drover agent\` there.`,
  ]);
}

async function doctor(flags: JsonOption, command: Command): Promise<void> {
  const { examine } = await import("../roles/doctor.ts");
  const findings = await examine(droverHome(), configFileOf(command), Date.now());
  const ok = findings.every(({ status }) => status !== "critical");
  report(flags, { ok, findings }, () => table(findings.map(({ id, status, message }) => [status, id, message])));
  if (!ok) process.exitCode = 1;
}
