// Real OpenLDAP for tests: its clients, and a server such as a site might have already.

import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { silentLog } from "../../src/base/log.ts";
import { findProgram } from "../../src/base/programs.ts";
import { Supervisor } from "../../src/base/supervisor.ts";
import { pkiFiles } from "../../src/identity/pki-files.ts";
import { untilListening } from "../../src/info/ldap/slapd.ts";
import { parseLdif } from "../../src/info/ldif/read.ts";
import { certifyHead } from "../../src/roles/head-home.ts";
import { needs } from "./peers.ts";
import { freePort, scratchDir } from "./scratch.ts";

export const ldapNeeds = () => [
  needs.program("slapd"),
  needs.program("ldapsearch"),
  needs.file("/etc/ldap/schema/GLUE20.schema"),
];

export function ldapTool(tool: string, url: string, args: string[], input = "") {
  return new Promise<{ status: number; stdout: string }>((resolve) => {
    const env = { PATH: process.env.PATH, LDAPNOINIT: "1" };
    const child = execFile(tool, ["-x", "-H", url, ...args], { env }, (error, stdout) =>
      resolve({ status: Number(error?.code ?? 0), stdout }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** What `ldapsearch` prints, with its comments and trailer, read back. It must succeed. */
export async function ldapsearch(url: string, base: string, ...args: string[]) {
  const { status, stdout } = await ldapTool("ldapsearch", url, ["-b", base, ...args]);
  if (status !== 0) throw new Error(`ldapsearch of ${base} exited with ${status}`);
  return parseLdif(stdout, "ldapsearch");
}

/** Empty, with TLS on offer. `globals` are lines of slapd.conf. */
export async function existingSlapd(...globals: string[]) {
  const dir = scratchDir({ password: "s3cret, é\r\n" });
  await certifyHead(dir, "test", ["127.0.0.1"], Date.now());
  const pki = pkiFiles(dir, "head");
  const bind_dn = "cn=admin,o=grid";
  const lines = [
    ...["core", "Glue-CORE", "Glue-MDS", "Glue-CE", "GLUE20"].map((name) => `include /etc/ldap/schema/${name}.schema`),
    "moduleload /usr/lib/ldap/back_mdb.la",
    `TLSCertificateFile ${pki.cert}`,
    `TLSCertificateKeyFile ${pki.key}`,
    "loglevel 0",
    ...globals,
  ];
  for (const root of ["grid", "glue"]) {
    mkdirSync(join(dir, root));
    lines.push("database mdb", `suffix o=${root}`, `directory ${join(dir, root)}`, "dbnosync", `rootdn ${bind_dn}`);
    if (root === "grid") lines.push('rootpw "s3cret, é"');
  }
  writeFileSync(join(dir, "slapd.conf"), `${lines.join("\n")}\n`);
  const url = `ldap://127.0.0.1:${await freePort()}`;
  const secureUrl = `ldaps://127.0.0.1:${await freePort()}`;
  const server = new Supervisor({
    program: findProgram("slapd") as string,
    words: ["-d", "none", "-f", join(dir, "slapd.conf"), "-h", `${url} ${secureUrl}`],
    recordPath: join(dir, "pid"),
    endsWithParent: true,
    ready: /slapd starting/,
    noteworthy: /mdb_/,
    clock: systemClock,
    log: silentLog,
  });
  await server.start();
  onTestFinished(() => server.close());
  await untilListening({ host: "127.0.0.1", port: Number(new URL(secureUrl).port) }, systemClock);
  return {
    url,
    secureUrl,
    caFile: pki.ca,
    settings: { kind: "existing", url, bind_dn, password_file: join(dir, "password") } as const,
    server,
    /** Entries to add, or changes. */
    async write(ldif: string) {
      const { status } = await ldapTool("ldapadd", url, ["-D", bind_dn, "-w", "s3cret, é"], ldif);
      if (status !== 0) throw new Error(`ldapadd exited with ${status}`);
    },
  };
}
