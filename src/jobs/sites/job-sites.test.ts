import { expect, test } from "vitest";
import * as z from "zod";
import { BROKER_OWNER } from "../../../test/support/job-site.ts";
import { faultsOf } from "../../base/schema-faults.ts";
import type { Owner } from "../../contracts/broker.ts";
import { SITE_KEYS, type SiteEntry } from "../../contracts/site-list.ts";
import { SiteRefused, SiteUnreachable } from "./job-site.ts";
import { createJobSites, type JobSitesOptions } from "./job-sites.ts";
import { porterSite } from "./porter-site.ts";

const GUEST: Owner = { key: "guest", name: "guest", account: "guest", runsBroker: false };

const sitesOf = (sites: SiteEntry[] | undefined, more: Partial<JobSitesOptions> = {}) =>
  createJobSites({ home: "/nowhere", config: () => ({ name: "here", batch: "local", sites }), ...more });

/** What it opens is named after what it was given. */
const opener = {
  whyNot: (_: unknown, { account }: Owner) => (account === null ? "no account" : undefined),
  open: (site: unknown) => porterSite({ name: JSON.stringify(site), command: [], settings: {} }),
};

test("without sites: this site takes jobs, and with them only those that say how", () => {
  expect(sitesOf(undefined).whyNot("here", BROKER_OWNER)).toBeUndefined();
  const sites = sitesOf([
    { name: "read", ldif: "/a" },
    { name: "both", ldif: "/a", batch: "slurm" },
  ]);
  expect(sites.whyNot("both", BROKER_OWNER)).toBeUndefined();
  expect(sites.whyNot("read", BROKER_OWNER)).toMatch(/only read/);
  expect(sites.whyNot("here", BROKER_OWNER)).toMatch(/not under sites:/);
  expect(sites.open("here", BROKER_OWNER).name).toBe("here");
  expect(() => sites.open("gone", BROKER_OWNER)).toThrow(SiteUnreachable);
});

test("nobody else's job runs as the broker's account", () => {
  const prefixed: SiteEntry[] = ["near", "here"].map((name) => ({ name, batch: "slurm", exec: ["sudo"] }));
  for (const [sites, name] of [
    [sitesOf(undefined), "here"],
    [sitesOf(prefixed, { otherAccounts: opener }), "near"],
    [sitesOf(prefixed, { otherAccounts: opener }), "here"],
  ] as const) {
    expect(sites.whyNot(name, GUEST)).toMatch(/only the account that runs the broker/);
    expect(() => sites.open(name, GUEST)).toThrow(SiteRefused);
  }
});

test("heads and other accounts go through their openers, but this site's own url is not called", () => {
  const openers = { heads: opener, otherAccounts: opener };
  const shared = sitesOf(
    ["here", "far"].map((name) => ({ name, url: `https://${name}.invalid` })),
    openers,
  );
  expect(shared.open("far", BROKER_OWNER).name).toContain("https://far.invalid");
  expect(shared.whyNot("far", { ...GUEST, account: null })).toBe("no account");
  expect(shared.open("here", BROKER_OWNER).name).toBe("here");
  const own = sitesOf([{ name: "Here", batch: "pbs", workdir: "/scratch/$USER" }], openers);
  expect(JSON.parse(own.open("here", GUEST).name).settings).toEqual({ batch: "pbs", workdir: "/scratch/$USER" });
});

test.each([
  [{}, "expected one of url, ldap, ldif, batch"],
  [{ exec: ["sudo"] }, "exec: it needs batch"],
  [{ url: "https://a.invalid", workdir: "/w" }, "workdir: a site with a url takes jobs through its head"],
  [{ batch: "slrum" }, 'did you mean "slurm"'],
  [{ batch: "slurm", exec: "sudo -u grid" }, "expected a list of words"],
  [{ batch: "slurm", exec: [] }, "expected a command"],
  [{ batch: "slurm", workdir: "jobs" }, "expected a path that starts with / or ~/"],
  [{ batch: "slurm", workdir: "/scratch/$USERNAME" }, "no variable but $USER"],
  [{ batch: "slurm", node: "bin/node" }, "expected the path of Node.js"],
  [{ batch: "slurm", cpus: 4 }, "only a site with batch: local"],
])("the entry %j is refused", (entry, cause) => {
  const faults = faultsOf(z.object(SITE_KEYS), { sites: [{ name: "a", ...entry }] });
  expect(faults.map((fault) => fault.cause).join()).toContain(cause);
});
