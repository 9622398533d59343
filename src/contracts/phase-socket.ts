// What `drover phase` and the agent of its node agree on. It imports nothing, so that the command starts fast.
//
//   agent: a random name     client: takes it as its process name, and sends the phase     agent: "ok", or why not

/** In the abstract namespace, so there is no file to attack. Padded, as some releases of Node pad it themselves. */
export const PHASE_SOCKET: string = "\0drover-phase".padEnd(108, "\0");
export const PHASE_NAME: RegExp = /^[A-Za-z0-9][\w.-]{0,31}$/;
export const PHASE_ACCEPTED = "ok";
