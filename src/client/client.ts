// The typed client of a head's API.

import { createInterface } from "node:readline";
import { droverHome } from "../base/home.ts";
import type * as api from "../contracts/api.ts";
import { type Connection, findConnection } from "./connection.ts";
import { open, request } from "./http.ts";

export type StreamMessage = {
  [Name in keyof api.StreamMessages]: { readonly name: Name; readonly data: api.StreamMessages[Name] };
}[keyof api.StreamMessages];

export class Client {
  constructor(readonly connection: Connection = findConnection(droverHome())) {}

  whoami(): Promise<api.Identity> {
    return this.get("/whoami");
  }

  status(): Promise<api.SiteStatus> {
    return this.get("/status");
  }

  nodes(): Promise<api.NodeSummary[]> {
    return this.get("/nodes");
  }

  node(name: string): Promise<api.NodeDetail> {
    return this.get(`/nodes/${encodeURIComponent(name)}`);
  }

  why(name: string): Promise<api.NodeStory> {
    return this.get(`/nodes/${encodeURIComponent(name)}/why`);
  }

  act(action: api.NodeAction, nodes: string, reason?: string): Promise<api.ActionResult[]> {
    return request(this.connection, "POST", `/actions/${action}`, { nodes, reason });
  }

  events(query: api.EventQuery): Promise<api.EventRecord[]> {
    return this.get("/events", query);
  }

  tokens(): Promise<api.TokenRecord[]> {
    return this.get("/tokens");
  }

  createToken(wanted: api.TokenRequest): Promise<api.IssuedToken> {
    return request(this.connection, "POST", "/tokens", wanted);
  }

  revokeToken(id: string): Promise<unknown> {
    return request(this.connection, "DELETE", `/tokens/${encodeURIComponent(id)}`);
  }

  /** A token with the caller's own name and role, for a browser. */
  createLinkToken(): Promise<api.IssuedToken> {
    return request(this.connection, "POST", "/session/link", {});
  }

  /** Ends, or throws, when the connection does. */
  async *stream(): AsyncGenerator<StreamMessage> {
    const response = await open(this.connection, "GET", "/stream");
    let name = "";
    try {
      for await (const line of createInterface({ input: response })) {
        if (line.startsWith("event: ")) name = line.slice("event: ".length);
        if (line.startsWith("data: ")) yield { name, data: JSON.parse(line.slice("data: ".length)) } as StreamMessage;
      }
    } finally {
      response.destroy();
    }
  }

  private get<Reply>(path: string, query: Record<string, string | number | undefined> = {}): Promise<Reply> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
    return request(this.connection, "GET", given.length === 0 ? path : `${path}?${search}`);
  }
}
