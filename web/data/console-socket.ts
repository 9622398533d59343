// A console's WebSocket, from the page.

import type { Dial } from "../../src/client/console.ts";
import { API_ROOT, RefusalError, request } from "./api.ts";

export function dialFromPage(id: string): Dial {
  const job = `/broker/jobs/${encodeURIComponent(id)}`;
  const address = new URL(`${API_ROOT}${job}/console`, document.baseURI).href.replace(/^http/, "ws");
  return async (events, query) => {
    const socket = new WebSocket(address + query);
    socket.binaryType = "arraybuffer";
    const isOpen = await new Promise((resolve) => {
      socket.onopen = () => resolve(true);
      socket.onclose = () => resolve(false);
    });
    if (!isOpen) {
      // A page is not told why a WebSocket was refused.
      await request(job).catch((error: unknown) => {
        if (error instanceof RefusalError && error.status < 500) throw error;
      });
      events.onClose("the head does not answer, or a proxy does not pass WebSockets on");
      return undefined;
    }
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => events.onFrame(new Uint8Array(data));
    socket.onclose = ({ reason }) => events.onClose(reason || "the connection to the head broke");
    return { send: (frame) => socket.send(frame as Uint8Array<ArrayBuffer>), close: () => socket.close() };
  };
}
