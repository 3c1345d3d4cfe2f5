// error: cannot differentiate through a pointer that has no shadow
#include <autodiff.h>

typedef struct { double x, *scratch; } Work;

static double square(Work *work) {
    *work->scratch = work->x;
    return *(volatile double *)work->scratch * work->x;
}

int main(void) {
    double scratch;
    Work work = {3, &scratch}, shadow = {0, &scratch};
    __enzyme_autodiff((void *)square, &work, &shadow);
    return 0;
}
