// Programs that the generator has found faults with.
#include "generated.h"

// A variable is either put together from halves or read from an argument, and LLVM merges the two loads.
static double halves(Input *in, double *out) {
    BEGIN
    u.real = r.pair[0] - sin(out[5]), v.halves[1] = u.halves[1], v.halves[0] = u.halves[0], t = v.real;
    for (double *q = p; q < p + in->half; q++) *q = sin(*q + s), t = in->x[7];
    u.real = tanh(s * t) - t;
    for (int b = 0; b < 8; b++) v.bytes[b] = u.bytes[b];
    s = v.real;
    u.real = in->record.weight, v.halves[1] = u.halves[1], v.halves[0] = u.halves[0], t = v.real;
    END
}

// Only one of the floats that it moves is known to be one, and they overlap.
static double shift(Input *in, double *out) {
    BEGIN
    t = cos(out[2]);
    memmove(out + 4, out + 1, 4 * sizeof(double));
    END
}

int main(void) {
    CHECK(halves);
    CHECK(shift);
}
