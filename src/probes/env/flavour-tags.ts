// What a sub-cluster's tags say of MPI. LDAP and Drover's broker both match them in any letter case.

const MPI_START = /^MPI-START(-\S+)?$/i;
/** FLAVOUR, FLAVOUR-VERSION or FLAVOUR-VERSION-COMPILER. OPENMPI-DEVEL is a package, not a version. */
const FLAVOUR = /^(OPENMPI|MPICH\d?|MVAPICH\d?|INTELMPI|LAM)(?:-v?\d[^\s-]*(?:-\S+)?)?$/i;

export function hasMpiStart(tags: readonly string[]): boolean {
  return tags.some((tag) => MPI_START.test(tag));
}

/** In lower case, as mpi-start names them; each once. */
export function flavoursIn(tags: readonly string[]): string[] {
  return [...new Set(tags.flatMap((tag) => FLAVOUR.exec(tag)?.[1]?.toLowerCase() ?? []))].sort();
}

/** Tags that may have been meant as one of these. */
export function nearMisses(tags: readonly string[]): string[] {
  return tags.filter((tag) => /mpi|mvapich/i.test(tag) && !MPI_START.test(tag) && !FLAVOUR.test(tag));
}
