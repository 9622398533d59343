import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { makeHome } from "./home.ts";

test.each([
  ["file", "it is a file"],
  ["file/below", "a part of that path is a file"],
])("a home at %s is refused with the cause and the way out", (path, cause) => {
  const home = join(scratchDir({ file: "" }), path);
  expect(() => makeHome(home)).toThrow(`state cannot be kept in ${home}: ${cause}; set DROVER_HOME to`);
});
