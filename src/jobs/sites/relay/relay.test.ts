// Broker, relay and runner in one process, with real TLS on loopback between the last two.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect as connectPlainly, createServer } from "node:net";
import { join } from "node:path";
import { type Duplex, PassThrough } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { BROKER_OWNER } from "../../../../test/support/job-site.ts";
import { ManualClock } from "../../../../test/support/manual-clock.ts";
import { freePort, scratchDir } from "../../../../test/support/scratch.ts";
import { eventually } from "../../../../test/support/wait.ts";
import { type Clock, systemClock } from "../../../base/clock.ts";
import type { Service } from "../../../contracts/relay.ts";
import { type RelaySettings, relayKey } from "../../../contracts/site-relay.ts";
import { Authority } from "../../../identity/authority.ts";
import { newKeyPair } from "../../../identity/keys.ts";
import { pkiFiles } from "../../../identity/pki-files.ts";
import { dial, nearestFirst } from "../../../runner/relay/dial.ts";
import type { Invitation } from "../../../runner/relay/invitation.ts";
import type { Wire } from "../../../runner/relay/multiplexer.ts";
import { RelayLink } from "../../../runner/relay/relay-link.ts";
import { type JobSite, SiteRefused, SiteUnreachable } from "../job-site.ts";
import { Workdir } from "../porter/workdir.ts";
import { Door, MAX_HANDSHAKES } from "./door.ts";
import { Relay } from "./relay.ts";
import { TRUNK_LINGER_MS, Trunks } from "./trunks.ts";

const ID = "abcdef-1";
const never = () => new AbortController().signal;
const echo = (channel: Duplex) => void channel.pipe(channel);

interface StandOptions {
  /** Of the broker and the relay. */
  readonly clock?: Clock;
  /** What the relay's invitations are changed to. */
  readonly misdirect?: (invitation: Invitation) => Invitation;
}

function stand({ clock = systemClock, misdirect = (invitation) => invitation }: StandOptions = {}) {
  const workdir = new Workdir(scratchDir(), "");
  const relays: { wire: Wire; ended: Promise<void> }[] = [];
  const failures: Error[] = [];
  const relay = async (): Promise<Wire> => {
    if (failures.length > 0) throw failures.shift();
    const [there, back] = [new PassThrough(), new PassThrough()];
    const door = await Door.open({}, true);
    const invite = door.invite.bind(door);
    door.invite = (onEntry) => misdirect(invite(onEntry));
    const wire = { input: back, output: there };
    const ended = new Relay(workdir, door, clock, (channel) => channel.destroy()).run({ input: there, output: back });
    relays.push({ wire, ended });
    return wire;
  };
  const trunks = new Trunks({ whyNot: () => undefined, open: () => ({ relay }) as unknown as JobSite }, clock);
  const links: RelayLink[] = [];
  onTestFinished(async () => {
    trunks.close();
    await Promise.all([...links.map((link) => link.close()), ...relays.map(({ ended }) => ended)]);
  });
  const waits: string[] = [];
  return {
    ...{ workdir, trunks, relays, failures, waits },
    open: (service: Service = "console", id = ID, signal = never()) =>
      trunks.open("alpha", BROKER_OWNER, id, service, signal, (reason) => waits.push(reason)),
    runner(id = ID) {
      workdir.folder(id).make();
      const link = new RelayLink(workdir.folder(id).path, systemClock);
      links.push(link);
      return link;
    },
  };
}

describe("channels", () => {
  test("one that is asked for before the attempt has a folder carries bytes both ways", async () => {
    const { open, runner, relays, workdir } = stand();
    const opening = open();
    await eventually(() => expect(relays).toHaveLength(1));
    expect(existsSync(workdir.folder(ID).path)).toBe(false);
    runner().serve("console", echo);
    const bytes = randomBytes(9 << 20);
    expect((await buffer((await opening).end(bytes))).equals(bytes)).toBe(true);
    expect(statSync(join(workdir.folder(ID).path, "invitation.json")).mode & 0o777).toBe(0o600);
  });

  test("each reaches its own attempt and service, over one relay, and waits until that is served", async () => {
    const { open, runner, relays } = stand();
    const [first, second] = [runner(), runner("abcdef-2")];
    const late = open("span");
    first.serve("console", (channel) => channel.end("first console"));
    second.serve("console", (channel) => channel.end("second console"));
    expect(await text(await open())).toBe("first console");
    expect(await text(await open("console", "abcdef-2"))).toBe("second console");
    first.serve("span", (channel) => channel.end("first span"));
    expect(await text(await late)).toBe("first span");
    expect(relays).toHaveLength(1);
  });

  test("a person who is mapped to another account gets another relay", async () => {
    const { open, runner, relays, trunks } = stand();
    runner().serve("console", echo);
    await open();
    runner("abcdef-2").serve("console", echo);
    await trunks.open("alpha", { ...BROKER_OWNER, account: "other" }, "abcdef-2", "console", never());
    expect(relays).toHaveLength(2);
  });

  test("a runner's last words arrive though it exits at once", async () => {
    const { open, runner } = stand();
    const [link, bytes] = [runner(), randomBytes(1 << 20)];
    const gone = new Promise((resolve) => {
      link.serve("console", (channel) => {
        channel.end(bytes);
        resolve(link.close());
      });
    });
    const channel = await open();
    await gone;
    expect((await buffer(channel)).equals(bytes)).toBe(true);
  });

  test("after the relay's death both ends see a break, and the runner finds the next relay", async () => {
    const { open, runner, relays, failures, waits } = stand();
    const served: Duplex[] = [];
    runner().serve("console", (channel) => served.push(channel.pipe(channel)));
    const broken = (await open()).resume();
    failures.push(new SiteUnreachable("ssh is down"));
    relays[0].wire.input.destroy();
    await Promise.all([once(broken, "close"), once(served[0], "close")]);
    expect([broken.readableEnded, served[0].readableEnded]).toEqual([false, false]);
    expect(await text((await open()).end("again"))).toBe("again");
    expect(waits).toEqual(["alpha cannot be reached: ssh is down"]);
  });

  test("nobody waits for an attempt that has ended, was revoked, or has been cleaned up", async () => {
    const { open, workdir } = stand();
    const ids = ["abcdef-1", "abcdef-2", "abcdef-3"];
    const outcomes = Promise.all(ids.map((id) => open("console", id).catch((error) => error.kind)));
    for (const id of ids) workdir.folder(id).make();
    const end = { kind: "exited", exitCode: 0 } as const;
    workdir.folder(ids[0]).writeRecord({ hosts: "", payloadStarted: true, stages: [], outputs: [], warnings: [], end });
    workdir.revoke(ids[1]);
    workdir.clean(ids[2]);
    expect(await outcomes).toEqual(["over", "over", "over"]);
  });

  test("a wait ends with its signal, with the broker, and with a site's refusal", async () => {
    const { open, trunks, failures } = stand();
    failures.push(new SiteRefused("eve is not admitted", "owner"));
    await expect(open()).rejects.toMatchObject({ kind: "blocked", message: "alpha: eve is not admitted" });
    await expect(open("console", "../etc")).rejects.toThrow("the relay knows no such channel");
    const patience = new AbortController();
    const [given, kept] = [open("console", ID, patience.signal), open()];
    patience.abort(new Error("enough"));
    await expect(given).rejects.toThrow("enough");
    trunks.close();
    await expect(kept).rejects.toMatchObject({ kind: "over", message: "the broker is stopping" });
  });

  test("the relay lasts while a channel is open, and ends a minute after the last", async () => {
    const clock = new ManualClock();
    const { open, runner, relays } = stand({ clock });
    runner().serve("console", echo);
    const channel = await open();
    for (let second = 0; second < (2 * TRUNK_LINGER_MS) / 1000; second++) {
      await clock.advance(1000);
      channel.write(".");
      await once(channel, "data");
    }
    await once(channel.end(), "close");
    await clock.advance(TRUNK_LINGER_MS - 1);
    expect(relays[0].wire.output.destroyed).toBe(false);
    await clock.advance(1);
    await relays[0].ended;
  });

  test("a node that cannot dial out is named, with what it has tried", async () => {
    const port = await freePort();
    const { open, runner } = stand({ misdirect: (invitation) => ({ ...invitation, port }) });
    const link = runner();
    link.serve("console", echo);
    const reason = new RegExp(`^\\S+ cannot connect to port ${port} of \\S+ \\(127.0.0.1: refused\\)`);
    await expect(open()).rejects.toMatchObject({ kind: "blocked", message: expect.stringMatching(reason) });
    expect(link.trouble()).toMatch(reason);
  });

  test("a damaged invitation, or the complaint about an earlier relay, does no harm", async () => {
    const { open, runner, workdir } = stand();
    const link = runner();
    const { path } = workdir.folder(ID);
    writeFileSync(join(path, "invitation.json"), "{");
    writeFileSync(join(path, "no-answer.json"), JSON.stringify({ id: "earlier", reason: "refused" }));
    link.serve("console", echo);
    expect(await text((await open()).end("hello"))).toBe("hello");
    expect(JSON.parse(readFileSync(join(path, "invitation.json"), "utf8")).addresses).toEqual(["127.0.0.1"]);
  });
});

describe("the door", () => {
  async function door(settings: RelaySettings = {}) {
    const opened = await Door.open(settings, true);
    onTestFinished(() => opened.close());
    const entered: string[] = [];
    const invite = (name: string) =>
      opened.invite((socket) => {
        entered.push(name);
        socket.on("error", () => {}).end(name);
      });
    return { opened, entered, invite };
  }
  const enter = async (invitation: Invitation) => text(await dial(invitation, systemClock, never()));

  test("a token opens it once, for its own invitation, until that is withdrawn", async () => {
    const { opened, entered, invite } = await door();
    const [own, other, withdrawn] = [invite("own"), invite("other"), invite("withdrawn")];
    opened.withdraw(withdrawn);
    for (const wrong of [{ ...own, token: other.token }, { ...own, id: "unknown" }, withdrawn]) {
      await expect(enter(wrong)).rejects.toThrow("cannot connect");
    }
    expect(await enter(own)).toBe("own");
    await expect(enter(own)).rejects.toThrow("cannot connect");
    expect(entered).toEqual(["own"]);
  });

  test("a runner does not take a certificate in place of the token", async () => {
    const authority = await Authority.loadOrCreate(pkiFiles(scratchDir(), "head"), "alpha", Date.now());
    const { publicKey, privateKey: key } = newKeyPair();
    const cert = await authority.issue({ kind: "head", name: "head", hosts: ["127.0.0.1"] }, publicKey, Date.now());
    const other = createTlsServer({ cert, key }, (socket) => socket.on("error", () => {}).end("come in"));
    await once(other.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void other.close());
    const { port } = other.address() as AddressInfo;
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(enter({ ...(await door()).invite("any"), port })).rejects.toThrow("something else answers there");
  });

  test("connections that say nothing give way to a runner", async () => {
    const { invite } = await door();
    const invitation = invite("runner");
    const idle = [];
    for (let count = 0; count < MAX_HANDSHAKES; count++) {
      idle.push(connectPlainly(invitation.port, "127.0.0.1").on("error", () => {}));
      await once(idle[count], "connect");
    }
    const oldestGone = once(idle[0], "close");
    expect(await enter(invitation)).toBe("runner");
    await oldestGone;
  });

  test("of several addresses, the runner finds the one that leads to the relay", async () => {
    const { invite } = await door();
    const invitation = invite("found");
    const other = createServer((socket) => socket.on("error", () => {}).end("220 some other service\r\n"));
    await once(other.listen(invitation.port, "127.0.0.2"), "listening");
    onTestFinished(() => void other.close());
    await expect(enter({ ...invitation, addresses: ["127.0.0.2"] })).rejects.toThrow("something else answers there");
    expect(await enter({ ...invitation, addresses: ["127.0.0.2", "127.0.0.1"] })).toBe("found");
    const addresses = ["192.0.2.1", "login", "2001:db8::1", "10.1.0.1"];
    expect(nearestFirst(addresses, ["10.1.7.7/16"])).toEqual(["10.1.0.1", "192.0.2.1", "login", "2001:db8::1"]);
  });

  test("it takes a port of the range, and says when all are in use", async () => {
    const taken = createServer();
    await once(taken.listen(0, "127.0.0.1"), "listening");
    const { port } = taken.address() as AddressInfo;
    const ports = { first: port, last: port };
    await expect(door({ ports })).rejects.toThrow(`every port from ${port} to ${port} is in use`);
    await once(taken.close(), "close");
    expect((await door({ ports })).invite("any").port).toBe(port);
  });
});

test("the relay key of a site", () => {
  const read = (typed: object) => relayKey().safeParse(typed).data;
  expect(read({ address: "Login-IB.cluster", ports: "50000 - 50099" })).toEqual({
    address: "Login-IB.cluster",
    ports: { first: 50_000, last: 50_099 },
  });
  expect(read({ address: "[fd00::1]", ports: 50_000 })).toEqual({
    address: "fd00::1",
    ports: { first: 50_000, last: 50_000 },
  });
  for (const address of ["", "login:22", "0.0.0.0", "::", "10.0.0.256", "a b"])
    expect(read({ address })).toBeUndefined();
  for (const ports of ["80", "2-1", "50000-", "60000-70000", "any"]) expect(read({ ports })).toBeUndefined();
});
