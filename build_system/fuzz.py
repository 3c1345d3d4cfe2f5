"""Runs the generator of random programs in tests/fuzz on a private toolchain."""

import argparse
import os
import re
import subprocess
from dataclasses import dataclass

from . import engine, shell
from .layout import ROOT, TARGET, WORK
from .package import Package
from .sandbox import Sandbox
from .shell import Failure, progress

CRATE = "autodiff-fuzz"
# Programs from this seed on use rayon. The generator knows the number too.
FIRST_PARALLEL = 1_000_000_000
SUMMARY = re.compile(r"(\d+) programs passed, (\d+) failed")


@dataclass(frozen=True)
class Campaign:
    seeds: tuple[int, ...]
    count: int
    jobs: int = os.cpu_count() or 1
    shrinks: int = 3
    disable: str = ""


def _natural(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number")
    return int(text)


def _naturals(text: str) -> tuple[int, ...]:
    return tuple(map(_natural, text.split(",")))


def _positive(text: str) -> int:
    if _natural(text) == 0:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    usual = Campaign(seeds=(0,), count=5000)
    parser.add_argument(
        "--seed",
        type=_naturals,
        default=usual.seeds,
        help="the first program's seed, or several with commas; the next has one more (default: 0)",
    )
    parser.add_argument(
        "--disable",
        default=usual.disable,
        metavar="PASSES",
        help="the passes to switch off, or `each` for COUNT programs without each optional one",
    )
    for name, kind, default, about in (
        ("--count", _positive, usual.count, "how many programs to check from each seed"),
        ("--jobs", _positive, usual.jobs, "how many batches to build at once"),
        ("--shrinks", _natural, usual.shrinks, "how many failures to shrink"),
    ):
        parser.add_argument(name, type=kind, default=default, help=f"{about} (default: {default})")


def run(sandbox: Sandbox, campaign: Campaign) -> tuple[int, int]:
    """Prints each failure as it is found. Returns how many programs passed and failed."""
    engine.check_plans()
    progress("Building", "the generator and the library")
    env = engine.build_environment(sandbox.rust)
    shell.output(["cargo", "build", "--release", "--package", CRATE], cwd=ROOT, env=env)
    is_parallel = max(campaign.seeds) + campaign.count > FIRST_PARALLEL
    package = Package(sandbox, "fuzz", ['rayon = "1.12"'] if is_parallel else [])
    package.write({"src/lib.rs": ""})
    for profile in ("dev", "release"):
        build = ["cargo", "+enzyme", "build", "--package", "autodiff", "--profile", profile]
        build += ["--package", "rayon"] if is_parallel else []
        shell.output(build, cwd=package.folder, env=sandbox.env)
    rustc = shell.output(["rustup", "which", "--toolchain", "enzyme", "rustc"], env=sandbox.env)

    seeds = ",".join(map(str, campaign.seeds))
    numbers = (seeds, campaign.count, campaign.jobs, campaign.shrinks, campaign.disable)
    arguments = map(str, (rustc.strip(), sandbox.target, WORK / "fuzz", *numbers))
    command, summary = [str(TARGET / "release" / CRATE), *arguments], None
    env = {**os.environ, **(sandbox.cross.env if sandbox.cross else {})}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, errors="replace") as generator:
        for line in generator.stdout or ():
            if not (summary := SUMMARY.match(line)):
                print(line, end="", flush=True)
    if not summary:
        raise Failure(f"`{shell.spell(command)}` stopped with status {generator.returncode}")
    return int(summary[1]), int(summary[2])
