/* Checks both derivatives of a generated function of two arrays of structs. Each runs in a process of
   its own, since a refusal aborts. */
#include <autodiff.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "check.h"

typedef struct { size_t offset, size; int is_float; } Field;
typedef double Function(void *in, void *out, int count, const double *x);
typedef double Derivative(void *in, void *d_in, void *out, void *d_out, double *x, double *dx);
typedef struct { const char *name; size_t size; Function *f; Derivative *modes[2]; Field fields[6]; } Case;

#define FIELD(R, m) {offsetof(R, m), sizeof(((R *)0)->m), _Generic(((R *)0)->m, float: 1, double: 1, default: 0)}
#define MODE(name, call, f)                                                                        \
    static double name(void *in, void *d_in, void *out, void *d_out, double *x, double *dx) {      \
        return call((void *)f, in, d_in, out, d_out, 2, x, dx);                                    \
    }
/* The slope of `f` in `x`, which has the same effect on the records. */
#define SLOPE(name, f)                                                                             \
    static double name(void *in, void *out, int count, const double *x) {                          \
        double d_in[20] = {0}, d_out[20] = {0}, one = 1;                                           \
        return __enzyme_fwddiff((void *)f, in, d_in, out, d_out, count, x, &one);                  \
    }
#define CASE(n, f, ...)                                                                            \
    MODE(reverse##n, __enzyme_autodiff, f)                                                         \
    MODE(forward##n, __enzyme_fwddiff, f)                                                          \
    static const Case case##n = {"f" #n, sizeof(R##n), (Function *)f, {reverse##n, forward##n}, {__VA_ARGS__}};

/* Two records for `in`, then two for `out`. */
typedef struct { double x; _Alignas(8) unsigned char bytes[320]; } State;
enum { RECORDS = 4 };

#define EACH_FIELD(c)                                                                              \
    for (int record = 0, k = 0; record < RECORDS; record++)                                        \
        for (const Field *field = c->fields; field->size; field++, k++)
#define PLACE(c, state) ((state).bytes + (size_t)record * c->size + field->offset)

static double get(const unsigned char *place, const Field *field) {
    float narrow;
    double wide;
    return field->size == 4 ? (memcpy(&narrow, place, 4), narrow) : (memcpy(&wide, place, 8), wide);
}

static void set(unsigned char *place, const Field *field, double value) {
    float narrow = (float)value;
    memcpy(place, field->size == 4 ? (void *)&narrow : (void *)&value, field->size);
}

/* A shadow has the integers of its argument. Padding looks like the high half of an address. */
static State prepare(const Case *c, double phase) {
    State state = {.x = phase};
    for (size_t at = 0; at < sizeof state.bytes; at++) state.bytes[at] = at % 4 < 2 ? 0x7f : 0;
    EACH_FIELD(c) {
        long count = 1 + k % 3;
        if (field->is_float) set(PLACE(c, state), field, round(16 * sin(phase * (k + 1))) / 16 + 0.03125);
        else memcpy(PLACE(c, state), &count, field->size);
    }
    return state;
}

static double dot(const Case *c, State a, State b) {
    double sum = 0;
    EACH_FIELD(c) if (field->is_float) sum += get(PLACE(c, a), field) * get(PLACE(c, b), field);
    return sum;
}

/* The result plus a weighted sum of all floats, after a step along `direction`. */
static double total(const Case *c, State direction, double step) {
    State state = prepare(c, 1.3);
    state.x += step * direction.x;
    EACH_FIELD(c) if (field->is_float)
        set(PLACE(c, state), field, get(PLACE(c, state), field) + step * get(PLACE(c, direction), field));
    double result = c->f(state.bytes, state.bytes + 2 * c->size, 2, &state.x);
    return result + dot(c, state, prepare(c, 2.1));
}

static void check_mode(const Case *c, int is_forward) {
    State state = prepare(c, 1.3), seeds = prepare(c, 2.1), direction = prepare(c, 0.7);
    State shadow = is_forward ? direction : seeds;
    if (!is_forward) shadow.x = 0;
    size_t out = 2 * c->size;
    double result = c->modes[is_forward](state.bytes, shadow.bytes, state.bytes + out, shadow.bytes + out, &state.x, &shadow.x);
    double slope = is_forward ? result + dot(c, shadow, seeds) : shadow.x * direction.x + dot(c, shadow, direction);
    double step = 1.0 / 1024;
    check_close(c->name, slope, (total(c, direction, step) - total(c, direction, -step)) / (2 * step), 1e-3);
}

static int right, refused, wrong;

static void check(const Case *c) {
    for (int is_forward = 0; is_forward < 2; is_forward++) {
        int status;
        if (fork() == 0) check_mode(c, is_forward), exit(0);
        wait(&status);
        int is_refused = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
        if (status != 0) fprintf(stderr, "%s %s in mode %d\n", is_refused ? "REFUSED" : "FAILED", c->name, is_forward);
        ++*(status == 0 ? &right : is_refused ? &refused : &wrong);
    }
}

static int verdict(void) {
    printf("%d right, %d refused, %d wrong\n", right, refused, wrong);
    return wrong > 0 || refused > right;
}
