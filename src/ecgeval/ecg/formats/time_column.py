"""The sampling rate that a table's time column shows."""

import re

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.limits import MAX_RATE, MIN_RATE
from ecgeval.support.errors import RecordError

_SECONDS_IN = {
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
}
_TIME_WORDS = {"t", "time", "times", "timestamp", "elapsed", "zeit", "temps", "tiempo", "tempo"}
_INDEX = re.compile(r"|#|n|nr|no|row|idx|index|unnamed\W*\d*|samples?\W*(no|nr|number|index)?\W*")


def is_time(heading: str) -> bool:
    words = _words(heading)
    return bool(_TIME_WORDS.intersection(words)) or (len(words) == 1 and words[0] in _SECONDS_IN)


def is_index(heading: str) -> bool:
    return _INDEX.fullmatch(heading.lower().replace("_", " ")) is not None


def seconds_in(heading: str) -> float | None:
    """The unit of time that a heading names, in seconds."""
    return next((_SECONDS_IN[word] for word in _words(heading) if word in _SECONDS_IN), None)


def is_even(times: NDArray[np.float64]) -> bool:
    """Whether times rise in equal steps, rounding aside."""
    if len(times) < 2 or not np.isfinite(times).all():
        return False
    steps = np.diff(times)
    return bool((np.abs(steps - steps.mean()) < 0.45 * steps.mean()).all())


def rate_from(times: NDArray[np.float64], unit_s: float | None) -> float | None:
    """The rate of even times. With no unit, the one unit that gives an ECG's rate is taken."""
    span, steps = float(times[-1] - times[0]), np.diff(times)
    step = span / len(steps)
    if unit_s is None:
        units = [
            unit for unit in (1, 1e-3, 1e-6, 1e-9) if MIN_RATE <= 1 / (step * unit) <= MAX_RATE / 10
        ]
        # Steps of 1 may be milliseconds, but may as well count samples.
        if len(units) != 1 or abs(step - 1) < 1e-6:
            return None
        unit_s = units[0]
    rate = 1 / (step * unit_s)
    rounding = max(float(np.ptp(steps)) / span, 1e-9)
    return float(round(rate)) if abs(round(rate) - rate) <= rounding * rate else rate


def check_forward(times: NDArray[np.float64], lines: list[int]) -> None:
    backward = np.flatnonzero(np.diff(times) < 0)
    if backward.size:
        raise RecordError(
            f"time runs backwards at line {lines[backward[0] + 1]}",
            cure="Save one recording in each file, in order of time.",
        )


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.lower())
