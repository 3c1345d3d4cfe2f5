// That the bytes start with an integer says nothing of the rest.
// error: cannot differentiate this copy of a duplicated argument's bytes
// error: count_before_bytes.c:7
#include <autodiff.h>
#include <string.h>

static void copy_packet(const char *in, char *out) { memcpy(out, in, 8 * (1 + *(const long *)in)); }

int main(void) {
    union { long count; double x; } in[2] = {{1}}, out[2], d_in[2] = {{1}}, d_out[2] = {{1}, {.x = 4}};
    __enzyme_autodiff((void *)copy_packet, in, d_in, out, d_out);
}
