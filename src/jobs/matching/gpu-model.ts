// Whether two names mean one model of GPU.

/** A batch system's a100 is a driver's NVIDIA A100-SXM4-80GB, and its a10 is not. */
export function isOfModel(published: string, wanted: string): boolean {
  const partsOf = (name: string): string => ` ${(name.toLowerCase().match(/[a-z]+|\d+/g) ?? []).join(" ")} `;
  return partsOf(published).includes(partsOf(wanted));
}
