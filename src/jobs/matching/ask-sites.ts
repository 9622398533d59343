// How a broker gets metrics: from its own head's archive, and from other heads over HTTPS.

import { DroverError } from "../../base/errors.ts";
import { httpRequest } from "../../base/http-request.ts";
import { errorIn } from "../../client/http.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { type ParameterAnswer, type ParameterQuery, parameterAnswer } from "../../contracts/site-parameters.ts";
import { readerConnection } from "../../identity/site-credentials.ts";
import { ANSWER_WITHIN_MS, type AskSite } from "./monitoring.ts";

export interface AskSitesOptions {
  readonly home: string;
  /** The configuration's `sites`. */
  entries(): readonly SiteEntry[];
  /** In a head: `core.site` and `board.parameter`. */
  readonly own?: { name(): string; parameter(query: ParameterQuery): Promise<ParameterAnswer> };
}

const MAX_ANSWER_BYTES = 4 << 20;

export function askSites({ home, entries, own }: AskSitesOptions): AskSite {
  return async (site, query) => {
    if (own?.name() === site) return await own.parameter(query);
    const entry = entries().find(({ name }) => name === site);
    if (entry?.url === undefined) throw new DroverError("it is not reached through a Drover head");
    const { url, ca, token, cert, key } = await readerConnection(home, { ...entry, url: entry.url }, Date.now());
    const { status, body } = await httpRequest({
      url: `${url}/api/v1/info/parameter?${new URLSearchParams({ metric: query.metric, age: String(query.age) })}`,
      headers: token === undefined ? undefined : { authorization: `Bearer ${token}` },
      ca,
      cert,
      key,
      timeoutMs: 2 * ANSWER_WITHIN_MS,
      maxBytes: MAX_ANSWER_BYTES,
    });
    if (status !== 200) throw new DroverError(errorIn(body) ?? `its head answers with status ${status}`);
    try {
      return parameterAnswer.parse(JSON.parse(body));
    } catch (cause) {
      throw new DroverError("its head's answer cannot be read", { cause });
    }
  };
}
