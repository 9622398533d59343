import { expect, test } from "vitest";
import { orderFor } from "../../test/support/attempts.ts";
import type { Resources } from "./job-spec.ts";
import { agreedLoss, placeGuest, type SlotOffer, whyGuestDoesNotFit } from "./share.ts";

const hosts = [4, 2, 4].map((cpus, index) => ({ name: `n${index + 1}`, cpus }));
const OFFER: SlotOffer = { hosts, performanceLoss: 25, freeMemoryBytes: 1 << 30, secondsLeft: 600 };
const asking = (resources: Partial<Resources>) => orderFor({ resources }).resources;

test.for<[Partial<Resources>, Record<string, number> | undefined]>([
  [{ cpus: 1 }, { n1: 1 }],
  [{ cpus: 7 }, { n1: 4, n2: 2, n3: 1 }],
  [
    { cpus: 4, hosts: 3 },
    { n1: 2, n2: 1, n3: 1 },
  ],
  [
    { cpus: 6, hosts: 2 },
    { n1: 3, n3: 3 },
  ],
  [
    { cpus: 8, hosts: 2 },
    { n1: 4, n3: 4 },
  ],
  [
    { cpus: 8, cpusAHost: 4 },
    { n1: 4, n3: 4 },
  ],
  [
    { cpus: 2, cpusAHost: 1 },
    { n1: 1, n2: 1 },
  ],
  [
    { cpus: 6, cpusARank: 3 },
    { n1: 1, n3: 1 },
  ],
  [{ cpus: 11 }, undefined],
  [{ cpus: 5, hosts: 1 }, undefined],
  [{ cpus: 5, cpusAHost: 5 }, undefined],
  [{ cpus: 4, hosts: 4 }, undefined],
])("a guest that asks for %j gets %j", ([resources, expected]) => {
  const ranks = placeGuest(OFFER, asking(resources));
  expect(ranks && Object.fromEntries(ranks)).toEqual(expected);
});

test.for<[Partial<Resources>, Partial<SlotOffer>, string | undefined]>([
  [{ cpus: 10, memoryBytes: 1 << 30, wallSeconds: 600 }, {}, undefined],
  [{ wallSeconds: 1e6 }, { secondsLeft: null }, undefined],
  [{ cpus: 11 }, {}, "it has 10 CPUs on 3 hosts, and the job asks for 11 CPUs"],
  [{ gpus: 1 }, {}, "GPUs are not shared"],
  [{}, { freeMemoryBytes: 0 }, "it has no memory to spare"],
  [{ wallSeconds: 900 }, {}, "it has 10m left, and the job asks for 15m"],
  [{}, { secondsLeft: 5 }, "it has 5s left"],
])("%j in a slot with %j: %s", ([resources, offer, reason]) => {
  expect(whyGuestDoesNotFit({ ...OFFER, ...offer }, asking(resources))).toBe(reason);
});

test("the lesser loss counts", () => {
  expect([agreedLoss(25, 10), agreedLoss(25, 80), agreedLoss(25, 0), agreedLoss(25, undefined)]).toEqual([
    10, 25, 0, 25,
  ]);
});
