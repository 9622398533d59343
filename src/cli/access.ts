// `drover login` and `drover token ...`.

import { type Command, Option } from "commander";
import type { Role } from "../contracts/api.ts";
import type { LoginFlags } from "./login-run.ts";
import { localTime } from "./node-text.ts";
import { connectToHead, durationArgument, JSON_FLAG } from "./options.ts";
import { type JsonOption, note, report, table } from "./output.ts";

export function registerAccess(program: Command): void {
  program
    .command("login")
    .description("print a link to the dashboard; with a URL, first log in to that head")
    .argument("[url]", "the head, such as https://head.example.org:7420")
    .option("--ca <file>", "the site's ca.pem")
    .addOption(
      new Option("--munge", "get a certificate with MUNGE; the default unless a token is piped in").conflicts([
        "token",
        "cert",
      ]),
    )
    .addOption(new Option("--token", "read a token from standard input").conflicts("cert"))
    .option("--cert <file>", "a grid certificate, in PEM")
    .option("--key <file>", "its key; the passphrase is read from standard input")
    .option(...JSON_FLAG)
    .action(async (url: string | undefined, flags: LoginFlags) => (await import("./login-run.ts")).login(url, flags));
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
