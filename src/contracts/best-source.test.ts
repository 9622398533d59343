import { expect, test } from "vitest";
import { joinLinks } from "../network/network-map.ts";
import { rankSources } from "./best-source.ts";

const link = (from, to, rtt, rate, more = {}) => ({
  from,
  to,
  state: "ok",
  message: "",
  rttSeconds: { latest: rtt, forecast: rtt },
  bytesPerSecond: rate && { latest: rate, forecast: rate },
  ...more,
});
const ranked = (links, bytes, from?) => rankSources(links, { bytes, to: "a", from });

test("a small transfer comes from near, and a large one over the wide link", () => {
  const links = [link("near", "a", 0.001, 1e6), link("wide", "a", 0.1, 1e9), link("a", "wide", 0.1, 1)];
  expect(ranked(links, 1000).map(({ site }) => site)).toEqual(["near", "wide"]);
  expect(ranked(links, 1e9)).toMatchObject([{ site: "wide", seconds: 1.3, reversed: false }, { site: "near" }]);
});

test("what is failed, degraded, unmeasured or measured backwards is said", () => {
  const links = [
    link("cut", "a", 0, 1e9),
    link("a", "cut", 0, 1e9, { state: "failed", message: "no answer" }),
    link("fallen", "a", 0, 1, { state: "degraded", bytesPerSecond: { latest: 10, forecast: 1e9 } }),
    link("a", "back", 0, 100),
    link("new", "a", 0, null),
  ];
  expect(ranked(links, 1000)).toMatchObject([
    { site: "back", seconds: 10, reversed: true },
    { site: "fallen", seconds: 100, state: "degraded" },
    { site: "cut", seconds: null, state: "failed", message: "no answer" },
    { site: "new", seconds: null, state: "unknown" },
  ]);
  expect(ranked(links, 1000, ["back", "a"]).map(({ seconds }) => seconds)).toEqual([0, 10]);
});

test("a site speaks only of its own links, in any letter case", () => {
  const others = [
    { name: "B", links: [link("its-own-name", "A", 0, 2)] },
    { name: "A", links: [link("A", "b", 0, 5)] },
  ];
  expect(joinLinks({ name: "a", links: [link("a", "b", 0, 1)] }, others)).toEqual({
    sites: ["a", "b"],
    links: [link("a", "b", 0, 1), link("b", "a", 0, 2)],
  });
});

test("the links of a stale site are not called ok", () => {
  const cut = link("b", "c", 0, 2, { state: "failed", message: "no answer" });
  const stale = { name: "b", stale: "it was last read 3m ago", links: [link("b", "a", 0, 2), cut] };
  expect(joinLinks({ name: "a", links: [] }, [stale]).links).toMatchObject([
    { state: "unknown", message: "what b publishes is stale: it was last read 3m ago" },
    cut,
  ]);
});
