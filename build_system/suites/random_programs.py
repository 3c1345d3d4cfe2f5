"""A fixed batch of generated programs."""

from .. import fuzz
from ..shell import Failure
from .session import Session, Tally

BATCH = fuzz.Campaign(seeds=(0,), count=80, shrinks=1)


def run(session: Session) -> None:
    if session.options.names:
        raise Failure("this suite has no named tests; use `./x.py fuzz --seed S --count 1`")
    session.tally.add(Tally(*fuzz.run(session.sandbox, BATCH)))
