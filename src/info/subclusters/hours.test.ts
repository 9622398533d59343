import { expect, test } from "vitest";
import { observedNode } from "../../../test/support/batch-state.ts";
import { onEachStore } from "../../../test/support/stores.ts";
import { subClusterHour } from "../../contracts/site-model.ts";
import { buildSiteModel } from "../model/build.ts";
import { addToHour, readHours, subClusterMigrations } from "./hours.ts";

const NAME = "epyc-7763-8c-64g-rocky9";
const at = (time: string) => Date.parse(`2030-01-01T${time}:00Z`);

/** Without a load, the node is silent. */
function sample(load?: number) {
  const node = { ...observedNode("n1", {}, { "load.one": load }), stale: load === undefined };
  return buildSiteModel({ name: "alpha", time: 0, nodes: [node] }).subClusters;
}

onEachStore((stores) => {
  test("an hour is the mean of its minutes, each counted once, across a restart", async () => {
    const place = await stores.place();
    const before = await stores.open(subClusterMigrations, place);
    await addToHour(before, sample(), at("10:00"));
    await addToHour(before, sample(2), at("10:01"));
    await before.destroy();

    const store = await stores.open(subClusterMigrations, place);
    await addToHour(store, sample(8), at("10:01"));
    await addToHour(store, sample(4), at("10:02"));
    await addToHour(store, sample(), at("10:59"));
    await addToHour(store, sample(1), at("11:00"));
    const hours = await readHours(store, {}, at("11:30"));
    expect(hours.map((hour) => subClusterHour.parse(hour))).toMatchObject([
      { subCluster: NAME, hour: "2030-01-01T10:00:00.000Z", loadOne: 3, usableNodes: 0.5, freeSlots: 2.5, slots: 8 },
      { hour: "2030-01-01T11:00:00.000Z", loadOne: 1, loadFive: null, memoryBytes: 62.5 * 2 ** 30 },
    ]);
    const count = async (query) => (await readHours(store, query, at("12:00"))).length;
    expect(await count({ name: NAME, since: "2030-01-01T11:00:00Z" })).toBe(1);
    expect(await count({ until: "2030-01-01T10:30:00Z" })).toBe(1);
    expect(await count({ name: "other" })).toBe(0);
    await expect(count({ since: "2031-01-01T00:00:00Z" })).rejects.toThrow("later than until");
  });
});
