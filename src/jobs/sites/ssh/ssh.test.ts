// What needs no server. test/ssh-sites.test.ts has the rest.

import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ManualClock, settle } from "../../../../test/support/manual-clock.ts";
import { describeWith, needs } from "../../../../test/support/peers.ts";
import { scratchDir, writeTree } from "../../../../test/support/scratch.ts";
import { parseSshAddress } from "../../../contracts/ssh-address.ts";
import { LoginNeeded, SshLink } from "./link.ts";
import { linkFiles } from "./link-files.ts";
import { remoteLine } from "./remote-words.ts";
import { Sessions } from "./sessions.ts";

test.each([
  ["campus", { host: "campus" }],
  ["ann@ad.example.org@login.example.org", { user: "ann@ad.example.org", host: "login.example.org" }],
  ["SSH://ann@login:2222/", { user: "ann", host: "login", port: 2222 }],
  ["ssh://[::1]:22", { host: "::1", port: 22 }],
])("%s is an address", (typed, address) => {
  expect(parseSshAddress(typed)).toEqual(address);
});

test.each([
  "",
  "-v",
  "-l@host",
  "ssh host",
  "a;b",
  "$(a)@b",
  "a:0",
  "a:65536",
  "a:/scratch",
  "ann:secret@a",
  "https://a",
  "a\n",
])("%j is none", (typed) => expect(parseSshAddress(typed)).toBeUndefined());

for (const shell of ["sh", "bash", "tcsh", "fish"]) {
  describeWith([needs.program(shell)], shell, () => {
    test("reads each word as it was", () => {
      const words = [
        "a b",
        "it's",
        "!!",
        "a\\",
        "\\'",
        '"$HOME"',
        "`id`",
        "*",
        "~",
        "{a,b}",
        "",
        "é;#",
        "%self",
        "a=b",
      ];
      const line = remoteLine(["/usr/bin/printf", "%s\\n", ...words]);
      const env = { HOME: scratchDir(), PATH: "/usr/bin:/bin" };
      expect(execFileSync(shell, ["-c", line], { env, encoding: "utf8" })).toBe(`${words.join("\n")}\n`);
    });
  });
}

test("a socket's path fits macOS, and lies where nobody else can write", () => {
  const address = { host: "campus" };
  for (const home of [scratchDir(), join(scratchDir(), "é".repeat(40)), join(scratchDir(), "%h")]) {
    const { socket } = linkFiles(home, address);
    expect(Buffer.byteLength(`${socket}.0123456789abcdef`)).toBeLessThan(104);
    expect(socket).not.toContain("%");
    expect(linkFiles(home, { ...address, user: "bob" }).socket).not.toBe(socket);
  }
  const open = scratchDir();
  mkdirSync(join(open, "ssh"));
  chmodSync(join(open, "ssh"), 0o777);
  expect(() => linkFiles(open, address)).toThrow("nobody else can write");
});

describe("a background login", () => {
  /** An ssh that fails with these words, and counts its logins. */
  function failingWith(said: string) {
    const home = scratchDir();
    writeTree(home, {
      said,
      logins: "",
      "bin/ssh": `#!/bin/sh\n[ "$1" = -G ] && exit\nprintf . >>${home}/logins\ncat ${home}/said >&2\nexit 255\n`,
    });
    chmodSync(join(home, "bin/ssh"), 0o755);
    vi.stubEnv("PATH", `${home}/bin:${process.env.PATH}`);
    onTestFinished(() => void vi.unstubAllEnvs());
    const clock = new ManualClock();
    const open = () => new SshLink({ name: "campus", ssh: "campus.invalid" }, home, clock);
    return { clock, open, logins: () => readFileSync(join(home, "logins"), "utf8").length };
  }

  test.each([
    "ann@campus: Permission denied (keyboard-interactive).",
    "Host key verification failed.",
    "Received disconnect from 10.0.0.1 port 22:2: Too many authentication failures",
  ])("is never repeated, by any process, after: %s", async (said) => {
    const { clock, open, logins } = failingWith(`Welcome\r\n${said}\r\n`);
    const link = open();
    await Promise.all([1, 2, 3].map(() => expect(link.words(["true"])).rejects.toThrow(said)));
    await clock.advance(86_400_000);
    await expect(open().words(["true"])).rejects.toThrow(LoginNeeded);
    expect(logins()).toBe(1);
  });

  test.each([
    ["ssh: connect to host campus port 22: Network is unreachable", 8],
    ["Connection closed by 10.0.0.1 port 22", 4],
  ])("is repeated ever more seldom after: %s", async (said, inTwoMinutes) => {
    const { clock, open, logins } = failingWith(said);
    const link = open();
    for (let second = 0; second < 120; second++) {
      await expect(link.words(["true"])).rejects.toHaveProperty("message", said);
      await clock.advance(1000);
    }
    expect(logins()).toBe(inTwoMinutes);
  });
});

describe("sessions", () => {
  test("transfers leave one for other calls, also once sshd has shown its limit", async () => {
    const sessions = new Sessions(new ManualClock());
    const held: (() => void)[] = [];
    for (let count = 0; count < 20; count++) void sessions.take("transfer").then((free) => held.push(free));
    await settle();
    expect(held).toHaveLength(7);
    (await sessions.take("call"))();
    await settle();
    for (const free of held.splice(3)) free();
    sessions.lower();
    held.pop()?.();
    await settle();
    expect(held).toHaveLength(2);
    await sessions.take("call");
  });

  test("a call that gets none fails before the broker gives it up", async () => {
    const clock = new ManualClock();
    const sessions = new Sessions(clock);
    sessions.lower();
    await sessions.take("transfer");
    const refused = expect(sessions.take("call")).rejects.toThrow("every ssh session has been busy for 2m");
    await clock.advance(120_000);
    await refused;
  });
});
