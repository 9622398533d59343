// Fetches the resources of one Redfish service, and picks values out of them without trusting their shape.

import { formatEndpoint } from "../../../base/config-values.ts";
import { type HttpAnswer, httpRequest } from "../../../base/http-request.ts";
import { passwordOf } from "../../../base/secret.ts";
import { oneLine } from "../../../base/text.ts";
import { readTypedFile } from "../../../base/text-file.ts";
import type { BmcTarget } from "./bmc-client.ts";

const MAX_PAGES = 200;
const MAX_MEMBERS = 10_000;
const MAX_MEMBER_REQUESTS = 1000;

export function at(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce((inner, key) => (inner as Record<string, unknown> | null | undefined)?.[key], value);
}

export function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === "string" ? found : undefined;
}

export function numberAt(value: unknown, ...path: readonly string[]): number | undefined {
  const found = at(value, ...path);
  return typeof found === "number" && Number.isFinite(found) ? found : undefined;
}

export function listAt(value: unknown, ...path: readonly string[]): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

export function linkAt(value: unknown, ...path: readonly string[]): string | undefined {
  return textAt(value, ...path, "@odata.id");
}

/** Good for one poll: all its requests share the target's `timeout`. */
export class RedfishService {
  private readonly origin: string;
  private readonly authorization: string;
  private readonly ca: string | undefined;
  private readonly deadline: number;

  constructor(
    private readonly target: BmcTarget,
    private readonly monotonic: () => number,
  ) {
    this.origin = new URL(`https://${formatEndpoint({ host: target.host, port: target.port ?? 443 })}`).origin;
    this.authorization = `Basic ${Buffer.from(`${target.user}:${passwordOf(target)}`).toString("base64")}`;
    this.ca = target.ca_file === undefined ? undefined : readTypedFile(target.ca_file, 1 << 20);
    this.deadline = monotonic() + target.timeout;
  }

  /** Undefined without a link. */
  async get(link: string | undefined): Promise<unknown> {
    if (link === undefined) return undefined;
    const { status, body } = await this.exchange(link);
    if (status === 401 || status === 403) {
      throw this.failure(link, `is refused (HTTP ${status}); check the user and password`);
    }
    if (status !== 200) throw this.failure(link, `gives HTTP ${status}`);
    try {
      return JSON.parse(body.trim());
    } catch {
      throw this.failure(link, `is not JSON: "${oneLine(body, 60)}"`);
    }
  }

  async post(link: string, parameters: object): Promise<void> {
    const { status, body } = await this.exchange(link, JSON.stringify(parameters));
    if (status === 401 || status === 403) {
      throw this.failure(link, `is refused (HTTP ${status}); ${this.target.user} needs the role Operator`);
    }
    if (status < 200 || status > 299) throw this.failure(link, `gives HTTP ${status}: ${oneLine(body, 200)}`);
  }

  /** The service's root, and the computer system that is the target's node. */
  async findSystem(): Promise<{ root: unknown; system: unknown }> {
    const { host, system: wanted } = this.target;
    const root = await this.get("/redfish/v1/");
    const systems = await this.members(linkAt(root, "Systems"));
    const matching = systems.filter((system) => wanted === undefined || textAt(system, "Id") === wanted);
    if (matching.length !== 1) {
      const ids = systems.map((system) => textAt(system, "Id")).join(", ");
      throw new Error(`${host}: set "system" to the one that is this node; it has ${ids || "none"}`);
    }
    return { root, system: matching[0] };
  }

  /** The members of a collection, over all its pages. One that is only a link is fetched. */
  async members(link: string | undefined): Promise<unknown[]> {
    const listed: unknown[] = [];
    const pages = new Set<string>();
    for (let next = link; next !== undefined && !pages.has(next); ) {
      pages.add(next);
      const page = await this.get(next);
      for (const member of listAt(page, "Members")) listed.push(member);
      if (pages.size > MAX_PAGES || listed.length > MAX_MEMBERS) {
        throw new Error(`${this.target.host}: ${link} has more than ${MAX_MEMBERS} members or ${MAX_PAGES} pages`);
      }
      const complete = listed.length >= (numberAt(page, "Members@odata.count") ?? Number.POSITIVE_INFINITY);
      const following = textAt(page, "Members@odata.nextLink") ?? textAt(page, "@odata.nextLink");
      next = complete && at(page, "Members@odata.nextLink") === undefined ? undefined : following;
    }
    return this.resolve(listed);
  }

  async resolve(members: readonly unknown[]): Promise<unknown[]> {
    const isLink = (member: unknown): boolean => at(member, "Id") === undefined;
    if (members.filter(isLink).length > MAX_MEMBER_REQUESTS) {
      throw new Error(`${this.target.host}: a collection needs more than ${MAX_MEMBER_REQUESTS} requests`);
    }
    const resolved: unknown[] = [];
    for (const member of members) resolved.push(isLink(member) ? await this.get(linkAt(member)) : member);
    return resolved;
  }

  private async exchange(link: string, body?: string): Promise<HttpAnswer> {
    const url = new URL(link, this.origin);
    // The password goes with every request.
    if (url.origin !== this.origin) throw this.failure(link, "is on another host, and is not followed");
    const timeoutMs = Math.ceil(this.deadline - this.monotonic());
    if (timeoutMs <= 0) throw this.failure(link, "was not reached in time; raise timeout");
    const headers = { authorization: this.authorization, accept: "application/json" };
    const read = { url, headers, timeoutMs, ca: this.ca, insecure: this.target.insecure };
    if (body === undefined) return httpRequest(read).catch(advise);
    return httpRequest({
      ...read,
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body,
    }).catch(advise);
  }

  private failure(link: string, why: string): Error {
    return new Error(`${this.target.host}: ${oneLine(link, 100)} ${why}`);
  }
}

function advise(error: Error): never {
  throw /certificate/i.test(error.message) ? new Error(`${error.message}; give ca_file, or insecure: true`) : error;
}
