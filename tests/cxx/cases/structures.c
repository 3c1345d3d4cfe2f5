// Shadows that hold pointers to shadows: structs, rows of a matrix and a list, in both modes.
#include <string.h>
#include "check.h"

void __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

#define CHECK(got, expected) check_close(#got, got, expected, 1e-6)

typedef struct { int count; float scale; double offset; double *values; const double *weights; } Model;
typedef struct Link { double value; struct Link *next; } Link;
typedef struct { double *now, *next; int length, steps; } Field;

static double model(const Model *m) {
    Model copy = *m;
    double sum = copy.offset * copy.offset;
    for (int i = 0; i < copy.count; i++) sum += copy.scale * copy.weights[i] * copy.values[i] * copy.values[i];
    return sum;
}

static double trace_of_square(double **rows, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) sum += rows[i][j] * rows[j][i];
    return sum;
}

static double product(const Link *link) { return link ? link->value * product(link->next) : 1.0; }

static double evolve(Field *f) {
    for (int step = 0; step < 3; step++, f->steps++) {
        for (int i = 0; i < f->length; i++) f->next[i] = f->now[i] * f->now[i];
        double *kept = f->now;
        f->now = f->next;
        f->next = kept;
    }
    return f->now[0] + f->now[1];
}

static void copy_and_scale(const double *x, double *out, int n) {
    memcpy(out, x, (size_t)n * sizeof *x);
    out[0] *= 3;
}

static void only_copy(const float *x, float *out) { memcpy(out, x, 3 * sizeof *x); }

// `seen` is constant, and is the same memory as `x`.
static double overwrite(double *x, const double *seen, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        sum += x[i] * seen[i];
        x[i] = 100;
    }
    return sum;
}

static const double *current;
static double remembered(const double *x, int n) {
    current = x;
    double scratch[n], sum = 0;
    for (int i = 0; i < n; i++) scratch[i] = (*(const double *volatile *)&current)[i] * x[0];
    for (int i = 0; i < n; i++) sum += scratch[i] * scratch[n - 1 - i];
    return sum;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double spread(const double *x, int n) {
    double *sorted = aligned_alloc(32, 64);
    memcpy(sorted, x, (size_t)n * sizeof *x);
    qsort(sorted, (size_t)n, sizeof *sorted, ascending);
    double result = sorted[n - 1] * sorted[1] - sorted[0];
    fprintf(stdout, "%g\n", result);
    free(sorted);
    return result;
}

int main(void) {
    double values[2] = {1.5, -2}, slopes[2] = {0}, weights[2] = {2, 3};
    Model m = {2, 0.5f, 4, values, weights}, dm = {2, 0, 0, slopes, weights};
    __enzyme_autodiff((void *)model, &m, &dm);
    CHECK(dm.offset, 8), CHECK(dm.scale, 16.5), CHECK(slopes[0], 3), CHECK(slopes[1], -6);
    CHECK(weights[0], 2), CHECK(dm.count, 2);
    CHECK(__enzyme_fwddiff((void *)model, &m, &dm), 8 * 8 + 16.5 * 16.5 + 9 + 36);

    double a[2][2] = {{1, 2}, {3, 4}}, da[2][2] = {{0}}, *rows[2] = {a[0], a[1]}, *drows[2] = {da[0], da[1]};
    __enzyme_autodiff((void *)trace_of_square, rows, drows, 2);
    CHECK(da[0][1], 6), CHECK(da[1][0], 4), CHECK(da[1][1], 8);

    Link tail = {3, NULL}, head = {5, &tail}, dtail = {0, NULL}, dhead = {0, &dtail};
    __enzyme_autodiff((void *)product, &head, &dhead);
    CHECK(dhead.value, 3), CHECK(dtail.value, 5);

    double now[2] = {1.1, 0.9}, next[2], dnow[2] = {0}, dnext[2] = {0};
    Field f = {now, next, 2, 0}, df = {dnow, dnext, 2, 0};
    __enzyme_autodiff((void *)evolve, &f, &df);
    CHECK(dnow[0], 8 * pow(1.1, 7)), CHECK(dnow[1], 8 * pow(0.9, 7)), CHECK(df.now == dnext, 1), CHECK(df.steps, 3);

    double x[3] = {0.7, -1.3, 0.4}, dx[3] = {1, 1, 1}, out[3], dout[3] = {1, 2, 4};
    __enzyme_autodiff((void *)copy_and_scale, x, dx, out, dout, 3);
    CHECK(dx[0], 4), CHECK(dx[2], 5), CHECK(dout[1], 0);
    __enzyme_fwddiff((void *)copy_and_scale, x, dx, out, dout, 3);
    CHECK(dout[0], 12), CHECK(dout[1], 3);

    float y[3] = {1, 2, 3}, dy[3] = {1, 1, 1}, z[3], dz[3] = {1, 2, 4};
    __enzyme_autodiff((void *)only_copy, y, dy, z, dz);
    CHECK(dy[0], 2), CHECK(dy[1], 3), CHECK(dy[2], 5);

    memset(dx, 0, sizeof dx);
    __enzyme_autodiff((void *)remembered, x, dx, 3);
    check_gradient(remembered, x, dx, 3);
    memset(dx, 0, sizeof dx);
    __enzyme_autodiff((void *)spread, x, dx, 3);
    check_gradient(spread, x, dx, 3);
    memset(dx, 0, sizeof dx);
    __enzyme_autodiff((void *)overwrite, x, dx, enzyme_const, x, 3);
    CHECK(dx[0], 0.7), CHECK(dx[1], -1.3);
    return 0;
}
