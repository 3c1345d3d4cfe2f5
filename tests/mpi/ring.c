// The rules for MPI, from C: each rank passes a sum of squares on to the next.
#include <autodiff.h>
#include <mpi.h>

static double ring(const double *x, int rank, int ranks) {
    double own = x[0] * x[0] + x[1] * x[1], passed, total;
    MPI_Request request;
    MPI_Irecv(&passed, 1, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&own, 1, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    passed *= rank;
    MPI_Allreduce(&passed, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return rank == 0 ? total : 0;
}

int main(int count, char **arguments) {
    int rank, ranks;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double x[2] = {3, rank}, dx[2] = {0, 0}, along[2] = {rank == 0, 0}, next = (rank + 1) % ranks;
    __enzyme_autodiff((void *)ring, x, dx, rank, ranks);
    double slope = __enzyme_fwddiff((void *)ring, x, along, rank, ranks);
    MPI_Finalize();
    return dx[0] != 6 * next || dx[1] != 2 * rank * next || slope != (rank == 0 ? 6 * next : 0);
}
