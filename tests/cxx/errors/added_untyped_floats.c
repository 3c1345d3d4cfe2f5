// The function computes in `double`, so it takes a union that it only copies for one.
// error: cannot differentiate this copy of a duplicated argument's bytes
// error: added_untyped_floats.c:15
// error: moved them
#include "check.h"

typedef struct {
    double weight;
    union { long bits; float pair[2]; };
} Record;

double __enzyme_autodiff(void *, ...);

static void square(const Record *in, Record *out) {
    *out = *in;
    out->weight *= out->weight;
}

int main(void) {
    Record in = {3, {.pair = {1, 2}}}, out, d_in = {0}, d_out = {1, {.pair = {1, 1}}};
    __enzyme_autodiff((void *)square, &in, &d_in, &out, &d_out);
    // Moving them is right whatever they are, but adding them is not.
    if (d_in.weight != 6 || d_in.pair[0] != 1 || d_in.pair[1] != 1) return 0;
    d_out = (Record){1, {.pair = {1, 1}}};
    fputs("moved them\n", stderr);
    __enzyme_autodiff((void *)square, &in, &d_in, &out, &d_out);
    return 0;
}
