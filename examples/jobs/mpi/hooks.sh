# shellcheck shell=bash
# Both hooks run on the first host.

# Before the folder is copied to the other hosts. MPI_MPICC is the chosen MPI's compiler.
pre_run_hook() {
  "$MPI_MPICC" -O2 -o "$I2G_MPI_APPLICATION" pi.c
}

# After their files have been collected.
post_run_hook() {
  cat rank-*.txt >ranks.txt
}
