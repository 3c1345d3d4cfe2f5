"""Which benchmarks there are, and what they are called on the command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..layout import ROOT
from ..shell import Failure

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
    def benchmarks(self) -> list["Benchmark"]:
        return [Benchmark(self, source) for source in self.sources]


@dataclass(frozen=True)
class Benchmark:
    group: Group
    source: Path

    @property
    def name(self) -> str:
        return self.group.prefix + self.source.stem

    @property
    def mode(self) -> Path:
        return FOLDER / "modes" / f"{self.group.mode}.rs"

    @property
    def module(self) -> str:
        """The name of its Rust code, which benchmarks of one mode and source share."""
        return f"{self.group.mode}_{self.source.stem}"


def _sources(folder: str, *names: str) -> tuple[Path, ...]:
    named = tuple(FOLDER / folder / f"{name}.rs" for name in names)
    return named or tuple(sorted(FOLDER.glob(f"{folder}/*.rs")))


_PORTED = sorted(port.stem for port in PORTS.glob("*.cpp"))
PEER = Group("enzyme", "peer", "reverse", _sources("kernels", *_PORTED), "enzyme/")
GROUPS = (
    Group("kernels", "gradient", "reverse", _sources("kernels")),
    Group("shapes", "gradient", "reverse", _sources("shapes")),
    Group("programs", "program", "program", _sources("programs", "det", "layers")),
    Group("scalar", "scalar", "scalar", _sources("programs", "scalar")),
    Group("forward", "forward", "forward", _sources("kernels"), "forward/"),
    Group("forward-shapes", "forward", "forward", _sources("shapes"), "forward/"),
    Group("hvp", "hvp", "hvp", _sources("kernels", "gmm", "nbody"), "hvp/"),
    Group("batch", "batch", "batch", _sources("kernels", "gmm", "nbody"), "batch/"),
    Group("build", "build", "reverse", _sources("kernels"), "build/"),
    Group("build-shapes", "build", "reverse", _sources("shapes"), "build/"),
    PEER,
)


def select(words: Sequence[str], *, peers: bool = False) -> list[Benchmark]:
    """The benchmarks and groups named, or all of ours. `peers` adds Enzyme on the same kernels."""
    known = [benchmark for group in GROUPS for benchmark in group.benchmarks]
    for word in words:
        if not any(word in (b.name, b.group.name) for b in known):
            raise Failure(f"there is no benchmark or group `{word}`; choose from\n{listing()}")
    words = words or [group.name for group in GROUPS if group != PEER]
    named = [b for b in known if b.name in words or b.group.name in words]
    rivalled = {b.source for b in named if peers and b.group.measure == "gradient"}
    chosen = [b for b in known if b in named or (b.group == PEER and b.source in rivalled)]
    if peers and not any(b.group == PEER for b in chosen):
        raise Failure(f"--peers needs a kernel that has a port; choose from {', '.join(_PORTED)}")
    return chosen


def listing() -> str:
    lines = []
    for group in GROUPS:
        stems = ",".join(source.stem for source in group.sources)
        names = f"{group.prefix}{{{stems}}}" if group.prefix else stems
        lines.append(f"  {group.name:16}{names}")
    return "\n".join(lines)
