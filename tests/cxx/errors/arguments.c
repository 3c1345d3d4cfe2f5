// error: the shadow of argument 1 of `first` is missing
// error: arguments.c:22:
// error: there are more arguments than `square` takes
// error: argument 1 of `first` is `enzyme_out`, but is a pointer
// error: argument 1 of `square` should be a float, but is an integer
// error: it gives 2 values, but its declared result holds 1
// error: the function to differentiate is not known
// error: `enzyme_width` is not followed by a constant
// error: split mode is not supported
// error: `precise` returns a `long double`
#include <autodiff.h>

void *__enzyme_augmentfwd(void *, ...);
static double first(const double *x) { return *x; }
static double square(double x) { return x * x; }
static double product(double x, double y) { return x * y; }
static long double precise(double x) { return x; }

int main(int count, char **words) {
    double x = 1, sum = 0;

    __enzyme_autodiff((void *)first, &x);
    __enzyme_autodiff((void *)square, x, x, x);
    __enzyme_autodiff((void *)first, enzyme_out, &x);
    __enzyme_autodiff((void *)square, 3);
    sum += __enzyme_autodiff((void *)product, x, x);
    __enzyme_autodiff(words[0], x);
    __enzyme_fwddiff((void *)square, enzyme_width, count, x, x);
    __enzyme_augmentfwd((void *)square, x);
    __enzyme_autodiff((void *)precise, x);
    return sum > 0;
}
