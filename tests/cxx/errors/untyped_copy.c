// error: cannot differentiate this copy of a duplicated argument's bytes
// error: untyped_copy.c:6
#include <autodiff.h>
#include <string.h>

static void copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }

int main(void) {
    float to[2], from[2] = {1, 2}, seeds[2] = {3, 4}, gradient[2] = {1, 1};
    __enzyme_autodiff((void *)copy, to, seeds, from, gradient, sizeof to);
}
