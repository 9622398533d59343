// A lab of real Slurm hosts (test/lab) for one suite, with the built `drover` copied where every host can run it.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describeFailure, runCommand } from "../../src/base/command.ts";
import { needs, REPOSITORY } from "./peers.ts";
import { eventually } from "./wait.ts";

const SCRIPT = join(REPOSITORY, "test/lab/lab");
const PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const PROGRAMS = ["slurmctld", "slurmd", "sinfo", "munged", "mpicc.openmpi", "mpicc.mpich", "ip", "sudo", "sshd"];
const RUNTIME_MODULES = ["libsql", "@libsql", "@neon-rs", "detect-libc"];
const RUNTIME_FILES = [
  "dist",
  "package.json",
  "libexec",
  "python",
  ...RUNTIME_MODULES.map((name) => `node_modules/${name}`),
];
const TIMEOUT_MS = 110_000;
const PIPE_GRACE_MS = 250;

export interface LabOptions {
  /** Default: both. */
  readonly sites?: readonly ("alpha" | "beta")[];
  /** Of each site. Default: 2. */
  readonly nodes?: 2 | 3 | 4;
  readonly accounting?: boolean;
  /** Lines appended to slurm.conf. */
  readonly slurmConf?: string;
}

export interface RunOptions {
  /** Default: root. */
  readonly user?: "labuser" | "labuser2";
  /** Added to a bare environment: nothing of the test's own is passed on. */
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string;
}

export interface Outcome {
  readonly status: number;
  readonly stdout: string;
  readonly stderr: string;
}

export function labNeeds(): (string | undefined)[] {
  return [needs.root(), ...PROGRAMS.map(needs.program)];
}

export class Lab {
  /** Writable by every user on every host, and the working directory of commands. */
  readonly share: string;
  /** The copy of the package, owned by root. */
  readonly packageDir: string;
  /** A Node that every host and user can run. */
  readonly node: string;
  /** The words that run `drover` on any host. */
  readonly drover: readonly string[];
  /** What root runs on a host to have the lab reboot it or shut it down. Slurm's RebootProgram is the first. */
  readonly askReboot: string;
  readonly askShutdown: string;

  private constructor(readonly dir: string) {
    const node = realpathSync(process.execPath);
    this.share = join(dir, "share");
    this.packageDir = join(dir, "drover");
    this.node = node.startsWith("/usr/bin/") ? node : join(dir, "bin/node");
    this.drover = [this.node, join(this.packageDir, "dist/drover.js")];
    this.askReboot = join(dir, "bin/ask-reboot");
    this.askShutdown = join(dir, "bin/ask-shutdown");
  }

  static async up(options: LabOptions = {}): Promise<Lab> {
    // Not under TMPDIR: the path must be short, and open to the lab's users.
    const lab = new Lab(mkdtempSync("/tmp/lab-"));
    const settings = {
      LAB_SITES: options.sites?.join(" "),
      LAB_NODES: options.nodes?.toString(),
      LAB_ACCT: options.accounting ? "1" : "0",
      LAB_SLURM_EXTRA: options.slurmConf,
      LAB_SLURM_PREFIX: process.env.LAB_SLURM_PREFIX,
      LAB_PRIVATE_TMP: process.env.LAB_PRIVATE_TMP,
    };
    try {
      stdoutOf("lab up", await lab.run(["up"], settings));
      lab.copyPackage();
    } catch (error) {
      await lab.down();
      throw error;
    }
    return lab;
  }

  /** Throws only if the command cannot be started, is killed or does not end. */
  exec(host: string, argv: readonly string[], options: RunOptions = {}): Promise<Outcome> {
    return this.run(execWords(host, argv, options), {}, options.input);
  }

  /** The words that run a command on a host, as a site's `exec:` wants them. */
  prefix(host: string, options: Omit<RunOptions, "input"> = {}): string[] {
    return ["env", "-i", `PATH=${PATH}`, `LAB_DIR=${this.dir}`, SCRIPT, ...execWords(host, [], options)];
  }

  /** Runs a bash script and gives its standard output. Throws if any command in it fails. */
  async sh(host: string, script: string, options: RunOptions = {}): Promise<string> {
    return stdoutOf(`${host}: ${script}`, await this.exec(host, ["bash", "-eo", "pipefail", "-c", script], options));
  }

  /** Starts a process that runs until it is signalled, its host is powered off or the lab goes down. */
  spawn(host: string, argv: readonly string[], options: Omit<RunOptions, "input"> = {}): Daemon {
    const announced = ["sh", "-c", 'echo >&3; exec "$@" 3>&-', "sh", ...argv];
    const child = spawn(SCRIPT, execWords(host, announced, options), {
      cwd: this.share,
      env: { PATH, LAB_DIR: this.dir },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
    });
    return new Daemon(child);
  }

  /** Starts a daemon now and at each boot of the host. The verbs `stop` and `start` know it by `name`. */
  async startAtBoot(host: string, name: string, argv: readonly string[]): Promise<void> {
    await this.verb("at-boot", host, name, ...argv);
    await this.verb("start", host, name);
  }

  /** What a daemon of the lab has printed, over all boots of its host. */
  logOf(host: string, daemon: string): string {
    const path = join(this.dir, "log", `${host}.${daemon}.log`);
    return existsSync(path) ? readFileSync(path, "utf8") : "";
  }

  /** Its processes stop and its network goes silent, until its power is cut. */
  async freeze(host: string): Promise<void> {
    await this.verb("freeze", host);
  }

  /** What the host does from now on when it is told to reboot. `hang` freezes it. */
  async onReboot(host: string, behaviour: "boot" | "hang" | "ignore"): Promise<void> {
    await this.verb("on-reboot", host, behaviour);
  }

  /** Those that have booted, `ops` and the controllers included. */
  hosts(): string[] {
    return readdirSync(join(this.dir, "log")).flatMap((name) => /^([\w-]+)\.init\.log$/.exec(name)?.[1] ?? []);
  }

  async isOn(host: string): Promise<boolean> {
    return (await this.verb("power", host, "status")).trim() === "on";
  }

  /** How often the host has booted, the first time included. */
  boots(host: string): number {
    return this.logOf(host, "init").match(/^booted /gm)?.length ?? 0;
  }

  /** Any verb of test/lab/lab, such as `verb("cut", "alpha1")`. Throws if it fails. */
  async verb(...words: string[]): Promise<string> {
    return stdoutOf(`lab ${words.join(" ")}`, await this.run(words));
  }

  async down(): Promise<void> {
    await this.verb("down");
  }

  private async run(words: readonly string[], settings: NodeJS.ProcessEnv = {}, input?: string): Promise<Outcome> {
    const result = await runCommand([SCRIPT, ...words], {
      cwd: existsSync(this.share) ? this.share : "/",
      env: { PATH, LAB_DIR: this.dir, ...settings },
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: 64 << 20,
      input,
    });
    if (result.kind !== "exited") throw new Error(describeFailure(`lab ${words.join(" ")}`, result));
    return { status: result.status, stdout: result.stdout, stderr: result.stderr };
  }

  private copyPackage() {
    mkdirSync(this.packageDir);
    const present = RUNTIME_FILES.filter((path) => existsSync(join(REPOSITORY, path)));
    execFileSync("cp", ["-RL", "--parents", ...present, this.packageDir], { cwd: REPOSITORY });
    if (!existsSync(this.node)) cpSync(process.execPath, this.node, { dereference: true });
    execFileSync("chmod", ["-R", "u=rwX,go=rX", this.packageDir, join(this.dir, "bin")]);
  }
}

export class Daemon {
  /** Resolves when the process itself has ended, even if its children live on. */
  readonly exited: Promise<{ status: number | null; signal: NodeJS.Signals | null }>;
  private readonly started: Promise<unknown>;
  private text = "";
  private ended = false;

  /** `wrapper` is nsenter, which stays outside the host. Its only child is the process. */
  constructor(private readonly wrapper: ChildProcess) {
    for (const stream of [wrapper.stdout, wrapper.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => {
        this.text += text;
      });
    }
    this.exited = new Promise((resolve) => {
      wrapper.once("exit", (status, signal) => {
        const finish = () => {
          this.ended = true;
          resolve({ status, signal });
        };
        wrapper.once("close", finish);
        setTimeout(finish, PIPE_GRACE_MS);
      });
    });
    this.started = Promise.race([this.exited, new Promise((resolve) => wrapper.stdio[3]?.once("data", resolve))]);
  }

  /** Standard output and standard error so far. */
  output(): string {
    return this.text;
  }

  async waitFor(pattern: RegExp, timeoutMs?: number): Promise<RegExpMatchArray> {
    const failure = () => new Error(`no ${pattern} in the output:\n${this.text}`);
    const match = await eventually(() => {
      const found = this.text.match(pattern);
      if (!found && !this.ended) throw failure();
      return found;
    }, timeoutMs);
    if (!match) throw failure();
    return match;
  }

  /** Reaches the process alone, not its children. Does nothing once it has ended. */
  async signal(signal: NodeJS.Signals): Promise<void> {
    await this.started;
    if (this.wrapper.exitCode !== null || this.wrapper.signalCode !== null) return;
    await runCommand(["pkill", "--signal", signal, "--parent", String(this.wrapper.pid)], { timeoutMs: TIMEOUT_MS });
    // nsenter stops itself when its child stops.
    if (signal === "SIGCONT" || signal === "SIGKILL") this.wrapper.kill("SIGCONT");
  }
}

function execWords(host: string, argv: readonly string[], { user, env = {} }: RunOptions): string[] {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return ["exec", ...(user ? ["-u", user] : []), host, "env", ...variables, ...argv];
}

function stdoutOf(what: string, { status, stdout, stderr }: Outcome): string {
  if (status !== 0) throw new Error(`${what}\nexited with status ${status}\n${stdout}${stderr}`);
  return stdout;
}
