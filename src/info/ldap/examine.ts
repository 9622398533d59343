// For `drover doctor`: whether the head could publish as its configuration says. It changes nothing.

import { DroverError, messageOf } from "../../base/errors.ts";
import { LdapConnection } from "./connection.ts";
import { findInstallation } from "./installation.ts";
import { existingServer } from "./publisher.ts";
import type { LdapSettings } from "./settings.ts";

/** Says what it found. Throws if something is missing. */
export async function examineLdap(settings: LdapSettings): Promise<string> {
  if (settings.kind === "own") return `the head runs ${findInstallation(settings).program}, with the GLUE schemas`;
  const connection = new LdapConnection(existingServer(settings));
  try {
    await connection.signIn();
    return `${settings.url} admits ${settings.bind_dn}`;
  } catch (cause) {
    throw new DroverError(`${settings.url}: ${messageOf(cause)}`, { cause });
  } finally {
    connection.close();
  }
}
