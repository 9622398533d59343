// What the broker does for probes: it forgets a job on request, and holds a probe's failure against no site.

import { expect, test } from "vitest";
import { ANN, asking, BOB, BrokerStand } from "../../../test/support/broker-stand.ts";

test("a job that is over is forgotten with its files, but for an input that another job has", async () => {
  const stand = await BrokerStand.up();
  const [alone, one, other] = [
    await stand.submit({ input: "own" }),
    await stand.submit({ input: "shared" }),
    await stand.submit({ input: "shared" }),
  ];
  await stand.untilIdle();
  expect([await stand.broker.forget(ANN, alone), await stand.broker.forget(ANN, one)]).toEqual([true, true]);
  expect(await stand.broker.list(asking(ANN), { limit: 10 })).toMatchObject([{ id: other }]);
  expect(stand.files().filter((path) => !path.includes(other))).toHaveLength(1);
  await stand.broker.forget(ANN, other);
  expect(stand.files()).toEqual([]);
  await expect(stand.broker.forget(ANN, other)).rejects.toThrow("there is no job");
});

test("an open job, another person's and one of a group are not forgotten", async () => {
  const stand = await BrokerStand.up();
  const id = await stand.submit({});
  const { jobs } = await stand.submitAll([{}, {}]);
  await expect(stand.broker.forget(ANN, id)).rejects.toThrow("is not over");
  await stand.untilIdle();
  await expect(stand.broker.forget(BOB, id)).rejects.toThrow("there is no job");
  await expect(stand.broker.forget(ANN, jobs[0])).rejects.toThrow("is one of the group");
  expect(await stand.broker.list(asking(ANN), { limit: 10 })).toHaveLength(3);
});

test("probes that fail do not put their site aside", async () => {
  const stand = await BrokerStand.up();
  stand.alpha.fate = () => "no-runner";
  for (let count = 0; count < 4; count++) {
    const id = await stand.submit({ isProbe: true });
    await stand.untilIdle();
    expect(await stand.outcomes(id)).toEqual(["alpha shallow"]);
  }
  expect((await stand.show(await stand.submit({}))).site).toBe("alpha");
});
