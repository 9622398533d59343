// The MPIs that Drover launches. Apart from job-spec.ts, so that an agent's configuration loads none of its schemas.

export const MPI_FLAVOURS = ["openmpi", "mpich"] as const;
export type MpiFlavour = (typeof MPI_FLAVOURS)[number];
