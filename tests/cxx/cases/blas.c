// flags: -lopenblas
// The built-in rules, on the user's own shadows and on memory of the function's.
#include <autodiff.h>
#include "check.h"

double cblas_ddot(int, const double *, int, const double *, int);
void cblas_dgemv(int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);

static double solve(const double *x, int n) {
    double a[4] = {x[0] + 3, x[1], x[2], x[3] + 3}, b[2];
    int two = n / 3, one = 1, pivots[2], info;
    cblas_dgemv(101, 111, 2, 2, 1.5, x, 2, x + 4, 1, 0, b, 1);
    dgesv_(&two, &one, a, &two, pivots, b, &two, &info);
    return cblas_ddot(2, b, 1, x, 2);
}

int main(void) {
    double x[6] = {0.3, -0.8, 1.1, 0.5, 2.0, -1.4}, dx[6] = {0}, along[6] = {0, 1};
    __enzyme_autodiff((void *)solve, x, dx, 6);
    check_gradient(solve, x, dx, 6);
    check_close("forward", __enzyme_fwddiff((void *)solve, x, along, 6), dx[1], 1e-12);
    return 0;
}
