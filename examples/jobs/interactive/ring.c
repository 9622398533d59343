/* Asks for a number of trips, and passes a token round all ranks that many times.
 *
 *   mpicc -o ring ring.c
 *   drover run -n 4 -- ./ring        on one site
 *   drover job submit ring.jdl       12 ranks, over several sites if need be
 */
#include <mpi.h>
#include <stdio.h>

/* -1 at the end of the input. */
static int ask_for_trips(void) {
  char line[100];
  int trips;
  for (;;) {
    printf("Number of trips around the ring: ");
    fflush(stdout);
    if (fgets(line, sizeof line, stdin) == NULL) return -1;
    if (sscanf(line, "%d", &trips) == 1 && trips >= 0) return trips;
  }
}

int main(int argc, char **argv) {
  int rank, size, length, trips = 0;
  long token = 0;
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Get_processor_name(host, &length);

  if (rank == 0) trips = ask_for_trips();
  MPI_Bcast(&trips, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (trips < 0) {
    if (rank == 0) fprintf(stderr, "\nring: no number was given\n");
    MPI_Finalize();
    return rank == 0;
  }

  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  for (int trip = 0; trip < trips; trip++) {
    if (rank == 0) {
      token++;
      MPI_Sendrecv_replace(&token, 1, MPI_LONG, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&token, 1, MPI_LONG, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      token++;
      MPI_Send(&token, 1, MPI_LONG, next, 0, MPI_COMM_WORLD);
    }
  }
  printf("rank %d of %d on %s\n", rank, size, host);
  if (rank == 0) printf("the token made %ld hops in %d trips\n", token, trips);
  MPI_Finalize();
  return 0;
}
