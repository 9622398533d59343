// One run of the porter over a site's shared ssh connection.

import { sleep, systemClock } from "../../../base/clock.ts";
import { SiteUnreachable } from "../job-site.ts";
import { type Answer, type Call, callPorter, NoPorter, type PorterCommand } from "../porter-call.ts";
import { SESSION_REFUSED, type SshLink } from "./link.ts";

const SSH_FAILED = 255;
const MOST_TRIES = 40;
const LONGEST_PAUSE_MS = 1000;

/** `command.argv` is what runs at the site. */
export async function callOverSsh(link: SshLink, command: PorterCommand, call: Call): Promise<Answer> {
  const isTransfer = call.contents !== undefined || call.errand.verb.startsWith("read");
  for (let tries = 1; tries <= MOST_TRIES; tries++) {
    const free = await link.sessions.take(isTransfer);
    try {
      const argv = await link.words(command.argv);
      if (call.signal?.aborted) throw new SiteUnreachable("ssh has not answered in time");
      return await callPorter({ ...command, argv, onEnd: free }, call);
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

/** What ssh says when its master goes is about its own insides. */
function hasOnlySshSpoken({ said }: NoPorter): boolean {
  return said === "" || /mux_client|Control socket|UNKNOWN port 65535|kex_exchange_identification/.test(said);
}
