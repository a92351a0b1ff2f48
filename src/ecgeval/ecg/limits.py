"""Bounds far above any resting ECG, so that a wrong file is refused before it fills the memory."""

import stat
from pathlib import Path

from ecgeval.support.errors import RecordError

MAX_FILE_BYTES = 500_000_000
MAX_TEXT_BYTES = 100_000_000
MAX_DURATION_S = 6 * 3600
MAX_LEADS = 64
MAX_VALUES = 100_000_000
MIN_RATE, MAX_RATE = 20, 100_000

_CUT_IT = "Cut the recording into shorter ones."
_SPLIT_IT = "Make it smaller, or split it into several files."


def check_file(path: Path, most: int | None = MAX_FILE_BYTES) -> None:
    """Refuse what is not an ordinary file of a size that can be read."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise RecordError("is not a file", cure="Give an ordinary file.")
    if status.st_size == 0:
        raise RecordError("is empty", cure="Save or download it again.")
    if most is not None and status.st_size > most:
        size = f"{status.st_size / 1e6:,.0f} MB"
        raise RecordError(f"is {size}, over the limit of {most / 1e6:,.0f} MB", cure=_SPLIT_IT)


def check_unpacked(size: int, most: int = MAX_FILE_BYTES) -> None:
    """Refuse a compressed file whose content is too large."""
    if size > most:
        raise RecordError(f"unpacks to over the limit of {most / 1e6:,.0f} MB", cure=_SPLIT_IT)


def check_shape(leads: int, samples: int, rate: float | None = None) -> None:
    """Refuse a signal that is empty or too large, or whose rate no ECG has."""
    if leads < 1 or samples < 1:
        raise RecordError("holds no samples", cure="Check that this is the right file.")
    if leads > MAX_LEADS:
        raise RecordError(
            f"has {leads:,} leads, over the limit of {MAX_LEADS}",
            cure="Save one recording in each file.",
        )
    if leads * samples > MAX_VALUES:
        raise RecordError(
            f"holds {leads * samples:,} values, over the limit of {MAX_VALUES:,}", cure=_CUT_IT
        )
    if rate is None:
        return
    check_rate(rate)
    if samples / rate > MAX_DURATION_S:
        hours = f"{samples / rate / 3600:,.1f} hours"
        raise RecordError(
            f"lasts {hours}, over the limit of {MAX_DURATION_S // 3600}", cure=_CUT_IT
        )


def check_rate(rate: float) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise RecordError(
            f"a sampling rate of {rate:g} Hz is outside the limits of {MIN_RATE} to {MAX_RATE:,}",
            cure="Check the rate in the file, or --rate.",
        )
