"""Runs one program on each other target that this machine can build for and emulate."""

from ..layout import ROOT
from ..shell import capture, show
from ..targets import TARGETS
from .session import Session


def run(session: Session) -> None:
    sandbox, names = session.sandbox, session.options.names
    for triple, target in TARGETS.items():
        if names and triple not in names:
            continue
        if lack := target.lack(sandbox.rust):
            show(f"SKIPPED {triple}: {lack}; run `python3 -m build_system.targets`\n")
            session.tally.skipped += 1
            continue
        command = ["cargo", "+enzyme", "run", "--quiet", "--profile", session.profile]
        done = capture(command, cwd=ROOT / "tests" / "targets", env=sandbox.env | target.env)
        problem = f"exit status {done.returncode}\n{done.stderr}" if done.returncode else None
        session.tally.record(f"{triple} {session.profile}", problem)
