import { X509Certificate } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { EXTENSIONS, GridCertificate } from "../../test/support/grid-ca.ts";
import { ManualClock } from "../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../test/support/scratch.ts";
import { onEachStore } from "../../test/support/stores.ts";
import { userName } from "../base/home.ts";
import { silentLog } from "../base/log.ts";
import type { Account } from "./accounts.ts";
import { Authority, type Subject } from "./authority.ts";
import { newKeyPair } from "./keys.ts";
import { People } from "./people.ts";
import { pkiFiles } from "./pki-files.ts";
import { DEFAULT_USERS, type UserSettings } from "./settings.ts";
import { Tokens, tokenMigrations } from "./tokens.ts";
import { TrustList } from "./trust-list.ts";

const HOUR = 3_600_000;
const JAN = "/C=PL/O=GRID/CN=Jan Kowalski";
const ACCOUNTS: Account[] = [
  { name: "anna", uid: 1000, groups: ["hpc"] },
  { name: "jan", uid: 1001 },
  { name: "toor", uid: 0 },
  { name: "slurm", uid: 400 },
  { name: "left", uid: 1002, shell: "/sbin/nologin" },
  { name: userName(), uid: 1003 },
].map((account) => ({ gid: 100, shell: "/bin/sh", groups: [], ...account }));

async function stand() {
  const dir = scratchDir();
  // Ahead, since OpenSSL dates a certificate from the moment that it is made.
  const clock = new ManualClock(Date.now() + HOUR);
  const site = async (name: string, folder = name) => {
    const files = pkiFiles(join(dir, folder), "head");
    const authority = await Authority.loadOrCreate(files, name, clock.now());
    const certify = async (holder: string, kind: Subject["kind"] = "user") => {
      const subject = { kind, name: holder, lifetimeMs: 12 * HOUR };
      return new X509Certificate(await authority.issue(subject, newKeyPair().publicKey, clock.now()));
    };
    return { ca_file: files.ca, ca: authority.certificatePem, certify };
  };
  const own = await site("alpha");
  let settings = DEFAULT_USERS;
  const trust = new TrustList(() => settings.authorities ?? [], silentLog);
  const people = new People({
    ca: own.ca,
    settings: () => settings,
    authorities: () => trust.authorities(),
    findAccount: async (who) => ACCOUNTS.find(({ name, uid }) => String(who).toLowerCase() === name || who === uid),
    firstUserId: 1000,
    clock,
  });
  const configure = (next: Partial<UserSettings>) => {
    settings = { ...DEFAULT_USERS, ...next };
    return trust.refresh();
  };
  /** The account, or why there is none. */
  const verdict = (certificate: X509Certificate) =>
    people.ofCertificate(certificate).then(
      ({ owner }) => owner.account,
      ({ message }) => message,
    );
  return { dir, clock, site, own, trust, people, configure, verdict };
}

test("a certificate of this site gives its account and the role user, until it expires", async () => {
  const { own, people, clock, verdict } = await stand();
  const anna = await own.certify("anna");
  const owner = { key: "account:anna", name: "anna", account: "anna", runsBroker: false };
  expect(await people.ofCertificate(anna)).toEqual({ name: "anna", role: "user", owner });
  clock.stepWall(13 * HOUR);
  expect(await verdict(anna)).toMatch(/CN=anna expired at .*drover login/);
});

test("root, system and disabled accounts, nodes, and those whom the lists leave out are refused", async () => {
  const { own, configure, verdict } = await stand();
  const of = async (name: string) => await verdict(await own.certify(name));
  expect(await of("toor")).toMatch(/root is refused/);
  expect(await of("slurm")).toMatch(/system account/);
  expect(await of("left")).toMatch(/disabled/);
  expect(await of("ghost")).toMatch(/no account ghost/);
  expect(await verdict(await own.certify("anna", "node"))).toMatch(/node's certificate/);
  await configure({ allow: ["@hpc"] });
  expect([await of("anna"), await of("jan")]).toEqual(["anna", expect.stringContaining("users.allow")]);
  await configure({ allow: ["@hpc"], deny: ["anna"] });
  expect(await of("anna")).toMatch(/users.deny/);
});

test("another site's people need a mapping, and are not the owners of their namesakes' jobs", async () => {
  const { site, people, configure, verdict } = await stand();
  const { ca_file, certify } = await site("beta");
  expect(await verdict(await certify("anna"))).toMatch(/does not trust .*Drover CA of beta/);
  await configure({ authorities: [{ name: "beta", ca_file, map: { jk: "jan", admin: "toor" } }] });
  const jk = await people.ofCertificate(await certify("jk"));
  expect(jk).toMatchObject({ name: "jk@beta", role: "user", owner: { account: "jan" } });
  expect(jk.owner.key).not.toBe("account:jan");
  for (const name of ["anna", "constructor"]) expect(await verdict(await certify(name))).toMatch(/not mapped/);
  expect(await verdict(await certify("admin"))).toMatch(/root is refused/);
  expect(await verdict(await certify("jk", "node"))).toMatch(/node's certificate/);
  expect(await people.ofCertificate(await certify("head", "head"))).toMatchObject({
    role: "viewer",
    owner: { account: null },
  });

  await configure({ authorities: [{ name: "beta", ca_file, same_names: true }] });
  expect(await verdict(await certify("anna"))).toBe("anna");
  expect(await verdict(await certify(userName()))).toMatch(/not mapped/);
  // A directory may ignore the case of names, while the other site has both.
  for (const name of ["Anna", userName().toUpperCase()]) {
    expect(await verdict(await certify(name))).toMatch(/not mapped/);
  }
});

test("a trusted authority that has this site's name is still another", async () => {
  const { site, configure, verdict } = await stand();
  const { ca_file, certify } = await site("alpha", "twin");
  await configure({ authorities: [{ name: "twin", ca_file }] });
  expect(await verdict(await certify("anna"))).toMatch(/of twin is not mapped/);
});

onEachStore((stores) => {
  test("a token's name gives no account by itself, and a link stands for whoever made it", async () => {
    const { own, people, clock, configure } = await stand();
    const tokens = new Tokens(await stores.open(tokenMigrations), clock, people);
    const ownerOf = async ({ token }: { token: string }) => (await tokens.identify(token))?.owner;
    const namesake = await tokens.issue({ name: userName(), role: "operator", lifetimeMs: HOUR });
    expect(await ownerOf(await tokens.derive(namesake.token, HOUR))).toMatchObject({
      account: null,
      runsBroker: false,
    });
    const local = tokens.issueUntilExit({ name: userName(), role: "operator" });
    expect(await ownerOf(await tokens.derive(local, HOUR))).toMatchObject({ account: userName(), runsBroker: true });

    const robot = await tokens.issue({ name: "ci", role: "user", lifetimeMs: HOUR });
    await configure({ tokens: { ci: "jan" } });
    expect(await ownerOf(robot)).toEqual({ key: "token:ci as jan", name: "ci", account: "jan", runsBroker: false });

    const standIn = await tokens.standIn({ name: "anna", role: "user" }, await own.certify("anna"), 100 * HOUR);
    const link = await tokens.derive(standIn.token, 100 * HOUR);
    expect(Date.parse(link.expires)).toBeLessThanOrEqual(clock.now() + 12 * HOUR);
    expect(await ownerOf(link)).toMatchObject({ key: "account:anna" });
    await configure({ deny: ["anna"] });
    await expect(ownerOf(link)).rejects.toThrow("users.deny");
  });
});

describeWith([needs.program("openssl")], "a grid's authority", () => {
  async function gridStand() {
    const base = await stand();
    const root = GridCertificate.root(join(base.dir, "root"), "/C=PL/O=GRID/CN=Root");
    const issuer = root.issue("/C=PL/O=GRID/CN=People", EXTENSIONS.authority);
    const write = (files: Record<string, string>) => {
      writeTree(base.dir, files);
      return base.trust.refresh();
    };
    await write({
      "certificates/Root.pem": root.cert,
      "certificates/11111111.0": root.cert,
      "certificates/22222222.0": issuer.cert,
      "certificates/People.pem": issuer.cert,
      mapfile: `\ufeff"${JAN}" jan\r\n"/C=DE/CN=Anna" anna\r\n"/C=PL/CN=Kowalski, Michał/Email=m@example.org" anna\r\n`,
    });
    const entry = { name: "grid", ca_dir: join(base.dir, "certificates"), grid_mapfile: join(base.dir, "mapfile") };
    await base.configure({ authorities: [entry] });
    return { ...base, root, issuer, write, jan: issuer.issue(JAN) };
  }

  test("maps subjects by the grid-mapfile as it now is", async () => {
    const { dir, issuer, jan, write, verdict } = await gridStand();
    expect(await verdict(jan.x509)).toBe("jan");
    expect(await verdict(issuer.issue("/C=PL/CN=Kowalski, Michał/emailAddress=m@example.org").x509)).toBe("anna");
    expect(await verdict(issuer.issue("/C=PL/O=GRID\\/CN=Jan Kowalski").x509)).toMatch(/reads like two parts/);
    expect(await verdict(jan.issue(`${JAN}/CN=123456`, EXTENSIONS.proxy).x509)).toMatch(/proxy certificates are not/);
    await write({ mapfile: `"${JAN}" .dteam\n` });
    expect(await verdict(jan.x509)).toMatch(/pools of accounts/);
    await write({ mapfile: `"${JAN}" jan\n` });
    rmSync(join(dir, "mapfile"));
    await write({});
    expect(await verdict(jan.x509)).toMatch(/does not trust/);
  });

  test("holds to revocation lists, at each level, and admits nobody on one that is old or not its own", async () => {
    const { root, issuer, jan, write, verdict, clock } = await gridStand();
    const anna = issuer.issue("/C=DE/CN=Anna");
    await write({ "certificates/22222222.r0": issuer.revoke(jan) });
    expect([await verdict(jan.x509), await verdict(anna.x509)]).toEqual([expect.stringMatching(/revoked/), "anna"]);
    clock.stepWall(48 * HOUR);
    expect(await verdict(anna.x509)).toMatch(/22222222.r0 expired at/);
    clock.stepWall(-48 * HOUR);
    await write({ "certificates/11111111.r0": root.revoke(issuer) });
    expect(await verdict(anna.x509)).toMatch(/CN=People has been revoked/);
    await write({ "certificates/22222222.r0": root.revoke() });
    expect(await verdict(anna.x509)).toMatch(/has no revocation list/);
  });

  test("holds an issuer to its signing policy", async () => {
    const { issuer, jan, write, verdict } = await gridStand();
    const policy = `# People\naccess_id_CA X509 '/C=PL/O=GRID/CN=People'\npos_rights globus CA:sign
      cond_subjects globus '"/C=PL/O=Other Grid/*" "/C=PL/O=GRID/*"'\n`;
    await write({ "certificates/People.signing_policy": policy });
    expect(await verdict(jan.x509)).toBe("jan");
    expect(await verdict(issuer.issue("/C=DE/CN=Anna").x509)).toMatch(/signing policy .* does not cover/);
  });
});
