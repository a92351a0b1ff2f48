"""WFDB records: 16-bit files are read here, and the rarer formats by the `wfdb` package."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.formats.wfdb_header import Header, read_header
from ecgeval.ecg.limits import MAX_FILE_BYTES, check_shape
from ecgeval.ecg.stored import Stored
from ecgeval.support.errors import RecordError

MISSING_SAMPLE = -32768

_PLAIN_16_BIT = re.compile(r"16(?:x1)?(?:\+(\d{1,9}))?")
_DEFAULT_GAIN = 200.0
_FETCH_AGAIN = "Copy or download the record again."


def read_wfdb(path: Path) -> Stored:
    """The record whose header is at `path`."""
    header = read_header(path)
    check_shape(header.channel_count, header.length or 1, header.rate)
    layouts = {(channel.file, channel.format) for channel in header.channels}
    if len(layouts) == 1:
        file, format = layouts.pop()
        if plain := _PLAIN_16_BIT.fullmatch(format):
            return _calibrated(
                header, _read_16_bit(path.with_name(file), int(plain[1] or 0), header)
            )
    return _read_with_package(path, header)


def is_ludb(header: Header) -> bool:
    """Whether a header is laid out as LUDB's are."""
    return header.channel_count == 12 and header.comments[2:3] == ["<diagnoses>:"]


def _read_16_bit(path: Path, offset: int, header: Header) -> NDArray[np.int16]:
    frame = 2 * header.channel_count
    try:
        size = path.stat().st_size
    except FileNotFoundError:
        raise _no_signal_file(path) from None
    present = max(size - offset, 0) // frame
    length = header.length or present
    if present < length:
        raise RecordError(
            f"{path.name} is truncated: it holds {present:,} of {length:,} samples",
            cure=_FETCH_AGAIN,
        )
    check_shape(header.channel_count, length, header.rate)
    with path.open("rb") as file:
        file.seek(offset)
        content = file.read(length * frame)
    return np.ascontiguousarray(np.frombuffer(content, "<i2").reshape(length, -1).T)


def _calibrated(header: Header, digits: NDArray[np.int16]) -> Stored:
    gains, baselines = _gains_and_baselines(header, digits)
    samples = digits.astype(np.float32)
    if any(baselines):
        samples -= np.array(baselines, np.float32)[:, None]
    with np.errstate(all="ignore"):
        samples /= np.array(gains, np.float32)[:, None]
    if digits.min() == MISSING_SAMPLE:
        samples[digits == MISSING_SAMPLE] = np.nan
    sums = digits.sum(axis=1, dtype=np.int16).tolist()
    # Many writers put 0 where they have not worked the checksum out.
    altered = [
        channel.name
        for channel, total in zip(header.channels, sums, strict=True)
        if channel.checksum and (channel.checksum - total) % 65536
    ]
    warnings = [f"checksum differs from the header's: {', '.join(altered)}"] if altered else []
    return Stored(
        samples,
        [channel.name for channel in header.channels],
        [channel.unit for channel in header.channels],
        header.rate,
        warnings + _gain_warnings(header),
    )


def _gains_and_baselines(header: Header, digits: NDArray[Any]) -> tuple[list[float], list[int]]:
    """As the header states them, bar two public sets that store microvolts and say otherwise."""
    gains = [channel.gain or _DEFAULT_GAIN for channel in header.channels]
    georgia_2020 = set(gains) == {4880} and re.fullmatch(r"E\d{5}", header.name)
    # LUDB 1.0.1 gives each lead's range as its gain.
    if georgia_2020 or (is_ludb(header) and _are_ranges(gains, digits)):
        return [1000.0] * len(gains), [0] * len(gains)
    return gains, [channel.baseline for channel in header.channels]


def _are_ranges(gains: list[float], digits: NDArray[Any]) -> bool:
    ranges = digits.max(axis=1).astype(float) - digits.min(axis=1)
    return bool(np.median(np.abs(ranges - gains)) <= 1)


def _gain_warnings(header: Header) -> list[str]:
    if all(channel.gain for channel in header.channels):
        return []
    return [f"not calibrated: the header gives no gain, so WFDB's {_DEFAULT_GAIN:g}/mV is used"]


def _read_with_package(path: Path, header: Header) -> Stored:
    import wfdb

    files = {path.with_name(channel.file) for channel in header.channels}
    for file in files:
        if not file.is_file():
            raise _no_signal_file(file)
    if sum(file.stat().st_size for file in files) > MAX_FILE_BYTES:
        raise RecordError(
            f"its signal files are over the limit of {MAX_FILE_BYTES / 1e6:,.0f} MB",
            cure="Cut the recording into shorter ones.",
        )
    try:
        record = wfdb.rdrecord(str(path.absolute().with_suffix("")))
    except Exception as error:  # The package raises every kind on a damaged file.
        raise RecordError(
            f"is truncated, corrupt or in a format that wfdb cannot read ({error})",
            cure=_FETCH_AGAIN,
        ) from error
    names = [name or f"signal {number}" for number, name in enumerate(record.sig_name, 1)]
    units = [channel.unit for channel in header.channels] or record.units
    return Stored(record.p_signal.T, names, units, header.rate, _gain_warnings(header))


def _no_signal_file(path: Path) -> RecordError:
    return RecordError(f"its signal file {path.name} is missing", cure=_FETCH_AGAIN)
