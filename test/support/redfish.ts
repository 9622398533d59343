// A stand-in for a BMC's Redfish service, on loopback.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { systemClock } from "../../src/base/clock.ts";
import { targetsOf } from "../../src/sensors/site/bmc/bmc-client.ts";
import { RedfishClient } from "../../src/sensors/site/bmc/redfish-client.ts";
import { BMC_KEYS } from "../../src/sensors/site/bmc/settings.ts";
import { scratchDir } from "./scratch.ts";

export const link = (path: string) => ({ "@odata.id": `/redfish/v1/${path}` });

/** Serves `resources`, which a test may change, to the user `u` with the password `p`. */
export async function redfishService(chassis: object, more: Record<string, object>) {
  const dir = scratchDir();
  const [key, cert] = [join(dir, "key"), join(dir, "cert")];
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bmc -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const resources: Record<string, object> = {
    "": { Systems: link("Systems") },
    Systems: { Members: [link("Systems/1")] },
    "Systems/1": {
      ...link("Systems/1"),
      Id: "1",
      PowerState: "On",
      LogServices: link("Logs"),
      Links: { Chassis: [link("Chassis/1")] },
    },
    "Chassis/1": { Id: "1", ...chassis },
    Logs: {
      Members: [
        { Id: "SEL", Entries: link("Entries") },
        { Id: "Audit", Entries: link("Absent") },
      ],
    },
    Entries: {
      Members: [{ Id: "1", Message: "old", Severity: "Critical" }],
      "Members@odata.nextLink": "/redfish/v1/Entries?$skip=1",
    },
    "Entries?$skip=1": { Members: [] },
    ...more,
  };
  const posts = { received: [] as object[], status: 204 };
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    const { url = "", method, headers } = request;
    const resource = resources[url.replace("/redfish/v1/", "")];
    if (headers.authorization !== `Basic ${btoa("u:p")}`) response.writeHead(401).end();
    else if (method === "POST") {
      posts.received.push({ url, ...JSON.parse(await text(request)) });
      response.writeHead(posts.status).end();
    } else response.writeHead(resource ? 200 : 404).end(JSON.stringify(resource));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const group = { nodes: "n1", protocol: "redfish", host: "127.0.0.1", port, user: "u", password: "p", ca_file: cert };
  const read = (keys: object = {}) => {
    const [target] = targetsOf(BMC_KEYS.bmc.parse({ ...group, ...keys }) ?? []);
    return target && new RedfishClient(target, systemClock).readState();
  };
  return { resources, posts, group, read };
}
