// Notifications from a real `drover up` to a real SMTP server and Alertmanager, and to stand-in webhooks.

import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { drover, droverJson } from "./support/drover.ts";
import { describeWith, needs, REPOSITORY } from "./support/peers.ts";
import { freePort, scratchDir } from "./support/scratch.ts";
import { listening, selfSignedCertificate, serveHttp, startPeer, startUp } from "./support/site-peers.ts";
import { eventually } from "./support/wait.ts";

const QUICK = { group_wait: "400ms", group_interval: "400ms" };

/** A check that fails, with the given words, while a file holds them. */
function switchedCheck() {
  const path = join(scratchDir(), "fault");
  const run = ["/bin/sh", "-c", 'cat "$0" 2>/dev/null && exit 2; echo fine', path];
  return {
    config: { checks: [{ id: "disk", check: "command", run, every: "200ms" }], agent: { commands: "root" } },
    fail: (words: string) => writeFileSync(path, words),
    mend: () => rmSync(path),
  };
}

const aiosmtpd = needs.file("/usr/lib/python3/dist-packages/aiosmtpd");
describeWith([aiosmtpd, needs.program("openssl")], "e-mail", () => {
  test("waits out a server that is down and a kill -9, holds up no other receiver, and tells of recovery", async () => {
    const dir = scratchDir({ password: "s3cret\r\n" });
    const { cert, key } = selfSignedCertificate(dir);
    const port = await freePort();
    const chat = [];
    const hook = await serveHttp((_, body, response) => response.end(String(chat.push(JSON.parse(body)))));
    const check = switchedCheck();
    const login = { user: "drover", password_file: join(dir, "password") };
    const smtp = { host: "127.0.0.1", port, tls: "starttls", ca_file: cert, from: "drover@example.org", ...login };
    const receivers = [
      { name: "ops", email: "ops@example.org" },
      { name: "chat", webhook: `${hook}/services/SECRET`, format: "slack" },
    ];
    const config = { ...check.config, notify: { ...QUICK, smtp, receivers } };
    const first = await startUp(config);
    check.fail("<!channel> =?utf-8?q?=0ABcc:_x?= größe\rBcc: other@example.org");
    await eventually(() => expect(chat.map(({ text }) => text).join()).toMatch(/receiver ops cannot be told/));
    expect(chat[0].text).toContain("[alpha] CRITICAL n1: disk: &lt;!channel&gt;");
    first.signal("SIGKILL");
    await first.exited;

    const server = startPeer("/usr/bin/python3", [
      join(REPOSITORY, "test/support/smtp-server.py"),
      ...[String(port), cert, key, "s3cret"],
    ]);
    await listening(port);
    const mails = () =>
      server.streams.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    const up = await startUp(config, first.home);
    const mail = await eventually(() => mails()[0] ?? expect.unreachable(up.output()));
    expect(mail.to).toEqual(["ops@example.org"]);
    expect(mail.headers.subject).toMatch(/^\[alpha\] CRITICAL n1: disk: <!channel> .*größe[^\n]*$/);
    expect(mail.headers.bcc).toBeUndefined();
    // What has waited may go before the new head listens.
    expect([up.url, first.url]).toContain(/^(\S+)\/#\/nodes\/n1/m.exec(mail.body)?.[1]);

    check.mend();
    await eventually(() => expect(mails().at(-1).headers.subject).toBe("[alpha] RECOVERED n1: disk: fine"));
    expect((await up.events("notify")).map(({ type }) => type)).toEqual(["notify.failed", "notify.recovered"]);

    expect(await drover(["notify", "test"], up)).toMatchObject({
      status: 0,
      stdout: "ops   ok  sent\nchat  ok  sent\n",
    });
    writeFileSync(login.password_file, "wrong");
    expect(await drover(["notify", "test", "ops"], up)).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("535"),
    });
  });
});

describeWith([needs.program("prometheus-alertmanager")], "Alertmanager", () => {
  test("gets an alert, gets it again while it fires, and sees it resolved", async () => {
    const dir = scratchDir({ "am.yml": "route: { receiver: none }\nreceivers: [{ name: none }]\n" });
    const port = await freePort();
    const flags = [`--config.file=${dir}/am.yml`, `--storage.path=${dir}`, "--cluster.listen-address="];
    startPeer("prometheus-alertmanager", [...flags, `--web.listen-address=127.0.0.1:${port}`]);
    await listening(port);
    const webhook = `http://127.0.0.1:${port}`;
    const alerts = async () => await (await fetch(`${webhook}/api/v2/alerts`)).json();
    const check = switchedCheck();
    const receivers = [{ name: "am", webhook, format: "alertmanager" }];
    const up = await startUp({ ...check.config, notify: { ...QUICK, repeat: "1s", receivers } });

    check.fail("97% full");
    const firing = await eventually(async () => (await alerts())[0] ?? expect.unreachable(up.output()));
    expect(firing).toMatchObject({
      labels: { alertname: "disk", node: "n1", severity: "critical", site: "alpha" },
      annotations: { summary: "disk: 97% full" },
      generatorURL: `${up.url}/#/nodes/n1`,
    });
    await eventually(async () =>
      expect(Date.parse((await alerts())[0].endsAt)).toBeGreaterThan(Date.parse(firing.endsAt)),
    );
    check.mend();
    await eventually(async () => expect(await alerts()).toEqual([]));
    expect(await up.events("notify")).toEqual([]);
  });
});

test("a silence holds a fault back until it is removed, and a webhook's address stays secret", async () => {
  const got = [];
  const hook = await serveHttp((request, body, response) => {
    if (request.url === "/json") got.push(JSON.parse(body));
    else response.statusCode = 404;
    response.end(`Cannot POST ${request.url}`);
  });
  const check = switchedCheck();
  const receivers = [
    { name: "json", webhook: `${hook}/json`, types: "check.*" },
    { name: "gone", webhook: `${hook}/SECRET` },
  ];
  const up = await startUp({ ...check.config, notify: { group_wait: 0, receivers } });
  const add = ["silence", "add", "--for", "1h", "--comment", "new disk"];
  expect(await drover(add, up)).toMatchObject({ status: 2, stderr: expect.stringContaining("--all") });
  const { id } = await droverJson([...add, "--nodes", "n[1-2]", "--check", "disk"], up);
  check.fail("97% full");
  await eventually(async () => expect(await up.events("check.failed")).toHaveLength(1));
  expect((await drover(["silence", "list"], up)).stdout).toMatch(new RegExp(`${id} +n\\[1-2\\] +disk .* new disk`));
  expect(got).toEqual([]);

  await droverJson(["silence", "remove", id], up);
  await eventually(() => expect(got).toMatchObject([{ status: "firing", topic: "disk", nodes: "n1" }]));
  const [failure] = await eventually(async () => {
    const events = await up.events("notify.failed");
    expect(events).toHaveLength(1);
    return events;
  });
  expect(failure.message).toMatch(/receiver gone .* status 404$/);
  expect(up.output()).not.toContain("SECRET");
});
