// Finds slapd, its database module and the GLUE schemas, where the distributions put them.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DroverError } from "../../base/errors.ts";
import { findProgram } from "../../base/programs.ts";
import type { OwnServerSettings } from "./settings.ts";

export interface Installation {
  readonly program: string;
  /** In the order in which they are loaded. */
  readonly schemas: readonly string[];
  /** Undefined where the database is built in. */
  readonly mdbModule: string | undefined;
}

const SCHEMAS = ["core", "Glue-CORE", "Glue-MDS", "Glue-CE", "GLUE20"];
const SCHEMA_FOLDERS = ["/etc/ldap/schema", "/etc/openldap/schema"];
const MODULE_FOLDERS = ["lib/ldap", "lib64/openldap", "lib/openldap", "libexec/openldap"];

/** Throws, with the fix, if something is missing. */
export function findInstallation({ slapd, schema_dir }: OwnServerSettings): Installation {
  const program = findProgram(slapd ?? "slapd");
  if (program === undefined) {
    throw new DroverError(
      `${slapd ?? "slapd"} is not installed; install it (Debian: slapd, RHEL: openldap-servers), or set ldap.url to an existing server`,
    );
  }
  const schemas = SCHEMAS.map((name) => {
    // OpenLDAP's own schema need not be beside those of GLUE.
    const usual = schema_dir === undefined || name === "core" ? SCHEMA_FOLDERS : [];
    const folders = schema_dir === undefined ? usual : [resolve(schema_dir), ...usual];
    const path = folders.map((folder) => join(folder, `${name}.schema`)).find(existsSync);
    if (path !== undefined) return path;
    throw new DroverError(
      `${name}.schema is not in ${folders.join(" or ")}; install the package glue-schema, or set ldap.schema_dir`,
    );
  });
  const modules = MODULE_FOLDERS.map((folder) => join(dirname(program), "..", folder, "back_mdb.la"));
  return { program, schemas, mdbModule: modules.find(existsSync) };
}
