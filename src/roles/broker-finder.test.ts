import { utimesSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { hostname } from "node:os";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scratchDir } from "../../test/support/scratch.ts";
import { VERSION } from "../base/package.ts";
import { findBroker } from "./broker-finder.ts";
import { brokerFiles, runningBroker } from "./broker-home.ts";
import { lockHome } from "./broker-lock.ts";

const LOGIN = { "login.json": JSON.stringify({ url: "https://head.invalid", token: "login" }) };

beforeEach(() => {
  for (const name of ["DROVER_URL", "DROVER_TOKEN", "DROVER_BROKER"]) vi.stubEnv(name, "");
});
afterEach(() => vi.unstubAllEnvs());

const find = (home: string) => findBroker({ home, configFile: undefined, placesJobs: true });

function announced(address: object): Record<string, string> {
  const usual = { token: "own", host: hostname(), pid: process.pid, version: VERSION };
  return { "broker.json": JSON.stringify({ ...usual, ...address }) };
}

async function answering(): Promise<string> {
  const server = createServer((_, response) => response.end("{}"));
  onTestFinished(() => void server.close());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test.each([
  ["no sites", "interval: 5s", "", "login"],
  ["sites of their own", "sites: [{ name: desk, batch: local }]", "", "own"],
  ["DROVER_BROKER", "", "own", "own"],
])("someone who has logged in, with %s", async (_, yaml, variable, token) => {
  vi.stubEnv("DROVER_BROKER", variable);
  const home = scratchDir({ ...LOGIN, ...announced({ url: await answering() }), "drover.yaml": yaml });
  expect(await find(home)).toMatchObject({ token });
});

test("a broker on another login node is named for as long as it shows life", async () => {
  const home = scratchDir(announced({ host: "login2" }));
  await expect(find(home)).rejects.toThrow("runs on login2");
  utimesSync(brokerFiles(home).address, 0, 0);
  expect(runningBroker(home)).toBeUndefined();
});

test.each([announced({ pid: 2 ** 30 }), { "broker.json": "{" }])("%j names no broker", (files) => {
  expect(runningBroker(scratchDir(files))).toBeUndefined();
});

test("a home is locked by one at a time", () => {
  const home = scratchDir();
  const first = lockHome(home);
  expect([first !== undefined, lockHome(home)]).toEqual([true, undefined]);
  first?.release();
  const second = lockHome(home);
  expect(second).toBeDefined();
  second?.release();
});
