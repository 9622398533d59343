// The porter's errand `data`: the cache, what jobs have left, and when a job would start.

import { lstatSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf } from "../../../../base/errors.ts";
import { type AttemptOrder, attemptId } from "../../../../contracts/attempt.ts";
import { dataName } from "../../../../contracts/job-spec.ts";
import { type DataAnswer, type DataRequest, type Holding, isCalled } from "../../../../contracts/site-data.ts";
import { attemptsIn } from "../../../../runner/data/checkpoints.ts";
import { type DataPlaces, namesIn, placesIn, sizeAt } from "../../../../runner/data/places.ts";
import { readSiteOutput } from "../../../../runner/data/site-outputs.ts";
import { removeTree } from "../../../../runner/remove-tree.ts";
import { SiteRefused } from "../../job-site.ts";
import type { ByteReader } from "../byte-reader.ts";
import type { Post } from "../post.ts";
import type { Workdir } from "../workdir.ts";
import { Cache } from "./cache.ts";
import { estimateStarts } from "./start-estimate.ts";

const DEFAULT_CACHE_BYTES = 10 * 2 ** 30;

export async function serveData(post: Post, request: DataRequest, contents: ByteReader): Promise<unknown> {
  const { workdir, settings } = post;
  const places = placesIn(workdir.path);
  const cache = new Cache(places.cache, settings.cache ?? DEFAULT_CACHE_BYTES, () => neededSums(openOrders(workdir)));
  try {
    switch (request.ask) {
      case "list":
        return { holdings: holdingsOf(places, cache), cacheBytes: cache.limitBytes };
      case "offer":
        workdir.make();
        return cache.offer(request.files, request.stays);
      case "put":
        workdir.make();
        return await cache.put(request.files, request.beside, request.stays, contents);
      case "remove":
        return remove(workdir, cache, request.names);
      case "estimate":
        return await estimateStarts(post, request.orders);
    }
  } catch (cause) {
    // The site has answered, so a job can still come with its inputs.
    if (codeOf(cause) === undefined) throw cause;
    throw new SiteRefused(`the data in ${workdir.own} cannot be used: ${messageOf(cause)}`, "owner", { cause });
  }
}

function holdingsOf(places: DataPlaces, cache: Cache): Holding[] {
  const named = namesIn(places.outputs).filter((name) => dataName.safeParse(name).success);
  const outputs = named.flatMap((name): Holding[] => {
    const found = readSiteOutput(places.outputs, name);
    return found ? [{ ...found, kind: "output", name, sha256: null }] : [];
  });
  const checkpoints = namesIn(places.checkpoints).flatMap((job): Holding[] => {
    const [latest] = attemptsIn(join(places.checkpoints, job));
    const path = join(places.checkpoints, job, String(latest));
    const time = lstatSync(path, { throwIfNoEntry: false })?.mtime.toISOString();
    return time ? [{ kind: "checkpoint", name: job, sha256: null, bytes: sizeAt(path), time, job, path }] : [];
  });
  return [...outputs, ...checkpoints, ...cache.entries()];
}

function remove(workdir: Workdir, cache: Cache, names: readonly string[]): DataAnswer<"remove"> {
  const places = placesIn(workdir.path);
  const named = holdingsOf(places, cache).filter((holding) => names.some((name) => isCalled(holding, name)));
  const orders = named.length > 0 ? openOrders(workdir) : [];
  const needed = {
    sums: neededSums(orders),
    output: new Set(orders.flatMap(({ payload }) => payload.data?.siteInputs ?? []).map(({ name }) => name)),
    checkpoint: new Set(orders.map(({ jobId }) => jobId)),
  };
  const answer: DataAnswer<"remove"> = { removed: [], inUse: [] };
  for (const holding of named) {
    const { kind, name, sha256 } = holding;
    const isLeft = kind === "output" || kind === "checkpoint";
    const isInUse = isLeft ? needed[kind].has(name) : needed.sums.has(sha256 ?? "");
    answer[isInUse ? "inUse" : "removed"].push(holding);
    if (isInUse) continue;
    if (sha256 !== null) cache.remove(sha256);
    else removeTree(join(kind === "output" ? places.outputs : places.checkpoints, name));
  }
  return answer;
}

function neededSums(orders: readonly AttemptOrder[]): Set<string> {
  return new Set(orders.flatMap(({ cached = [] }) => cached).map(({ sha256 }) => sha256));
}

/** Of this account's attempts that are queued or running. */
function openOrders(workdir: Workdir): AttemptOrder[] {
  const ids = namesIn(workdir.path).filter((name) => attemptId.safeParse(name).success);
  return ids.flatMap((id) => {
    try {
      const folder = workdir.folder(id);
      return folder.claimant() === "revoked" || folder.readRecord()?.end ? [] : (folder.readOrder() ?? []);
    } catch {
      // It is another account's, or its job has spoilt it.
      return [];
    }
  });
}
