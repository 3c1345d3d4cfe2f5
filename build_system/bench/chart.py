"""Draws gradient ÷ hand-derived adjoint as SVG: a panel of bars for each problem size."""

import math
from collections.abc import Iterator, Mapping
from html import escape

from .catalog import ENZYME, JAX, PEERS
from .figures import Table, Tables

GROUPS = ("kernels", "shapes", "linalg")
OURS, INK, GRID = "#0072b2", "#222222", "#dddddd"
COLOURS = {ENZYME: "#e69f00", JAX: "#009e73"}
# In pixels.
LABELS, PLOT, GAP, TOP, BOTTOM, ROW, BAR = 90, 290, 50, 72, 32, 26, 10


def render(panels: Mapping[str, Tables]) -> str | None:
    """Nothing, if no kernel's gradient was timed."""
    panels = {size: tables for size, tables in panels.items() if tables.keys() & set(GROUPS)}
    if not panels:
        return None
    everything = panels.values()
    names = [n for g in GROUPS for n in sorted({n for t in everything for n in _get(t, g).names})]
    lengths = [length for t in everything for name in names for _, length, _ in _bars(t, name)]
    limit = max(2, math.ceil(max(lengths)))
    width = LABELS + len(panels) * (PLOT + GAP)
    height = TOP + len(names) * ROW + BOTTOM

    parts = [
        _rectangle(0, 0, width, height, "white"),
        _text(10, 20, "Time of a gradient ÷ the adjoint derived by hand (less is better)"),
    ]
    legend = [(OURS, "this engine")]
    for peer, colour in COLOURS.items():
        if any(peer.name in tables for tables in everything):
            legend.append((colour, PEERS[peer.measure]))
    for n, (colour, label) in enumerate(legend):
        parts += [_rectangle(10 + 100 * n, 31, BAR, BAR, colour), _text(25 + 100 * n, 40, label)]
    parts += [_text(LABELS - 8, TOP + n * ROW + 17, name, "end") for n, name in enumerate(names)]
    for n, (size, tables) in enumerate(panels.items()):
        parts += _panel(LABELS + n * (PLOT + GAP), size, tables, names, limit)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
            f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
            *parts,
            "</svg>\n",
        ]
    )


def _panel(left: int, size: str, tables: Tables, names: list[str], limit: int) -> Iterator[str]:
    unit, height = PLOT / limit, len(names) * ROW
    yield _text(left + PLOT / 2, TOP - 8, size, "middle")
    for tick in sorted({1, *range(0, limit + 1, math.ceil(limit / 8))}):
        yield _rectangle(left + tick * unit, TOP, 1, height, "#888888" if tick == 1 else GRID)
        yield _text(left + tick * unit, TOP + height + 16, str(tick), "middle")
    for row, name in enumerate(names):
        bars = list(_bars(tables, name))
        for n, (colour, length, label) in enumerate(bars):
            top = TOP + row * ROW + (ROW - len(bars) * (BAR + 1)) / 2 + n * (BAR + 1)
            yield _rectangle(left, top, length * unit, BAR, colour)
            yield _text(left + length * unit + 4, top + BAR - 1, label, size=10)


def _bars(tables: Tables, name: str) -> Iterator[tuple[str, float, str]]:
    """The colour, length and label of each of a kernel's bars."""
    ours = [(group, "gradient/by_hand", OURS) for group in GROUPS]
    theirs = [(peer.name, f"{peer.name}/by_hand", colour) for peer, colour in COLOURS.items()]
    for group, column, colour in ours + theirs:
        table = _get(tables, group)
        if name in table.rows:
            yield colour, table.rows[name][column], f"{table.rows[name][column]:.2f}"
        elif name in table.failures:
            yield colour, 0, table.failures[name].partition(":")[0]


def _get(tables: Tables, group: str) -> Table:
    return tables.get(group, Table())


def _rectangle(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start", size: int = 12) -> str:
    style = f'text-anchor="{anchor}" font-size="{size}" fill="{INK}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(text)}</text>'
