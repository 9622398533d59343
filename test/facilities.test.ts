// Site equipment through a real `drover up`: real snmpd and Dovecot, and a stand-in for dCache's frontend.

import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith, needs } from "./support/peers.ts";
import { freePort, scratchDir, writeTree } from "./support/scratch.ts";
import { listening, selfSignedCertificate, serveHttp, startPeer, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

/** Waits until the latest event of each of these checks reads like this. */
function findings(up, wanted: Record<string, RegExp>) {
  const matchers = Object.entries(wanted).map(([id, pattern]) => [id, expect.stringMatching(pattern)]);
  return eventually(async () => {
    const events = await up.events("check");
    const latest = Object.fromEntries(events.map(({ check, type, message }) => [check, `${type} ${message}`]));
    expect(latest).toMatchObject(Object.fromEntries(matchers));
    return latest;
  });
}

describeWith([needs.program("snmpd"), needs.program("snmpset")], "SNMP", () => {
  test("a UPS by v2c and room sensors by v3: faults, impossible values, a wrong password, and silence", async () => {
    const [UPS, ROOM] = ["1.3.6.1.2.1.33.1", "1.3.6.1.4.1.8072.9999"];
    const port = await freePort();
    const objects = { "2.1.0": 2, "2.3.0": 42, "2.4.0": 100, "4.1.0": 3 };
    const dir = scratchDir({
      "snmpd.conf": [
        "rwcommunity letmein 127.0.0.1",
        "createUser drover SHA-256 authsecret AES privsecret",
        "rouser drover priv",
        ...Object.entries(objects).map(([oid, value]) => `override -rw .${UPS}.${oid} integer ${value}`),
        `override .${ROOM}.1.0 integer 333`,
        `override .${ROOM}.2.0 integer -1270`,
        `override .${ROOM}.3.0 octet_str "12.5 %"`,
        "",
      ].join("\n"),
    });
    const env = { SNMP_PERSISTENT_DIR: join(dir, "state"), MIBS: "" };
    const words = ["-f", "-Le", "-C", "-I", "-smux", "-c", join(dir, "snmpd.conf"), `udp:127.0.0.1:${port}`];
    const snmpd = startPeer("snmpd", words, env);
    await eventually(() => expect(snmpd.streams.stderr).toContain("NET-SNMP version"));
    const set = (oid: string, value: number) =>
      execFileSync("snmpset", ["-v2c", "-cletmein", `127.0.0.1:${port}`, `${UPS}.${oid}`, "i", String(value)], {
        env: { ...process.env, ...env },
      });

    const device = { host: "127.0.0.1", port, every: 0, timeout: "1s" };
    const v3 = { ...device, user: "drover", auth: "SHA256", password: "authsecret", privacy_password: "privsecret" };
    const readings = [
      { name: "inlet_celsius", oid: `.${ROOM}.1.0`, scale: 0.1, warn_above: 27, fail_above: 32 },
      { name: "outlet_celsius", oid: `${ROOM}.2.0`, scale: 0.1, fail_below: 5 },
      { name: "humidity_percent", oid: `${ROOM}.3.0`, warn_below: 20 },
      { name: "absent", oid: `${ROOM}.4.0` },
    ];
    const limit = { name: "remaining_seconds", warn_below: 600 };
    const up = await startUp({
      snmp: [
        { ...device, name: "ups1", community: "letmein", preset: "ups", readings: limit },
        { ...v3, name: "room", readings },
        { ...v3, name: "locked", password: "wrongsecret", readings: readings[0] },
      ],
      head_checks: [{ id: "charge", check: "expression", fail_when: 'snmp["ups1"].charge_percent < 50' }],
    });
    const atFirst = await findings(up, {
      "snmp:room:inlet_celsius": /^check.failed .* 33.3 \(limit 32\)/,
      "snmp:room:outlet_celsius": /^check.unknown .* -127, which is impossible/,
      "snmp:room:humidity_percent": /^check.warning .* 12.5 /,
      "snmp:room:absent": /^check.unknown .* has no 1.3.6/,
      "snmp:locked:inlet_celsius": /^check.unknown .*(digest|authentication)/i,
    });
    expect(Object.keys(atFirst).join()).not.toContain("ups1");

    for (const [oid, value] of Object.entries({ "2.3.0": 4, "2.4.0": 20, "2.1.0": 3, "4.1.0": 5 })) set(oid, value);
    await findings(up, {
      "snmp:ups1:power": /^check.failed .*on battery, 20% charged, 4 min left/,
      "snmp:ups1:battery": /^check.failed .*low/,
      "snmp:ups1:remaining_seconds": /^check.warning .* 240 /,
      charge: /^check.failed .*charge_percent is 20/,
    });
    set("4.1.0", 3);
    await findings(up, { "snmp:ups1:power": /^check.cleared/ });
    await snmpd.stop();
    await findings(up, { "snmp:ups1:power": /^check.unknown .*no answer/, "snmp:ups1:battery": /^check.failed/ });
  });
});

test("dCache pools: disabled, read-only, full, silent and missing, and a frontend that refuses", async () => {
  const usage = (poolMode: string, free: number, removable = 0, poolStatusMessage?: string) => ({
    poolData: {
      cellData: { roundTripTime: 12 },
      detailsData: { poolMode, poolStatusMessage, costData: { space: { total: 1000, free, precious: 0, removable } } },
    },
  });
  const pools = {
    cache: usage("enabled,noresilience", 1, 800),
    full: usage("enabled", 20),
    off: usage("disabled(fetch,store,stage,p2p-client,p2p-server)", 500, 0, "I/O test failed"),
    rdonly: usage("disabled(store,stage,p2p-client)", 500),
    silent: {},
    odd: { poolData: { detailsData: 7 } },
  };
  let password = "pw";
  const url = await serveHttp(({ url: path, headers }, _, response) => {
    if (headers.authorization !== `Basic ${btoa(`mon:${password}`)}`) return void response.writeHead(401).end();
    const pool = /^\/api\/v1\/pools\/(\w+)\/usage$/.exec(path)?.[1];
    const list = Object.keys(pools).map((name) => ({ name }));
    response.end(JSON.stringify(path === "/api/v1/pools" ? list : pools[pool]));
  });
  const up = await startUp({
    dcache: { name: "se", url, user: "mon", password, every: 0, pools: [...Object.keys(pools), "lost"] },
    head_checks: [{ id: "cached", check: "expression", warn_when: 'dcache["se/cache"].removable_bytes > 700' }],
  });
  const latest = await findings(up, {
    "dcache:se:full": /^check.warning .*98% .*limit 95%/,
    "dcache:se:off": /^check.failed .*I\/O test failed/,
    "dcache:se:rdonly": /^check.warning .*disabled\(store/,
    "dcache:se:silent": /^check.failed .*does not answer/,
    "dcache:se:odd": /^check.unknown /,
    "dcache:se:lost": /^check.failed .*does not list/,
    cached: /^check.warning/,
  });
  expect(latest["dcache:se:cache"]).toBeUndefined();
  password = "changed";
  await findings(up, { "dcache:se": /^check.unknown .*401/, "dcache:se:off": /^check.failed/ });
});

describeWith([needs.program("dovecot"), needs.program("openssl"), needs.root()], "IMAP", () => {
  test("each fitting message is one event, across a restart and new UIDs, and the mailbox is left as it was", async () => {
    const dir = scratchDir();
    chmodSync(dir, 0o755);
    const { cert, key } = selfSignedCertificate(dir);
    const [port, tlsPort] = [await freePort(), await freePort()];
    writeTree(dir, {
      "dovecot.conf": `
        base_dir = ${dir}/run
        state_dir = ${dir}/state
        log_path = /dev/stderr
        protocols = imap
        listen = 127.0.0.1
        ssl_cert = <${cert}
        ssl_key = <${key}
        auth_failure_delay = 0
        mail_location = maildir:${dir}/mail
        passdb {\n driver = static\n args = password=pw\n }
        userdb {\n driver = static\n args = uid=nobody gid=nogroup home=${dir}/mail\n }
        service imap-login {
          chroot =
          inet_listener imap {\n port = ${port}\n }
          inet_listener imaps {\n port = ${tlsPort}\n }
        }
        service anvil {\n chroot =\n }\n`,
    });
    execFileSync("install", [
      "-d",
      "-o",
      "nobody",
      ...["", "new", "cur", "tmp"].map((name) => join(dir, "mail", name)),
    ]);
    let serial = 0;
    const deliver = (subject: string, { from = "noc@example.org", rest = "\nhello", age = 0 } = {}) => {
      const draft = join(dir, "mail/tmp", `${++serial}.test`);
      writeFileSync(draft, `From: NOC <${from}>\nSubject: ${subject}\nMessage-ID: <${serial}@example.org>\n${rest}\n`);
      utimesSync(draft, new Date(), new Date(Date.now() - age));
      execFileSync("mv", [draft, join(dir, "mail/new")]);
    };
    deliver("Outage long ago", { age: 30 * 3_600_000 });
    deliver("Outage of a stranger", { from: "noc@example.org.example.com" });
    deliver("=?utf-8?q?OUTAGE_in_K=C3=B6ln?=");
    const encoded = Buffer.from(`<p>The <b>chilled</b>\nwater is off</p>${"x".repeat(300_000)}`).toString("base64");
    const html = `Content-Type: text/html\nContent-Transfer-Encoding: base64\n\n${encoded.replace(/.{76}/g, "$&\n")}`;
    deliver("Works", { rest: html });
    const serve = async () => {
      const server = startPeer("dovecot", ["-F", "-c", join(dir, "dovecot.conf")]);
      await listening(port);
      return server;
    };
    const dovecot = await serve();

    const rules = [
      { name: "outage", from: "@example\\.org$", subject: "outage", severity: "critical" },
      { name: "cooling", body: ".*chilled water" },
    ];
    const account = { host: "127.0.0.1", user: "ops", password: "pw", ca_file: cert, rules };
    const mailboxes = [
      { ...account, name: "noc", port: tlsPort, every: 0 },
      { ...account, name: "typo", port, tls: "starttls", folder: "Nowhere", every: "1s" },
    ];
    const first = await startUp({ mailboxes });
    const expected = [
      {
        type: "mail.outage",
        severity: "critical",
        node: null,
        message: "OUTAGE in Köln (mail from NOC <noc@example.org>)",
      },
      { type: "mail.cooling", severity: "warning", node: null },
    ];
    await eventually(async () => expect(await first.events("mail")).toMatchObject(expected));
    await findings(first, { "mailbox:typo": /^check.unknown .*Nowhere/ });

    await dovecot.stop();
    await findings(first, { "mailbox:noc": /^check.unknown .*127.0.0.1/ });
    // Dovecot then numbers the folder afresh, so that the next message gets a UID that was read before.
    for (const name of readdirSync(join(dir, "mail")).filter((each) => /^dovecot(\.|-uidlist)/.test(each))) {
      rmSync(join(dir, "mail", name));
    }
    for (const folder of ["new", "cur"].map((name) => join(dir, "mail", name))) {
      for (const name of readdirSync(folder).filter((each) => /^[12]\./.test(each))) rmSync(join(folder, name));
    }
    deliver("Outage two");
    await serve();
    const second = { message: expect.stringContaining("Outage two") };
    await eventually(async () => expect(await first.events("mail")).toMatchObject([...expected, second]));

    await first.stop();
    deliver("Outage three");
    const up = await startUp({ mailboxes }, first.home);
    const third = { message: expect.stringContaining("Outage three") };
    await eventually(async () => expect(await up.events("mail")).toMatchObject([...expected, second, third]));
    expect(readdirSync(join(dir, "mail/new"))).toHaveLength(4);
  });
});
