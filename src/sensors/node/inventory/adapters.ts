// Network cards, InfiniBand adapters and the node's addresses. Virtual functions come and go, and are left out.

import { labelled, type Probe } from "./probe.ts";
import type { Sheet } from "./sheet.ts";

const OF_CONTAINERS = /^(lo$|veth|docker|podman|cni|br-[0-9a-f]{12}$|virbr|cali|flannel|kube|tun|tap)/;
const INFINIBAND_FILES = { model: "hca_type", board: "board_id", firmware: "fw_ver", guid: "node_guid" };

async function physical(probe: Probe, folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const name of await probe.names(folder)) {
    const device = `${folder}/${name}/device`;
    if ((await probe.has(device)) && !(await probe.has(`${device}/physfn`))) names.push(name);
  }
  return names;
}

export async function readNics(probe: Probe, sheet: Sheet): Promise<void> {
  const ethtool = await probe.program("ethtool");
  const names = await physical(probe, "/sys/class/net");
  for (const name of names) {
    const folder = `/sys/class/net/${name}`;
    await sheet.read(`nic.${name}.driver`, probe.driverOf(`${folder}/device`));
    await sheet.read(`nic.${name}.model`, pciId(probe, `${folder}/device`));
    await sheet.read(`nic.${name}.mac`, hardwareAddress(probe, folder));
    if (ethtool === undefined) continue;
    const firmware = probe.run(ethtool, ["-i", name]).then((output) => labelled(output, "firmware-version"));
    await sheet.read(`nic.${name}.firmware`, firmware);
  }
  if (ethtool === undefined && names.length > 0) sheet.miss("nic.*.firmware", new Error("ethtool is not installed"));
}

/** As `lspci -n` prints it: 15b3:101b. */
export async function pciId(probe: Probe, device: string): Promise<string | undefined> {
  const [vendor, model] = [await probe.text(`${device}/vendor`), await probe.text(`${device}/device`)];
  return vendor && model && `${vendor.replace(/^0x/, "")}:${model.replace(/^0x/, "")}`;
}

async function hardwareAddress(probe: Probe, folder: string): Promise<string | undefined> {
  // A member of a bond takes on the bond's address.
  const address = (await probe.text(`${folder}/bonding_slave/perm_hwaddr`)) ?? (await probe.text(`${folder}/address`));
  // Of the 20 bytes of an IPoIB address, only the port's GUID at the end outlasts a boot.
  return address?.split(":").slice(-8).join(":");
}

export async function readInfiniband(probe: Probe, sheet: Sheet): Promise<void> {
  for (const name of await physical(probe, "/sys/class/infiniband")) {
    for (const [field, file] of Object.entries(INFINIBAND_FILES)) {
      await sheet.read(`ib.${name}.${field}`, probe.text(`/sys/class/infiniband/${name}/${file}`));
    }
  }
}

/** Node's own list leaves out a link that is down, which would look like the loss of its address. */
export async function readAddresses(probe: Probe, sheet: Sheet): Promise<void> {
  const ip = await probe.program("ip");
  if (ip === undefined) throw new Error("ip is not installed");
  const byLink = new Map<string, string[]>();
  for (const line of (await probe.run(ip, ["-o", "addr", "show"])).split("\n")) {
    const [, link, address] = /^\d+:\s+(\S+)\s+inet6?\s+(\S+).* scope (?:global|site)\b/.exec(line) ?? [];
    if (link === undefined || address === undefined || OF_CONTAINERS.test(link) || / temporary\b/.test(line)) continue;
    byLink.set(link, [...(byLink.get(link) ?? []), address]);
  }
  for (const [link, addresses] of byLink) sheet.put(`address.${link}`, addresses.sort().join(" "));
}
