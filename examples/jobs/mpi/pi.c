/* Integrates 4 / (1 + x * x) from 0 to 1. Each rank takes a share of the steps, and notes that in a file. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void note_share(int rank, int size, double share) {
  char host[MPI_MAX_PROCESSOR_NAME], name[32];
  int length;
  MPI_Get_processor_name(host, &length);
  snprintf(name, sizeof name, "rank-%04d.txt", rank);
  FILE *file = fopen(name, "w");
  if (file == NULL) {
    perror(name);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  fprintf(file, "rank %d of %d on %s: %.6f\n", rank, size, host, share);
  fclose(file);
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);

  long steps = argc > 1 ? atol(argv[1]) : 1000000;
  double share = 0, pi = 0;
  for (long step = rank; step < steps; step += size) {
    double x = (step + 0.5) / steps;
    share += 4 / (1 + x * x) / steps;
  }
  note_share(rank, size, share);

  MPI_Reduce(&share, &pi, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("pi is %.8f, by %d ranks\n", pi, size);
  return MPI_Finalize();
}
