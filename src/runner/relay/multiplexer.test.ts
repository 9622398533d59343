import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type Duplex, PassThrough, Transform } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ManualClock, settle } from "../../../test/support/manual-clock.ts";
import { WINDOW_BYTES } from "./channel.ts";
import { FRAME, frameHeader, MAX_DATA_BYTES } from "./frames.ts";
import { BEAT_MS, ChannelRefused, type ChannelRequest, MAX_CHANNELS, Multiplexer, WireLost } from "./multiplexer.ts";

const never = () => new AbortController().signal;

/** Passes bytes on in pieces of the given size, or swallows them. */
class Cable extends Transform {
  isCut = false;

  constructor(private readonly pieceBytes: number) {
    super();
  }

  override _transform(chunk: Buffer, _: BufferEncoding, done: () => void) {
    for (let at = 0; at < chunk.length && !this.isCut; at += this.pieceBytes) {
      this.push(chunk.subarray(at, at + this.pieceBytes));
    }
    setImmediate(done);
  }
}

function pair(pieceBytes = 65_536) {
  const clock = new ManualClock();
  const [there, back] = [new Cable(pieceBytes), new Cable(pieceBytes)];
  const requests = new PassThrough({ objectMode: true });
  const near = new Multiplexer({ input: back, output: there }, clock);
  const far = new Multiplexer({ input: there, output: back }, clock, (request) => requests.write(request));
  const incoming = requests[Symbol.asyncIterator]();
  const nextRequest = async (): Promise<ChannelRequest> => (await incoming.next()).value;
  const channel = async (): Promise<[Duplex, Duplex]> => {
    const opening = near.open("any", never());
    const accepted = (await nextRequest()).accept();
    return [await opening, accepted];
  };
  return { clock, near, far, back, nextRequest, channel };
}

/** Unlike `buffer`, it leaves the other direction open. */
async function readToEnd(channel: Duplex): Promise<Buffer> {
  const chunks: Buffer[] = [];
  await once(
    channel.on("data", (chunk) => chunks.push(chunk)),
    "end",
  );
  return Buffer.concat(chunks);
}

test("each channel's bytes arrive whole and in order, both ways, however the wire cuts them", async () => {
  const writes = fc.array(fc.nat(3000), { maxLength: 6 });
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 40 }),
    fc.array(fc.tuple(writes, writes), { minLength: 1, maxLength: 4 }),
    async (pieceBytes, plans) => {
      const { channel } = pair(pieceBytes);
      const carry = async (from: Duplex, to: Duplex, sizes: number[]) => {
        const chunks = sizes.map((size) => randomBytes(size));
        for (const chunk of chunks) from.write(chunk);
        from.end();
        expect((await readToEnd(to)).equals(Buffer.concat(chunks))).toBe(true);
      };
      const ends: [Duplex, Duplex][] = [];
      for (const _ of plans) ends.push(await channel());
      await Promise.all(ends.flatMap(([a, b], index) => [carry(a, b, plans[index][0]), carry(b, a, plans[index][1])]));
    },
  );
  await fc.assert(property, { seed: 10, numRuns: 30 });
});

test("a reader that stops holds up its own writer within the window, and no other channel", async () => {
  const { channel } = pair();
  const [[writer, stalled], [a, b]] = [await channel(), await channel()];
  const flood = randomBytes(3 * WINDOW_BYTES);
  writer.end(flood);
  while (stalled.readableLength < WINDOW_BYTES) await settle();
  a.end("keystroke");
  expect(String(await readToEnd(b))).toBe("keystroke");
  expect(stalled.readableLength).toBe(WINDOW_BYTES);
  expect(writer.writableFinished).toBe(false);
  expect((await buffer(stalled)).equals(flood)).toBe(true);
});

test("a keystroke overtakes most of another channel's flood", async () => {
  const { channel } = pair();
  const [[writer, reader], [a, b]] = [await channel(), await channel()];
  let flooded = 0;
  reader.on("data", (chunk) => {
    flooded += chunk.length;
  });
  writer.write(Buffer.alloc(WINDOW_BYTES));
  a.write("k");
  await once(b, "data");
  expect(flooded).toBeLessThanOrEqual(2 * MAX_DATA_BYTES);
});

test("a break is not an end, but what had arrived is still read", async () => {
  const { channel, near, far } = pair();
  const [[cutOff, cutOffFar], [ended, endedFar]] = [await channel(), await channel()];
  cutOffFar.write("half a");
  endedFar.end("all of it");
  await Promise.all([far.finish(), near.closed.then(() => far.close())]);
  const read: string[] = [];
  await expect(async () => {
    for await (const chunk of cutOff) read.push(String(chunk));
  }).rejects.toThrow("Premature close");
  expect(read).toEqual(["half a"]);
  expect(String(await buffer(ended))).toBe("all of it");
});

test("a channel that is destroyed closes on the other side, also where nobody reads it", async () => {
  const { channel, clock } = pair();
  const [a, b] = await channel();
  const stuck = new Promise((resolve) => b.write(Buffer.alloc(2 * WINDOW_BYTES), resolve));
  a.write("unread");
  await once(b, "readable");
  a.destroy();
  await stuck;
  await clock.advance(1000);
  expect([b.destroyed, b.readableEnded]).toEqual([true, false]);
});

test("a request can wait, be refused, or be withdrawn", async () => {
  const { near, nextRequest } = pair();
  const reasons: string[] = [];
  const refused = near.open("first", never(), (reason) => reasons.push(reason));
  const first = await nextRequest();
  first.wait("soon");
  first.refuse("no");
  await expect(refused).rejects.toEqual(new ChannelRefused("no"));
  expect([first.name, reasons]).toEqual(["first", ["soon"]]);

  const patience = new AbortController();
  const withdrawn = expect(near.open("second", patience.signal)).rejects.toThrow("enough");
  const second = await nextRequest();
  patience.abort(new Error("enough"));
  await Promise.all([withdrawn, once(second.signal, "abort")]);
  expect(second.accept().destroyed).toBe(true);
});

test("an idle wire lasts, and a silent one is given up within 8 s", async () => {
  const { clock, near, back, channel } = pair();
  const [a] = await channel();
  await clock.advance(30 * BEAT_MS);
  await settle();
  expect(near.isOpen).toBe(true);
  back.isCut = true;
  const waiting = expect(near.open("late", never())).rejects.toBeInstanceOf(WireLost);
  await clock.advance(5999);
  expect(near.isOpen).toBe(true);
  await clock.advance(2001);
  expect([near.isOpen, a.destroyed]).toEqual([false, true]);
  expect(await near.closed).toBe("it has been silent for 6s");
  await waiting;
});

const frame = (type: number, id: number, payload = Buffer.alloc(0)) =>
  Buffer.concat([frameHeader(type, id, payload.length), payload]);
const FULL = frame(FRAME.data, 1, Buffer.alloc(MAX_DATA_BYTES));

test.each([
  ["a login script's output", [Buffer.from("Welcome to the cluster\n")], "other than Drover's frames"],
  ["a name of 1 GiB", [frameHeader(FRAME.open, 2, 1 << 30)], "other than Drover's frames"],
  ["an id that is in use", [frame(FRAME.open, 1)], "out of turn"],
  ["data after the end", [frame(FRAME.end, 1), FULL], "after its end"],
  ["data without credit", Array(WINDOW_BYTES / MAX_DATA_BYTES + 1).fill(FULL), "more than it has allowed"],
])("%s closes the wire", async (_, frames, reason) => {
  const wire = { input: new PassThrough(), output: new PassThrough() };
  const multiplexer = new Multiplexer(wire, new ManualClock(), (request) => request.accept());
  for (const bytes of [frame(FRAME.open, 1), ...frames]) wire.input.write(bytes);
  expect(await multiplexer.closed).toContain(reason);
});

test("a request beyond the limit is refused, and the others stay", async () => {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const clock = new ManualClock();
  const near = new Multiplexer({ input: back, output: there }, clock);
  new Multiplexer({ input: there, output: back }, clock, () => {});
  for (let count = 0; count < MAX_CHANNELS; count++) void near.open("waits", never());
  await expect(near.open("one more", never())).rejects.toThrow("the limit of 10000 channels is reached");
  expect(near.isOpen).toBe(true);
});
