import { createSocket } from "node:dgram";
import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { freePort, scratchDir } from "../../../../test/support/scratch.ts";
import { eventually } from "../../../../test/support/wait.ts";
import { HostNames } from "../../logs/host-names.ts";
import { RuleSet } from "../../logs/rule-set.ts";
import { Framing } from "./framing.ts";
import { OldLog } from "./old-log.ts";
import { Receiver } from "./receiver.ts";
import { TailedFiles } from "./tailed-files.ts";

test("both framings give the same messages however the stream is cut", () => {
  const long = `<3>${"x".repeat(20_000)}`;
  const stream = Buffer.from(`<3>one\n9 <3>tw\nö!${long.length} ${long}${long}\n12 o'clock\n<3>last`);
  const expected = ["<3>one", "<3>tw\nö!", long.slice(0, 8192), long.slice(0, 8192), "12 o'clock", "<3>last"];
  const cuts = fc.array(fc.oneof(fc.nat(30), fc.nat(stream.length)));
  const property = fc.property(cuts, (places) => {
    const ends = [...places.sort((a, b) => a - b), stream.length];
    const framing = new Framing();
    const messages = ends.flatMap((end, index) => framing.push(stream.subarray(ends[index - 1] ?? 0, end)));
    expect([...messages, ...framing.end()]).toEqual(expected);
  });
  fc.assert(property, { seed: 1 });
});

test("beyond the rate datagrams are dropped, and a connection waits and loses nothing", async () => {
  const at = { host: "127.0.0.1", port: await freePort() };
  const settings = { udp: at, tcp: at, max_rate: 2, files: [], rules: [] };
  const clock = new ManualClock();
  const taken: string[] = [];
  const receiver = new Receiver(settings, clock, (message) => taken.push(message));
  const second = new Receiver(settings, clock, () => {});
  const udp = createSocket("udp4");
  onTestFinished(() => [receiver, second, udp].forEach((each) => void each.close()));
  receiver.listen();
  await eventually(() => expect(second.listen().join()).toMatch(/UDP.*another program has that port.*TCP/));

  for (const message of "abcde") udp.send(message, at.port, at.host);
  await eventually(() => expect([taken.join(""), receiver.dropped]).toEqual(["ab", 3]));
  const tcp = connect(at).on("error", () => {});
  tcp.write("f\n");
  await eventually(() => expect(taken).toContain("f"));
  tcp.end("g\n");
  await clock.advance(1000);
  await eventually(() => expect(taken.join("")).toBe("abfg"));
});

test("a tailed file gives each new line once, through rotation, truncation and restarts", async () => {
  const dir = scratchDir({ log: "old\n" });
  const path = join(dir, "log");
  const clock = new ManualClock();
  const taken: string[] = [];
  const start = () => new TailedFiles([path], join(dir, "positions"), clock, (line) => taken.push(line) > 0);
  const news = async () => {
    await clock.advance(1000);
    return taken.splice(0);
  };
  let files = start();
  expect(await news()).toEqual([]);
  appendFileSync(path, "one\ntw");
  expect(await news()).toEqual(["one"]);

  renameSync(path, `${path}.1`);
  writeFileSync(path, "");
  expect(await news()).toEqual([]);
  appendFileSync(`${path}.1`, "o\n");
  appendFileSync(path, "three\n");
  expect(await news()).toEqual(["two", "three"]);

  writeFileSync(path, "emptied, and longer than before\n");
  expect(await news()).toEqual(["emptied, and longer than before"]);

  files.close();
  appendFileSync(path, "while down\n");
  renameSync(path, `${path}-20300101`);
  writeFileSync(path, `${"x".repeat(600_000)}\nfresh\n`);
  files = start();
  expect((await news()).filter((line) => !line.startsWith("x"))).toEqual(["while down", "fresh"]);
  expect(files.faults).toEqual([]);
  files.close();
});

test.each([
  [undefined, ["Dec 31", "Jan  1", "Feb 29", "Feb 30"], [2029, 2030, 2028, undefined]],
  [2020, ["Dec 31", "Jan  1", "Dec 31", "Jan  1", "Jun  1"], [2020, 2021, 2020, 2021, 2021]],
  [2020, ["Jan  1", "Dec 31"], [2020, 2020]],
])("with the year %s, %j are dated %j", (year, days, years) => {
  const nowMs = Date.UTC(2030, 0, 10);
  const rules = new RuleSet();
  const log = new OldLog({
    rules,
    hosts: new HostNames([]),
    node: undefined,
    year,
    bootMs: 0,
    writtenMs: nowMs,
    nowMs,
  });
  const events = days.map((day) => log.take(`${day} 12:00:00 n1 kernel: Out of memory: Killed process 1`));
  expect(events.map((event) => event && new Date(event.time).getFullYear())).toEqual(years);
});
