// A node's side of joining. Its key is made at each start and stays in memory, since the image is shared.

import type { Connection } from "../client/connection.ts";
import { request } from "../client/http.ts";
import { type JoinMethod, type JoinReply, type JoinRequest, mungeClaim } from "../contracts/join.ts";
import { newKeyPair } from "../identity/keys.ts";
import { mungeEncode } from "../identity/munge.ts";

export interface Joined extends JoinReply {
  readonly key: string;
}

export async function joinHead(
  head: Connection,
  name: string,
  image: { method: JoinMethod; token?: string },
): Promise<Joined> {
  const { publicKey, privateKey } = newKeyPair();
  const proof = image.method === "munge" ? await mungeEncode(mungeClaim({ name, publicKey })) : (image.token ?? "");
  const body: JoinRequest = { name, publicKey, method: image.method, proof };
  return { ...(await request<JoinReply>(head, "POST", "/join", body)), key: privateKey };
}
