"""The text half of a WFDB record."""

import math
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
    checksum: int | None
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
    with path.open("rb", buffering=0) as file:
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
    has_format = len(fields) > 1
    file, format, gain_field, _, zero, _, checksum, _, name = fields + [""] * (9 - len(fields))
    try:
        if not has_format or "/" in file or "\\" in file or "\0" in file:
            raise ValueError(line)
        gain, baseline, unit = _gain(gain_field or "0")
        baseline = int(zero or 0) if baseline is None else baseline
        if abs(baseline) >= 2**31:
            raise ValueError(line)
        total = int(checksum) if checksum else None
    except ValueError:
        raise _corrupt(f"the line of signal {number} cannot be read") from None
    return Channel(file, format, gain, baseline, unit, total, name or f"signal {number}")


@lru_cache(maxsize=256)
def _gain(field: str) -> tuple[float, int | None, str]:
    match = _GAIN.fullmatch(field)
    if match is None or not math.isfinite(float(match[1])):
        raise ValueError(field)
    return float(match[1]), int(match[2]) if match[2] else None, match[3] or "mV"


def _corrupt(reason: str) -> RecordError:
    return RecordError(f"the WFDB header is corrupt: {reason}", cure="Repair it or leave it out.")
