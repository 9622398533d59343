// Reads a site from its Drover head.

import { DroverError } from "../../base/errors.ts";
import { type HttpAnswer, httpRequest } from "../../base/http-request.ts";
import { oneLine } from "../../base/text.ts";
import { errorIn } from "../../client/http.ts";
import type { SiteEntry } from "../../contracts/site-list.ts";
import { type SiteModel, siteModel } from "../../contracts/site-model.ts";
import { readerConnection } from "../../identity/site-credentials.ts";
import { adLimit } from "../glue/ad-limit.ts";
import { readingOfModel, type SiteSource } from "./source.ts";

const MAX_MODEL_BYTES = 8 << 20;
const MAX_LINKS = 1000;

export function headSource(home: string, site: SiteEntry & { readonly url: string }): SiteSource {
  return {
    name: site.name,
    kind: "head",
    address: site.url,
    async read({ timeoutMs }) {
      const { url, ca, token, cert, key } = await readerConnection(home, site, Date.now());
      const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
      const request = { url: `${url}/api/v1/info/site`, headers, ca, cert, key, timeoutMs, maxBytes: MAX_MODEL_BYTES };
      const answer = await httpRequest(request).catch(explainTrust);
      const model = modelIn(answer, url);
      // Both times are by that head's clock, so ours need not agree with it.
      const age = Date.parse(answer.headers.date ?? "") - Date.parse(model.time);
      const validForMs = Number.isNaN(age) ? undefined : model.validSeconds * 1000 - age;
      return { ...readingOfModel(site.name, model, adLimit()), validForMs };
    },
  };
}

function explainTrust(cause: Error): never {
  if (!/self.signed|unable to (verify|get)|signature failure/i.test(cause.message)) throw cause;
  throw new DroverError(`${cause.message}; name that site's pki/ca.pem as ca_file`, { cause });
}

function modelIn({ status, body }: HttpAnswer, url: string): SiteModel {
  if (status === 401 || status === 403) {
    const fix = "token_file needs a viewer's token of that head, unless it trusts this site's authority or your login";
    throw new DroverError(`${url} does not admit this site; ${fix}. It says: ${oneLine(errorIn(body) ?? "nothing")}`);
  }
  if (status !== 200) throw new DroverError(`${url}: ${errorIn(body) ?? `it answers with status ${status}`}`);
  let document: unknown;
  try {
    document = JSON.parse(body);
  } catch (cause) {
    throw new DroverError(`${url}: its answer is not whole JSON`, { cause });
  }
  const { data: model, error } = siteModel.safeParse(document);
  if (!model) {
    const [issue] = error.issues;
    throw new DroverError(`${url}: its answer is no site model: ${issue?.path.join(".")}: ${issue?.message}`);
  }
  if (model.links.length > MAX_LINKS) throw new DroverError(`${url}: more than ${MAX_LINKS} links`);
  return model;
}
