"""Writes random C structs, and functions that copy them whole but use only some of their fields.

Nothing then shows what the other fields are. Each derivative must be right or refused.
`tests/cxx/records.h` has the check.
"""

from random import Random

FLOATS = ("float", "double")
INTEGERS = ("int", "int", "long", "short", "char")
# Each has a member `v`, and the unions have no other in use.
WRAPPERS = (
    "struct {{ {} v; }}",
    "struct {{ const char *name; {} v; }}",
    "struct {{ {} v; char flag; }}",
    "union {{ int other; {} v; }}",
)
COPIES = (
    "{record} = {record};",
    "{record} = {record};",
    "memmove(&{record}, &{record}, sizeof t);",
    "{record} = pass{name}({record});",
    "memmove({array}, {array}, (size_t)count * sizeof t);",
    "for (int i = 0; i < count; i++) out[i] = in[count - 1 - i];",
    "t = {record}; {record} = {record}; {record} = t;",
    "memcpy(heap, {array}, (size_t)count * sizeof t);",
    "memmove(in + 1, in, (size_t)(count + 1) / 2 * sizeof t);",
)
RECORDS = ("(*in)", "in[1]", "(*out)", "out[1]", "out[count - 1]", "t", "heap[count / 2]")


class _Words(dict[str, str]):
    """Gives new text each time that a template asks for a word."""

    def __init__(self, random: Random, **choices: tuple[str, ...]) -> None:
        super().__init__()
        self.random, self.choices = random, choices

    def __missing__(self, key: str) -> str:
        return self.random.choice(self.choices[key])


def _case(random: Random, name: int) -> list[str]:
    kinds = [random.choice((*FLOATS, *FLOATS, *INTEGERS)) for _ in range(random.randint(0, 4))]
    kinds.insert(random.randint(0, len(kinds)), random.choice(FLOATS))
    fields, types = "", {}
    for at, ty in enumerate(kinds):
        wrapper = random.choice(WRAPPERS) if random.random() < 0.2 else None
        fields += f"{(wrapper or '{}').format(ty)} m{at}; "
        types[f"m{at}.v" if wrapper else f"m{at}"] = ty
    used = tuple(field for field in types if random.random() < 0.5)
    floats = tuple(field for field in used if types[field] in FLOATS)
    templates: tuple[str, ...] = COPIES
    if used:
        templates += ("s += {record}.{used} * s / 4;",) * 3
    if floats:
        templates += ("{record}.{float} *= {record}.{used};",) * 3
    words = _Words(
        random, record=RECORDS, array=("in", "out"), name=(str(name),), used=used, float=floats
    )
    body = [random.choice(templates).format_map(words) for _ in range(random.randint(1, 5))]
    packed = "__attribute__((packed))" if random.random() < 0.1 else ""
    inline = "__attribute__((noinline))" if random.random() < 0.5 else ""
    listed = ", ".join(f"FIELD(R{name}, {field})" for field in types)
    is_nested = name % 8 == 7
    return [
        f"typedef struct {packed} {{ {fields}}} R{name};",
        f"static {inline} R{name} pass{name}(R{name} r) {{ return r; }}",
        f"static double f{name}(R{name} *in, R{name} *out, int count, const double *x) {{",
        f"R{name} t = *in, *heap = calloc((size_t)count, sizeof t); double s = *x;",
        *body,
        "free(heap); return s;",
        "}",
        *([f"SLOPE(g{name}, f{name})"] if is_nested else []),
        f"CASE({name}, {'g' if is_nested else 'f'}{name}, {listed})",
    ]


def program(seed: int, count: int) -> str:
    random = Random(seed)
    cases = [line for name in range(count) for line in _case(random, name)]
    checks = [f"check(&case{name});" for name in range(count)]
    main = ["int main(void) {", *checks, "return verdict();", "}", ""]
    return "\n".join(['#include "records.h"', *cases, *main])
