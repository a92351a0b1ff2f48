"""Reading one ECG from any kind of file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ecgeval.ecg.formats import arrays, vendor
from ecgeval.ecg.formats.edf import read_edf
from ecgeval.ecg.formats.sheets import GZIP_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES
from ecgeval.ecg.formats.table import count_table_rows, read_table
from ecgeval.ecg.formats.wfdb_header import read_header
from ecgeval.ecg.formats.wfdb_record import read_wfdb
from ecgeval.ecg.limits import check_file, check_rate
from ecgeval.ecg.stored import Stored
from ecgeval.ecg.units import millivolts_in
from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import StrPath

TABLE_SUFFIXES = (*TEXT_SUFFIXES, *GZIP_SUFFIXES, *WORKBOOK_SUFFIXES)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif")
READERS: dict[str, Callable[[Path], Stored]] = {
    ".hea": read_wfdb,
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    **dict.fromkeys(arrays.SUFFIXES, arrays.read_arrays),
    **dict.fromkeys(vendor.SUFFIXES, vendor.read_vendor),
    ".edf": read_edf,
}


def read(path: StrPath, *, rate: float | None = None, unit: str | None = None) -> Ecg:
    """Read one ECG, in millivolts, with its leads in standard spelling and order.

    Args:
        path: A WFDB record (by its stem or any of its files); a CSV, TSV, NumPy, MATLAB or HDF5
            file; or, with the `formats` extra, a MUSE, Sierra, aECG, DICOM, SCP or EDF file.
        rate: The sampling rate in Hz, for a file that does not state it.
        unit: `mV`, `uV` or `V`, for a file that does not state it.

    Returns:
        The recording. Its `warnings` hold what the quality checks found.

    Raises:
        EcgevalError: The file cannot be read, or its rate or unit cannot be known.

    Example:
        >>> import ecgeval
        >>> header = ecgeval.write_wfdb(ecgeval.Ecg([[0.1, 0.5]], 500, ("II",)), "ecgs/short")
        >>> ecgeval.read(header).leads
        ('II',)
    """
    check_description(rate, unit)
    try:
        file = main_file(path)
        return _read_stored(file, None, rate, unit).to_ecg(record_id(file), rate=rate, unit=unit)
    except (EcgevalError, OSError):
        with blaming(path):  # Entered only now, since it costs a thirtieth of a read.
            raise


def read_file(
    file: Path, id: str, *, rate: float | None, unit: str | None, row: int | None = None
) -> Ecg:
    """As `read`, for a file that `main_file` has found.

    `row` counts from 0 in a file of many recordings (see `count_records`). Only that row is read.
    """
    with blaming(file if row is None else f"{file} (record {id})"):
        return _read_stored(file, row, rate, unit).to_ecg(id, rate=rate, unit=unit)


def count_records(file: Path) -> int:
    """How many recordings a file holds, without reading their samples.

    It is 1 for all but a NumPy or HDF5 array of records × leads × samples, or of records ×
    samples × leads, and a Withings export. Raises `RecordError` if such a file is damaged or
    holds no signal.
    """
    suffix = extension(file.name)
    with blaming(file):
        if suffix == ".csv":
            return count_table_rows(file)
        return arrays.count_rows(file) if suffix in arrays.STACK_SUFFIXES else 1


def extension(name: str) -> str:
    """A file name's extension in small letters, as `READERS` spells it: `.hea`, `.csv.gz`."""
    lower = name.lower()
    if lower.endswith(GZIP_SUFFIXES):
        return lower[lower.rindex(".", 0, -len(".gz")) :]
    dot = lower.rfind(".")
    return lower[dot:] if 0 < dot < len(lower) - 1 else ""


def record_id(file: Path) -> str:
    """A file's name without its extension. A DICOM file may have dots and no extension."""
    suffix = extension(file.name)
    return (
        file.name[: -len(suffix)] if suffix in READERS or suffix in PICTURE_SUFFIXES else file.name
    )


def main_file(given: StrPath) -> Path:
    """The file to read for a path: a WFDB record's header, and otherwise the path itself."""
    # A bare stem is the usual case, and a `Path` costs a twentieth of the whole read.
    text = os.fspath(given)
    if "." not in text.rpartition(os.sep)[2] and os.path.isfile(f"{text}.hea"):  # noqa: PTH113
        return Path(f"{text}.hea")
    path = Path(given)
    suffix = extension(path.name)
    if not path.name or suffix in PICTURE_SUFFIXES or (suffix in READERS and suffix != ".mat"):
        return path
    text = str(path)
    bare = text.removesuffix(path.suffix)
    stems = [bare] if not suffix or path.is_file() else [text, bare]
    headers = (stem + ending for stem in stems for ending in (".hea", ".HEA"))
    if found := next(filter(os.path.isfile, headers), None):
        return Path(found)
    others = sorted(path.parent.glob("*.hea")) if suffix == ".dat" else []
    return next((header for header in others if _names(header, path.name)), path)


def check_description(rate: float | None, unit: str | None) -> None:
    """Refuse a `--rate` or `--unit` that no file could have."""
    if unit is not None:
        millivolts_in(unit)
    if rate is not None:
        check_rate(rate)


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """Turn whatever stops one record from being read into a `RecordError` that names it."""
    try:
        yield
    except EcgevalError as error:
        raise RecordError(error.cause, source=path, cure=error.cure) from error
    except OSError as error:
        raise RecordError(
            f"cannot be read ({error.strerror or error})", source=path, cure="Check the path."
        ) from error


def _read_stored(file: Path, row: int | None, rate: float | None, unit: str | None) -> Stored:
    suffix = extension(file.name)
    if suffix in arrays.SUFFIXES:
        return arrays.read_arrays(file, row, rate=rate, unit=unit)
    if suffix in TABLE_SUFFIXES:
        return read_table(file, row)
    if row:
        raise RecordError(f"holds one recording, and no row {row}", cure="Check the row.")
    check_file(file)
    if suffix in READERS:
        return READERS[suffix](file)
    if vendor.is_dicom(file):
        return vendor.read_vendor(file)
    if suffix in PICTURE_SUFFIXES:
        raise RecordError("is a picture, not a signal", cure="Trace it with ecgeval.digitize.")
    if suffix == ".dat":
        raise RecordError("has no WFDB header", cure=f"Put {file.stem}.hea beside it.")
    raise RecordError(
        "is not a kind of ECG file that can be read",
        cure=f"Give a file that ends in one of: {' '.join(READERS)}",
    )


def _names(header: Path, signal_file: str) -> bool:
    try:
        return any(channel.file == signal_file for channel in read_header(header).channels)
    except (RecordError, OSError):
        return False
