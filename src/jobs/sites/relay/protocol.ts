// What a broker and a relay say to each other on the trunk, beside the channels' own bytes.

import * as z from "zod";
import { attemptId } from "../../../contracts/attempt.ts";
import { NoChannel } from "./channels.ts";

/** The name of a channel to a new porter, which the relay starts beside itself. */
export const PORTER_CHANNEL = "porter";

/** The relay passes the service on unread, so that one from an older release serves newer runners. */
const channelName = z.tuple([attemptId, z.string().regex(/^[a-z-]{1,32}$/)]);

export function nameOfChannel(attempt: string, service: string): string {
  return `${attempt} ${service}`;
}

export function readChannelName(name: string): { attempt: string; service: string } | undefined {
  const { data } = channelName.safeParse(name.split(" "));
  return data && { attempt: data[0], service: data[1] };
}

const OVER = "over: ";

export function refusalOf({ kind, message }: NoChannel): string {
  return kind === "over" ? OVER + message : message;
}

export function readRefusal(text: string): NoChannel {
  return text.startsWith(OVER) ? new NoChannel(text.slice(OVER.length), "over") : new NoChannel(text, "blocked");
}
