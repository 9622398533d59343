// The work of `drover info`. Nothing is printed until all is known, so a BDII never gets half a site.

import { InputError, messageOf } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import { oneLine } from "../base/text.ts";
import { siteModelOf } from "../client/info.ts";
import type { SiteModel } from "../contracts/site-model.ts";
import { adsOfModel, formatAd } from "../info/glue/ads.ts";
import { GLUE1_BASE, glue1Entries } from "../info/glue/glue1.ts";
import { GLUE2_BASE, glue2Entries } from "../info/glue/glue2.ts";
import { containersOf } from "../info/ldap/layout.ts";
import { parseDn } from "../info/ldif/dn.ts";
import { formatLdif } from "../info/ldif/write.ts";
import { askHeadIfAny } from "./head-if-any.ts";
import { siteLines } from "./info-text.ts";
import { type JsonOption, report } from "./output.ts";

interface InfoFlags extends JsonOption {
  readonly config?: string;
  readonly ganglia?: string;
}

export async function show(flags: InfoFlags): Promise<void> {
  const model = await modelFor(flags);
  report(flags, model, () => siteLines(model));
}

export async function ldif(flags: InfoFlags & { glue: string; base?: string; roots?: boolean }): Promise<void> {
  const [entriesOf, usualBase] = flags.glue === "1.3" ? [glue1Entries, GLUE1_BASE] : [glue2Entries, GLUE2_BASE];
  const base = checkedBase(flags.base ?? usualBase);
  const model = await modelFor(flags);
  if (flags.json) return report(flags, model, () => []);
  const roots = flags.roots ? containersOf(base).reverse() : [];
  process.stdout.write(formatLdif([...roots, ...entriesOf(model, base)]));
}

export async function ads(flags: InfoFlags): Promise<void> {
  const found = adsOfModel(await modelFor(flags));
  if (found.length > 0 || flags.json) report(flags, found, () => found.map(formatAd));
}

function checkedBase(base: string): string {
  try {
    if (parseDn(base).length === 0) throw new Error("it is empty");
    return base.trim();
  } catch (cause) {
    throw new InputError(`--base "${oneLine(base, 80)}": ${messageOf(cause)}`, { cause });
  }
}

async function modelFor({ config, ganglia }: InfoFlags): Promise<SiteModel> {
  const home = droverHome();
  const fromHead = ganglia === undefined ? await askHeadIfAny(home, siteModelOf) : undefined;
  if (fromHead) return fromHead;
  const { readSite } = await import("../roles/site-without-head.ts");
  return await readSite(home, config, ganglia);
}
