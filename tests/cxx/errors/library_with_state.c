// Each getter may compute its result from what its library was given before.
// error: cannot differentiate the call to `pressure`
// error: library_with_state.c:17
// error: cannot differentiate the call to `get_density`
// error: cannot differentiate the call to `energy`
// error: cannot differentiate a function that calls `setjmp`
// error: library_with_state.c:20
#include <autodiff.h>
#include <setjmp.h>

extern double temperature;
void set_volume(double), get_density(double *);
double pressure(void), energy(void), *state(void);
static jmp_buf back;
static volatile double square;

static double by_setter(double x) { return set_volume(x), pressure(); }
static double by_static(double x) { return temperature = x, get_density(&x), x; }
static double by_pointer(double x) { return state()[1] = x, energy(); }
static double by_jump(double x) { return setjmp(back) ? square : (square = x * x, longjmp(back, 1), 0); }

int main(void) {
    __enzyme_autodiff((void *)by_setter, 3.0);
    __enzyme_autodiff((void *)by_static, 3.0);
    __enzyme_autodiff((void *)by_pointer, 3.0);
    __enzyme_autodiff((void *)by_jump, 3.0);
}
