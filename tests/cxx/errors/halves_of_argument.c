// error: cannot differentiate this copy of a duplicated argument's bytes
// error: halves_of_argument.c:9
#include <autodiff.h>
#include <stdint.h>

typedef union { double real; uint32_t halves[2]; } Bits;

static double negate_in_place(Bits *x) {
    x->halves[1] ^= 0x80000000u;
    return x->real * x->real * x->real;
}

int main(void) {
    Bits x = {2}, gradient = {0};
    __enzyme_autodiff((void *)negate_in_place, &x, &gradient);
}
