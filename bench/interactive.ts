// `drover run` beside `srun --pty`, on real Slurm: the first output, a keystroke's echo, and a flood of output.

import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Lab, labNeeds } from "../test/support/lab.ts";
import { expectNothingLeft } from "../test/support/leftovers.ts";
import { needs, REPOSITORY } from "../test/support/peers.ts";
import { eventually } from "../test/support/wait.ts";
import { relayAlone } from "./interactive/relay-alone.ts";
import { type Benchmark, type Figure, median } from "./support/benchmark.ts";

const SUBMIT_HOST = "alpha-ctl";
const FLOOD_BYTES = 200_000_000;
const FLOODS = 3;
/** For the broker to fetch and remove the job before. */
const CLEARING_MS = 3000;
/** The mark is split, so that a message which quotes the command does not hold it. */
const MARK = "printf '@%s@' ready";
const FLOOD = `${MARK}; yes $(printf %079d 0) | head -c ${FLOOD_BYTES}`;
const SCRIPTS = {
  first: MARK,
  echo: `stty raw -echo; ${MARK}; dd bs=1 count=200 status=none`,
  flood: FLOOD,
  pipe: FLOOD,
};
type Mode = keyof typeof SCRIPTS;

/** Each holds a node, and keeps one of the machine's CPUs busy. */
const BATCH_JOB = `Executable = "/usr/bin/sha256sum"; Arguments = "/dev/zero";
  HostNumber = 1; WholeNodes = true; WallTime = "30m"; PerformanceLoss = 25;`;

/** A way to start a program on a node. */
class Way {
  constructor(
    private readonly lab: Lab,
    private readonly host: string,
    private readonly words: (mode: Mode) => readonly string[],
  ) {}

  async measure(mode: Mode): Promise<number[]> {
    const argv = ["python3", "typist.py", mode, ...this.words(mode), "sh", "-c", SCRIPTS[mode]];
    const { status, stdout, stderr } = await this.lab.exec(this.host, argv, this.options);
    if (status !== 0) throw new Error(`${argv.join(" ")}: ${stderr}`);
    return stdout.split(/\s+/).filter(Boolean).map(Number);
  }

  async firstOutput(): Promise<number> {
    const [seconds] = await this.measure("first");
    if (seconds === undefined) throw new Error("there was no output within 5 s");
    return seconds;
  }

  async echoMs(): Promise<number[]> {
    return (await this.measure("echo")).map((seconds) => seconds * 1000);
  }

  async megabytesASecond(mode: "flood" | "pipe"): Promise<number> {
    const [rate = 0, bytes = 0] = await this.measure(mode);
    // What came in one read with the mark is not counted.
    if (bytes < FLOOD_BYTES - (1 << 20)) throw new Error(`only ${bytes} of ${FLOOD_BYTES} bytes have arrived`);
    return rate / 1e6;
  }

  drover(words: string): Promise<string> {
    return this.lab.sh(this.host, `${this.lab.drover.join(" ")} ${words}`, this.options);
  }

  get options() {
    return { user: "labuser", env: { DROVER_HOME: join(this.lab.share, this.host), TERM: "xterm" } } as const;
  }
}

interface Ways {
  readonly here: Way;
  readonly ssh: Way;
  readonly srun: Way;
}

/** The medians of runs that take turns, each on a site with nothing else on it. */
async function inTurns<Name extends string>(
  lab: Lab,
  rounds: number,
  runs: Record<Name, () => Promise<number | number[]>>,
) {
  const names = Object.keys(runs) as Name[];
  const values = new Map(names.map((name): [Name, number[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const name of names) {
      values.get(name)?.push(...[await runs[name]()].flat());
      await expectNothingLeft(lab, { sites: ["alpha"] });
    }
  }
  return (name: Name): number => median(values.get(name) ?? []);
}

const beside = (value: number, unit: string, peer = "srun --pty"): string => `${peer}: ${value.toPrecision(3)} ${unit}`;

async function onIdleSite(lab: Lab, { here, ssh, srun }: Ways, rounds: number): Promise<Figure[]> {
  const first = await inTurns(lab, rounds, {
    cold: () => here.drover("broker --stop").then(() => here.firstOutput()),
    here: () => here.firstOutput(),
    ssh: () => ssh.firstOutput(),
    srun: () => srun.firstOutput(),
  });
  const echo = await inTurns(lab, FLOODS, {
    here: () => here.echoMs(),
    ssh: () => ssh.echoMs(),
    srun: () => srun.echoMs(),
  });
  const rate = await inTurns(lab, FLOODS, {
    pipe: () => here.megabytesASecond("pipe"),
    ssh: () => ssh.megabytesASecond("pipe"),
    srunPipe: () => srun.megabytesASecond("pipe"),
    terminal: () => here.megabytesASecond("flood"),
    srunTerminal: () => srun.megabytesASecond("flood"),
  });
  const start = { unit: "s", remark: beside(first("srun"), "s") };
  const key = { unit: "ms", remark: beside(echo("srun"), "ms"), atMost: Number((echo("srun") + 5).toFixed(2)) };
  const piped = { unit: "MB/s", remark: beside(rate("srunPipe"), "MB/s", "srun"), atLeast: 50 };
  return [
    { label: "first output, idle site", value: first("here"), ...start, atMost: 1.5 },
    { label: "the same, over ssh", value: first("ssh"), ...start, atMost: 1.5 },
    { label: "the same, where the broker has to start first", value: first("cold"), ...start },
    { label: "a keystroke's echo", value: echo("here"), ...key },
    { label: "the same, over ssh", value: echo("ssh"), ...key },
    { label: "output into a pipe", value: rate("pipe"), ...piped },
    { label: "the same, over ssh", value: rate("ssh"), ...piped },
    {
      label: "output on a terminal",
      value: rate("terminal"),
      unit: "MB/s",
      atLeast: 50,
      remark: beside(rate("srunTerminal"), "MB/s"),
    },
  ];
}

async function onFullSite({ here, srun }: Ways, rounds: number): Promise<Figure[]> {
  const ids = [await here.drover("job submit batch.jdl"), await here.drover("job submit batch.jdl")];
  await eventually(async () => {
    const jobs: { state: string }[] = JSON.parse(await here.drover("job list --json"));
    if (jobs.filter(({ state }) => state === "running").length < ids.length)
      throw new Error("the site is not full yet");
  });
  const [waited] = await srun.measure("first");
  if (waited !== undefined) throw new Error("srun has started, so the site is not full");
  const times: number[] = [];
  const followers: number[] = [];
  while (times.length < rounds) {
    await pause(CLEARING_MS);
    times.push(await here.firstOutput());
    followers.push(await here.firstOutput());
  }
  const echo = median(await here.echoMs());
  for (const id of ids) await here.drover(`job cancel ${id}`);
  return [
    { label: "first output, full site", value: median(times), unit: "s", remark: "srun --pty: none in 5 s", atMost: 1 },
    { label: "the same, straight after another", value: median(followers), unit: "s", atMost: 1 },
    { label: "a keystroke's echo there", value: echo, unit: "ms" },
  ];
}

export const interactive: Benchmark = {
  name: "interactive",
  rounds: 7,
  describe: (rounds) => `medians of ${rounds} starts, ${FLOODS * 200} keystrokes, and ${FLOODS} floods of 200 MB`,
  needs: () => [...labNeeds(), needs.file("/usr/bin/python3")],
  async measure(run) {
    const alone = await relayAlone(run);
    const lab = await Lab.up({ sites: ["alpha"] });
    run.closers.add(() => lab.down());
    copyFileSync(join(REPOSITORY, "bench/interactive/typist.py"), join(lab.share, "typist.py"));
    writeFileSync(join(lab.share, "batch.jdl"), BATCH_JOB);
    const droverRun = () => [...lab.drover, "run", "--"];
    const ways = {
      here: new Way(lab, SUBMIT_HOST, droverRun),
      ssh: new Way(lab, "ops", droverRun),
      srun: new Way(lab, SUBMIT_HOST, (mode) => (mode === "pipe" ? ["srun"] : ["srun", "--pty"])),
    };
    await lab.verb("start", SUBMIT_HOST, "sshd");
    const input = JSON.stringify({ sites: [{ name: "alpha", batch: "slurm", ssh: SUBMIT_HOST, node: lab.node }] });
    await lab.sh("ops", 'mkdir "$DROVER_HOME"; cat >"$DROVER_HOME/drover.yaml"', { ...ways.ssh.options, input });
    await ways.ssh.drover("run -- true");

    const idle = await onIdleSite(lab, ways, run.rounds);
    await ways.ssh.drover("broker --stop");
    const full = await onFullSite(ways, run.rounds);
    await ways.here.drover("broker --stop");
    await expectNothingLeft(lab, { sites: ["alpha"], brokerIsGone: true });
    return [...idle, ...full, ...alone];
  },
};
