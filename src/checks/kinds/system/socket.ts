// A socket that must exist, or must not, as `ss` lists them. Netstat's spellings match too.

import { flag } from "../../../base/config-values.ts";
import { DroverError, InputError } from "../../../base/errors.ts";
import { oneLine, plural } from "../../../base/text.ts";
import type { Machine } from "../../../sensors/node/machine.ts";
import { type CheckKind, checkKind, critical, ok, unknown } from "../../check-kind.ts";
import { bounded, matchString } from "../../match-string.ts";
import { localUserNames } from "./accounts.ts";
import { LoneChild, linesOf } from "./lone-child.ts";

const ASPECTS = ["protocol", "local", "remote", "state", "type", "user", "program"] as const;

/** Each aspect in all its spellings. */
type Socket = Readonly<Record<(typeof ASPECTS)[number], readonly string[]>>;

const UNIX_TYPES: Readonly<Record<string, string>> = { u_str: "STREAM", u_dgr: "DGRAM", u_seq: "SEQPACKET" };

class SocketLister {
  private readonly child = new LoneChild();

  constructor(private readonly machine: Machine) {}

  async list(): Promise<Socket[]> {
    const output = await this.child.ask(this.machine, "ss", ["-anpe", "-A", "inet,unix"]);
    const [heading = "", ...rows] = linesOf(output);
    if (!heading.startsWith("Netid")) throw new DroverError(`ss printed "${oneLine(heading, 80)}"`);
    const users = localUserNames("/");
    return rows.map((row) => socketOf(row, users));
  }
}

export const socketCheck: CheckKind = checkKind(
  "socket",
  () => {
    const match = matchString.optional();
    const addresses = { protocol: match, local: match, remote: match };
    return { ...addresses, state: match, type: match, user: match, program: match, absent: flag.optional() };
  },
  (fields) => {
    const wanted = ASPECTS.flatMap((aspect) => (fields[aspect] ? [{ aspect, match: fields[aspect] }] : []));
    if (wanted.length === 0) throw new InputError(`a socket check needs one of ${ASPECTS.join(", ")}`);
    const label = wanted.map(({ aspect, match }) => `${aspect} ${match.typed}`).join(", ");
    const isWanted = (socket: Socket): boolean =>
      wanted.every(({ aspect, match }) => socket[aspect].some((spelling) => match.fits(spelling)) !== match.negated);
    return {
      pace: { everyMs: 30_000 },
      start:
        ({ machine }) =>
        async () => {
          const sockets = await machine.shared(SocketLister).list();
          const found = bounded(() => sockets.filter(isWanted).length);
          const seen = `${plural(found, "socket has", "sockets have")} ${label}`;
          if (found > 0) return fields.absent ? critical(`${seen} (limit 0)`) : ok(seen);
          if (fields.program && process.getuid?.() !== 0) return unknown(`${seen}, but only root sees every program`);
          return fields.absent ? ok(seen) : critical(`${seen} (minimum 1)`);
        },
    };
  },
);

function socketOf(row: string, users: ReadonlyMap<string, string>): Socket {
  const [netid = "", said = "", , , local = "", remote = ""] = row.split(/\s+/);
  const program = [...row.matchAll(/\("(.*?)",pid=/g)].map(([, name = ""]) => name);
  const state = said === "ESTAB" ? [said, "ESTABLISHED"] : [said, said.replace("-", "_").replace("-", "")];
  const type = UNIX_TYPES[netid];
  if (type !== undefined) {
    const spellings = [...state, said.replace("LISTEN", "LISTENING").replace("ESTAB", "CONNECTED")];
    return { protocol: ["unix"], type: [type], local: [local], remote: [], state: spellings, user: [], program };
  }
  // ss leaves out root's uid.
  const uid = / uid:(\d+)/.exec(row)?.[1] ?? "0";
  return {
    protocol: /^[[*]/.test(local) ? [netid, `${netid}6`] : [netid],
    type: [],
    local: addressSpellings(local),
    remote: addressSpellings(remote),
    state,
    user: [uid, users.get(uid) ?? uid],
    program,
  };
}

function addressSpellings(address: string): string[] {
  return [address, address.replace(/^\*:/, ":::").replace(/%[^:\]]+|[[\]]/g, "")];
}
