import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeWith } from "../../../test/support/peers.ts";
import { freePort, scratchDir } from "../../../test/support/scratch.ts";
import { sampleSite } from "../../../test/support/site-model.ts";
import { existingSlapd, ldapNeeds, ldapsearch, ldapTool } from "../../../test/support/slapd.ts";
import { eventually } from "../../../test/support/wait.ts";
import { systemClock } from "../../base/clock.ts";
import { silentLog } from "../../base/log.ts";
import { recordedProcess } from "../../base/process-record.ts";
import { loadConfig } from "../../roles/config.ts";
import { glue1Entries } from "../glue/glue1.ts";
import { glue2Entries } from "../glue/glue2.ts";
import { dnKey } from "../ldif/dn.ts";
import { valuesOf } from "../ldif/entry.ts";
import { examineLdap } from "./examine.ts";
import { Publisher, SESSION_MS } from "./publisher.ts";

const settingsOf = (yaml: string) => loadConfig(scratchDir({ "drover.yaml": `ldap: ${yaml}` }), undefined).ldap;

function publisherFor(settings, { dir = scratchDir(), site = "alpha" } = {}) {
  let skipped = 0;
  const clock = { ...systemClock, monotonic: () => systemClock.monotonic() + skipped };
  const publisher = new Publisher({ dir, settings, site, clock, log: silentLog });
  onTestFinished(() => publisher.close());
  const endSession = () => {
    skipped += SESSION_MS;
  };
  return { publisher, dir, url: publisher.url, endSession };
}

async function ownServer(keys = "", site = "alpha") {
  return publisherFor(settingsOf(`{ listen: "127.0.0.1:${await freePort()}", ${keys} }`), { site });
}

async function values(url: string, base: string, attribute: string) {
  const entries = await ldapsearch(url, base, `(${attribute}=*)`, attribute);
  return entries.flatMap((entry) => valuesOf(entry, attribute)).sort();
}

/** Changes with each write to an entry. */
async function stamps(url: string) {
  const entries = [...(await ldapsearch(url, "o=grid", "entryCSN")), ...(await ldapsearch(url, "o=glue", "entryCSN"))];
  return entries.map((entry) => `${entry.dn} ${valuesOf(entry, "entryCSN")}`).sort();
}

describe("the ldap key", () => {
  test("an empty one is the head's own slapd on the BDII's port", () => {
    expect(settingsOf("{}")).toMatchObject({ kind: "own", listen: { host: "0.0.0.0", port: 2170 } });
  });

  test.each([
    ["{ bind_dn: cn=a }", "give its url too"],
    ["{ url: 'ldap://a' }", "needs bind_dn and password_file"],
    ["{ url: 'ldap://a', bind_dn: cn=a, password: '' }", "needs bind_dn and password_file"],
    ["{ url: 'ldap://a', size_limit: 5 }", "this is for the head's own slapd"],
    ["{ url: 'ldap://a/o=grid' }", "with no DN or password in it"],
    ["{ url: 'ldap://a', bind_dn: admin }", "expected a DN such as"],
    ["{ url: 'ldap://a', bind_dn: cn=a, password: x, ca_file: /ca.pem }", "or starttls: true"],
  ])("%s is refused", (yaml, cause) => expect(() => settingsOf(yaml)).toThrow(cause));

  test("a missing slapd is named, with the fix", async () => {
    await expect(examineLdap(settingsOf("{ slapd: /absent/slapd }"))).rejects.toThrow("is not installed; install it");
  });
});

describeWith(ldapNeeds(), "the head's own slapd", () => {
  test("serves exactly the site's entries, with commas, quotes and accents in its names", async () => {
    const { publisher, url } = await ownServer();
    const model = JSON.parse(JSON.stringify(sampleSite()).replaceAll('"gpu"', '"Zoë, \\"big\\" + <a>;#=\\\\"'));
    await publisher.publish(model);
    const byName = (entries) =>
      Object.fromEntries(entries.map(({ dn, attributes }) => [dnKey(dn), Object.fromEntries(attributes)]));
    expect(byName(await ldapsearch(url, "Mds-Vo-name=resource,o=grid", "-s", "children"))).toEqual(
      byName(glue1Entries(model)),
    );
    expect(byName(await ldapsearch(url, "GLUE2GroupID=resource,o=glue", "-s", "children"))).toEqual(
      byName(glue2Entries(model)),
    );
  });

  test.each(["alpha", "local", "Resource"])("each usual base has the site %s once", async (name) => {
    const { publisher, url } = await ownServer("", name);
    await publisher.publish(sampleSite({ name }));
    for (const base of ["o=grid", ...["resource", name, "local"].map((part) => `mds-vo-name=${part},o=grid`)]) {
      expect(await values(url, base, "GlueSubClusterLogicalCPUs"), base).toEqual(["128", "128", "0"].sort());
    }
    for (const base of ["o=glue", "GLUE2GroupID=resource,o=glue", "GLUE2GroupID=grid,o=glue"]) {
      expect(await values(url, base, "GLUE2ComputingShareMappingQueue"), base).toEqual(["gpu", "main"]);
    }
  });

  test("is not root, takes no writes from others, and keeps its size limit", async () => {
    const { publisher, url, dir } = await ownServer("size_limit: 3");
    await publisher.publish(sampleSite());
    const status = readFileSync(`/proc/${recordedProcess(join(dir, "slapd.pid"))}/status`, "utf8");
    expect(status).toMatch(/^Name:\tslapd$/m);
    expect(status).toMatch(/^Uid:\t[1-9]/m);
    const entry = "dn: o=mine,o=grid\nobjectClass: organization\no: mine\n";
    expect((await ldapTool("ldapadd", url, [], entry)).status).toBe(8);
    expect((await ldapTool("ldapadd", url, ["-D", "cn=drover,o=grid", "-w", "wrong"], entry)).status).toBe(49);
    const search = await ldapTool("ldapsearch", url, ["-P", "2", "-b", "o=grid"]);
    expect([search.status, search.stdout.match(/^dn:/gm)?.length]).toEqual([4, 3]);
  });

  test("gets only differences, is marked when stale, and emptied when withdrawn", async () => {
    const { publisher, url, endSession } = await ownServer();
    const model = sampleSite();
    await publisher.publish(model);
    const before = await stamps(url);
    endSession();
    model.queues[1].policy.priority = 7;
    await publisher.publish(model);
    const written = (await stamps(url)).filter((stamp) => !before.includes(stamp));
    expect(written).toEqual([expect.stringMatching(/^GlueCEUniqueID=[^,]*gpu,/)]);

    await publisher.publish({ ...model, stale: "no answer" });
    expect(await values(url, "o=grid", "GlueCECapability")).toEqual(["Stale=no answer", "Stale=no answer"]);
    await publisher.publish({ ...model, queues: [{ ...model.queues[0], vos: [] }] });
    expect(await values(url, "o=grid", "GlueCECapability")).toEqual([]);
    expect(await values(url, "o=grid", "GlueCEAccessControlBaseRule")).toEqual([]);
    expect(await values(url, "o=grid", "GlueCEName")).toEqual(["main"]);
    await publisher.publish(undefined);
    expect(await stamps(url)).toHaveLength(4);
    expect(await values(url, "Mds-Vo-name=local,o=grid", "GlueCEName")).toEqual([]);
  });

  test("is started again and refilled after it is killed and its data lost", async () => {
    const { publisher, url, dir } = await ownServer();
    const model = sampleSite();
    await publisher.publish(model);
    for (const index of [0, 1, 2, 3, 4]) rmSync(join(dir, `slapd/db${index}/data.mdb`));
    process.kill(recordedProcess(join(dir, "slapd.pid")), "SIGKILL");
    await eventually(async () => expect((await ldapTool("ldapsearch", url, ["-b", "o=grid"])).status).toBe(32));
    await publisher.publish(model);
    expect(await values(url, "o=grid", "GlueCEName")).toEqual(["gpu", "main"]);
  });

  test("says so when its port is taken, or the schemas are missing", async () => {
    const port = await freePort();
    const other = createServer();
    await new Promise((resolve) => other.listen(port, "127.0.0.1", resolve));
    const { publisher } = publisherFor(settingsOf(`{ listen: "127.0.0.1:${port}" }`));
    await expect(publisher.publish(undefined)).rejects.toThrow("Address already in use");
    await new Promise((resolve) => other.close(resolve));
    await publisher.publish(undefined);
    await expect(examineLdap(settingsOf(`{ schema_dir: ${scratchDir()} }`))).rejects.toThrow(
      /Glue-CORE.schema is not in .*; install the package glue-schema/,
    );
  });
});

describeWith(ldapNeeds(), "an existing server", () => {
  const beta = () => sampleSite({ name: "beta", host: "head.beta.example.org" });

  test("only this site's entries are touched, also after a crash and a rename", async () => {
    const { settings, url } = await existingSlapd();
    await publisherFor(settings).publisher.publish(beta());
    const ofBeta = await stamps(url);
    const crashed = publisherFor(settings);
    await crashed.publisher.publish(sampleSite());
    expect(await values(url, "o=grid", "GlueSiteName")).toEqual(["alpha", "beta"]);

    const glue1_base = "Mds-Vo-name=gamma,Mds-Vo-name=local,o=grid";
    const { publisher } = publisherFor({ ...settings, glue1_base, glue2_base: null }, { dir: crashed.dir });
    await publisher.publish(sampleSite({ name: "gamma", host: "head.gamma.example.org" }));
    expect(await values(url, "o=grid", "GlueSiteName")).toEqual(["beta", "gamma"]);
    expect(await values(url, "o=glue", "GLUE2DomainID")).toEqual(["beta"]);
    await publisher.close();
    expect((await stamps(url)).filter((stamp) => !/^Mds-Vo-name=(gamma|local)/.test(stamp))).toEqual(ofBeta);
  });

  test("an entry that another wrote under the same name is left alone, and reported", async () => {
    const { settings, url, write } = await existingSlapd();
    const { publisher } = publisherFor(settings);
    await publisher.publish(undefined);
    const classes = "objectClass: GlueTop\nobjectClass: GlueSite";
    await write(`dn: GlueSiteUniqueID=alpha,Mds-Vo-name=resource,o=grid\n${classes}\nGlueSiteName: theirs\n`);
    await expect(publisher.publish(sampleSite())).rejects.toThrow(
      "GlueSiteUniqueID=alpha,Mds-Vo-name=resource,o=grid was not written by this head",
    );
    expect(await values(url, "o=grid", "GlueCEName")).toEqual(["gpu", "main"]);
    await publisher.close();
    expect(await values(url, "o=grid", "GlueSiteName")).toEqual(["theirs"]);
  });

  test("an entry that someone deletes comes back", async () => {
    const { settings, url, write } = await existingSlapd();
    const { publisher, endSession } = publisherFor(settings);
    const model = sampleSite();
    await publisher.publish(model);
    await write("dn: GlueSiteUniqueID=alpha,Mds-Vo-name=resource,o=grid\nchangetype: delete\n");
    endSession();
    await publisher.publish(model);
    expect(await values(url, "o=grid", "GlueSiteName")).toEqual(["alpha"]);
  });

  test("TLS, of both kinds, and what goes wrong in signing in", async () => {
    const { settings, url, secureUrl, caFile, server } = await existingSlapd("security simple_bind=128");
    for (const way of [{ url: secureUrl }, { starttls: true }]) {
      const { publisher } = publisherFor({ ...settings, ...way, ca_file: caFile });
      await publisher.publish(sampleSite());
      expect(await values(url, "o=grid", "GlueSiteName")).toEqual(["alpha"]);
      await publisher.close();
      await expect(examineLdap({ ...settings, ...way })).rejects.toThrow(/certificate/);
    }
    await expect(examineLdap(settings)).rejects.toThrow("the server wants TLS");
    const secure = { ...settings, url: secureUrl, ca_file: caFile };
    await expect(examineLdap({ ...secure, bind_dn: "cn=other,o=grid" })).rejects.toThrow("bind DN and password");
    await server.close();
    await expect(examineLdap(secure)).rejects.toThrow(`${secureUrl}: nothing is listening there`);
  });
});
