/* model STAGE OUTPUT [INPUT]: turns one hourly series into the next. The ranks share the hours. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { HOURS = 48 };

/* A storm, in mm an hour. */
static double rain(int hour) { return 20 * exp(-pow(hour - 12, 2) / 18); }

/* Each hour's rain reaches the river over the hours that follow, in m3/s. */
static double river(int hour, const double *rainfall) {
  double flow = 30;
  for (int lag = 0; lag <= hour; lag++) flow += rainfall[hour - lag] * lag * exp(-lag / 4.0);
  return flow;
}

/* A gauge's rating curve, in metres. */
static double level(int hour, const double *flow) { return 0.2 * pow(flow[hour], 0.6); }

static void fail(const char *path) {
  fprintf(stderr, "%s cannot be read or written\n", path);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void read_series(const char *path, double *series) {
  FILE *file = fopen(path, "r");
  for (int hour = 0; hour < HOURS; hour++) {
    if (file == NULL || fscanf(file, "%*d %lf", &series[hour]) != 1) fail(path);
  }
  fclose(file);
}

/* Gives the hour of its peak. */
static int write_series(const char *path, const double *series) {
  int peak = 0;
  FILE *file = fopen(path, "w");
  if (file == NULL) fail(path);
  for (int hour = 0; hour < HOURS; hour++) {
    fprintf(file, "%d %.4f\n", hour, series[hour]);
    if (series[hour] > series[peak]) peak = hour;
  }
  if (fclose(file) != 0) fail(path);
  return peak;
}

int main(int argc, char **argv) {
  int rank, size;
  double input[HOURS] = {0}, share[HOURS] = {0}, output[HOURS];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc < 3) {
    fprintf(stderr, "usage: model rain|river|level OUTPUT [INPUT]\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
  }

  const char *stage = argv[1];
  if (rank == 0 && argc > 3) read_series(argv[3], input);
  MPI_Bcast(input, HOURS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  for (int hour = rank; hour < HOURS; hour += size) {
    if (strcmp(stage, "rain") == 0) share[hour] = rain(hour);
    else if (strcmp(stage, "river") == 0) share[hour] = river(hour, input);
    else share[hour] = level(hour, input);
  }
  MPI_Reduce(share, output, HOURS, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);

  if (rank == 0) {
    int peak = write_series(argv[2], output);
    printf("%s peaks at %.2f in hour %d, by %d ranks\n", stage, output[peak], peak, size);
  }
  return MPI_Finalize();
}
