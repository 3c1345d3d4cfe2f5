/* Floats that are only copied, beside fields that are used. */
#include <autodiff.h>
#include <string.h>
#include "check.h"

typedef struct { double weight; int count; float share; } Small;
typedef struct { int count; float share; char name[21]; double x[200]; float y[3]; } Large;
typedef struct { int count; double x[]; } Flexible;
typedef struct { int count; float share; } Pair;

static void scale_small(const Small *in, Small *out) { *out = *in, out->weight *= out->count; }
static void scale_large(const Large *in, Large *out) { *out = *in, out->x[0] *= out->count; }
static void copy_flexible(const Flexible *in, Flexible *out) { memcpy(out, in, sizeof *in + in->count * sizeof(double)); }
static double product(Pair pair) { return pair.count * pair.share; }
static double in_registers(const Pair *pair) { return product(*pair); }
static void tangent_of_small(const Small *in, Small *out, const Small *d_in, Small *d_out) {
    __enzyme_fwddiff((void *)scale_small, in, d_in, out, d_out);
}

int main(void) {
    Small small = {3, 2, 7}, out, d_small = {0, 2, 0}, d_out = {1, 2, 5};
    __enzyme_autodiff((void *)scale_small, &small, &d_small, &out, &d_out);
    check_close("small", d_small.weight + 10 * d_small.share + 100 * d_small.count, 252, 0);
    __enzyme_fwddiff((void *)scale_small, &small, &d_small, &out, &d_out);
    check_close("small, forward", d_out.weight + 10 * d_out.share, 54, 0);
    Small second[4] = {{0, 2, 3}, {0}, {0, 2, 4}, {0}};
    __enzyme_fwddiff((void *)tangent_of_small, &small, second, &out, second + 1, &d_small, second + 2, &d_out, second + 3);
    check_close("small, twice", second[1].share + 10 * second[3].share, 43, 0);

    static Large large[2] = {{2}}, d_large[2] = {{2, 1, "", {1}, {1}}, {2, 2, "", {3, 4}, {5}}};
    __enzyme_autodiff((void *)scale_large, large, d_large, large + 1, d_large + 1);
    double got[] = {d_large->count, d_large->share, d_large->x[0], d_large->x[1], d_large->y[0]};
    for (int i = 0; i < 5; i++) check_close("large", got[i], (double[]){2, 3, 7, 4, 6}[i], 0);

    union { long count; double x; } in[3] = {{2}}, to[3], d_in[3] = {{0}}, d_to[3] = {{0}, {.x = 4}, {.x = 5}};
    __enzyme_autodiff((void *)copy_flexible, in, d_in, to, d_to);
    check_close("flexible", d_in[1].x + 10 * d_in[2].x, 54, 0);

    Pair pair = {3, 7}, d_pair = {3, 2};
    check_close("in registers", __enzyme_fwddiff((void *)in_registers, &pair, &d_pair), 6, 0);
    __enzyme_autodiff((void *)in_registers, &pair, &d_pair);
    check_close("in registers, reversed", d_pair.share + 10 * d_pair.count, 35, 0);
}
