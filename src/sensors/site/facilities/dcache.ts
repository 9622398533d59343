// A dCache frontend as a source: the finding `dcache:NAME` for itself, and `dcache:NAME:POOL` for each pool.

import { readFileSync } from "node:fs";
import * as z from "zod";
import type { Clock } from "../../../base/clock.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { httpRequest } from "../../../base/http-request.ts";
import { authorization } from "../../../base/secret.ts";
import { oneLine, plural } from "../../../base/text.ts";
import { formatDuration } from "../../../base/units.ts";
import type { CheckResult } from "../../../contracts/health.ts";
import { judgePool, type PoolVerdict } from "./dcache-pool.ts";
import type { Source, Values } from "./polling.ts";
import type { DcacheSettings } from "./settings.ts";

const MAX_POOLS = 900;
const AT_ONCE = 8;
const STALE_MS = 30 * 60_000;
const poolList = z.array(z.object({ name: z.string() }));

export function dcacheSource(settings: DcacheSettings, clock: Clock): Source {
  const id = `dcache:${settings.name}`;
  // While the frontend is away, only pools with a fault are called unknown, which keeps the fault standing.
  let faulty: readonly string[] = [];
  return {
    everyMs: settings.every,
    ids: () => [id, ...faulty],
    async observe() {
      const get = getter(settings, clock);
      const listed = poolList.safeParse(await get("pools")).data?.map(({ name }) => name);
      if (!listed) throw new DroverError("the answer is not a list of dCache pools");
      const pools = [...new Set(settings.pools ?? listed)];
      if (pools.length === 0) throw new DroverError("dCache lists no pools");
      if (pools.length > MAX_POOLS)
        throw new DroverError(`there are more than ${MAX_POOLS} pools; name some in \`pools\``);

      const judge = async (pool: string): Promise<PoolVerdict> => {
        if (!listed.includes(pool)) return { status: "critical", message: "dCache does not list this pool" };
        return await get(`pools/${encodeURIComponent(pool)}/usage`).then(
          (answer) => judgePool(answer, settings),
          (error: unknown) => ({ status: "unknown", message: messageOf(error) }),
        );
      };
      const results: CheckResult[] = [];
      const instances = new Map<string, Values>();
      const waiting = pools.values();
      const work = async (): Promise<void> => {
        for (const pool of waiting) {
          const { values, ...verdict } = await judge(pool);
          results.push({ id: oneLine(`${id}:${pool}`, 128), ...verdict });
          if (values) instances.set(oneLine(`${settings.name}/${pool}`, 256), values);
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      faulty = results.filter(({ status }) => status !== "ok").map((result) => result.id);
      results.push({ id, status: "ok", message: plural(pools.length, "pool") });
      return { results, instances: Object.fromEntries(instances) };
    },
  };
}

/** All of its requests share one deadline. */
function getter(settings: DcacheSettings, clock: Clock): (path: string) => Promise<unknown> {
  const base = settings.url.replace(/(\/api\/v1)?\/*$/, "/api/v1/");
  const { host } = new URL(base);
  const headers = { accept: "application/json", ...authorization(settings) };
  const ca = settings.ca_file === undefined ? undefined : readFileSync(settings.ca_file, "utf8");
  const deadline = clock.monotonic() + settings.timeout;
  return async (path) => {
    const timeoutMs = Math.ceil(deadline - clock.monotonic());
    if (timeoutMs <= 0)
      throw new DroverError(`${host}: not all pools were read within ${formatDuration(settings.timeout)}`);
    const answer = await httpRequest({ url: base + path, headers, ca, timeoutMs });
    if (answer.status !== 200) {
      const hint = [401, 403].includes(answer.status) ? "; check the account and its role" : "";
      throw new DroverError(`${host} answered with status ${answer.status}${hint}`);
    }
    // Both times are the frontend's own. Without them the age is not a number.
    const age = Date.parse(answer.headers.date ?? "") - Date.parse(answer.headers["last-modified"] ?? "");
    if (age > STALE_MS) throw new DroverError(`${host} last collected from its pools ${formatDuration(age)} ago`);
    try {
      return JSON.parse(answer.body);
    } catch (cause) {
      throw new DroverError(`${host} did not answer in JSON; is this the frontend's address?`, { cause });
    }
  };
}
