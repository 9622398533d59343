import { expect, test, vi } from "vitest";
import { DroverError, InputError } from "../base/errors.ts";
import { BrokerSession } from "./broker-session.ts";
import type { Connection } from "./connection.ts";
import { UnavailableError, UnreachableError } from "./http.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: async () => {} }));

/** Each search finds the next token, and the last for ever. The work fails with each error in turn. */
function stand(tokens: string[], errors: Error[]) {
  const outages: string[] = [];
  const find = async (): Promise<Connection> => ({
    url: "here",
    token: tokens.length > 1 ? tokens.shift() : tokens[0],
  });
  const work = vi.fn(async ({ token }: Connection) => {
    const error = errors.shift();
    if (error) throw error;
    return token;
  });
  return { session: new BrokerSession(find, (cause) => outages.push(cause)), work, outages };
}

test("a broker that has restarted on the same port is asked with its new token", async () => {
  const { session, work } = stand(["old", "new"], [new DroverError("the token is not valid")]);
  expect(await session.call(work)).toBe("new");
});

test.each([new InputError("no such job"), new DroverError("expired")])("%s is not tried again", async (refusal) => {
  const { session, work } = stand(["same"], [refusal]);
  await expect(session.insist(work)).rejects.toBe(refusal);
  expect(work).toHaveBeenCalledOnce();
});

test("a call gives up on a broker that stays away, and waiting does not", async () => {
  const away = Array.from({ length: 30 }, () => new UnreachableError("away"));
  const { session, work, outages } = stand(["same"], [...away, new UnavailableError("its store is away")]);
  await expect(session.call(work)).rejects.toThrow("away");
  expect(await session.insist(work)).toBe("same");
  expect(outages).toEqual(["away"]);
});
