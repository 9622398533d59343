// Makes requests of agents: addressed to the run that was last heard, with an expiry on that agent's own clock.

import { randomUUID } from "node:crypto";
import type { Clock } from "../base/clock.ts";
import { DroverError } from "../base/errors.ts";
import type { HeadBus } from "../bus/head-bus.ts";
import type { AgentlessNodes } from "../contracts/agentless.ts";
import { type AskNode, CLEAR_FAULTS, RUN_CHECKS } from "../contracts/requests.ts";
import type { Roster } from "./roster.ts";

export function nodeAsker(bus: HeadBus, roster: Roster, epoch: number, clock: Clock): AskNode {
  return async (node, effector, parameters, timeoutMs) => {
    const contact = roster.contact(node);
    if (!contact) throw new DroverError("its agent is silent");
    const expiresAtMs = contact.agentClockMs + (clock.monotonic() - contact.heardAt) + timeoutMs;
    const { incarnation } = contact;
    const request = { id: randomUUID(), node, effector: effector.name, parameters, epoch, incarnation, expiresAtMs };
    const reply = await bus.request(request, timeoutMs);
    if (reply.kind !== "done") throw new DroverError(`the agent ${reply.kind}: ${reply.cause}`);
    const result = effector.result.safeParse(reply.result);
    if (!result.success) throw new DroverError(`the agent's answer to ${effector.name} cannot be read`);
    return result.data;
  };
}

/** For a node without an agent the head runs the checks itself, and refuses at once what only an agent can do. */
export function standingIn(ask: AskNode, agentless: () => AgentlessNodes): AskNode {
  return async (node, effector, parameters, timeoutMs) => {
    if (!agentless().has(node)) return ask(node, effector, parameters, timeoutMs);
    if (effector.name === RUN_CHECKS.name) return effector.result.parse(agentless().runChecks(node));
    if (effector.name === CLEAR_FAULTS.name) return effector.result.parse([]);
    throw new DroverError("it has no agent");
  };
}
