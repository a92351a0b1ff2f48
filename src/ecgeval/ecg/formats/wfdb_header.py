"""The text half of a WFDB record."""

import io
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ecgeval.support.errors import RecordError
from ecgeval.support.text import decode

_MAX_HEADER_BYTES = 1_000_000
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_RECORD_LINE = re.compile(
    rf"([^\s/]+)(/\d+)?\s+(\d{{1,18}})(?:\s+({_NUMBER})(?:/\S+)?(?:\s+(\d{{1,18}})(?:\s.*)?)?)?"
)
_GAIN = re.compile(rf"({_NUMBER})(?:\((-?\d{{1,18}})\))?(?:/(\S*))?")
_FACT = re.compile(r"<?(age|sex|dx)>?\s*:[ \t]*([^<\n]*)", re.IGNORECASE)


class Channel(NamedTuple):
    file: str
    format: str
    gain: float
    baseline: int
    unit: str
    checksum: int
    name: str


@dataclass(frozen=True)
class Header:
    """`length` and `rate` are `None` where not stated. A segmented record lists no channels."""

    name: str
    channel_count: int
    rate: float | None
    length: int | None
    channels: list[Channel]
    comments: list[str]

    def facts(self) -> dict[str, str]:
        """`age`, `sex` and `dx`, where the comments give them."""
        pairs = [
            pair for line in self.comments if _FACT.match(line) for pair in _FACT.findall(line)
        ]
        return {key.lower(): value.strip() for key, value in reversed(pairs)}


def read_header(path: Path) -> Header:
    with io.FileIO(path) as file:
        content = file.read(4096)
        if len(content) == 4096:
            content += file.read(_MAX_HEADER_BYTES)
    if len(content) > _MAX_HEADER_BYTES:
        raise _corrupt("it is over 1 MB")
    return parse_header(decode(content))


def parse_header(text: str) -> Header:
    lines, comments = [], []
    for line in map(str.strip, text.rstrip("\x1a").split("\n")):
        if line.startswith("#"):
            comments.append(line[1:].lstrip())
        elif line:
            lines.append(line)
    first = _RECORD_LINE.fullmatch(lines[0]) if lines else None
    if first is None:
        raise _corrupt("its first line is not `name leads rate samples`")
    name, segments, count, rate, length = first.groups()
    if not segments and len(lines) - 1 != int(count):
        raise _corrupt(f"it announces {count} signals and describes {len(lines) - 1}")
    channels = [] if segments else [_channel(line, n) for n, line in enumerate(lines[1:], 1)]
    return Header(
        name.removesuffix(".mat"),
        int(count),
        float(rate) if rate else None,
        int(length or 0) or None,
        channels,
        comments,
    )


def _channel(line: str, number: int) -> Channel:
    fields = line.split(None, 8)
    if len(fields) < 9:
        fields += ["", "", "0", "0", "0", "0", "0", "0", f"signal {number}"][len(fields) :]
    file, format, gain, _, zero, _, checksum, _, name = fields
    try:
        if not format or "/" in file or "\\" in file or "\0" in file:
            raise ValueError(line)
        return Channel._make((file, format, *_calibration(gain, zero), int(checksum), name))
    except ValueError:
        raise _corrupt(f"the line of signal {number} cannot be read") from None


@lru_cache(maxsize=256)
def _calibration(field: str, zero: str) -> tuple[float, int, str]:
    """Gain, baseline and unit, from `200(0)/mV` and the converter's zero."""
    match = _GAIN.fullmatch(field)
    if match is None:
        raise ValueError(field)
    gain, baseline = float(match[1]), int(match[2] or zero)
    if abs(baseline) >= 2**31 or not (gain == 0 or 1e-12 < abs(gain) < 1e12):
        raise ValueError(field)
    return gain, baseline, match[3] or "mV"


def _corrupt(reason: str) -> RecordError:
    return RecordError(f"the WFDB header is corrupt: {reason}", cure="Repair it or leave it out.")
