// Requests to the head, and who is signed in. A 401 from any request ends the session.

import type { Identity } from "../../src/contracts/api.ts";
import { Cell } from "./cell.ts";

export const API_ROOT = "api/v1";
const TIMEOUT_MS = 60_000;
const NO_ANSWER = "The head does not answer.";

type Session =
  | { readonly kind: "unchecked" }
  | { readonly kind: "signed-out"; readonly expired: boolean }
  | { readonly kind: "signed-in"; readonly identity: Identity };

export const session = new Cell<Session>({ kind: "unchecked" });

export function isOperator(who: Session): boolean {
  return who.kind === "signed-in" && who.identity.role === "operator";
}

export function isUser(who: Session): boolean {
  return who.kind === "signed-in" && who.identity.role !== "viewer";
}

/** The head answered, and refused. */
export class RefusalError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export async function request<Body>(path: string, method = "GET", body?: object): Promise<Body> {
  const headers = new Headers();
  if (method !== "GET") headers.set("X-Drover-Request", "1");
  if (body) headers.set("Content-Type", "application/json");
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await send(path, options);
  return response.status === 204 ? (undefined as Body) : response.json();
}

/** For an answer that is not JSON, or a request that its caller may call off. */
export async function send(path: string, options: RequestInit): Promise<Response> {
  const response = await fetch(API_ROOT + path, options).catch((cause: unknown) => {
    throw new Error(NO_ANSWER, { cause });
  });
  if (response.ok) return response;
  // A proxy in front of the head answers in HTML.
  throw refusalOf(response.status, await response.json().catch(() => null));
}

/** Not by `fetch`, which cannot tell how much it has sent. */
export function upload(path: string, content: Blob, onProgress: (bytes: number) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const put = new XMLHttpRequest();
    put.open("PUT", API_ROOT + path);
    put.responseType = "json";
    put.setRequestHeader("X-Drover-Request", "1");
    put.setRequestHeader("Content-Type", "application/octet-stream");
    put.upload.addEventListener("progress", ({ loaded }) => onProgress(loaded));
    put.addEventListener("load", () => (put.status < 300 ? resolve() : reject(refusalOf(put.status, put.response))));
    put.addEventListener("error", () => reject(new Error(NO_ANSWER)));
    put.send(content);
  });
}

function refusalOf(status: number, body: { error?: string } | null): RefusalError {
  if (status === 401 && session.value.kind !== "signed-out") {
    session.set({ kind: "signed-out", expired: session.value.kind === "signed-in" });
  }
  return new RefusalError(body?.error ?? `The head answered with status ${status}.`, status);
}

/** `?a=1&b=2`, without the values that are empty or absent. */
export function queryString(values: Readonly<Record<string, string | number | undefined>>): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && value !== "") query.set(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

export async function checkSession(): Promise<void> {
  session.set({ kind: "signed-in", identity: await request<Identity>("/whoami") });
}

export async function signIn(token: string): Promise<void> {
  session.set({ kind: "signed-in", identity: await request<Identity>("/session", "POST", { token }) });
}

export async function signOut(): Promise<void> {
  await request("/session", "DELETE");
  session.set({ kind: "signed-out", expired: false });
}
