// Reads numbers from an SNMP agent, by v2c or v3.

import { EventEmitter } from "node:events";
import { isIPv6 } from "node:net";
import type { Session, Varbind } from "net-snmp";
import { formatEndpoint } from "../../../base/config-values.ts";
import { DroverError, messageOf } from "../../../base/errors.ts";
import { passwordOf } from "../../../base/secret.ts";
import { oneLine } from "../../../base/text.ts";
import type { SnmpDevice } from "./settings.ts";

/** A number, or why there is none. */
export type Answer = number | string;
type Library = typeof import("net-snmp");

// Small agents answer "too big" to more.
const OIDS_A_REQUEST = 10;
// Net-SNMP wraps a float in an Opaque: a two-byte tag, the length, and the IEEE 754 bytes.
const OPAQUE_FLOAT = Buffer.from([0x9f, 0x78, 0x04]);

/** By OID. Rejects if the agent does not answer. */
export async function snmpGet(device: SnmpDevice, oids: readonly string[]): Promise<Map<string, Answer>> {
  const { default: snmp } = await import("net-snmp");
  const session = openSession(snmp, device);
  // It announces each packet that it cannot decode; the request then times out.
  EventEmitter.prototype.on.call(session, "error", () => {});
  const answers = new Map<string, Answer>();
  try {
    for (let from = 0; from < oids.length; from += OIDS_A_REQUEST) {
      const varbinds = await new Promise<Varbind[]>((resolve, reject) => {
        session.get(oids.slice(from, from + OIDS_A_REQUEST), (error, got = []) =>
          error ? reject(error) : resolve(got),
        );
      });
      for (const varbind of varbinds) answers.set(varbind.oid, answerOf(snmp, varbind));
    }
    return answers;
  } catch (cause) {
    const secret = device.user === undefined ? "community" : "privacy password";
    const isSilent = cause instanceof Error && cause.name === "RequestTimedOutError";
    const why = isSilent ? `no answer; it is down or unreachable, or the ${secret} is wrong` : messageOf(cause);
    throw new DroverError(`${formatEndpoint(device)}: ${why}`, { cause });
  } finally {
    session.close();
  }
}

function openSession(snmp: Library, device: SnmpDevice): Session {
  const { host, port, user } = device;
  const options = { port, retries: 1, timeout: device.timeout / 2, transport: isIPv6(host) ? "udp6" : "udp4" } as const;
  if (user === undefined) {
    const community = passwordOf({ password: device.community, password_file: device.community_file });
    return snmp.createSession(host, community, { ...options, version: snmp.Version2c });
  }
  const authKey = passwordOf(device);
  const privKey = passwordOf({ password: device.privacy_password, password_file: device.privacy_password_file });
  const { noAuthNoPriv, authNoPriv, authPriv } = snmp.SecurityLevel;
  const levelWithKey = privKey === undefined ? authNoPriv : authPriv;
  const account = {
    name: user,
    level: authKey === undefined ? noAuthNoPriv : levelWithKey,
    authProtocol: snmp.AuthProtocols[device.auth],
    authKey,
    privProtocol: snmp.PrivProtocols[device.privacy],
    privKey,
  };
  return snmp.createV3Session(host, account, options);
}

function answerOf(snmp: Library, varbind: Varbind): Answer {
  const { oid, type, value } = varbind;
  if (snmp.isVarbindError(varbind)) return `the device has no ${oid}`;
  if (typeof value === "number") return value;
  if (!Buffer.isBuffer(value)) return `${oid} is not a number`;
  if (type === snmp.ObjectType.Counter64) return value.reduce((sum, byte) => sum * 256 + byte, 0);
  if (type === snmp.ObjectType.Opaque && value.length === 7 && value.subarray(0, 3).equals(OPAQUE_FLOAT)) {
    return Number(value.readFloatBE(3).toPrecision(7));
  }
  // Many room sensors answer with text, such as "23.5" or "23.5 C".
  const words = oneLine(value.toString("latin1"), 60);
  const number = /^([-+]?\d+(?:\.\d+)?)\s*[^\d\s.,]{0,10}$/.exec(words)?.[1];
  return number === undefined ? `${oid} is "${words}", not a number` : Number(number);
}
