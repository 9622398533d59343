// A service is named by its host, perhaps with a port, or one of its queues by an id such as ce:8443/cream-slurm-mpi.

import { isIP } from "node:net";

/** Of a host, a URL or a queue's id; in lower case, and without the root's dot. */
export function hostIn(address: string): string {
  const text = address
    .trim()
    .toLowerCase()
    .replace(/^[a-z][\w+.-]*:\/\//, "");
  if (isIP(text)) return text;
  return /^\[([^\]]*)\]/.exec(text)?.[1] ?? text.replace(/[:/].*/s, "").replace(/\.$/, "");
}

export function isQueueId(address: string): boolean {
  return /^[^/]+\/[^/]/.test(address);
}

export function isQueueAt(queue: { readonly id: string; readonly host: string }, address: string): boolean {
  if (isQueueId(address)) return queue.id.toLowerCase() === address.toLowerCase();
  return [queue.host, queue.id].some((own) => hostIn(own) === hostIn(address));
}
