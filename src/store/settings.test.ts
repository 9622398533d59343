import { expect, test } from "vitest";
import { describeAddress, parsePostgresUrl } from "../base/postgres-url.ts";
import { parseYaml } from "../base/yaml-file.ts";
import { STORE_KEYS } from "./settings.ts";

test.each([
  ["postgres://drover@db/drover", { user: "drover", host: "db", dbname: "drover" }],
  ["PostgreSQL://u:p%40s:s?#@[::1]:5433/d", { user: "u", password: "p@s:s?#", host: "::1", port: "5433", dbname: "d" }],
  ["postgres:///d?host=/run/postgresql&password=p", { host: "/run/postgresql", dbname: "d", password: "p" }],
  ["postgres://%2Ftmp/d?options=-csearch_path=a", { host: "/tmp", dbname: "d", options: "-csearch_path=a" }],
])("%s is read as libpq reads it", (url, address) => {
  expect(parsePostgresUrl(url)).toEqual(address);
  const { password, options, ...shown } = address;
  expect(parsePostgresUrl(describeAddress(address))).toEqual(shown);
});

test.each([
  ["url: 'mysql://u:hunter2@db/d'", "expected postgres://USER@HOST:PORT/DATABASE"],
  ["url: 'host=db password=hunter2'", "expected postgres://"],
  ["url: 'postgres://u:a@hunter2@db/d'", "write @ as %40"],
  ["url: 'postgres://u:1/hunter2@db/d'", "/ as %2F"],
  ["url: 'postgres://u:hunter2%@db/d'", "password has a stray %"],
  ["url: 'postgres://db/d?password=a&hunter2'", "unknown parameter"],
  ["url: 'postgres://db/d?sslmode=on'", "sslmode must be one of"],
  ["url: 'postgres://db:70000/d'", "port must be"],
  ["url: 'postgres://a,b/d'", "only one host"],
  ["password: hunter2", "needs url"],
  ["keep_events: 0", "kept for ever"],
])("%s is refused by its place, without the password", (yaml, cause) => {
  const read = () => parseYaml(yaml, "f", STORE_KEYS.store);
  expect(read).toThrow(cause);
  expect(read).toThrow(/^f:1:\d+: (?!.*hunter2)/);
});
