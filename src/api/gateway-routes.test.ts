// The gateway and its client over real TLS, in front of a site that only takes notes.

import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { request } from "node:https";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { EXTENSIONS, GridCertificate } from "../../test/support/grid-ca.ts";
import { shellOrder, submitOne } from "../../test/support/job-site.ts";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../test/support/peers.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { sqliteStores } from "../../test/support/stores.ts";
import { eventually } from "../../test/support/wait.ts";
import { systemClock as clock } from "../base/clock.ts";
import { silentLog } from "../base/log.ts";
import type { Connection } from "../client/connection.ts";
import type { AttemptOrder } from "../contracts/attempt.ts";
import { GATEWAY_LIMITS } from "../contracts/gateway.ts";
import { Authority, type Subject } from "../identity/authority.ts";
import { ForeignAuthority } from "../identity/foreign-authority.ts";
import { newKeyPair } from "../identity/keys.ts";
import { People } from "../identity/people.ts";
import { pkiFiles } from "../identity/pki-files.ts";
import { DEFAULT_USERS } from "../identity/settings.ts";
import { Tokens, tokenMigrations } from "../identity/tokens.ts";
import { headSite } from "../jobs/sites/head/head-site.ts";
import { type JobSite, SiteRefused, SiteUnreachable } from "../jobs/sites/job-site.ts";
import { travellingInputs } from "../jobs/sites/travelling-inputs.ts";
import { requireRoles } from "./access.ts";
import type { App } from "./app.ts";
import { gatewayRoutes } from "./gateway-routes.ts";
import { RECHECK_MS } from "./relay-route.ts";
import { bareServer } from "./server.ts";

const ID = "abcdef-1";
const sha256 = (content: Buffer): string => createHash("sha256").update(content).digest("hex");

async function stand(site: Partial<JobSite>, grid?: ForeignAuthority) {
  const authority = await Authority.loadOrCreate(pkiFiles(scratchDir(), "head"), "alpha", clock.now());
  const ca = authority.certificatePem;
  const certify = async (subject: Subject) => {
    const { publicKey, privateKey } = newKeyPair();
    return { cert: await authority.issue(subject, publicKey, clock.now()), key: privateKey };
  };
  const deny = ["eve"];
  const routeClock = new ManualClock();
  const people = new People({
    ca,
    settings: () => ({ ...DEFAULT_USERS, deny }),
    authorities: () => (grid ? [grid] : []),
    findAccount: async (name) => ({ name: String(name), uid: 1000, gid: 100, shell: "/bin/sh", groups: [] }),
    firstUserId: 1000,
    clock,
  });
  const trusted = [ca, ...(grid?.issuers ?? []).map(({ certificate }) => certificate.toString())];
  const tls = { ...(await certify({ kind: "head", name: "head", hosts: ["127.0.0.1"] })), ca: trusted };
  const app = bareServer(tls, silentLog);
  const tokens = new Tokens(await sqliteStores.open(tokenMigrations), clock, people);
  const routes = async (api: App): Promise<void> => {
    requireRoles(api, tokens, people);
    gatewayRoutes(api, () => site as JobSite, silentLog, routeClock);
  };
  await app.register(routes, { prefix: "/api/v1" });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close());
  const showing = ({ cert, key }: Partial<Connection>): JobSite =>
    headSite("alpha", async () => ({ url, ca, cert, key }));
  const as = async (name: string) => showing(await certify({ kind: "user", name }));
  return { url, ca, certify, showing, as, deny, routeClock };
}

function submit(site: JobSite, files: Record<string, Buffer>, open = (path: string) => Readable.from([files[path]])) {
  const resources = { cpus: 1, hosts: null, cpusAHost: null, wholeNodes: false, wallSeconds: null, memoryBytes: null };
  const streams = { stdin: null, stdout: null, stderr: null, prologue: null, epilogue: null };
  const order: AttemptOrder = {
    ...{ id: ID, jobId: "abcdef", name: "two\nlines", queue: "main", subCluster: null, hostlist: null, vo: null },
    resources: { ...resources, gpus: 0, gpuModel: null, account: null },
    payload: { executable: "/bin/true", arguments: [], launch: "once", environment: [], outputs: [], ...streams },
    inputs: Object.entries(files).map(([path, content]) => ({
      path,
      bytes: content.length,
      sha256: sha256(content),
      executable: false,
    })),
  };
  return submitOne(site, order, ({ path }) => open(path));
}

test("inputs arrive whole, also after one that is passed over", async () => {
  const files = {
    skipped: randomBytes(100_000),
    empty: Buffer.alloc(0),
    large: randomBytes(3 << 20),
    last: Buffer.from("\n"),
  };
  const sums: string[] = [];
  const { as } = await stand({
    async submit([{ inputs }], open) {
      for (const input of inputs.slice(1)) sums.push(sha256(await buffer(open(input))));
      return [{ kind: "accepted", batchId: "42;cluster" }];
    },
  });
  expect(await submit(await as("anna"), files)).toBe("42;cluster");
  expect(sums).toEqual([files.empty, files.large, files.last].map(sha256));
});

test("many orders go in one call, with what they share sent once, and each has its receipt", async () => {
  const receipts = [
    { kind: "accepted", batchId: "7_0" },
    { kind: "deferred", full: true, message: "AssocMaxSubmitJobLimit" },
  ] as const;
  const arrived: string[] = [];
  const { as } = await stand({
    async submit(orders, open) {
      for (const input of travellingInputs(orders)) arrived.push(`${await buffer(open(input))}`);
      return [...receipts];
    },
  });
  const files = { mesh: "shared", renamed: "shared", own: "second's" };
  const orders = [{ mesh: files.mesh }, files].map((some) => shellOrder("true", { files: some })[0]);
  expect(await (await as("anna")).submit(orders, shellOrder("true", { files })[1])).toEqual(receipts);
  expect(arrived).toEqual(["shared", "second's"]);
});

test("a file for the cache arrives whole, and the site's answer comes back", async () => {
  const content = randomBytes(2 << 20);
  const { as } = await stand({
    data: async (_, contents) => ({ present: contents ? [sha256(await buffer(contents()))] : [] }),
  });
  const files = [{ path: "big", bytes: content.length, sha256: sha256(content), executable: false }];
  const request = { ask: "put" as const, files, beside: [], stays: false };
  const answer = await (await as("anna")).data?.(request, () => Readable.from([content]));
  expect(answer).toEqual({ present: [sha256(content)] });
});

test("a refusal gets through while a large input is still on its way", async () => {
  const { as } = await stand({ submit: () => Promise.reject(new SiteRefused("no such queue", "job")) });
  const files = { large: Buffer.alloc(32 << 20) };
  await expect(submit(await as("anna"), files)).rejects.toMatchObject({ message: "no such queue", fault: "job" });
  await expect(submit(await as("eve"), files)).rejects.toMatchObject({
    message: expect.stringContaining("users.deny"),
    fault: "owner",
  });
});

test("what leaves the outcome open is never a refusal, and a closed door is one", async () => {
  const { as, showing } = await stand({ submit: () => Promise.reject(new SiteUnreachable("sbatch gave no answer")) });
  await expect(submit(await as("anna"), {})).rejects.toBeInstanceOf(SiteUnreachable);
  const faulty = await stand({ poll: () => Promise.reject(new Error("unforeseen")) });
  await expect((await faulty.as("anna")).poll([{ id: ID, batchId: "1" }])).rejects.toBeInstanceOf(SiteUnreachable);
  await expect(showing({}).revoke([ID])).rejects.toMatchObject({ fault: "owner" });
});

test("a transfer that breaks off is an error at both ends", async () => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  let arrival: Promise<unknown> | undefined;
  const { as } = await stand({
    async submit([{ inputs }], open) {
      arrival = Promise.all(inputs.map((one) => buffer(open(one))));
      input.destroy(new Error("the disk has failed"));
      return [{ kind: "accepted", batchId: String(await arrival) }];
    },
    readOutput: async () => output,
  });
  const site = await as("anna");
  input.write("half");
  await expect(submit(site, { file: Buffer.from("half and half") }, () => input)).rejects.toThrow(
    "the disk has failed",
  );
  await expect(arrival).rejects.toThrow("cut short");

  output.write("half");
  const download = buffer(await site.readOutput(ID, "a b&c.txt"));
  output.destroy(new Error("the porter has died"));
  await expect(download).rejects.toThrow("aborted");
});

test("an account's calls beyond 16 wait their turn, and delay nobody else", async () => {
  const held: (() => void)[] = [];
  const { as } = await stand({
    clean: () => new Promise((done) => held.push(() => done([]))),
    revoke: async () => ["revoked"],
  });
  const anna = await as("anna");
  const calls = Array.from({ length: 18 }, () => anna.clean([ID]));
  await eventually(() => expect(held.length).toBeGreaterThanOrEqual(16));
  expect(await (await as("jan")).revoke([ID])).toEqual(["revoked"]);
  expect(held).toHaveLength(16);
  for (const done of held) done();
  await eventually(() => expect(held).toHaveLength(18));
  for (const done of held) done();
  await Promise.all(calls);
});

test("a browser's certificate alone changes nothing", async () => {
  const { url, ca, certify } = await stand({ revoke: async () => ["revoked"] });
  const options = { method: "POST", ca, ...(await certify({ kind: "user", name: "anna" })) };
  const statusWith = (headers: Record<string, string>) =>
    new Promise((resolve) => {
      const path = `${url}/api/v1/gateway/revoke`;
      request(path, { ...options, headers: { ...headers, "content-type": "application/json" } }, (response) =>
        resolve(response.resume().statusCode),
      ).end(JSON.stringify({ ids: [ID] }));
    });
  expect([await statusWith({}), await statusWith({ "x-drover-request": "1" })]).toEqual([403, 200]);
});

describeWith([needs.program("openssl")], "over TLS", () => {
  test("a grid's certificate must be a client's, no proxy, and from the authority itself", async () => {
    const dir = scratchDir();
    const [root, twin] = ["root", "twin"].map((name) => GridCertificate.root(join(dir, name), "/O=GRID/CN=Root"));
    if (!root || !twin) throw new Error("no authorities");
    const subject = "/O=GRID/CN=Jan";
    const grid = await ForeignAuthority.load({ name: "grid", ca_file: root.certFile, map: { [subject]: "jan" } });
    const { showing } = await stand({ revoke: async () => ["revoked"] }, grid);
    const jan = root.issue(subject);
    expect(await showing(jan).revoke([ID])).toEqual(["revoked"]);
    await expect(showing(root.issue(subject, EXTENSIONS.server)).revoke([ID])).rejects.toThrow("INVALID_PURPOSE");
    await expect(showing(twin.issue(subject)).revoke([ID])).rejects.toThrow("does not trust");
    const proxy = jan.issue(`${subject}/CN=1`, EXTENSIONS.proxy);
    await expect(showing({ cert: proxy.cert + jan.cert, key: proxy.key }).revoke([ID])).rejects.toThrow("proxy");
  });
});

/** Its relays send back what they get. `running` counts those that have not been ended. */
function echoingSite() {
  const signals: AbortSignal[] = [];
  const relay = async (signal: AbortSignal) => {
    signals.push(signal);
    const loop = new PassThrough();
    loop.write("hello");
    return { input: loop, output: loop };
  };
  return { relay, running: () => signals.filter(({ aborted }) => !aborted).length };
}

async function trunkOf(site: JobSite) {
  const trunk = await site.relay?.(new AbortController().signal);
  if (!trunk) throw new Error("the site has no relay");
  const heard = async () => String((await once(trunk.input, "data"))[0]);
  expect(await heard()).toBe("hello");
  return { ...trunk, heard };
}

test("a relay's trunk flows both ways at once; an account has only so many, and they hold up no other call", async () => {
  const site = echoingSite();
  const { as } = await stand({ ...site, clean: async () => [] });
  const [ann, bob] = [await as("ann"), await as("bob")];
  const trunks = await Promise.all(Array.from({ length: GATEWAY_LIMITS.relays }, () => trunkOf(ann)));
  for (const word of ["one", "two"]) {
    trunks[0].output.write(word);
    expect(await trunks[0].heard()).toBe(word);
  }
  await expect(trunkOf(ann)).rejects.toThrow("ann has 16 relays here already");
  await expect(trunkOf(await as("eve"))).rejects.toMatchObject({ fault: "owner" });
  expect(await ann.clean([ID])).toEqual([]);
  trunks.push(await trunkOf(bob));
  for (const { output } of trunks) output.destroy();
  await eventually(() => expect(site.running()).toBe(0));
  await trunkOf(ann);
});

test("a relay ends once its person is no longer admitted", async () => {
  const site = echoingSite();
  const { as, deny, routeClock } = await stand(site);
  const trunk = await trunkOf(await as("ann"));
  await routeClock.advance(3 * RECHECK_MS);
  trunk.output.write("still here");
  expect(await trunk.heard()).toBe("still here");
  deny.push("ann");
  await eventually(async () => {
    await routeClock.advance(RECHECK_MS);
    expect(site.running()).toBe(0);
  });
});
