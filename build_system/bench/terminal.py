"""Shows a run as aligned text, a table for each group."""

from .figures import Row, Run, Table


def render(run: Run) -> str:
    return "\n\n".join(_table(name, table) for name, table in run.tables.items())


def _table(title: str, table: Table) -> str:
    def cells(row: Row) -> str:
        return "  ".join((f"{row[c]:.2f}" if c in row else "").rjust(len(c)) for c in table.columns)

    lines = [(title.upper(), "  ".join(table.columns))]
    lines += [(name, table.failures.get(name) or cells(table.rows[name])) for name in table.names]
    if len(table.rows) > 1:
        lines.append((f"geomean of {len(table.rows)}", cells(table.means)))
    width = max(len(label) for label, _ in lines)
    return "\n".join(f"{label:{width}}  {text}".rstrip() for label, text in lines)
