"""The suite for derivatives across MPI ranks.

The usual run has both modes and the example, on one library. `./x.py test mpi all` has every
program of `tests/mpi`, on each library that is installed, and `./x.py test mpi NAME` has one.
"""

import re
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import clang, mpi
from ..files import update
from ..layout import EXAMPLES, ROOT
from ..shell import Failure, capture, output, show
from .session import Session

TESTS = ROOT / "tests" / "mpi"
HALO = EXAMPLES / "halo"
USUAL = ("first", "halo")
PROGRAMS = (*USUAL, "batches", "second", "refused", "unknown", "c")
# A deadlock ends here.
SECONDS = 300

# What each case of `refused` must say after "cannot differentiate".
REFUSALS = {
    "bytes": "the call to `MPI_Sendrecv`: it sends active floats as bytes or integers",
    "unfinished": "the call to `MPI_Irecv`: the function returns before this receive is complete",
    "one_end": "the call to `MPI_Recv`: only one end of a message of floats is inside a derivative",
    "modes": "the call to `MPI_Recv`: the sender's derivative has another mode or width",
    "operation": "the call to `MPI_Allreduce`: it reduces active floats by an operation",
    "check_gradient": "where floats pass between processes",
}


def run(session: Session) -> None:
    libraries, names = mpi.find(), session.options.names
    if not libraries:
        show("SKIPPED mpi: no MPI and libclang; run `python3 -m build_system.mpi`\n")
        session.tally.skipped += 1
        return
    if unknown := set(names) - {"all", *PROGRAMS}:
        raise Failure(f"`{min(unknown)}` is no test of MPI; choose from all, {', '.join(PROGRAMS)}")
    for library in libraries if names else libraries[:1]:
        job = Job(session, library)
        job.switch()
        for name in PROGRAMS if "all" in names else names or USUAL:
            special = {"halo": job.halo, "refused": job.refused, "unknown": job.unknown, "c": job.c}
            special.get(name, partial(job.cases, name))()


@dataclass(frozen=True)
class Job:
    session: Session
    library: mpi.Library

    @property
    def env(self) -> dict[str, str]:
        return {**self.session.sandbox.env, **self.library.env}

    def switch(self) -> None:
        """Cargo does not notice that `MPICC` has changed."""
        stamp, compiler = self.session.sandbox.target / "mpicc", self.library.env["MPICC"]
        if stamp.exists() and stamp.read_text() != compiler:
            output(["cargo", "+enzyme", "clean", "--package=mpi-sys"], cwd=TESTS, env=self.env)
        update(stamp, compiler)

    def build(self, name: str, folder: Path = TESTS) -> None:
        output(["cargo", "+enzyme", "build", "--quiet", "--bin", name], cwd=folder, env=self.env)

    def launch(self, ranks: int, name: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        program = self.session.sandbox.target / "debug" / name
        command = [*self.library.launcher, "-n", str(ranks), str(program), *arguments]
        return capture(command, env=self.env, timeout=SECONDS)

    def record(self, name: str, has_passed: bool, done: subprocess.CompletedProcess[str]) -> None:
        problem = None if has_passed else f"{done.stdout}{done.stderr}status {done.returncode}"
        self.session.tally.record(f"{name}, with {self.library.name}", problem)

    def cases(self, name: str) -> None:
        self.build(name)
        for ranks in (1, 3, 4):
            done = self.launch(ranks, name)
            verdicts = re.findall(r"^(passed|failed) (\w+)$", done.stdout, re.MULTILINE)
            for verdict, case in verdicts:
                self.record(f"{name}/{case} on {ranks} ranks", verdict == "passed", done)
            if done.returncode != 0 or not verdicts:
                self.record(f"{name} on {ranks} ranks", False, done)

    def halo(self) -> None:
        self.build("halo", HALO)
        for ranks in (1, 2, 4):
            done = self.launch(ranks, "halo")
            self.record(f"halo on {ranks} ranks", done.returncode == 0, done)

    def c(self) -> None:
        if (tools := clang.find()) is None:
            raise Failure("this test needs clang; run `python3 -m build_system.clang`")
        target = self.session.sandbox.target
        wrapped = dict.fromkeys(("OMPI_CC", "MPICH_CC"), "rustup run enzyme autodiff-cc")
        env = {**self.env, **tools, **wrapped, "AUTODIFF_CACHE": str(target / "c")}
        (target / "debug").mkdir(parents=True, exist_ok=True)
        output([self.library.env["MPICC"], TESTS / "ring.c", "-o", target / "debug/ring"], env=env)
        for ranks in (1, 3):
            done = self.launch(ranks, "ring")
            self.record(f"ring.c on {ranks} ranks", done.returncode == 0, done)

    def refused(self) -> None:
        self.build("refused")
        for case, words in REFUSALS.items():
            done = self.launch(2, "refused", case)
            message = f"cannot differentiate {words}.*\n  --> .*src/bin/refused.rs:"
            is_said = re.search(message, done.stderr) is not None
            self.record(f"refused/{case}", done.returncode != 0 and is_said, done)

    def unknown(self) -> None:
        command = ["cargo", "+enzyme", "build", "--quiet", "--bin", "unknown"]
        done = capture(command, cwd=TESTS, env=self.env)
        named = re.findall(r"^error: cannot differentiate the call to `(\w+)`", done.stderr, re.M)
        self.record("unknown", sorted(named) == ["MPI_Ibcast", "MPI_Scan"], done)
