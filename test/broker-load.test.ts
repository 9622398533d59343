// What one person's requests can cost a head.

import { PassThrough } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { createOwnBrokerServer } from "../src/api/own-broker-server.ts";
import { systemClock as clock } from "../src/base/clock.ts";
import { silentLog } from "../src/base/log.ts";
import { Tokens, tokenMigrations } from "../src/identity/tokens.ts";
import type { JobDesk } from "../src/jobs/lifecycle/job-desk.ts";
import { sqliteStores } from "./support/stores.ts";
import { eventually } from "./support/wait.ts";

async function serve(desk: Partial<JobDesk>) {
  const tokens = new Tokens(await sqliteStores.open(tokenMigrations), clock);
  let open = 0;
  const app = await createOwnBrokerServer({
    ...{ desk: () => desk as JobDesk, tokens, clock, log: silentLog, beforePlacing() {}, stepDown() {} },
    onRequest() {
      open += 1;
      return () => void open--;
    },
  });
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => app.close());
  const ask = (name: string, path: string, { body, signal }: { body?: object; signal?: AbortSignal } = {}) => {
    const authorization = `Bearer ${tokens.issueUntilExit({ name, role: "user" })}`;
    const sent = body && { method: "POST", body: JSON.stringify(body) };
    const headers = { authorization, "content-type": "application/json" };
    return fetch(`${url}/api/v1/broker${path}`, { ...sent, headers, signal });
  };
  return { ask, openRequests: () => open };
}

test.each(["log", "output?path=out"])("reads of %s take turns, and end when the reader has gone", async (route) => {
  const reads: { owner: string; content: PassThrough; answer: () => void }[] = [];
  const read = ({ name }) =>
    new Promise<PassThrough>((resolve) => {
      const content = new PassThrough();
      reads.push({ owner: name, content, answer: () => resolve(content) });
    });
  const { ask, openRequests } = await serve({ readLog: read, readOutput: read });
  const leaving = new AbortController();
  for (const name of [...Array(20).fill("ann"), "bob"]) {
    ask(name, `/jobs/abcdef/${route}`, { signal: leaving.signal }).catch(() => {});
  }
  await eventually(() => expect([openRequests(), reads.some(({ owner }) => owner === "bob")]).toEqual([21, true]));
  expect(reads).toHaveLength(17);
  leaving.abort();
  await eventually(() => expect(openRequests()).toBe(0));
  expect(reads).toHaveLength(17);
  await eventually(() => {
    for (const { answer } of reads) answer();
    expect(reads.filter(({ content }) => !content.destroyed)).toEqual([]);
  });
});

test("a description is checked and submitted, and its fault is the caller's", async () => {
  const { ask } = await serve({
    submit: async (_, { jobs }) => ({ id: "g", jobs: jobs.map(({ spec }) => spec.name) }),
  });
  const text = 'JobType = "parametric"; Parameters = 2; Executable = "/bin/echo"; Arguments = "_PARAM_";';
  const body = { key: "12345678", name: "ä.jdl", text, files: [] };
  const [checked, submitted, refused] = await Promise.all([
    ask("ann", "/descriptions/check", { body }),
    ask("bob", "/descriptions", { body }),
    ask("eve", "/descriptions", { body: { ...body, text: "Executable = ;" } }),
  ]);
  expect(await checked.json()).toMatchObject({ count: 2, faults: [] });
  expect(await submitted.json()).toEqual({ id: "g", jobs: ["ä_0", "ä_1"] });
  expect([refused.status, await refused.json()]).toEqual([400, { error: expect.stringMatching(/^ä.jdl:1:/) }]);
});

test("a small description does not come to more than a submission may have", async () => {
  const { ask } = await serve({ submit: async () => ({ id: "g", jobs: [] }) });
  const files = Array.from({ length: 100 }, (_, index) => {
    return { path: `in/${"x".repeat(1000)}${index}`, bytes: 1, sha256: "0".repeat(64), executable: false };
  });
  const text = 'JobType = "parametric"; Parameters = 700; Executable = "/bin/true"; InputSandbox = "in";';
  const refused = await ask("ann", "/descriptions", { body: { key: "12345678", name: "a.jdl", text, files } });
  expect([refused.status, await refused.json()]).toEqual([400, { error: expect.stringContaining("more than 64") }]);
});
