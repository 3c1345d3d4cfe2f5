"""Writes the figures of saved runs into the performance page, and its chart beside it.

The page says what it wants. The text from `<!-- figures: WHAT -->` to `<!-- end -->` is replaced,
where WHAT is `chart`, `runs`, or a group and its columns: `hvp | gradient ms | hvp/gradient`.
"""

import re
from collections.abc import Mapping, Sequence

from ..files import update
from ..layout import ROOT
from ..shell import Failure, progress
from . import chart
from .catalog import GROUPS, PEERS
from .figures import Run, Table, Tables

PAGE = ROOT / "docs" / "performance.md"
CHART = PAGE.with_suffix(".svg")
BLOCK = re.compile(r"(?s)<!-- figures: (.*?) -->.*?<!-- end -->")


def publish(runs: Sequence[Run]) -> None:
    """Of two runs with the same group at the same size, the later one counts."""
    by_size: dict[str, Tables] = {}
    for run in runs:
        by_size.setdefault(run.size, {}).update(run.tables)
    drawing = chart.render(by_size)
    if not drawing:
        raise Failure("these runs timed no kernel's gradient; add one of `./x.py bench kernels`")

    def fill(block: re.Match[str]) -> str:
        what, *columns = block[1].split(" | ")
        if what == "chart":
            lines = [f"![Each kernel's gradient against its hand-derived adjoint]({CHART.name})"]
        elif what == "runs":
            lines = _markdown(
                [["Command", "Machine"], *([f"`{r.command}`", r.machine] for r in runs)]
            )
        elif what in (group.name for group in GROUPS):
            lines = _table({size: t[what] for size, t in by_size.items() if what in t}, columns)
        else:
            raise Failure(f"{PAGE} asks for the figures of `{what}`, which is not a group")
        return "\n".join([f"<!-- figures: {block[1]} -->", "", *lines, "", "<!-- end -->"])

    update(PAGE, BLOCK.sub(fill, PAGE.read_text()))
    update(CHART, drawing)
    progress("Wrote", f"{PAGE} and {CHART}")


def _table(by_size: Mapping[str, Table], columns: Sequence[str]) -> list[str]:
    if not by_size:
        return ["Not measured in these runs."]
    for table in by_size.values():
        if unknown := [column for column in columns if table.rows and column not in table.columns]:
            raise Failure(f"{PAGE} asks for `{unknown[0]}`; choose from {', '.join(table.columns)}")
    cells = [(size, table, column) for size, table in by_size.items() for column in columns]
    names = sorted({name for table in by_size.values() for name in table.names})
    rows = [["Benchmark", *(f"{_heading(column)}, {size}" for size, _, column in cells)]]
    for name in names:
        rows.append(
            [name, *(_cell(table, name, c, first=c == columns[0]) for _, table, c in cells)]
        )
    if len(names) > 1:
        means = (f"**{t.means[c]:.2f}**" if c in t.means else "" for _, t, c in cells)
        rows.append(["geometric mean", *means])
    return _markdown(rows)


def _heading(column: str) -> str:
    return " ÷ ".join(PEERS.get(word, word).replace("_", " ") for word in column.split("/"))


def _cell(table: Table, name: str, column: str, *, first: bool) -> str:
    if name in table.rows:
        return f"{table.rows[name][column]:.{1 if 'MiB' in column else 2}f}"
    return table.failures.get(name, "") if first else ""


def _markdown(rows: Sequence[Sequence[str]]) -> list[str]:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return [head, "|---" * len(rows[0]) + "|", *body]
