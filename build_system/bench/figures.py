"""The results of one run, and their form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..shell import Failure

# Figures by column. A column whose name has a slash is a ratio.
Row = dict[str, float]
ERROR = "relative error"


@dataclass
class Table:
    """One group's results, by kernel."""

    rows: dict[str, Row] = field(default_factory=dict)
    # Why a kernel has no row.
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return sorted([*self.rows, *self.failures])

    @property
    def columns(self) -> list[str]:
        return [column for column in next(iter(self.rows.values()), {}) if column != ERROR]

    @property
    def means(self) -> Row:
        ratios = (column for column in self.columns if "/" in column)
        return {c: statistics.geometric_mean(row[c] for row in self.rows.values()) for c in ratios}


# By group.
Tables = dict[str, Table]


@dataclass
class Run:
    command: str
    machine: str
    size: str
    tables: Tables = field(default_factory=dict)

    def to_json(self) -> str:
        tables = {name: asdict(t) | {"geomean": t.means} for name, t in self.tables.items()}
        return json.dumps(asdict(self) | {"tables": tables}, indent=2)

    @staticmethod
    def read(file: Path) -> "Run":
        try:
            saved = json.loads(file.read_text())
            tables = {name: Table(t["rows"], t["failures"]) for name, t in saved["tables"].items()}
            return Run(saved["command"], saved["machine"], saved["size"], tables)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise Failure(f"{file} is not a run; write one with `./x.py bench --json`") from None
