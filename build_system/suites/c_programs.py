"""Writes random C functions that move floats through unions, `memcpy` and pointer arithmetic.

Every branch is on an integer and every value stays small, so finite differences can judge them.
`tests/cxx/generated.h` has the types and the check.
"""

from random import Random

STATEMENTS = (
    "s = {e};",
    "t = {e};",
    "{place} = {e};",
    "{place} = 0.5 * ({place} + {e});",
    "out[{i}] = {e};",
    "p = {array} + {h};",
    "p = (double *)((char *){array} + {h} * sizeof(double));",
    "p = (double *)((uintptr_t){array} + 8 * {h});",
    "memmove({array} + {h}, {array} + {h}, {count} * sizeof(double));",
    "memmove({array}, p, (size_t)in->half * sizeof(double));",
    "memcpy(&s, {array} + {i}, sizeof s);",
    "memset({array} + {h}, 0, {count} * sizeof(double));",
    "u.real = {e}; bits = u.bits; u.bits = 0; memcpy(&t, &bits, 8);",
    "u.real = {e}; u.bits ^= 1ull << 63; s = u.real;",
    "u.real = {e}; v.halves[1] = u.halves[1]; v.halves[0] = u.halves[0]; t = v.real;",
    "u.real = {e}; for (int b = 0; b < 8; b++) v.bytes[b] = u.bytes[b]; s = v.real;",
    "cells[{k}] = (Cell){{0, {{.real = {e}}}}};",
    "cells[{k}] = (Cell){{1, {{.count = in->half}}}};",
    "cells[{k}] = (Cell){{2, {{.pointer = a + {i}}}}};",
    "cells[{k}] = cells[(in->half + {k}) % 3];",
    "s = 0.5 * (s + value_of(cells[(in->half + {k}) % 3]));",
    "in->record = r;",
    "r = in->record;",
    "r = blend(r, {e});",
    "in->record = blend(in->record, {e});",
    "if (p >= heap && p < heap + 8) p = a; heap = realloc(heap, (8 + {i} * 40) * sizeof *heap);",
    "for (double *q = p; q < p + in->half; q++) {{ *q = sin(*q + s); {inner} }}",
    "for (int n = 0; n < in->half - 1; n++) {{ {statement} {statement} }}",
    "if (in->half > {i}) {{ {statement} }} else {{ {statement} }}",
)
PLACES = ("a[{i}]", "heap[{i}]", "in->x[{i}]", "*(p + {h} / 2)", "r.weight", "r.pair[{k} % 2]")
LEAVES = (*PLACES, "s", "t", "out[{i}]", "in->record.weight", "0.3")
OPERATIONS = ("sin({e} + {e})", "tanh({e} * {e})", "({e} - {e}) / 2", "{e} / (2 + cos({e}))")


class _Words(dict[str, str]):
    """Gives new text each time that a template asks for a word."""

    def __init__(self, random: Random, depth: int) -> None:
        super().__init__()
        self.random, self.depth = random, depth

    def __missing__(self, key: str) -> str:
        nests = self.depth < 2
        choices = {
            "statement": STATEMENTS if nests else STATEMENTS[:-3],
            "inner": STATEMENTS[:5],
            "e": OPERATIONS if self.depth < 3 and self.random.random() < 0.7 else LEAVES,
            "place": PLACES,
            "array": ("a", "heap", "in->x", "out"),
            "i": "01234567",
            "h": "01234",
            "k": "012",
            "count": "1234",
        }[key]
        text = self.random.choice(choices).format_map(_Words(self.random, self.depth + 1))
        return f"({text})" if key == "e" else text


def program(seed: int, count: int) -> str:
    random, lines = Random(seed), ['#include "generated.h"']
    for number in range(count):
        body = ["{statement}".format_map(_Words(random, 0)) for _ in range(random.randint(4, 12))]
        lines += [f"static double f{number}(Input *in, double *out) {{", "BEGIN", *body, "END", "}"]
    checks = [f"CHECK(f{number});" for number in range(count)]
    return "\n".join([*lines, "int main(void) {", *checks, "return 0;", "}", ""])
