// error: cannot differentiate a function that frees a part of a duplicated argument
// error: replaced_buffer.c:9:
#include <autodiff.h>
#include <stdlib.h>

static void square(double **x) {
    double *fresh = malloc(sizeof *fresh);
    *fresh = **x * **x;
    free(*x);
    *x = fresh;
}

int main(void) {
    double *x = calloc(1, sizeof *x), *dx = calloc(1, sizeof *dx);
    __enzyme_autodiff((void *)square, &x, &dx);
    return 0;
}
