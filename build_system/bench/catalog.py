"""Which benchmarks there are, and what they are called on the command line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..layout import ROOT
from ..shell import Failure, progress

FOLDER = ROOT / "benches"
PORTS = FOLDER / "peers"


@dataclass(frozen=True)
class Group:
    """Benchmarks that share a table and a geometric mean."""

    name: str
    # A key of `measures.MEASURES`.
    measure: str
    # The file in `benches/modes` that differentiates each source.
    mode: str
    sources: tuple[Path, ...]
    # Sets a benchmark's name apart from those of others on the same source.
    prefix: str = ""

    @property
    def is_peer(self) -> bool:
        return self.measure in PEERS

    @property
    def benchmarks(self) -> list["Benchmark"]:
        return [Benchmark(self, path, style) for path in self.sources for style in _styles(path)]


@dataclass(frozen=True)
class Benchmark:
    group: Group
    source: Path
    # Which of the source's functions, if it lists several in `STYLES`.
    style: str = ""

    @property
    def row(self) -> str:
        return f"{self.source.stem}/{self.style}" if self.style else self.source.stem

    @property
    def name(self) -> str:
        return self.group.prefix + self.row

    @property
    def mode(self) -> Path:
        return FOLDER / "modes" / f"{self.group.mode}.rs"

    @property
    def module(self) -> str:
        """The name of its Rust code, which benchmarks of one mode and source share."""
        return f"{self.group.mode}_{self.source.stem}"


def _styles(source: Path) -> list[str]:
    table = re.search(r"(?s)pub const STYLES.*?\n\];", source.read_text())
    return re.findall(r'"(\w+)"', table[0]) if table else [""]


def _sources(folder: str, *names: str) -> tuple[Path, ...]:
    named = tuple(FOLDER / folder / f"{name}.rs" for name in names)
    return named or tuple(sorted(FOLDER.glob(f"{folder}/*.rs")))


def _peer(name: str, folder: str, suffix: str) -> Group:
    """Another tool, on the kernels of a folder that have a port to its language."""
    ported = (source for source in _sources(folder) if (PORTS / (source.stem + suffix)).exists())
    return Group(name, name, "reverse", tuple(ported), f"{name}/")


ENZYME, JAX = _peer("enzyme", "kernels", ".cpp"), _peer("jax", "linalg", ".py")
# The keys are measures, and the values the names that their makers give these tools.
PEERS = {"enzyme": "Enzyme", "jax": "JAX"}
WITH_SCRATCH = _sources("kernels", "gmm", "lstm")
GROUPS = (
    Group("kernels", "gradient", "reverse", _sources("kernels")),
    Group("shapes", "gradient", "reverse", _sources("shapes")),
    Group("scratch", "gradient", "scratch", WITH_SCRATCH, "scratch/"),
    Group("linalg", "gradient", "reverse", _sources("linalg")),
    Group("programs", "program", "program", _sources("programs", "det", "layers")),
    Group("styles", "program", "styles", _sources("styles")),
    Group("scalar", "scalar", "scalar", _sources("programs", "scalar")),
    Group("forward", "forward", "forward", _sources("kernels"), "forward/"),
    Group("forward-shapes", "forward", "forward", _sources("shapes"), "forward/"),
    Group("hvp", "hvp", "hvp", _sources("kernels", "gmm", "nbody"), "hvp/"),
    Group("batch", "batch", "batch", _sources("kernels", "gmm", "nbody"), "batch/"),
    Group("residuals", "sparse", "sparse", _sources("residuals")),
    Group("build", "build", "reverse", _sources("kernels"), "build/"),
    Group("build-shapes", "build", "reverse", _sources("shapes"), "build/"),
    Group("build-linalg", "build", "reverse", _sources("linalg"), "build/"),
    ENZYME,
    Group("enzyme-scratch", "enzyme", "scratch", WITH_SCRATCH, "enzyme-scratch/"),
    JAX,
)


def select(words: Sequence[str], *, peers: bool = False) -> list[Benchmark]:
    """The benchmarks and groups named, or all of ours. `peers` adds others on the same kernels."""
    known = [benchmark for group in GROUPS for benchmark in group.benchmarks]
    for word in words:
        if not any(word in (b.name, b.group.name) for b in known):
            raise Failure(f"there is no benchmark or group `{word}`; choose from\n{listing()}")
    words = words or [group.name for group in GROUPS if not group.is_peer]
    named = [b for b in known if b.name in words or b.group.name in words]
    rivalled = [b for b in named if peers and b.group.measure == "gradient"]
    modules = {b.module for b in rivalled}
    chosen = [b for b in known if b in named or (b.group.is_peer and b.module in modules)]
    if peers and not any(b.group.is_peer for b in chosen):
        ported = ", ".join(source.stem for group in (ENZYME, JAX) for source in group.sources)
        raise Failure(f"--peers needs a kernel that has a port; choose from {ported}")
    for group in (ENZYME, JAX):
        if unported := [b.name for b in rivalled if b.source not in group.sources]:
            title = PEERS[group.measure]
            progress("Skipping", f"{title} on {', '.join(unported)}: there is no port")
    return chosen


def listing() -> str:
    lines = []
    for group in GROUPS:
        stems = ",".join(benchmark.row for benchmark in group.benchmarks)
        names = f"{group.prefix}{{{stems}}}" if group.prefix else stems
        lines.append(f"  {group.name:16}{names}")
    return "\n".join(lines)
