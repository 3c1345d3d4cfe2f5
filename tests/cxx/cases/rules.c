// Rules and inactive functions. Each rule is wrong on purpose, by a factor of ten, to show that it ran.
#include <autodiff.h>
#include "check.h"

#define CHECK(got, expected) check_close(#got, got, expected, 1e-12)

double cube(double x) { return x * x * x; }
double cube_forward(double x, double dx) { return 30 * x * x * dx; }
void cube_first(double x) { (void)x; }
double cube_second(double x, double seed) { return 30 * x * x * seed; }
void *__enzyme_register_derivative_cube[] = {(void *)cube, (void *)cube_forward};
void *__enzyme_register_gradient_cube[] = {(void *)cube, (void *)cube_first, (void *)cube_second};

void square(const double *x, double *y, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
}
void square_forward(const double *x, const double *dx, double *y, double *dy, int n) {
    square(x, y, n);
    for (int i = 0; i < n; i++) dy[i] = 20 * x[i] * dx[i];
}
void *square_first(const double *x, const double *dx, double *y, double *dy, int n) {
    (void)dx, (void)dy;
    double *tape = malloc((size_t)n * sizeof *tape);
    for (int i = 0; i < n; i++) tape[i] = 20 * x[i];
    square(x, y, n);
    return tape;
}
void square_second(const double *x, double *dx, double *y, double *dy, int n, void *tape) {
    (void)x, (void)y;
    for (int i = 0; i < n; i++) dx[i] += ((double *)tape)[i] * dy[i], dy[i] = 0;
    free(tape);
}
void *__enzyme_register_derivative_square[] = {(void *)square, (void *)square_forward};
void *__enzyme_register_gradient_square[] = {(void *)square, (void *)square_first, (void *)square_second};

__attribute__((enzyme_inactive)) static double frozen(double x) { return 2 * x; }
double listed(const double *x) { return 3 * *x; }
void *__enzyme_inactivefn_listed = (void *)listed;
double doubled(double x) { return 2 * x; }
void *__enzyme_function_like_doubled[2] = {(void *)doubled, "log1p"};

static double cubes(double x) {
    double sum = 0;
    for (int i = 1; i <= 3; i++) sum += cube(i * x);
    return sum;
}

static double squares(double x) {
    static const double fixed[2] = {1, 2};
    double in[2] = {x, 3 * x}, out[2], constants[2];
    square(in, out, 2);
    square(fixed, constants, 2);
    return out[0] * constants[1] + out[1];
}

static double mixed(double x) { return x * frozen(x) + x * listed(&x) + x * doubled(x); }

int main(void) {
    CHECK(__enzyme_autodiff((void *)cubes, 2.0), 120 * 36);
    CHECK(__enzyme_fwddiff((void *)cubes, 2.0, 1.0), 120 * 36);
    CHECK(cubes(2), 8 * 36);
    CHECK(__enzyme_autodiff((void *)squares, 2.0), 40 * 13);
    CHECK(__enzyme_fwddiff((void *)squares, 2.0, 1.0), 40 * 13);
    CHECK(__enzyme_autodiff((void *)mixed, 3.0), 6 + 9 + 6 + 0.75);
    return 0;
}
