"""Running programs, showing progress and failing with one clear message."""

import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

Command = Sequence[str | Path]
Environment = Mapping[str, str]
TIMED_OUT = 124


class Failure(Exception):
    """Something the user can put right. The message gives the cause and the next step."""


def progress(verb: str, subject: object) -> None:
    """Prints a line that aligns with cargo's."""
    print(f"{verb:>12} {subject}\n", end="", file=sys.stderr, flush=True)


def show(lines: str) -> None:
    """Prints in one piece, so that no other thread's lines come between."""
    print(lines, end="", flush=True)


def capture(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Environment | None = None,
    timeout: int | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a program silently, whatever its exit status. `env` adds to the environment."""
    # Unlike Python's own time limit, this one also ends the programs that the command started.
    limit = ["timeout", str(timeout)] if timeout else []
    with _starting(command):
        done = subprocess.run(
            [*limit, *command],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    if timeout and done.returncode == TIMED_OUT:
        done.stderr += f"\nstopped after {timeout} s\n"
    return done


def output(command: Command, *, cwd: Path | None = None, env: Environment | None = None) -> str:
    """What a program that must succeed prints."""
    done = capture(command, cwd=cwd, env=env)
    if done.returncode != 0:
        raise Failure(f"`{spell(command)}` failed:\n{done.stderr.rstrip()}")
    return done.stdout


def run(command: Command, *, cwd: Path | None = None, env: Environment | None = None) -> None:
    """Runs a program that must succeed, in the user's sight."""
    with _starting(command):
        status = subprocess.call(command, cwd=cwd, env={**os.environ, **(env or {})})
    if status != 0:
        raise Failure(f"`{spell(command)}` failed with status {status}")


def spell(command: Command) -> str:
    return shlex.join(map(str, command))


@contextmanager
def _starting(command: Command) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        if error.filename not in (command[0], str(command[0])):
            raise
        raise Failure(f"`{command[0]}` is needed; install it and put it on PATH") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs out of a folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("Waiting", f"for another run to finish with {folder}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def exit_status(action: Callable[[], int | None]) -> int:
    """Runs a whole command, turning what the user can put right into a message."""
    try:
        return action() or 0
    except (Failure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
