// `drover login` and `drover token ...`.

import { mkdirSync } from "node:fs";
import { type Command, Option } from "commander";
import { InputError } from "../base/errors.ts";
import { droverHome } from "../base/home.ts";
import type { Role } from "../contracts/api.ts";
import { localTime } from "./node-text.ts";
import { connectToHead, durationArgument, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

export function registerAccess(program: Command): void {
  program
    .command("login")
    .description("print a link to the dashboard; with a URL, first remember that head and a token")
    .argument("[url]", "the head, such as https://head.example.org:7420; the token is read from standard input")
    .option("--ca <file>", "the site's ca.pem")
    .option(...JSON_FLAG)
    .action(login);
  const token = program.command("token").description("issue and revoke tokens for people and scripts");
  token
    .command("create")
    .description("issue a token; it is shown only once")
    .argument("<name>", "who holds it; recorded with all that they do")
    .addOption(new Option("--role <role>", "what it allows").choices(["viewer", "user", "operator"]).default("viewer"))
    .addOption(
      new Option("--expires <duration>", "how long it lasts")
        .argParser(durationArgument)
        .default(90 * 86_400_000, "90d"),
    )
    .option(...JSON_FLAG)
    .action(async (name: string, flags: JsonOption & { role: Role; expires: number }) => {
      const issued = await (await connectToHead()).createToken({ name, role: flags.role, lifetimeMs: flags.expires });
      report(flags, issued, () => [issued.token]);
    });
  token
    .command("list")
    .description("the valid tokens")
    .option(...JSON_FLAG)
    .action(async (flags: JsonOption) => {
      const tokens = await (await connectToHead()).tokens();
      const rows = tokens.map(({ id, name, role, expires }) => [id, name, role, localTime(expires)]);
      report(flags, tokens, () => table([["ID", "NAME", "ROLE", "EXPIRES"], ...rows]));
    });
  token
    .command("revoke")
    .description("end a token, and the dashboard links made with it")
    .argument("<id>")
    .action(async (id: string) => {
      await (await connectToHead()).revokeToken(id);
      note(`Revoked ${id}.`);
    });
}

async function login(url: string | undefined, flags: JsonOption & { ca?: string }): Promise<void> {
  const { Client } = await import("../client/client.ts");
  const { loginPath, parseHeadUrl, saveConnection, trustedAuthority } = await import("../client/connection.ts");
  const home = droverHome();
  const given =
    url === undefined
      ? undefined
      : { url: parseHeadUrl(url), ca: trustedAuthority(home, flags.ca), token: await readToken() };
  const client = new Client(given);
  const { name, role, token, expires } = await client.createLinkToken();
  if (given) {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    saveConnection(loginPath(home), given);
  }
  const link = `${client.connection.publicUrl ?? client.connection.url}/login?token=${token}`;
  if (!flags.json) note(`You are ${name} (${role}). This link opens the dashboard until ${localTime(expires)}:`);
  report(flags, { name, role, link, expires }, () => [link]);
}

/** Never from the command line, which other users can see. */
async function readToken(): Promise<string> {
  if (process.env.DROVER_TOKEN) return process.env.DROVER_TOKEN.trim();
  if (process.stdin.isTTY) process.stderr.write("Token: ");
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin });
  for await (const line of lines) {
    if (line.trim() === "") continue;
    lines.close();
    return line.trim();
  }
  throw new InputError("no token was given; an operator makes one with `drover token create NAME`");
}
