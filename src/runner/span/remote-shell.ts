// The "rsh" of the lead's mpiexec: a script that hands each command to the runner, and exits when that has ended.

import { closeSync, constants, mkdirSync, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { describeFailure, runCommand } from "../../base/command.ts";
import { DroverError } from "../../base/errors.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { onLines } from "../lines.ts";
import { removeTree } from "../remove-tree.ts";
import type { ProxyEnd } from "./calls.ts";
import { aliasOf, SHELL_NAME } from "./mpi-settings.ts";

const MKFIFO_TIMEOUT_MS = 60_000;
const MAX_NAME_BYTES = 256;
const READ_WRITE = constants.O_RDWR | constants.O_NONBLOCK;

// The runner holds each pipe open, so `read` ends if it dies.
const script = (pipes: string) => `#!/bin/sh
host=$1; shift
cd ${shellQuote(pipes)} && printf %s "$*" >"$host.command" || exit 255
exec <"$host.end"
echo "$host" >requests
read -r status said || exit 255
[ -z "$said" ] || printf '%s\\n' "$said" >&2
exit "$status"
`;

export class RemoteShell {
  private readonly ends = new Map<string, number>();
  private requests: Socket | undefined;
  private isClosed = false;

  constructor(
    /** Programs may run from it. It is made here, and removed. */
    readonly folder: string,
    /** A private folder on this host. */
    private readonly pipes: string,
  ) {}

  /** `run` must not reject. */
  async open(hosts: number, run: (host: number, command: string) => Promise<ProxyEnd>): Promise<void> {
    const aliases = Array.from({ length: hosts }, (_, host) => aliasOf(host));
    const names = ["requests", ...aliases.map((alias) => `${alias}.end`)];
    const made = await runCommand(["mkfifo", "-m", "600", ...names], { cwd: this.pipes, timeoutMs: MKFIFO_TIMEOUT_MS });
    if (made.kind !== "exited" || made.status !== 0) throw new DroverError(describeFailure("mkfifo", made));
    if (this.isClosed) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, SHELL_NAME), script(this.pipes), { mode: 0o700 });
    for (const alias of aliases) this.ends.set(alias, openSync(join(this.pipes, `${alias}.end`), READ_WRITE));
    this.requests = new Socket({ fd: openSync(join(this.pipes, "requests"), READ_WRITE), writable: false });
    onLines(this.requests, MAX_NAME_BYTES, async (alias) => {
      if (!this.ends.has(alias)) return;
      const command = readFileSync(join(this.pipes, `${alias}.command`), "utf8");
      const { status, said } = await run(aliases.indexOf(alias), command);
      const end = this.ends.get(alias);
      if (end !== undefined) writeSync(end, `${status} ${said}\n`);
    });
  }

  /** The scripts that still wait then fail. */
  close(): void {
    this.isClosed = true;
    this.requests?.destroy();
    for (const end of this.ends.values()) closeSync(end);
    this.ends.clear();
    removeTree(this.folder);
  }
}
