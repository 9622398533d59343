// ClassAd strings are bytes: sizes and offsets count UTF-8, and only ASCII letters have a case.

import { Memo } from "../base/memo.ts";

const BEYOND_ASCII = /[\u0080-\uffff]/;

/** The UTF-8 of a text, one character for each byte. */
export function toBytes(text: string): string {
  return BEYOND_ASCII.test(text) ? Buffer.from(text, "utf8").toString("latin1") : text;
}

export function fromBytes(bytes: string): string {
  return BEYOND_ASCII.test(bytes) ? Buffer.from(bytes, "latin1").toString("utf8") : bytes;
}

export function lowerCase(text: string): string {
  return BEYOND_ASCII.test(text) ? text.replace(/[A-Z]+/g, (run) => run.toLowerCase()) : text.toLowerCase();
}

const keys = new Memo(lowerCase);
const LONGEST_KEPT = 100;

/** An attribute's name in lower case. It is the very same string each time, which a Map finds without comparing. */
export function keyOf(name: string): string {
  return name.length > LONGEST_KEPT ? lowerCase(name) : keys.of(name);
}

export function upperCase(text: string): string {
  return BEYOND_ASCII.test(text) ? text.replace(/[a-z]+/g, (run) => run.toUpperCase()) : text.toUpperCase();
}

function lowerCode(code: number): number {
  return code >= 65 && code <= 90 ? code + 32 : code;
}

/** Negative, zero or positive, like strcasecmp. */
export function compareIgnoringCase(left: string, right: string): number {
  const shared = Math.min(left.length, right.length);
  for (let at = 0; at < shared; at++) {
    const difference = lowerCode(left.charCodeAt(at)) - lowerCode(right.charCodeAt(at));
    if (difference !== 0) return difference;
  }
  return left.length - right.length;
}

export function equalIgnoringCase(left: string, right: string): boolean {
  return left.length === right.length && compareIgnoringCase(left, right) === 0;
}
