// One run of the porter over a site's shared ssh connection.

import { Duplex } from "node:stream";
import { sleep, systemClock } from "../../../base/clock.ts";
import { WireLost } from "../../../runner/relay/multiplexer.ts";
import { SiteUnreachable } from "../job-site.ts";
import { type Answer, type Call, callPorter, NoPorter, type PorterCommand } from "../porter-call.ts";
import { streamsOfChannel } from "../porter-streams.ts";
import { PORTER_CHANNEL } from "../relay/protocol.ts";
import { SESSION_REFUSED, type SshLink } from "./link.ts";
import type { SessionUse } from "./sessions.ts";

const SSH_FAILED = 255;
const MOST_TRIES = 40;
const LONGEST_PAUSE_MS = 1000;

/** `command.argv` is what runs at the site. */
export async function callOverSsh(link: SshLink, command: PorterCommand, call: Call): Promise<Answer> {
  const use = useOf(call);
  for (let tries = 1; tries <= MOST_TRIES; tries++) {
    const free = await sessionOrChannel(link, command, use);
    if (free instanceof Duplex) return await callPorter({ ...command, wrap: undefined }, call, streamsOfChannel(free));
    try {
      const argv = await link.words(command.argv);
      if (call.signal?.aborted) throw new SiteUnreachable("ssh has not answered in time");
      const answer = await callPorter({ ...command, argv, onEnd: free }, call);
      return use === "relay" ? { ...answer, lend: (trunk) => link.trunks.add(command.argv, trunk) } : answer;
    } catch (error) {
      free();
      const bySsh = error instanceof NoPorter && error.status === SSH_FAILED;
      if (!(bySsh && SESSION_REFUSED.test(error.said))) {
        if (error instanceof SiteUnreachable) void link.doubt();
        throw bySsh && hasOnlySshSpoken(error)
          ? new SiteUnreachable("the ssh connection is lost", { cause: error })
          : error;
      }
    }
    // Nothing has run.
    link.sessions.lower();
    await sleep(systemClock, Math.min(50 * tries, LONGEST_PAUSE_MS));
  }
  throw new SiteUnreachable("sshd refuses another session on the connection (MaxSessions)");
}

function useOf({ errand, contents }: Call): SessionUse {
  if (errand.verb === "relay") return "relay";
  return contents !== undefined || errand.verb.startsWith("read") ? "transfer" : "call";
}

/** Where no session is free, a relay that holds one starts the porter, also a relay that comes up meanwhile. */
async function sessionOrChannel(
  link: SshLink,
  { argv }: PorterCommand,
  use: SessionUse,
): Promise<(() => void) | Duplex> {
  if (use === "relay") return link.sessions.take(use);
  for (;;) {
    const trunk = link.sessions.hasRoom(use) ? undefined : link.trunks.of(argv);
    const { added } = link.trunks;
    try {
      return await (trunk ? trunk.open(PORTER_CHANNEL, added) : link.sessions.take(use, added));
    } catch (error) {
      if (!(error instanceof WireLost || (added.aborted && error === added.reason))) throw error;
    }
  }
}

/** What ssh says when its master goes is about its own insides. */
function hasOnlySshSpoken({ said }: NoPorter): boolean {
  return said === "" || /mux_client|Control socket|UNKNOWN port 65535|kex_exchange_identification/.test(said);
}
