"""The releases of Rust that the engine serves, and the choice of one as a toolchain's base."""

from collections.abc import Callable, Collection

from .rustup import Rust, Rustup
from .shell import Failure, progress

# The oldest is the pinned one. A later release than the newest is served if its LLVM is.
OLDEST, NEWEST = "1.95.0", "1.100.0"
# The plugin is compiled for one of these.
LLVMS = ("22.1", "23.1")


def check(base: Rust, llvms: Collection[str] = LLVMS) -> None:
    """Fails unless an engine for one of these LLVMs can run in the base."""
    served = f"Rust {OLDEST} to {NEWEST}" if len(llvms) == len(LLVMS) else f"Rust {OLDEST}"
    if _numbers(base.llvm) > max(map(_numbers, LLVMS)):
        raise Failure(
            f"`{base.name}` is too new: it has LLVM {base.llvm}, and this engine serves {served}; "
            "choose another --base, or get a newer version of this project"
        )
    if base.llvm not in llvms:
        raise Failure(
            f"`{base.name}` has LLVM {base.llvm}, but the engine needs LLVM {' or '.join(llvms)}; "
            "choose another --base, or leave the option out"
        )
    if _numbers(base.release) < _numbers(OLDEST):
        raise Failure(
            f"`{base.name}` is Rust {base.release}, and this engine serves {served}; "
            "choose another --base, or leave the option out"
        )


def choose(rustup: Rustup, name: str | None, prepare: Callable[[Rust], object]) -> Rust:
    """The named toolchain, or else rustup's default, or else the oldest release.

    `prepare` fails if no engine can be had for a base.
    """
    if name:
        base = rustup.find(name)
        prepare(base)
        return base
    default = rustup.default()
    if default and not default.is_nightly and default.release != OLDEST:
        try:
            prepare(default)
        except Failure as failure:
            cause = str(failure).partition("; choose")[0].splitlines()[0]
            progress("Choosing", f"Rust {OLDEST} over your default toolchain, because {cause}")
        else:
            return default
    return rustup.find_release(OLDEST)


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.partition("-")[0].split(".")))
