// A program that keeps no `float` can only mean `double`s, so their adjoints add up.
#include <string.h>

#include "check.h"

double __enzyme_autodiff(void *, ...);

static void twice(const double *x, double *first, double *second) {
    memcpy(first, x, 3 * sizeof *x);
    memcpy(second, x, 3 * sizeof *x);
}

int main(void) {
    double x[3] = {1, 2, 3}, dx[3] = {0.1, 0.2, 0.3}, first[3], second[3];
    double d_first[3] = {1, 2, 3}, d_second[3] = {10, 20, 30};
    __enzyme_autodiff((void *)twice, x, dx, first, d_first, second, d_second);
    for (int i = 0; i < 3; i++) check_close("sum", dx[i], 11.1 * (i + 1), 1e-14);
    return 0;
}
