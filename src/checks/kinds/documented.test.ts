// The manual and the code agree on the kinds of check and their keys.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type * as z from "zod";
import { REPOSITORY } from "../../../test/support/peers.ts";
import { CHECK_KINDS, DEFAULT_CHECKS } from "./index.ts";

const page = (name: string): string => readFileSync(join(REPOSITORY, "docs", name), "utf8");
const section = (text: string, heading: string): string => text.split(`\n## ${heading}\n`)[1]?.split("\n## ")[0] ?? "";
const quotes = (text: string, word: string): boolean => text.includes(`\`${word}\``) || text.includes(`\`${word}:`);
const CHECKS = page("checks.md");

test.each(CHECK_KINDS)("the manual has every key of $name", (kind) => {
  const row = section(CHECKS, "Kinds")
    .split("\n")
    .find((line) => quotes(line, kind.name));
  expect(row).toBeDefined();
  const link = /\]\((\S+\.md)\)/.exec(row ?? "")?.[1];
  const text = section(CHECKS, "Keys of every check") + (link ? page(link) : section(CHECKS, kind.name));
  const keys = Object.keys((kind.schema() as z.ZodObject).shape);
  expect(keys.filter((key) => !quotes(text, key))).toEqual([]);
});

test("the manual has every default check", () => {
  expect(DEFAULT_CHECKS.filter(({ id }) => !quotes(section(CHECKS, "Default checks"), id))).toEqual([]);
});
