// How a relay and a runner find each other: by two files in the attempt's folder, which only its account can read.
//
//     invitation.json   from the relay: where to dial, and a token that is good for one connection
//     no-answer.json    from the runner: why it could not follow that invitation

import { randomBytes } from "node:crypto";
import { readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";

const invitation = z.object({
  id: z.string().max(64),
  token: z.string().length(64),
  /** The relay's host, for people. */
  host: z.string().max(256),
  addresses: z.array(z.string().max(256)).max(32),
  port: z.int().min(1).max(65_535),
});
export type Invitation = z.infer<typeof invitation>;

const noAnswer = z.object({ id: z.string().max(64), reason: z.string().max(2000) });

/** A hash of SHA-256 is what OpenSSL pairs with a shared key. */
export const TLS_SETTINGS = { minVersion: "TLSv1.3", ciphers: "TLS_AES_128_GCM_SHA256" } as const;

export const INVITATION = fileOf("invitation.json", invitation);
export const NO_ANSWER = fileOf("no-answer.json", noAnswer);

/** All is asynchronous: a file server that hangs must not stop the channels that are open. */
function fileOf<Content>(name: string, schema: z.ZodType<Content>) {
  return {
    async write(folder: string, content: Content): Promise<void> {
      const draft = join(folder, `${name}.${randomBytes(6).toString("hex")}`);
      try {
        await writeFile(draft, JSON.stringify(content), { flag: "wx", mode: 0o600 });
        await rename(draft, join(folder, name));
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
    },
    /** Undefined if it is absent or cannot be read. */
    async read(folder: string): Promise<Content | undefined> {
      try {
        // An NFS client remembers for up to a minute what a name was, or that it was absent, until the folder is opened.
        if (!(await readdir(folder)).includes(name)) return undefined;
        return schema.parse(JSON.parse(await readFile(join(folder, name), "utf8")));
      } catch {
        return undefined;
      }
    },
  };
}
