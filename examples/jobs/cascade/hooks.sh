# shellcheck shell=bash

pre_run_hook() {
  "$MPI_MPICC" -O2 -o "$I2G_MPI_APPLICATION" model.c -lm
}
