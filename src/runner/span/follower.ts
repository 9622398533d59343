// A part other than the lead: it connects to the lead, and does what that asks until one of them ends.

import { once } from "node:events";
import type { TLSSocket } from "node:tls";
import { withDeadline } from "../../base/clock.ts";
import { DroverError, messageOf } from "../../base/errors.ts";
import type { SpanPart } from "../../contracts/span.ts";
import type { Outcome } from "./calls.ts";
import { hostsOf } from "./checks.ts";
import { Fault } from "./fault.ts";
import { Link } from "./link.ts";
import { isListening } from "./reach.ts";
import { outcomeOf, type Role, type RoleSetting } from "./role.ts";
import { dialLead } from "./secure.ts";
import { connectMsIn, silenceMsIn } from "./settings.ts";

const GOODBYE_MS = 1000;

export class Follower implements Role {
  private socket: TLSSocket | undefined;
  private link: Link | undefined;
  private outcome: Outcome | undefined;

  constructor(private readonly setting: RoleSetting) {}

  async play(parts: readonly SpanPart[]): Promise<void> {
    const { index, env, clock, own, end } = this.setting;
    const [lead, here] = [0, index].map((part) => hostsOf(parts).find((host) => host.part === part));
    const contact = parts[0]?.contact;
    if (!lead || !here || !contact) throw new DroverError("the plan does not say where the lead is");
    const socket = await dialLead(lead.addresses, contact, connectMsIn(env)).catch((error) => {
      throw new Fault("network", [index, 0], `${here.label} cannot reach ${lead.label}: ${messageOf(error)}`);
    });
    const address = socket.remoteAddress ?? "";
    this.socket = socket;
    this.link = new Link({
      input: socket,
      output: socket,
      serves: own,
      clock,
      silenceMs: silenceMsIn(env),
      isSuspended: (withinMs) => isListening(address, lead.port, withinMs),
      onEnd: (how) => end(outcomeOf(how, parts, 0)),
    });
    if (this.outcome) return this.close(this.outcome);
    await this.link.call("join", { index });
  }

  async close(outcome: Outcome): Promise<void> {
    this.outcome = outcome;
    const { socket, link } = this;
    link?.goodbye(outcome);
    if (socket?.closed === false)
      await withDeadline(this.setting.clock, GOODBYE_MS, once(socket, "close")).catch(() => {});
    socket?.destroy();
  }
}
