// One question about the data at a site, with its answer checked.

import { DATA_ANSWERS, type DataAnswer, type DataRequest } from "../../contracts/site-data.ts";
import { type JobSite, SiteRefused, SiteUnreachable } from "../sites/job-site.ts";

export async function askData<Request extends DataRequest>(
  site: JobSite,
  request: Request,
  contents?: () => AsyncIterable<Buffer>,
): Promise<DataAnswer<Request["ask"]>> {
  if (site.data === undefined) throw new SiteRefused(`${site.name} keeps no data`, "site");
  const { data, error } = DATA_ANSWERS[request.ask].safeParse(await site.data(request, contents));
  if (error === undefined) return data as DataAnswer<Request["ask"]>;
  const [issue] = error.issues;
  throw new SiteUnreachable(`the answer of ${site.name} is malformed: ${issue?.path.join(".")}: ${issue?.message}`);
}
