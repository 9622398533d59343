// A real nats-server with Drover's generated configuration, and certificates for a head and some nodes.

import { join } from "node:path";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { silentLog } from "../../src/base/log.ts";
import { recordedProcess } from "../../src/base/process-record.ts";
import { startNatsServer } from "../../src/bus/nats/server.ts";
import { Authority } from "../../src/identity/authority.ts";
import { newKeyPair } from "../../src/identity/keys.ts";
import { pkiFiles, readCredentials } from "../../src/identity/pki-files.ts";
import { loadConfig } from "../../src/roles/config.ts";
import { certifyHead, natsDir, writeBusConfig } from "../../src/roles/head-home.ts";
import { freePort, scratchDir } from "./scratch.ts";

export async function natsSite(nodes: string[]) {
  const port = await freePort();
  const home = scratchDir({ "drover.yaml": `bus: { listen: "127.0.0.1:${port}" }` });
  await certifyHead(home, "test", [], Date.now());
  writeBusConfig(home, loadConfig(home, undefined), nodes);
  const server = await startNatsServer(natsDir(home), systemClock, silentLog);
  onTestFinished(() => server.close());

  const files = pkiFiles(home, "head");
  const authority = await Authority.load(files);
  const credentialsOf = async (name: string, issuer = authority) => {
    const { publicKey, privateKey } = newKeyPair();
    const cert = await issuer.issue({ kind: "node", name }, publicKey, Date.now());
    return { ca: authority.certificatePem, cert, key: privateKey };
  };
  const link = { url: `tls://127.0.0.1:${port}`, clock: systemClock, log: silentLog };
  const serverPid = () => recordedProcess(join(natsDir(home), "nats-server.pid")) as number;
  return {
    home,
    port,
    credentialsOf,
    headLink: { ...link, credentials: () => readCredentials(files) },
    nodeLink: (name: string) => ({ ...link, credentials: () => credentialsOf(name) }),
    /** Its supervisor starts it again. */
    killServer: () => process.kill(serverPid(), "SIGKILL"),
    /** It says nothing, as behind a cut cable, until the result is called. */
    freezeServer() {
      const pid = serverPid();
      process.kill(pid, "SIGSTOP");
      return () => process.kill(pid, "SIGCONT");
    },
  };
}
