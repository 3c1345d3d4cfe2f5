// error: cannot differentiate the call to `elsewhere`
// error: no_body.c:8:
// error: compile its source with `autodiff-cc`
// error: cannot differentiate an OpenMP region
// flags: -Xclang -fopenmp
#include <autodiff.h>
double elsewhere(double);
static double f(double x) { return 2 * elsewhere(x); }

static void g(double *x) {
#pragma omp parallel for
    for (int i = 0; i < 8; i++) x[i] *= x[i];
}

int main(void) {
    double x[8] = {0}, dx[8] = {0};
    __enzyme_autodiff((void *)g, x, dx);
    return __enzyme_autodiff((void *)f, 1.0) > 0;
}
