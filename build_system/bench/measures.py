"""What is measured of a benchmark once it is known to be right."""

import re
import time
from collections.abc import Callable

from ..shell import Failure
from . import peer
from .figures import Row
from .programs import Built, rebuild


def gradient(built: Built) -> Row:
    objective, by_hand, generated = built.perform("time")
    return {
        "objective ms": objective * 1e3,
        "by_hand/objective": by_hand / objective,
        "gradient/objective": generated / objective,
        "gradient/by_hand": generated / by_hand,
        "extra MiB": _extra_mib(built),
    }


def program(built: Built) -> Row:
    objective, generated = built.perform("time")
    return {
        "objective ms": objective * 1e3,
        "gradient/objective": generated / objective,
        "extra MiB": _extra_mib(built),
    }


def scalar(built: Built) -> Row:
    formula, *times = built.perform("time")
    spellings = zip(("reverse", "forward", "grad"), times, strict=True)
    return {f"{spelling}/formula": seconds / formula for spelling, seconds in spellings}


def sparse(built: Built) -> Row:
    colours, residual, jacobian, pattern = built.perform("time")
    _, *tenfold = built.perform("time-tenfold")
    [peak], [tenfold_peak] = built.perform("peak"), built.perform("peak-tenfold")
    return {
        "colours": colours,
        "residual ms": residual * 1e3,
        "jacobian/residual": jacobian / residual,
        "pattern/residual": pattern / residual,
        "peak MiB": peak / 1024,
        "tenfold residual": tenfold[0] / residual,
        "tenfold jacobian": tenfold[1] / jacobian,
        "tenfold pattern": tenfold[2] / pattern,
        "tenfold peak": tenfold_peak / peak,
    }


def build(built: Built) -> Row:
    """The final rustc call is a rebuild of the program, less cargo's time with nothing to do."""
    total, log = _time_cargo(built, touch=True)
    idle, _ = _time_cargo(built, touch=False)
    # The log's clock starts when the engine does, and `finish` is the last stage.
    finished = re.search(r"(?m)^ *([\d.]+)s +INFO finish: close", log)
    if not finished:
        raise Failure(f"the engine's log does not say when `finish` closed\n{log}")
    engine = float(finished[1])
    rest = total - idle - engine
    return {"engine s": engine, "rest s": rest, "engine/rest": engine / rest}


def _pair(base: str, other: str) -> Callable[[Built], Row]:
    def measure(built: Built) -> Row:
        base_seconds, other_seconds = built.perform("time")
        return {f"{base} ms": base_seconds * 1e3, f"{other}/{base}": other_seconds / base_seconds}

    return measure


def _extra_mib(built: Built) -> float:
    [with_gradient], [without] = built.perform("gradient-peak"), built.perform("objective-peak")
    return max(with_gradient - without, 0) / 1024


def _time_cargo(built: Built, *, touch: bool) -> tuple[float, str]:
    start = time.perf_counter()
    rebuilt = rebuild(built, {"AUTODIFF_LOG": "1"}, touch=touch)
    return time.perf_counter() - start, rebuilt.log


MEASURES: dict[str, Callable[[Built], Row]] = {
    "gradient": gradient,
    "program": program,
    "scalar": scalar,
    "forward": _pair("objective", "forward"),
    "hvp": _pair("gradient", "hvp"),
    "batch": _pair("singles", "batch"),
    "sparse": sparse,
    "build": build,
    "enzyme": peer.enzyme,
    "jax": peer.jax,
}
