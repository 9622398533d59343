// The real client, broker's side and runner's side, on wires that break in the middle of anything.

import { Duplex, Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { noise, Watcher } from "../../../test/support/console.ts";
import { ManualClock } from "../../../test/support/manual-clock.ts";
import { eventually } from "../../../test/support/wait.ts";
import { type Clock, systemClock } from "../../base/clock.ts";
import { silentLog } from "../../base/log.ts";
import type { ConsoleOptions, Dial } from "../../client/console.ts";
import type { JobSummary, Owner } from "../../contracts/broker.ts";
import { CONSOLE_LIMITS, encodeMessage, encodePiece } from "../../contracts/console-frames.ts";
import { ConsoleService } from "../../runner/console/service.ts";
import type { BrokerContext } from "../lifecycle/context.ts";
import type { Attempt, Job } from "../lifecycle/job.ts";
import { NoChannel } from "../sites/relay/channels.ts";
import { CONSOLES_AN_OWNER, Consoles } from "./consoles.ts";

const ANN: Owner = { key: "ann", name: "ann", account: null, runsBroker: true };

/** Two ends. It breaks once it has carried so many bytes, and a stream of bytes does so within a chunk. */
function wire(objectMode: boolean, budget: number): [Duplex, Duplex] {
  let left = budget;
  const end = (other: () => Duplex): Duplex =>
    new Duplex({
      objectMode,
      read() {},
      write(chunk: Buffer, _, done) {
        setImmediate(() => {
          if (chunk.length <= left) other().push(chunk);
          else if (!objectMode && left > 0) other().push(chunk.subarray(0, left));
          left -= chunk.length;
          if (left < 0) setImmediate(() => other().destroy());
          done();
        });
      },
      final(done) {
        if (left >= 0) other().push(null);
        done();
      },
      destroy(_, done) {
        if (!other().writableEnded || !this.writableFinished) setImmediate(() => other().destroy());
        done(null);
      },
    });
  const ends: [Duplex, Duplex] = [end(() => ends[1]), end(() => ends[0])];
  return ends;
}

class Runner {
  isHeld = false;
  isOver = false;
  hasEnd = false;
  readonly input: Uint8Array[] = [];
  readonly service = new ConsoleService({
    clock: systemClock,
    windowBytes: CONSOLE_LIMITS.pipeWindowBytes,
    onHold: (isHeld) => {
      this.isHeld = isHeld;
    },
    ...{ onPresence() {}, onInput() {}, onResize() {}, onSignal() {} },
  });

  /** Like `cat`, if it echoes. */
  read(echoes = false): void {
    this.service.input.feed({
      write: async (bytes) => {
        this.input.push(bytes);
        if (echoes) this.service.write("stdout", Buffer.from(bytes));
      },
      end: async () => {
        this.hasEnd = true;
      },
    });
  }

  print(text: string): void {
    this.service.write("stdout", Buffer.from(text));
  }
}

class Stand {
  budget = (): number => Number.POSITIVE_INFINITY;
  /** While it is set, no client gets through. */
  isDown = false;
  blockedBy: string | undefined;
  cuts = 0;
  readonly consoles: Consoles;
  private job = {
    id: "job123",
    owner: ANN,
    state: "waiting",
    reason: null,
    retries: { deep: 1 },
    attempts: [] as Attempt[],
  } as unknown as Job;
  private readonly runners: Runner[] = [];
  private readonly kept = new Map<number, Buffer[]>();
  private readonly listeners = new Set<(job: Job) => void>();
  private readonly sockets = new Set<Duplex>();

  constructor(clock: Clock = systemClock, terminal = false) {
    const book = {
      get: () => this.job,
      order: async () => ({ spec: { payload: { console: { terminal, label: "none" } } } }),
      listen: (listener: (job: Job) => void) => {
        this.listeners.add(listener);
        return () => this.listeners.delete(listener);
      },
    };
    const read = (_: Job, { number }: Attempt) => this.kept.get(number) && Readable.from(this.kept.get(number) ?? []);
    const channels = { open: async (_site: string, _owner: Owner, id: string) => this.channelTo(id) };
    const context = { book, clock, channels, results: { read }, log: silentLog } as unknown as BrokerContext;
    const summarise = ({ state, reason }: Job) => ({ state, reason, site: "alpha" }) as JobSummary;
    this.consoles = new Consoles(context, { find: async () => this.job, summarise, hurry() {} });
    onTestFinished(() => this.consoles.close());
  }

  start(): Runner {
    const attempt = { number: this.runners.push(new Runner()), site: "alpha", claimed: true, endedAt: null } as Attempt;
    this.change({ state: "running", attempts: [...this.job.attempts, attempt] });
    return this.runners[attempt.number - 1];
  }

  /** With null it fails, and is retried. `isKilled`: it leaves nothing. */
  async end(exitCode: number | null, isKilled = false): Promise<void> {
    const number = this.runners.length;
    const runner = this.runners[number - 1];
    await runner.service.awaitReader(20);
    if (!isKilled) this.kept.set(number, [...runner.service.remainder()]);
    runner.isOver = true;
    runner.service.finish(exitCode);
    const verdict = { outcome: exitCode === null ? "deep" : "exited", reason: "a node failed" } as const;
    const attempts = this.job.attempts.map((each) =>
      each.number === number ? { ...each, endedAt: 1, verdict } : each,
    );
    this.change({ attempts, state: exitCode === null ? "waiting" : "done", exitCode });
  }

  attach(options: Partial<ConsoleOptions> = {}): Watcher {
    const watcher = new Watcher({ dial: this.dial, ...options });
    onTestFinished(() => watcher.console.detach());
    return watcher;
  }

  cutClients(): void {
    this.isDown = true;
    for (const socket of this.sockets) socket.destroy();
  }

  /** The client's end. */
  connect(resumes?: number): Duplex {
    const [near, far] = wire(true, this.budget());
    this.sockets.add(far);
    void this.consoles.attach(ANN, this.job.id, far, resumes);
    return near;
  }

  readonly dial: Dial = async (events, query) => {
    if (this.isDown) return void events.onClose("down");
    const socket = this.connect(Number(query.split("=")[1]) || undefined);
    socket.on("data", events.onFrame).on("end", () => socket.end());
    socket.on("close", () => {
      this.cuts++;
      events.onClose("cut");
    });
    return { send: (frame) => socket.writable && socket.write(frame), close: () => socket.end() };
  };

  private channelTo(id: string): Duplex {
    const runner = this.runners[Number(id.split("-")[1]) - 1];
    if (this.blockedBy) throw new NoChannel(this.blockedBy, "blocked");
    if (runner.isOver) throw new NoChannel("it is over", "over");
    const [near, far] = wire(false, this.budget());
    runner.service.accept(far.on("close", () => this.cuts++));
    return near;
  }

  private change(change: Partial<Job>): void {
    this.job = { ...this.job, ...change };
    for (const listener of this.listeners) listener(this.job);
  }
}

const kindsOf = (frames: Buffer[]) => frames.map((frame) => JSON.parse(Buffer.from(frame).subarray(1).toString()).kind);

test.for([1, 2, 3])("links that break all the time lose and repeat no byte either way (seed %i)", async (seed) => {
  const stand = new Stand();
  const chance = noise(4000, seed);
  let draws = 0;
  stand.budget = () => chance.readUInt32LE((4 * draws++) % 4000) % 2_000_000;
  const data = noise(3_000_000, seed);
  const runner = stand.start();
  runner.read(true);
  const watcher = stand.attach();
  for (let at = 0; at < data.length; ) {
    const size = 1 + ((chance[at % 4000] * 131) % 40_000);
    await watcher.console.write(data.subarray(at, at + size));
    at += size;
  }
  watcher.console.endInput();
  await eventually(() => expect(runner.hasEnd).toBe(true));
  await stand.end(7);
  expect(await watcher.console.outcome).toMatchObject({ state: "done", exitCode: 7 });
  expect(Buffer.concat(runner.input).equals(data)).toBe(true);
  expect(watcher.bytes().equals(data)).toBe(true);
  expect(stand.cuts).toBeGreaterThan(3);
  expect(watcher.notices).toEqual([]);
});

test("a job is held once the spool is full, and by a slow reader sooner", async () => {
  const stand = new Stand();
  const runner = stand.start();
  const data = noise(CONSOLE_LIMITS.spoolBytes);
  runner.service.write("stdout", data.subarray(1));
  expect(runner.isHeld).toBe(false);
  runner.service.write("stderr", data.subarray(0, 1));
  expect(runner.isHeld).toBe(true);

  let read = (): void => {};
  const reading = new Promise<void>((resolve) => {
    read = resolve;
  });
  const watcher = stand.attach({ onOutput: () => reading });
  await eventually(() => expect(watcher.bytes("stderr")).toHaveLength(1));
  expect(runner.isHeld).toBe(true);
  read();
  await eventually(() => expect(runner.isHeld).toBe(false));
  runner.service.write("stdout", data.subarray(0, CONSOLE_LIMITS.pipeWindowBytes));
  expect(runner.isHeld).toBe(true);
  expect(watcher.bytes().equals(data.subarray(1))).toBe(true);
});

test("input that the job does not read makes the writer wait", async () => {
  const stand = new Stand();
  const runner = stand.start();
  const watcher = stand.attach();
  let hasRoom = false;
  const written = watcher.console.write(noise(3 * CONSOLE_LIMITS.inputBytes)).then(() => {
    hasRoom = true;
  });
  runner.print("busy");
  await watcher.sees(/busy/);
  expect(hasRoom).toBe(false);
  runner.read();
  await written;
  await eventually(() => expect(Buffer.concat(runner.input)).toHaveLength(3 * CONSOLE_LIMITS.inputBytes));
});

test("the next console goes on where the last one has left, also after the end", async () => {
  const stand = new Stand();
  const runner = stand.start();
  runner.print("one ");
  const first = stand.attach();
  await first.sees(/one/);
  first.console.detach();
  await eventually(() => expect(runner.service.hasUnread(1)).toBe(false));
  runner.print("two ");
  const second = stand.attach();
  await second.sees(/^two $/);
  second.console.detach();
  await eventually(() => expect(runner.service.hasUnread(1)).toBe(false));
  await eventually(() => expect(stand.cuts).toBe(4));
  runner.print("three");
  await stand.end(0);
  const [late, recalling] = [stand.attach(), stand.attach({ recall: true })];
  expect(await late.console.outcome).toMatchObject({ exitCode: 0 });
  await recalling.console.outcome;
  expect([first, second, late, recalling].map((each) => each.text())).toEqual([
    "one ",
    "two ",
    "three",
    "one two three",
  ]);
});

test("a second console replaces the first, also one that is cut off and comes back", async () => {
  const stand = new Stand();
  stand.start();
  const first = stand.attach();
  await first.isLinked();
  let isAway = false;
  const dial: Dial = async (events, query) => (isAway ? void events.onClose("away") : stand.dial(events, query));
  const second = stand.attach({ dial });
  expect(await first.console.outcome).toEqual({ kind: "replaced" });
  await second.isLinked();
  isAway = true;
  stand.cutClients();
  stand.isDown = false;
  const third = stand.attach();
  await third.isLinked();
  isAway = false;
  expect(await second.console.outcome).toEqual({ kind: "replaced" });
  expect(third.links).toEqual([null]);
});

test("a retry gets a pipe's input again, and a client that was away misses neither attempt's output", async () => {
  const stand = new Stand();
  const watcher = stand.attach();
  watcher.type("3\n");
  watcher.console.endInput();
  const first = stand.start();
  first.read();
  await eventually(() => expect(first.hasEnd).toBe(true));
  stand.cutClients();
  first.print("first ");
  await stand.end(null);
  const second = stand.start();
  second.read(true);
  stand.isDown = false;
  await eventually(() => expect(second.hasEnd).toBe(true));
  await stand.end(0);
  await watcher.console.outcome;
  expect(watcher.text()).toBe("first 3\n");
  expect(watcher.notices).toEqual(["attempt 1 at alpha has failed: a node failed"]);
});

test.for([
  [true, 10, []],
  [false, CONSOLE_LIMITS.inputBytes + 1, ["attempt 2 does not get the first 1048577 bytes of the input again"]],
] as const)(
  "a retry gets neither what was typed nor a long input again (terminal: %s)",
  async ([terminal, bytes, told]) => {
    const stand = new Stand(systemClock, terminal);
    const watcher = stand.attach();
    stand.start().read(true);
    void watcher.console.write(noise(bytes));
    await eventually(() => expect(watcher.bytes()).toHaveLength(bytes));
    await stand.end(null);
    const second = stand.start();
    second.read();
    watcher.type("new");
    await eventually(() => expect(Buffer.concat(second.input).toString()).toBe("new"));
    expect(watcher.notices.slice(1)).toEqual(told);
  },
);

test("a node that cannot dial out is named, and its output comes at the end", async () => {
  const stand = new Stand();
  stand.blockedBy = "n1 cannot reach the relay";
  stand.start().print("all the same");
  const watcher = stand.attach();
  await eventually(() => expect(watcher.links).toEqual(["n1 cannot reach the relay"]));
  expect(watcher.console.signal("SIGINT")).toBe(false);
  await stand.end(0);
  await watcher.console.outcome;
  expect(watcher.text()).toBe("all the same");
});

test("output that went with a killed runner is said to be gone", async () => {
  const stand = new Stand();
  stand.start().print("lost");
  await stand.end(137, true);
  const watcher = stand.attach();
  expect(await watcher.console.outcome).toMatchObject({ exitCode: 137 });
  expect(watcher.notices).toEqual([expect.stringContaining("what no console had read is gone")]);
});

test.for([Buffer.from("\0{"), encodeMessage({ kind: "resize", rows: 0, columns: 1 }), "text"])(
  "a client that speaks another protocol is refused (%#)",
  async (frame) => {
    const socket = new Stand().connect();
    socket.write(frame);
    expect(kindsOf(await socket.toArray())).toContain("refused");
  },
);

test("input beyond the window, or with a gap, never reaches the job", async () => {
  const stand = new Stand();
  const runner = stand.start();
  const socket = stand.connect();
  const frames: Buffer[] = [];
  socket.on("data", (frame) => frames.push(frame));
  const piece = (offset: number) => encodePiece({ stream: "stdin", offset, bytes: noise(CONSOLE_LIMITS.chunkBytes) });
  for (const [link, offsets] of [[5], [0, 1, 2, 3, 4]].entries()) {
    await eventually(() => expect(kindsOf(frames).filter((kind) => kind === "link")).toHaveLength(link + 1));
    const hello = { link: link + 1, client: "somebody", output: null, recall: false, input: 0 };
    socket.write(encodeMessage({ kind: "hello", ...hello }));
    for (const offset of offsets) socket.write(piece(offset * CONSOLE_LIMITS.chunkBytes));
  }
  await eventually(() => expect(stand.cuts).toBe(2));
  runner.read();
  await eventually(() => expect(Buffer.concat(runner.input)).toHaveLength(CONSOLE_LIMITS.inputBytes));
});

test("a silent client is cut off, and an owner's consoles are limited", async () => {
  const clock = new ManualClock();
  const stand = new Stand(clock);
  const sockets = Array.from({ length: CONSOLES_AN_OWNER }, () => stand.connect().resume());
  expect(kindsOf(await stand.connect().toArray())).toEqual(["refused"]);
  await clock.advance(30_000);
  expect(sockets[0].destroyed).toBe(false);
  await clock.advance(2000);
  await eventually(() => expect(sockets.every((socket) => socket.destroyed)).toBe(true));
  const watcher = stand.attach();
  await eventually(() => expect(watcher.status?.state).toBe("waiting"));
});
