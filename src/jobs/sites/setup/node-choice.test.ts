import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../../../../test/support/scratch.ts";
import { NodeSender } from "./node-choice.ts";
import { safeAddress } from "./node-download.ts";
import { needsOf, whyUnfit } from "./node-fit.ts";
import { NodeShelf } from "./node-shelf.ts";
import { uploadNode } from "./node-upload.ts";
import type { Machine } from "./probe.ts";
import { siteShell } from "./site-shell.ts";

const shell = siteShell(async (command) => [...command]);
const POWER: Machine = { system: "Linux", processor: "ppc64le", glibc: "2.28" };
const THIS: Machine = { system: "Linux", processor: process.arch, glibc: "2.99" };
const BUILD = "node-v22.1.0-linux-ppc64le";
const STAND_IN = "#!/bin/sh\necho v22.1.0\n";

const sumOf = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");

function archiveOf(files: Record<string, string>): Buffer {
  return execFileSync("tar", ["-czf", "-", "-C", scratchDir(files), BUILD]);
}

/** A text that starts with `to ` is a redirection. */
async function mirrorOf(files: Record<string, string | Buffer>) {
  const asked: string[] = [];
  const server = createServer(({ url = "" }, response) => {
    asked.push(url);
    const content = files[url.replace("/dist/latest-v22.x/", "")];
    if (typeof content === "string" && content.startsWith("to "))
      response.writeHead(302, { location: content.slice(3) });
    else response.statusCode = content === undefined ? 404 : 200;
    response.end(content);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return { mirror: `http://127.0.0.1:${(server.address() as AddressInfo).port}/dist/`, asked };
}

function published(node = STAND_IN): Record<string, string | Buffer> {
  const archive = archiveOf({ [`${BUILD}/bin/node`]: node, [`${BUILD}/lib/x/bin/node`]: "another" });
  const sums = `${"0".repeat(64)}  ${BUILD}.tar.xz\n${sumOf(archive)}  ${BUILD}.tar.gz\n`;
  return { "SHASUMS256.txt": sums, [`${BUILD}.tar.gz`]: archive };
}

async function stand(files: Record<string, string | Buffer>, site = POWER, given?: string) {
  const [home, there] = [scratchDir(), scratchDir()];
  const { mirror, asked } = await mirrorOf(files);
  const shelf = new NodeShelf(home);
  const sender = new NodeSender({ shell, shelf, site, mirror, given, tell: () => {} });
  return { home, there, asked, shelf, send: (folder = there) => sender.sendTo(folder) };
}

describe("where this machine's Node.js does not fit", () => {
  test("an official build is fetched once, sent once, and kept", async () => {
    const { there, asked, shelf, send } = await stand(published());
    const node = await send();
    const path = join(there, `drover-node-${sumOf(STAND_IN).slice(0, 16)}`);
    expect(node).toEqual({ path, version: "v22.1.0", source: "official", sha256: sumOf(STAND_IN), uploaded: true });
    expect(statSync(path).mode & 0o777).toBe(0o700);
    expect(await send()).toMatchObject({ uploaded: false });
    writeFileSync(path, "damaged");
    expect(await send()).toMatchObject({ uploaded: true });
    expect(readFileSync(path, "utf8")).toBe(STAND_IN);
    expect(asked).toHaveLength(2);

    const kept = await shelf.find(path);
    expect(kept?.sha256).toBe(sumOf(STAND_IN));
    writeFileSync(kept?.path ?? "", "damaged");
    expect(await shelf.find(path)).toBeUndefined();
  });

  test("a site that is set up again keeps the one that it had", async () => {
    const { there, shelf, send } = await stand(published());
    const earlier = (await send()).path;
    const { mirror, asked } = await mirrorOf({});
    const again = new NodeSender({ shell, shelf, site: POWER, mirror, earlier, tell: () => {} });
    expect(await again.sendTo(there)).toMatchObject({ path: earlier, source: "earlier", uploaded: false });
    expect(asked).toEqual([]);
  });

  test.each([
    ["a wrong checksum", { [`${BUILD}.tar.gz`]: "other" }, "does not have the checksum that SHASUMS256.txt gives"],
    ["no such build", { "SHASUMS256.txt": "<html>" }, "lists no build for linux-ppc64le"],
    ["a missing file", { "SHASUMS256.txt": "to /gone" }, "the answer is 404"],
    ["a loop", { "SHASUMS256.txt": "to SHASUMS256.txt" }, "redirects more than 5 times"],
    ["a redirection to another scheme", { "SHASUMS256.txt": "to ftp://127.0.0.1/" }, "only over https"],
  ])("with %s nothing is sent", async (_, changes, cause) => {
    const { there, send } = await stand({ ...published(), ...changes });
    await expect(send()).rejects.toThrow(new RegExp(`${cause}.*--node FILE`));
    expect(readdirSync(there)).toEqual([]);
  });

  test.each([
    ["echo 'GLIBCXX_3.4.30 not found' >&2; exit 1", "does not run there: status 1: GLIBCXX_3.4.30 not found"],
    ["echo v18.20.0", "it is Node.js v18.20.0, and Drover needs 20"],
  ])("one that answers with `%s` is taken away again", async (script, cause) => {
    const { there, home, send } = await stand(published(`#!/bin/sh\n${script}\n`));
    await expect(send()).rejects.toThrow(cause);
    expect([readdirSync(there), readdirSync(join(home, "node-builds"))]).toEqual([[], []]);
  });

  test.each(["2.17", null])("none is fetched for glibc %s", async (glibc) => {
    const { asked, send } = await stand(published(), { ...POWER, glibc });
    await expect(send()).rejects.toThrow("official builds need glibc 2.28");
    expect(asked).toEqual([]);
  });
});

test("a mirror is reached by https, or is on this machine", () => {
  expect(safeAddress("https://mirror.invalid/node").host).toBe("mirror.invalid");
  for (const address of ["http://mirror.invalid", "http://127.0.0.1.invalid", "mirror.invalid", "file:///tmp"]) {
    expect(() => safeAddress(address)).toThrow("only over https");
  }
});

test("what arrives with another checksum never gets the name", async () => {
  const there = scratchDir();
  const kept = { path: join(scratchDir({ node: STAND_IN }), "node"), bytes: STAND_IN.length, sha256: sumOf("other") };
  await expect(uploadNode(shell, kept, join(there, "node"))).rejects.toThrow("it has arrived with a wrong checksum");
  expect(readdirSync(there)).toEqual([]);
});

describe.runIf(process.platform === "linux")("a given file", () => {
  const program = () => readFileSync("/bin/sh");
  const given = (content: string | Buffer, sums?: string) => {
    const folder = scratchDir(sums === undefined ? {} : { "SHASUMS256.txt": sums });
    writeFileSync(join(folder, "given"), content);
    return join(folder, "given");
  };

  test.each([
    ["text", () => given("<html>".repeat(200)), THIS, "neither Node.js nor a whole tar archive"],
    ["the source", () => given(archiveOf({ [`${BUILD}/configure`]: "" })), THIS, "it holds no bin/node"],
    ["for another processor", () => given(program()), POWER, "and the site is Linux on ppc64le"],
    ["for a newer glibc", () => given(program()), { ...THIS, glibc: "2.2" }, "and the site has 2.2"],
    ["not as published", () => given(program(), `${"0".repeat(64)}  given\r\n`), THIS, "SHASUMS256.txt beside it"],
    ["another program", () => given(readFileSync("/bin/false")), THIS, "it does not run there"],
  ])("that is %s is refused, and no other is fetched", async (_, make, site, cause) => {
    const { there, asked, send } = await stand(published(), site, make());
    await expect(send()).rejects.toThrow(new RegExp(`^--node .*given: .*${cause}`));
    expect([readdirSync(there), asked]).toEqual([[], []]);
  });

  test("needs what its headers say", () => {
    const needs = needsOf("/bin/sh");
    expect(needs).toMatchObject({ processor: process.arch, glibc: expect.stringMatching(/^2\.\d+$/) });
    expect(needs?.libraries).toContain("libc.so.6");
    expect(needsOf(given(program().subarray(0, 4096)))).toBeUndefined();
  });
});

test("a distribution's or a Mac's Node.js is not sent", () => {
  const needs = { ...POWER, glibc: "2.9", libraries: ["libstdc++.so.6", "ld64.so.2"] };
  expect(whyUnfit(needs, POWER)).toBeUndefined();
  expect(whyUnfit({ ...needs, libraries: ["libnode.so.108"] }, POWER)).toBe("it is not whole without libnode.so.108");
  const mac = join(scratchDir(), "node");
  writeFileSync(mac, Buffer.from("cffaedfe0c000001", "hex"));
  expect(whyUnfit(needsOf(mac), POWER)).toBe("it is for Darwin on arm64, and the site is Linux on ppc64le");
});
