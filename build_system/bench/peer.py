"""Times another tool's gradient of a kernel's port against ours of the kernel."""

import functools
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .. import clang
from ..files import update
from ..layout import WORK
from ..shell import Command, Failure, capture, output, progress
from .catalog import PEERS, PORTS
from .figures import Row
from .programs import Built, Setup

ENVIRONMENT = WORK / "peers"
PYTHON = ENVIRONMENT / "bin" / "python"
HOST = Path(__file__).with_name("enzyme_host.py")
SECONDS = 900
# The gradients live in different processes, which take turns.
ROUNDS = 2

Perform = Callable[[str], list[float]]


class WrongDerivative(Failure):
    """A finding about the peer, and no fault of the benchmark's."""


def install(peer: str) -> None:
    requirements, stamp = PORTS / f"{peer}.txt", ENVIRONMENT / f"{peer}.txt"
    # One file of requirements may include another.
    pins = "".join(file.read_text() for file in sorted(PORTS.glob("*.txt")))
    if not stamp.exists() or stamp.read_text() != pins:
        progress("Installing", f"{PEERS[peer]} in {ENVIRONMENT}")
        output([sys.executable, "-m", "venv", ENVIRONMENT])
        output([ENVIRONMENT / "bin" / "pip", "install", "--requirement", requirements])
        update(stamp, pins)


def enzyme(built: Built) -> Row:
    port = PORTS / f"{built.benchmark.source.stem}.cpp"
    defines = ["-DCALLERS_SCRATCH"] if built.benchmark.group.mode == "scratch" else []
    options = [*_clang_options(built.setup), *defines]
    host: Command = [PYTHON, "-P", HOST, port, built.setup.size, *options]
    if (tools := clang.find()) is None:
        return _measure(built, host)
    with tempfile.TemporaryDirectory() as folder:
        program, setup = Path(folder) / "port", built.setup
        command: Command = [
            *("rustup", "run", "enzyme", "autodiff-c++", "-std=c++17", "-O3", "-ffp-contract=off"),
            *(["-march=native"] if setup.native else []),
            *defines,
            *("-include", str(port), str(PORTS / "autodiff_main.cpp"), "-o", str(program)),
        ]
        cache = {"AUTODIFF_CACHE": str(setup.sandbox.target / "c")}
        output(command, env={**setup.sandbox.env, **tools, **cache})
        return _measure(built, host, [program, setup.size])


def jax(built: Built) -> Row:
    kernel = built.benchmark.source.stem
    return _measure(built, [PYTHON, PORTS / "harness.py", kernel, built.setup.size])


def _measure(built: Built, host: Command, our_port: Command | None = None) -> Row:
    """`our_port` is the peer's source, as this toolchain differentiates it."""
    name = built.benchmark.group.measure
    value, *gradient = built.perform("results")
    with ExitStack() as stack:

        def start(title: str, command: Command, wrong: type[Failure]) -> Perform:
            perform = stack.enter_context(_serving(title, command))
            port_value, its_value, *its_gradient = perform("results")
            if (error := _distance([port_value], [value])) > built.tolerance:
                raise Failure(f"the port's objective is wrong: relative error {error:.1e}")
            error = max(_distance([its_value], [value]), _distance(its_gradient, gradient))
            if error > built.tolerance:
                raise wrong(f"{title} is wrong: relative error {error:.1e}")
            return perform

        own = [start("autodiff-c++", our_port, Failure)] if our_port else []
        runners = [built.perform, start(PEERS[name], host, WrongDerivative), *own]
        rounds = [[time for run in runners for time in run("time")] for _ in range(ROUNDS)]
    objective, by_hand, ours, port, peer, *from_port = map(min, zip(*rounds, strict=True))
    return {
        "port/objective": port / objective,
        f"{name}/port": peer / port,
        f"{name}/by_hand": peer / by_hand,
        "gradient/by_hand": ours / by_hand,
        f"{name}/gradient": peer / ours,
    } | ({f"{name}/autodiff-c++": peer / from_port[1]} if from_port else {})


def _distance(actual: Sequence[float], expected: Sequence[float]) -> float:
    """The largest difference, relative to the largest entry expected."""
    if len(actual) != len(expected) or not all(map(math.isfinite, [*actual, *expected])):
        return math.inf
    return max(abs(a - e) for a, e in zip(actual, expected, strict=True)) / max(map(abs, expected))


@contextmanager
def _serving(title: str, host: Command) -> Iterator[Perform]:
    """Compiles the port once, and gives a function that has it perform a task."""
    command: Command = ["timeout", str(SECONDS), *host]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log) as process,
    ):

        def perform(task: str) -> list[float]:
            assert process.stdin and process.stdout
            # A host that has died shows below, as the end of its output.
            with suppress(BrokenPipeError):
                os.write(process.stdin.fileno(), f"{task}\n".encode())
            if line := process.stdout.readline():
                return [float(word) for word in line.split()]
            status = process.wait()
            log.seek(0)
            said = log.read().decode(errors="replace")[-4000:]
            raise Failure(f"{title} stopped with status {status}\n{said}")

        yield perform


@functools.cache
def _system_includes() -> list[str]:
    """The package has no headers, not even clang's own, so it borrows the C++ compiler's."""
    compiler = os.environ.get("CXX", "c++").split()
    listing = capture([*compiler, "-xc++", "-E", "-v", "-"], env={"LC_ALL": "C"}).stderr
    return re.findall(r"(?m)^ (/\S+)$", listing.partition("#include <...>")[2])


def _clang_options(setup: Setup) -> list[str]:
    cpus = output(["rustc", "--print", "target-cpus"], env=setup.sandbox.env)
    pattern = r"native .*\(currently (\S+)\)" if setup.native else r"(\S+) +- This is the default"
    if not (cpu := re.search(pattern, cpus)):
        raise Failure("`rustc --print target-cpus` does not name the target CPU")
    tuning = cpu[1] if setup.native else "generic"
    includes = [word for folder in _system_includes() for word in ("-isystem", folder)]
    # Rust never fuses a multiplication with an addition.
    language = ["-std=c++17", "-fgnuc-version=4.2.1", "-ffp-contract=off"]
    return [*language, "-target-cpu", cpu[1], "-tune-cpu", tuning, *includes]
