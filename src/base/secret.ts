// Passwords and tokens in the configuration. They stay out of command lines, logs and messages.

import { text } from "./config-values.ts";
import { InputError } from "./errors.ts";
import { readTypedFile } from "./text-file.ts";

const MAX_SECRET_BYTES = 16_384;

/** For a strict object: the password itself, or better the file that holds it. */
export const PASSWORD_KEYS = { password: text.optional(), password_file: text.optional() };

/** Read at each use, so that a changed file needs no reload. Throws if the file cannot be read. */
export function passwordOf(keys: { readonly password?: string; readonly password_file?: string }): string | undefined {
  return keys.password_file === undefined ? keys.password : readSecretFile(keys.password_file);
}

interface HttpCredentials {
  readonly user?: string;
  readonly password?: string;
  readonly password_file?: string;
  readonly token_file?: string;
}

/** The header for a bearer token, or for a user and password; none if there is neither. */
export function authorization(keys: HttpCredentials): Record<string, string> {
  const { user, token_file: tokenFile } = keys;
  if (tokenFile !== undefined) return { authorization: `Bearer ${readSecretFile(tokenFile).trim()}` };
  if (user === undefined) return {};
  return { authorization: `Basic ${Buffer.from(`${user}:${passwordOf(keys)}`).toString("base64")}` };
}

/** The first line of the file. */
export function readSecretFile(path: string): string {
  const [secret = ""] = readTypedFile(path, MAX_SECRET_BYTES).split("\n");
  if (secret === "") throw new InputError(`${path}: the first line is empty`);
  return secret;
}
