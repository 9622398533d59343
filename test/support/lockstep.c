/* Works in steps until a file named `finish` appears, with an allreduce after each if built with -DWITH_MPI.
   Each rank first says where it is. Rank 0 then says the time, its steps and its time awake, ten times a second. */

#include <stdio.h>
#include <time.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

/* Seconds on a CPU or waiting for one. It never sleeps, so for the rest it was stopped. */
static double awake(void) {
  double ran = 0, waited = 0;
  FILE *file = fopen("/proc/self/schedstat", "r");
  if (file == NULL) return 0;
  if (fscanf(file, "%lf %lf", &ran, &waited) != 2) ran = waited = 0;
  fclose(file);
  return (ran + waited) / 1e9;
}

int main(void) {
  int rank = 0, size = 1, finished = 0;
  char host[256] = "";
  double said = 0;
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
  static char line[512];
  setvbuf(stdout, line, _IOLBF, sizeof line);
  gethostname(host, sizeof host - 1);
  printf("rank %d of %d on %s is %d\n", rank, size, host, (int)getpid());
  for (long steps = 0; !finished; steps++) {
    for (volatile int work = 0; work < 500000; work++) {
    }
    if (rank == 0 && now() - said >= 0.1) {
      said = now();
      printf("at %.4f step %ld awake %.4f\n", said, steps, awake());
      finished = access("finish", F_OK) == 0;
    }
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &finished, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
#endif
  }
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
