import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { systemClock } from "../../../base/clock.ts";
import { Machine } from "../../../sensors/node/machine.ts";
import { FILE_QUALITIES } from "./file.ts";
import { STAT_FORMAT } from "./file-status.ts";
import { hasQuality, localStatus, readLocal, statLine } from "./local-file.ts";

const machine = new Machine("/", systemClock);
const folder = mkdtempSync("/dev/shm/drover-");
const at = (name: string): string => join(folder, name);
writeFileSync(at("empty"), "");
writeFileSync(at("text"), "one\ntwo\n");
writeFileSync(at("large"), "x".repeat(1 << 16));
chmodSync(at("text"), 0o6750);
symlinkSync("text", at("link"));
execFileSync("mkfifo", [at("pipe")]);
afterAll(() => {
  machine.close();
  rmSync(folder, { recursive: true });
});

it.each(["/dev/shm", "/dev/null", "empty", "text", "pipe"])("answers as test and stat do about %s", (name) => {
  const path = name.startsWith("/") ? name : at(name);
  const status = localStatus(machine, path);
  if (status === undefined) throw new Error(`${path} was left to a child`);
  for (const quality of Object.keys(FILE_QUALITIES) as (keyof typeof FILE_QUALITIES)[]) {
    // Others change the times of what is shared.
    if (quality === "unread" && path === name) continue;
    const holds = spawnSync("/usr/bin/test", [`-${FILE_QUALITIES[quality]}`, path]).status === 0;
    expect([quality, hasQuality(path, status, quality)]).toEqual([quality, holds]);
  }
  const fields = (line: string): string[] => line.split(":", path === name ? 6 : 8);
  const printed = execFileSync("stat", ["-c", STAT_FORMAT, path], { encoding: "utf8" });
  expect(fields(statLine(status))).toEqual(fields(printed));
});

it("leaves links, missing files, detours and the kernel's files to a child", () => {
  for (const path of [at("link"), at("absent"), `${folder}/pipe/../text`, `${at("text")}/`, "/proc/1/cmdline"]) {
    expect(localStatus(machine, path), path).toBeUndefined();
  }
});

it("reads only small regular files", () => {
  const texts = ["text", "empty", "large", "pipe"].map((name) => readLocal(machine, at(name)));
  expect(texts).toEqual(["one\ntwo\n", "", undefined, undefined]);
});
