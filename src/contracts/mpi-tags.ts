// The flavours of MPI as sites publish them, and as people read them.

import { MPI_FLAVOURS, type MpiFlavour } from "./job-spec.ts";

export const MPI_TITLES: Readonly<Record<MpiFlavour, string>> = { openmpi: "Open MPI", mpich: "MPICH" };

const TAGS: Readonly<Record<MpiFlavour, RegExp>> = {
  openmpi: /^OPENMPI(-|$)/i,
  mpich: /^(MPICH\d?|MVAPICH\d?|INTELMPI)(-|$)/i,
};

/** Of a tag such as OPENMPI-4.1.4, in any letter case. The MPIs that derive from MPICH count as it. */
export function flavourOfTag(tag: string): MpiFlavour | undefined {
  return MPI_FLAVOURS.find((flavour) => TAGS[flavour].test(tag));
}
