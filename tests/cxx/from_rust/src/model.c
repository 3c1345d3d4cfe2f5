#include <math.h>
#include <stdlib.h>

typedef struct { float x, y; } Point;
typedef struct { double re, im; } Complex;
double next_gain(void);

double damped(double x) { return exp(-x) * next_gain(); }
Point turn(Point p) { return (Point){p.x * p.y, p.x - p.y}; }
Complex square(Complex z) { return (Complex){z.re * z.re - z.im * z.im, 2 * z.re * z.im}; }
float apply(float (*f)(Point), float x) { return f((Point){x, 3 * x}); }
double replaced(double x) { return x; }

double integrate(double (*f)(double, void *), void *data, int steps) {
    double *samples = NULL, sum = 0;
    for (int i = 0; i < steps; i++) {
        samples = realloc(samples, (size_t)(i + 1) * sizeof *samples);
        samples[i] = f((i + 0.5) / steps, data);
    }
    for (int i = 0; i < steps; i++) sum += samples[i] / steps;
    free(samples);
    return sum;
}
