"""Reads what a case of the corpus asks for, and rejects what the suite would not carry out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..shell import Failure

ACTIVITIES = {"reverse": "Reverse, Duplicated, Active", "forward": "Forward, Dual, Dual"}
# The one mode of a case that checks itself.
MAIN = "main"
# The mode that checks the expected gradient, and takes no derivative.
SOUNDNESS = "check"
# Only here may a case record a refusal, or a branch that `check_gradient` blames.
REFUSABLE = ("hazards", "limits", "threads", "degenerate")
EXPLAINABLE = "boundaries"

HEADER = re.compile(r"(?m)^//! *([a-z][a-z _-]*): *(.*)$")
# What a case offers to a runner, or would run by itself.
OFFER = re.compile(r"(?m)^(?:pub (?:const|static|fn) (\w+)|(fn main)\b|\s*(#\[test\]))")
REFUSAL = re.compile(r"(?m)^(?:error: )?cannot differentiate (.*)")


@dataclass(frozen=True)
class Case:
    path: Path
    source: str

    @staticmethod
    def read(path: Path) -> "Case":
        case = Case(path, path.read_text())
        case._validate()
        return case

    @property
    def folder(self) -> str:
        return self.path.parent.name

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def offers(self) -> set[str]:
        return {"".join(groups) for groups in OFFER.findall(self.source)}

    @property
    def modes(self) -> list[str]:
        return [MAIN] if MAIN in self.offers else [SOUNDNESS, *ACTIVITIES]

    def headers(self, key: str) -> list[str]:
        return [value for found, value in HEADER.findall(self.source) if found == key]

    def refusals(self, mode: str) -> list[str]:
        """How the messages that refuse this mode go on after "cannot differentiate"."""
        if mode == SOUNDNESS:
            return []
        return self.headers("refused") + self.headers(f"refused in {mode}")

    def _validate(self) -> None:
        keys = ["cpu", "not on", "needs", *(["refused"] if self.folder in REFUSABLE else [])]
        needed, optional = {MAIN}, set()
        if MAIN not in self.offers:
            needed, optional = {"X", "f"}, {"GRADIENT"}
            keys += ["tolerance"]
            keys += [f"refused in {mode}" for mode in ACTIVITIES if self.folder in REFUSABLE]
            keys += ["another path"] if self.folder == EXPLAINABLE else []
        shape = "make public either `main` alone, or `X`, `f` and perhaps `GRADIENT`"
        if unused := sorted(self.offers - needed - optional):
            raise Failure(f"{self.path}: the suite would never use `{unused[0]}`; {shape}")
        if missing := sorted(needed - self.offers):
            raise Failure(f"{self.path}: `{missing[0]}` is missing; {shape}")
        for header in HEADER.finditer(self.source):
            line, key = self.source.count("\n", 0, header.start()) + 1, header[1]
            if key not in keys:
                problem = f"means nothing in this case; choose from {', '.join(keys)}"
            elif not header[2]:
                problem = "has no value; give it one"
            elif key in ("tolerance", "another path") and len(self.headers(key)) > 1:
                problem = "is repeated; keep one"
            else:
                continue
            raise Failure(f"{self.path}:{line}: the header `{key}` {problem}")


def refusal_problem(recorded: Sequence[str], failures: Sequence[str]) -> str | None:
    """What is amiss, unless the compiler's errors or the panic are just the recorded refusals."""
    unmet, problems = set(recorded), []
    for failure in failures:
        refusal = REFUSAL.search(failure)
        met = {start for start in recorded if refusal and refusal[1].startswith(start)}
        unmet -= met
        if not met:
            problems.append(failure.rstrip())
    problems += [f"it is not refused with `{start}`, as its header says" for start in sorted(unmet)]
    return "\n".join(problems) or None
