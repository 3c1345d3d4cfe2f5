"""The command line of x.py."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path

from . import dist, edit_loop, engine, fuzz, headers, installer, releases, shell, suites, toolchain
from .bench import catalog, page, runner, terminal
from .bench.figures import Run
from .bench.programs import Setup
from .layout import EXAMPLES, ROOT
from .rustup import Rust, Rustup
from .sandbox import SHARED_TARGET, open_sandbox
from .shell import Failure, progress
from .suites.corpus import OPT_LEVELS
from .suites.session import Options
from .targets import TARGETS

# Returns the exit status, if that can be other than 0. Its docstring is its help.
Action = Callable[[argparse.Namespace], int | None]


def install(options: argparse.Namespace) -> None:
    """build the toolchain and link it into rustup"""
    installer.show_next_step(_install(options))


def run(options: argparse.Namespace) -> None:
    """install, then fit a model by gradient descent"""
    _install(options)
    command = ["cargo", f"+{options.name}", "run", "--release", "--target-dir"]
    shell.run([*command, SHARED_TARGET], cwd=EXAMPLES)


def uninstall(options: argparse.Namespace) -> None:
    """remove all that was installed"""
    toolchain.uninstall(Rustup.of_user(), options.prefix, options.name)


def write_dist(options: argparse.Namespace) -> None:
    """write an archive that installs without a compiler"""
    progress("Wrote", dist.write_archive(engine.build_all(), options.out))


def test(options: argparse.Namespace) -> int:
    """run the tests on a private toolchain"""
    words = list(dict.fromkeys(options.words))
    names = [word for word in words if word not in suites.SUITES]
    chosen = [word for word in words if word in suites.SUITES]
    settings = Options(
        names, options.opt, options.bless, options.valgrind, options.base, options.target
    )
    return 0 if suites.run(chosen, settings) else 1


def bench(options: argparse.Namespace) -> int:
    """check derivatives, and time them against their functions and ones derived by hand"""
    selects = options.names or options.large or options.native or options.peers
    if options.publish:
        if selects or options.json or options.edit_loop:
            raise Failure("--publish measures nothing; give it only the files of earlier runs")
        page.publish([Run.read(file) for file in options.publish])
        return 0
    if options.edit_loop and selects:
        raise Failure("--edit-loop runs no kernel; give it no other option than --json")
    chosen = catalog.select(options.names, peers=options.peers)
    with open_sandbox() as sandbox:
        if options.edit_loop:
            edit_loop.report(sandbox, as_json=options.json)
            return 0
        result, passed = runner.run(Setup(sandbox, options.large, options.native), chosen)
    print(result.to_json() if options.json else terminal.render(result))
    return 0 if passed else 1


def run_fuzz(options: argparse.Namespace) -> int:
    """check the derivatives of random programs, and shrink those that fail"""
    campaign = fuzz.Campaign(
        options.seed, options.count, options.jobs, options.shrinks, options.disable
    )
    with open_sandbox(cross=TARGETS.get(options.target)) as sandbox:
        passed, failed = fuzz.run(sandbox, campaign)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


def env(_: argparse.Namespace) -> None:
    """print the shell variables with which plain cargo builds this workspace"""
    for name, value in engine.build_environment(engine.pinned_rust()).items():
        print(f"export {name}={shlex.quote(value)}")


def _install(options: argparse.Namespace) -> Path:
    def prepare(base: Rust) -> None:
        toolchain.check_base(base, releases.LLVMS, base.host)
        headers.include_path(base.llvm)

    # All is checked again later, but nobody should wait for a build to hear of it.
    rustup = Rustup.of_user()
    toolchain.check_destination(rustup, options.prefix, options.name)
    base = releases.choose(rustup, options.base, prepare)
    return toolchain.install(engine.build_for(base), base, rustup, options.prefix, options.name)


def _opt_levels(text: str) -> list[str]:
    levels = text.split(",")
    if not set(levels) <= set(OPT_LEVELS):
        raise argparse.ArgumentTypeError(f"`{text}` is not a list from {','.join(OPT_LEVELS)}")
    return levels


def _add_target_option(parser: argparse.ArgumentParser) -> None:
    about = f"run on one of {', '.join(TARGETS)}"
    parser.add_argument("--target", choices=TARGETS, metavar="TRIPLE", help=about)


def _add_test_options(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "suites:\n" + "\n".join(f"  {n:16}{s.about}" for n, s in suites.SUITES.items())
    add = parser.add_argument
    add("words", nargs="*", metavar="NAME", help="suites (default: most), or one and its tests")
    add("--bless", action="store_true", help="rewrite pinned texts and the corpus's lock file")
    add("--opt", type=_opt_levels, default=[], help="the corpus's opt-levels, such as 1,2,s,z")
    add("--base", metavar="TOOLCHAIN", help="test on this installed Rust, not on the pinned one")
    _add_target_option(parser)
    add("--valgrind", action="store_true", help="check the corpus for invalid accesses and leaks")


def _add_bench_options(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = f"groups, and their benchmarks:\n{catalog.listing()}"
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="benchmarks or groups (default: all)")
    add("--large", action="store_true", help="use the large problem sizes")
    add("--native", action="store_true", help="compile with -Ctarget-cpu=native")
    add("--peers", action="store_true", help="also time Enzyme and JAX, from PyPI")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--edit-loop", action="store_true", help="time a dev rebuild after a one-line change")
    add(
        "--publish",
        nargs="+",
        type=Path,
        metavar="RUN.json",
        help="write the tables and chart of docs/performance.md from the output of --json",
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./x.py", description="Installs, tests and benchmarks the `enzyme` toolchain."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Action) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=action.__doc__, description=action.__doc__)
        subparser.set_defaults(action=action)
        return subparser

    installer.add_install_options(command("install", install))
    installer.add_install_options(command("run", run))
    installer.add_place_options(command("uninstall", uninstall))
    command("dist", write_dist).add_argument(
        "--out", type=Path, default=ROOT / "dist", help="the folder to write to (default: dist)"
    )
    _add_test_options(command("test", test))
    _add_bench_options(command("bench", bench))
    generator = command("fuzz", run_fuzz)
    fuzz.add_options(generator)
    _add_target_option(generator)
    command("env", env)
    options = parser.parse_args()
    return shell.exit_status(lambda: options.action(options))
