// What a transport must do. It carries bytes, and vouches for who sent them.

import { DroverError } from "../base/errors.ts";

/** No frame, request or reply is larger. */
export const MAX_FRAME_BYTES = 512 * 1024;

export class BusError extends DroverError {}

export interface NodeTransport {
  readonly connected: boolean;
  /** Resolves once the frame would survive a crash of the head or of the bus. */
  send(frame: Uint8Array, replayed: boolean): Promise<void>;
  start(handlers: NodeHandlers): void;
  close(): Promise<void>;
}

export interface NodeHandlers {
  /** At first, and after each reconnection. */
  connected(): void;
  /** A request for this node. Undefined sends no reply. */
  request(body: Uint8Array): Promise<Uint8Array | undefined>;
}

export interface Delivery {
  /** The node that the transport authenticated. */
  readonly sender: string;
  readonly frame: Uint8Array;
  /** It waited in the node's spool, or in the bus while the head was away or behind. */
  readonly replayed: boolean;
}

export interface Handled {
  /** The frame is acknowledged only once this has resolved, while those behind it go on. It never rejects. */
  readonly stored?: Promise<void>;
}

/** The next frame follows when this settles. If it rejects, the frame comes again. */
export type Receiver = (delivery: Delivery) => Promise<Handled>;

export interface HeadTransport {
  readonly name: string;
  readonly connected: boolean;
  /** Resolves once frames are being received, one at a time and in order. */
  start(receive: Receiver): Promise<void>;
  /** Never stored: a node that is not listening now never hears it. */
  request(node: string, body: Uint8Array, timeoutMs: number): Promise<Uint8Array>;
  close(): Promise<void>;
}
