/* The frame of a generated function, and the check of both its derivatives. */
#include <autodiff.h>
#include <stdint.h>
#include <string.h>
#include "check.h"

typedef union { double real; uint64_t bits; uint32_t halves[2]; unsigned char bytes[8]; } Bits;
typedef struct { int kind; union { double real; long count; double *pointer; } as; } Cell;
typedef struct { double weight; int visits; double pair[2]; } Record;
typedef struct { int half; double *x; Record record; } Input;

static double value_of(Cell cell) {
    return cell.kind == 0 ? cell.as.real : cell.kind == 1 ? 0.1 * (double)cell.as.count : *cell.as.pointer;
}

static Record blend(Record r, double by) { return (Record){sin(r.pair[0] * by), r.visits + 1, {r.pair[1], r.weight}}; }

#define BEGIN                                                                                      \
    double a[8], s = in->x[0], t = in->x[1], *p = a, *heap = malloc(sizeof a);                     \
    for (int i = 0; i < 8; i++) a[i] = in->x[i] * s, heap[i] = in->x[7 - i] + t;                   \
    Bits u, v;                                                                                     \
    uint64_t bits;                                                                                 \
    Cell cells[3] = {{0, {.real = s}}, {1, {.count = 2}}, {2, {.pointer = a}}};                    \
    Record r = {t, 0, {s, in->record.pair[1]}};

#define END                                                                                        \
    for (int i = 0; i < 8; i++) s += sin(i + a[i] * heap[i]);                                      \
    free(heap);                                                                                    \
    return s * t + r.weight * r.pair[0] + r.pair[1] + value_of(cells[in->half % 3]);

/* All floats that a function reads or writes: `x`, `out`, and those of the record. */
enum { FLOATS = 19 };
typedef struct { double floats[FLOATS]; Input in; } State;

static void prepare(State *state, double scale, double phase) {
    double *f = state->floats;
    for (int i = 0; i < FLOATS; i++) f[i] = scale * sin(phase * (i + 1));
    state->in = (Input){4, f, {0, 0, {0, 0}}};
}

static void exchange(State *state) {
    double *ours = state->floats + 16, *theirs[3] = {&state->in.record.weight, state->in.record.pair, state->in.record.pair + 1};
    for (int i = 0; i < 3; i++) {
        double kept = ours[i];
        ours[i] = *theirs[i], *theirs[i] = kept;
    }
}

static double weighted(const State *state, double phase) {
    double sum = 0;
    for (int i = 0; i < FLOATS; i++) sum += sin(phase * (i + 1)) * state->floats[i];
    return sum;
}

/* The result plus a weighted sum of all floats, after moving one input. */
static double total(double (*f)(Input *, double *), int moved, double step) {
    State state;
    prepare(&state, 1, 1.3);
    state.floats[moved] += step;
    exchange(&state);
    double result = f(&state.in, state.floats + 8);
    exchange(&state);
    return result + weighted(&state, 2.1);
}

#define DERIVE(call, f, phase)                                                                     \
    (prepare(&state, 1, 1.3), prepare(&shadow, 1, phase), exchange(&state), exchange(&shadow),     \
     slope = call((void *)f, &state.in, &shadow.in, state.floats + 8, shadow.floats + 8), exchange(&shadow))

#define CHECK(f)                                                                                   \
    do {                                                                                           \
        State state, shadow;                                                                       \
        double slope;                                                                              \
        DERIVE(__enzyme_autodiff, f, 2.1);                                                         \
        for (int i = 0; i < FLOATS; i++)                                                           \
            check_close(#f " in reverse", shadow.floats[i], (total(f, i, 1e-6) - total(f, i, -1e-6)) / 2e-6, 1e-6); \
        double expected = weighted(&shadow, 0.7);                                                  \
        DERIVE(__enzyme_fwddiff, f, 0.7);                                                          \
        check_close(#f " forward", slope + weighted(&shadow, 2.1), expected, 1e-10);               \
    } while (0)
