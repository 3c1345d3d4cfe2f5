// Several directions at once, derivatives of derivatives, and the ways to pass and return floats.
#include "check.h"

extern int enzyme_dupv, enzyme_primal_return;
typedef struct { double first, second; } Pair;
typedef struct { double of[3]; } Triple;
typedef struct { float x, y, z; } Point;
void __enzyme_autodiff(void *, ...);
void __enzyme_fwddiff(void *, ...);
double __enzyme_fwddiff_one(void *, ...);
float __enzyme_autodiff_float(void *, ...);
Pair __enzyme_autodiff_pair(void *, ...);
Pair __enzyme_fwddiff_pair(void *, ...);
Triple __enzyme_fwddiff_triple(void *, ...);
Point __enzyme_autodiff_point(void *, ...);

#define CHECK(got, expected) check_close(#got, got, expected, 1e-6)

static double ratio(double x, double y) { return x * y + 1 / x; }
static float single(float x) { return x * x * x; }
static float volume(Point p) { return p.x * p.y * p.z; }
static double area(Pair p) { return p.first * p.second * p.second; }
static Triple powers(double x) { return (Triple){{x, x * x, x * x * x}}; }

static int calls;
static void square_in_place(double *x) {
    calls++;
    x[0] *= x[0] * x[1];
}

typedef struct { int n; double *x; } Vector;
static double quartic(const Vector *v) {
    double sum = 0;
    for (int i = 0; i < v->n; i++) sum += v->x[i] * v->x[i] * v->x[0] * v->x[1];
    return sum;
}
static void gradient(const Vector *v, Vector *dv) { __enzyme_autodiff((void *)quartic, v, dv); }
static double slope(const Vector *v, Vector *dv) { return __enzyme_fwddiff_one((void *)quartic, v, dv); }

int main(void) {
    Pair both = __enzyme_fwddiff_pair((void *)ratio, enzyme_width, 2, 2.0, 1.0, 0.0, 4.0, 0.0, 1.0);
    CHECK(both.first, 3.75), CHECK(both.second, 2);
    both = __enzyme_autodiff_pair((void *)ratio, enzyme_primal_return, 2.0, enzyme_const, 4.0);
    CHECK(both.first, 8.5), CHECK(both.second, 3.75);
    CHECK(__enzyme_autodiff_float((void *)single, 2.0f), 12);
    Point dp = __enzyme_autodiff_point((void *)volume, (Point){2, 3, 5});
    CHECK(dp.x, 15), CHECK(dp.y, 10), CHECK(dp.z, 6);
    CHECK(__enzyme_fwddiff_one((void *)area, (Pair){2, 3}, (Pair){1, 10}), 9 + 120);
    CHECK(__enzyme_fwddiff_triple((void *)powers, 2.0, 1.0).of[2], 12);

    double x[2] = {3, 5}, directions[2][2] = {{1, 0}, {0, 1}};
    __enzyme_fwddiff((void *)square_in_place, enzyme_width, 2, x, directions[0], directions[1]);
    CHECK(x[0], 45), CHECK(calls, 1), CHECK(directions[0][0], 30), CHECK(directions[1][0], 9);
    double y[2] = {3, 5}, seeds[2][2] = {{1, 0}, {2, 0}};
    __enzyme_autodiff((void *)square_in_place, enzyme_width, 2, enzyme_dupv, sizeof seeds[0], y, seeds);
    CHECK(y[0], 45), CHECK(seeds[0][0], 30), CHECK(seeds[1][1], 18);

    // The first column of the Hessian of x³y + xy³ at (2, 3), in three ways.
    for (int way = 0; way < 3; way++) {
        double at[2] = {2, 3}, along[2] = {1, 0}, g[2] = {0}, column[2] = {0}, spare[2] = {0};
        Vector v = {2, at}, direction = {2, along}, dv = {2, g}, product = {2, column}, idle = {2, spare};
        if (way == 0) __enzyme_fwddiff((void *)gradient, &v, &direction, &dv, &product);
        if (way == 1) __enzyme_autodiff((void *)gradient, &v, &product, &dv, &direction);
        if (way == 2) __enzyme_autodiff((void *)slope, &v, &product, &direction, &idle);
        CHECK(column[0], 36), CHECK(column[1], 39);
    }
    return 0;
}
