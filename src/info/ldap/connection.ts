// One connection to an LDAP server, with limits of time and size, and errors in plain words. It never reconnects,
// which the library would do without TLS and without the bind.

import { connect, isIP, type Socket } from "node:net";
import { type ConnectionOptions, connect as connectTls } from "node:tls";
import {
  Attribute,
  Change,
  Client,
  type Filter,
  type Entry as Found,
  NoSuchObjectError,
  ResultCodeError,
} from "ldapts";
import { codeOf, DroverError, messageOf } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { readTypedFile } from "../../base/text-file.ts";
import { formatDuration, formatSize } from "../../base/units.ts";
import type { Entry } from "../ldif/entry.ts";
import { MAX_ENTRIES, MAX_LDIF_BYTES } from "../ldif/read.ts";

export interface LdapServer {
  readonly url: string;
  readonly bind?: { readonly dn: string; readonly password: string };
  readonly starttls?: boolean;
  /** The authority to trust, in PEM. Default: the system's. */
  readonly ca?: string;
  /** For each request. */
  readonly timeoutMs: number;
}

/** The server has answered with a result code, so the connection is still good. */
export class LdapRefusal extends DroverError {}

const MAX_CA_BYTES = 1 << 20;
const RESULTS: Readonly<Record<number, string>> = {
  3: "the search was cut short by the server's time limit",
  4: "the search was cut short by the server's size limit",
  8: "the server wants stronger authentication",
  11: "the search was cut short by a limit of the server",
  13: "the server wants TLS",
  17: "the server does not know an attribute; has it the GLUE schemas?",
  21: "the server does not accept a value; has it the GLUE schemas?",
  32: "the entry or its parent does not exist",
  49: "the server does not accept the bind DN and password",
  50: "this account may not do that",
  66: "there are other entries below it",
};

export function readAuthority(caFile: string | undefined): string | undefined {
  return caFile === undefined ? undefined : readTypedFile(caFile, MAX_CA_BYTES);
}

export class LdapConnection {
  private readonly client: Client;
  private readonly tls: ConnectionOptions;
  private socket: Socket | undefined;
  private ended: string | undefined;
  private onEnd: (() => void) | undefined;

  constructor(private readonly server: LdapServer) {
    const { url, ca } = server;
    const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
    this.tls = { host, ca, servername: isIP(host) ? undefined : host };
    const dial = (port: number): Socket => this.watch(connect({ host, port, noDelay: true }));
    // Given options, it is StartTLS on the socket that is open.
    const dialTls = (to: number | ConnectionOptions): Socket =>
      typeof to === "number" ? this.watch(connectTls({ ...this.tls, port: to })) : connectTls(to);
    this.client = new Client({
      url,
      createConnection: dial as typeof connect,
      createSecureConnection: dialTls as typeof connectTls,
    });
  }

  get isClosed(): boolean {
    return this.ended !== undefined;
  }

  /** Starts TLS and binds, as the server's settings say. An anonymous reader need not call it. */
  async signIn(): Promise<void> {
    const { starttls, bind } = this.server;
    if (starttls) await this.ask(() => this.client.startTLS({ ...this.tls }));
    if (bind) await this.ask(() => this.client.bind(bind.dn, bind.password));
  }

  /** All that match, or it throws. None if there is no such base. `attributes` are those wanted; default: all. */
  async search(base: string, scope: "base" | "sub", filter?: Filter, attributes?: string[]): Promise<Entry[]> {
    // Given a size limit, the library would pass off a list that was cut short as a whole one.
    const options = { scope, filter, attributes, timeLimit: Math.ceil(this.server.timeoutMs / 1000) };
    const found = await unlessAbsent(this.ask(() => this.client.search(base, options)));
    const entries = found?.searchEntries ?? [];
    if (entries.length > MAX_ENTRIES) throw new DroverError(`more than the limit of ${MAX_ENTRIES} entries`);
    return entries.map(asEntry);
  }

  add({ dn, attributes }: Entry): Promise<void> {
    const list = [...attributes].map(([type, values]) => new Attribute({ type, values: [...values] }));
    return this.ask(() => this.client.add(dn, list));
  }

  /** An attribute without values is removed. */
  replace(dn: string, attributes: Entry["attributes"]): Promise<void> {
    const changes = [...attributes].map(
      ([type, values]) =>
        new Change({ operation: "replace", modification: new Attribute({ type, values: [...values] }) }),
    );
    return this.ask(() => this.client.modify(dn, changes));
  }

  async remove(dn: string): Promise<void> {
    await unlessAbsent(this.ask(() => this.client.del(dn)));
  }

  /** What is under way fails for that reason. */
  close(why = "the connection is closed"): void {
    this.ended ??= why;
    this.socket?.destroy();
    this.onEnd?.();
  }

  private watch(socket: Socket): Socket {
    this.socket = socket;
    socket.on("close", () => this.close("the server closed the connection"));
    socket.on("data", () => {
      if (socket.bytesRead > MAX_LDIF_BYTES) this.close(`it sends more than ${formatSize(MAX_LDIF_BYTES)}`);
    });
    return socket;
  }

  /** One request at a time. */
  private async ask<T>(request: () => Promise<T>): Promise<T> {
    const { timeoutMs } = this.server;
    if (this.ended !== undefined) throw new DroverError(this.ended);
    const timer = setTimeout(() => this.close(`no answer within ${formatDuration(timeoutMs)}`), timeoutMs);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.onEnd = () => reject(new Error(this.ended));
        request().then(resolve, reject);
      });
    } catch (error) {
      if (error instanceof ResultCodeError) throw refusalOf(error);
      const why = codeOf(error) === "ECONNREFUSED" ? "nothing is listening there" : oneLine(messageOf(error));
      this.close(why);
      throw new DroverError(why, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }
}

function refusalOf(cause: ResultCodeError): LdapRefusal {
  const { code, message } = cause;
  const said = oneLine(message.replace(/Code: 0x\w+$/, ""), 200);
  return new LdapRefusal(`${RESULTS[code] ?? "the server refuses"} (LDAP result ${code}${said && `: ${said}`})`, {
    cause,
  });
}

function unlessAbsent<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (error instanceof LdapRefusal && error.cause instanceof NoSuchObjectError) return undefined;
    throw error;
  });
}

function asEntry({ dn, ...found }: Found): Entry {
  const attributes = Object.entries(found).map(([name, given]): [string, string[]] => [
    name,
    // The library gives bytes for what is not UTF-8.
    [given].flat().map((value) => (typeof value === "string" ? value : value.toString("latin1"))),
  ]);
  return { dn, attributes: new Map(attributes.filter(([, values]) => values.length > 0)) };
}
