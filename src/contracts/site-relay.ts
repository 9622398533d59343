// The `relay` key of a site: where its nodes find the relay on the submit host.

import * as z from "zod";
import { parsedValue } from "../base/config-values.ts";

export interface RelaySettings {
  /** The submit host, as the nodes know it. Default: each of its addresses is tried. */
  readonly address?: string;
  /** Default: any that is free. */
  readonly ports?: { readonly first: number; readonly last: number };
}

const HOST_NAME = /^[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?$/i;

function parseAddress(typed: string): string | undefined {
  const bare = typed.replace(/^\[(.*)\]$/, "$1");
  if (bare.includes(":")) return z.ipv6().safeParse(bare).success && bare !== "::" ? bare : undefined;
  if (/^[\d.]+$/.test(bare)) return z.ipv4().safeParse(bare).success && bare !== "0.0.0.0" ? bare : undefined;
  return HOST_NAME.test(bare) ? bare : undefined;
}

function parsePorts(typed: string): RelaySettings["ports"] {
  const [, from, to = from] = /^(\d{1,5})(?: *- *(\d{1,5}))?$/.exec(typed) ?? [];
  const [first, last] = [Number(from), Number(to)];
  return first >= 1024 && first <= last && last <= 65_535 ? { first, last } : undefined;
}

export function relayKey(): z.ZodType<RelaySettings> {
  return z.strictObject({
    address: parsedValue("a name or address that the nodes can connect to, without a port", parseAddress).optional(),
    ports: parsedValue("ports from 1024 to 65535, such as 50000-50099", parsePorts).optional(),
  });
}
