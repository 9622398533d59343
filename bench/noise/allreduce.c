/* A tight MPI_Allreduce loop. Usage: allreduce SETTLE_MS MEASURE_MS STALL_US CPU...  (one CPU for each rank)
 * Rank 0 prints the calls that it made, their seconds, and the seconds of those that took longer than STALL_US. */

#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CPU_ARGUMENT = 4 };

struct tally {
    long calls;
    double seconds;
    double stalled;
};

static void pin(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0) {
        perror("allreduce: cannot pin a rank");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* What is reduced is whether the time is up, so all ranks stop after the same call. */
static struct tally loop(double seconds, double stall) {
    struct tally tally = {0, 0, 0};
    double last = MPI_Wtime();
    for (int stop = 0; !stop;) {
        int due = tally.seconds >= seconds;
        MPI_Allreduce(&due, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        double now = MPI_Wtime();
        double took = now - last;
        last = now;
        tally.calls++;
        tally.seconds += took;
        if (took > stall) tally.stalled += took;
    }
    return tally;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != FIRST_CPU_ARGUMENT + ranks) {
        fprintf(stderr, "usage: allreduce SETTLE_MS MEASURE_MS STALL_US CPU...  (one CPU for each rank)\n");
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    pin(atoi(argv[FIRST_CPU_ARGUMENT + rank]));
    double stall = atof(argv[3]) / 1e6;
    loop(atof(argv[1]) / 1e3, stall);
    struct tally tally = loop(atof(argv[2]) / 1e3, stall);
    if (rank == 0) printf("%ld %.9f %.9f\n", tally.calls, tally.seconds, tally.stalled);
    MPI_Finalize();
    return 0;
}
