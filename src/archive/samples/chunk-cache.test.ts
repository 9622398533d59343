import { expect, test, vi } from "vitest";
import { ChunkCache } from "./chunk-cache.ts";

const reading = (bytes) => vi.fn(async () => [{ id: 1, tier: 1, start: 0, times: null, data: Buffer.alloc(bytes) }]);

test("chunks are read once, and again after a write", async () => {
  const cache = new ChunkCache();
  const read = reading(10);
  expect(await cache.of("a", read)).toBe(await cache.of("a", read));
  cache.forget();
  await cache.of("a", read);
  expect(read).toHaveBeenCalledTimes(2);
});

test("what was being read during a write is not kept", async () => {
  const cache = new ChunkCache();
  const read = reading(10);
  const outdated = cache.of("a", read);
  cache.forget();
  expect(await outdated).not.toBe(await cache.of("a", read));
});

test("the oldest make room, and what is too large displaces nothing", async () => {
  const cache = new ChunkCache(25_000);
  const reads = { a: reading(10_000), b: reading(10_000), c: reading(10_000), large: reading(30_000) };
  for (const key of ["a", "b", "c", "large", "b", "c", "large", "a"]) await cache.of(key, reads[key]);
  expect(Object.values(reads).map((read) => read.mock.calls.length)).toEqual([2, 1, 1, 2]);
});
