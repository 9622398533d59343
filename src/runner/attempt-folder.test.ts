import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { prepareAttempt } from "../../test/support/attempts.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { AttemptFolder } from "./attempt-folder.ts";

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  return { ...real, linkSync: vi.fn(real.linkSync) };
});
const real = await vi.importActual<typeof fs>("node:fs");

const prepared = () => prepareAttempt(join(scratchDir(), "abc123-2"), {});
const failure = (code: string) => Object.assign(new Error(code), { code });

describe("the claim", () => {
  test("goes to the first runner alone, and cannot then be revoked", () => {
    const folder = prepared();
    expect(folder.claimant()).toBe("none");
    expect([folder.claim(), folder.claim(), folder.revoke()]).toEqual([true, false, "runner"]);
    expect(fs.readdirSync(folder.path).sort()).toEqual(["claim", "order.json", "work"]);
  });

  test("can be revoked before the folder is made, and again", () => {
    const path = join(scratchDir(), "jobs/abc123-2");
    expect(new AttemptFolder(path).revoke()).toBe("revoked");
    const folder = prepareAttempt(path, {});
    expect([folder.claim(), folder.revoke()]).toEqual([false, "revoked"]);
  });

  test("is not to be had once the folder is removed, and makes no folder", () => {
    const folder = prepared();
    folder.revoke();
    folder.remove();
    folder.remove();
    expect(folder.claim()).toBe(false);
    expect(fs.readdirSync(join(folder.path, ".."))).toEqual([]);
  });

  test("is won where NFS reports as failed a link that it has made", () => {
    const folder = prepared();
    vi.mocked(fs.linkSync).mockImplementationOnce((draft, path) => {
      real.linkSync(draft, path);
      throw failure("EEXIST");
    });
    expect([folder.claim(), folder.claim()]).toEqual([true, false]);
  });

  test("is lost to a runner that comes between a revoker's look and its link", () => {
    const folder = prepared();
    vi.mocked(fs.linkSync).mockImplementationOnce((draft, path) => {
      expect(folder.claim()).toBe(true);
      real.linkSync(draft, path);
    });
    expect(folder.revoke()).toBe("runner");
  });

  test("is exclusive on a file system without hard links", () => {
    const folder = prepared();
    const refuse = () => {
      throw failure("EPERM");
    };
    vi.mocked(fs.linkSync).mockImplementationOnce(refuse).mockImplementationOnce(refuse);
    expect([folder.claim(), folder.claim(), folder.claimant()]).toEqual([true, false, "runner"]);
  });

  test("counts as a runner's while it is still empty", () => {
    const folder = prepared();
    fs.writeFileSync(join(folder.path, "claim"), "");
    expect(folder.revoke()).toBe("runner");
  });
});

test("removal takes read-only folders too, and follows no link", () => {
  const folder = prepared();
  const outside = scratchDir({ kept: "" });
  fs.mkdirSync(join(folder.work, "cache/deep"), { recursive: true });
  fs.symlinkSync(outside, join(folder.work, "cache/link"));
  fs.chmodSync(join(folder.work, "cache"), 0o500);
  folder.remove();
  expect(fs.existsSync(folder.path)).toBe(false);
  expect(fs.readdirSync(outside)).toEqual(["kept"]);
});
