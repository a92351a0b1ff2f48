"""NumPy, MATLAB and HDF5 files: named arrays, among them a signal and perhaps its description."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ecgeval.ecg.leads import standard_name
from ecgeval.ecg.limits import MAX_FILE_BYTES, MAX_LEADS, MAX_VALUES, check_shape
from ecgeval.ecg.stored import ASSUMED_ORDER, Stored, unnamed_leads
from ecgeval.ecg.units import split_unit
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.text import some_of

_SIGNAL = {"signal", "signals", "ecg", "data", "val", "tracings", "psignal", "waveform"}
_RATE = {"fs", "rate", "samplerate", "samplingrate", "samplingfrequency", "sfreq"}
_UNIT = {"unit", "units"}
_LEADS = {"leads", "leadnames", "leadorder", "signame", "channels", "channelnames", "chnames"}
# These may as well hold diagnoses, so they count only if they name a lead.
_PERHAPS_LEADS = {"label", "labels", "columns", "names"}
_FEWEST_LEADS_BESIDE_A_MATRIX = 8
_HDF5_MARK = b"\x89HDF"


def read_numpy(path: Path) -> Stored:
    with _decoding("NumPy"):
        if not zipfile.is_zipfile(path):
            array = np.load(path, mmap_mode="r")
            names = array.dtype.names
            return _stored({name: array[name] for name in names} if names else {"signal": array})
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to over {MAX_FILE_BYTES / 1e6:,.0f} MB")
        with np.load(path) as arrays:
            return _stored(dict(arrays))


def read_matlab(path: Path) -> Stored:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        file.seek(512)  # Version 7.3 is HDF5 behind a header.
        if file.read(len(_HDF5_MARK)) == _HDF5_MARK:
            return read_hdf5(path)
    with _decoding("MATLAB"):
        for _, shape, _ in whosmat(path):
            check_shape(1, max(int(np.prod(shape)), 1))
        return _stored(dict(_flattened(loadmat(path, simplify_cells=True))))


def read_hdf5(path: Path) -> Stored:
    import h5py

    variables: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        variables.update((f"{name}/{key}", item.attrs[key]) for key in item.attrs if _is_fact(key))
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            variables[name] = _matlab_text(item) if _is_fact(name) else item

    with _decoding("HDF5"), h5py.File(path, "r") as file:
        collect("", file)
        file.visititems(collect)
        return _stored(variables)


@contextmanager
def _decoding(format: str) -> Iterator[None]:
    try:
        yield
    except (EcgevalError, PermissionError):
        raise
    except Exception as error:  # These libraries raise every kind on a damaged file.
        reason = "it holds Python objects" if "pickle" in str(error) else error
        raise RecordError(
            f"is truncated, corrupt or not plain {format} arrays ({reason})", cure="Save it again."
        ) from error


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}/")
        elif not name.startswith("__"):
            yield prefix + name, value


def _matlab_text(item: Any) -> Any:
    """MATLAB 7.3 stores text as numbers, and a list of texts as references."""
    kind = item.attrs.get("MATLAB_class")
    if kind == b"cell":
        return [_matlab_text(item.file[reference])[0] for reference in item[()].ravel()]
    return ["".join(map(chr, row)) for row in item[()].T] if kind == b"char" else item


def _key(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.rpartition("/")[2].lower())


def _is_fact(name: str) -> bool:
    return _key(name) in _RATE | _UNIT | _LEADS | _PERHAPS_LEADS


def _stored(variables: Mapping[str, Any]) -> Stored:
    arrays = {
        name: value
        for name, value in variables.items()
        if hasattr(value, "dtype") and value.dtype.kind in "iuf" and value.size > 1
    }
    leads = [name for name in arrays if standard_name(name.rpartition("/")[2])]
    # A saved MATLAB workspace may hold an `I` or a `v1` beside the signal.
    has_matrix = any(_key(name) in _SIGNAL and _is_matrix(array) for name, array in arrays.items())
    is_by_lead = bool(leads) and not any(_is_matrix(arrays[name]) for name in leads)
    if is_by_lead and (len(leads) >= _FEWEST_LEADS_BESIDE_A_MATRIX or not has_matrix):
        if len({arrays[name].size for name in leads}) > 1:
            raise RecordError("its leads differ in length", cure="Save one length for all.")
        check_shape(len(leads), arrays[leads[0]].size)
        samples = np.stack([np.ravel(arrays[name]) for name in leads])
        names = [name.rpartition("/")[2] for name in leads]
    else:
        samples, names = _matrix(arrays), _lead_names(variables)
    warnings = [] if names else [ASSUMED_ORDER]
    names = names or list(unnamed_leads(len(samples)))
    units: list[str | None] = [*_texts(variables, _UNIT)] or [split_unit(n)[1] for n in names]
    units = units * len(samples) if len(units) == 1 else units
    if not len(names) == len(units) == len(samples):
        raise RecordError(
            f"has {len(samples)} channels, {len(names)} lead names and {len(units)} units",
            cure="Give a name for each channel, and one unit or one for each.",
        )
    names = [split_unit(name)[0] for name in names]
    return Stored(samples, names, units, _rate(variables), warnings)


def _is_matrix(array: Any) -> bool:
    return sum(n > 1 for n in array.shape) > 1


def _lead_names(variables: Mapping[str, Any]) -> list[str]:
    if names := _texts(variables, _LEADS):
        return names
    names = _texts(variables, _PERHAPS_LEADS)
    return names if any(standard_name(split_unit(name)[0]) for name in names) else []


def _matrix(arrays: Mapping[str, Any]) -> Any:
    """The one signal among the arrays, as leads × samples."""
    matrices = [name for name, array in arrays.items() if _is_matrix(array)]
    named = [name for name in matrices or arrays if _key(name) in _SIGNAL]
    candidates = named or matrices
    if len(candidates) != 1:
        raise RecordError(
            f"holds several arrays ({some_of(candidates)})" if candidates else "holds no signal",
            cure="Save one array of leads × samples, named `signal`.",
        )
    array = arrays[candidates[0]]
    shape = sorted(n for n in array.shape if n > 1)
    if len(shape) > 2 or (len(shape) == 2 and shape[0] > MAX_LEADS):
        raise RecordError(
            f"holds an array of shape {array.shape}, not one recording of up to {MAX_LEADS} leads",
            cure="Save each recording in a file of its own.",
        )
    if array.size > MAX_VALUES:
        check_shape(1, array.size)
    samples = np.atleast_2d(np.squeeze(np.array(array)))
    return samples.T if len(samples) > samples.shape[1] else samples


def _values(variables: Mapping[str, Any], keys: set[str]) -> list[Any]:
    found = (
        np.ravel(value)
        for name, value in variables.items()
        if _key(name) in keys and np.size(value) <= MAX_LEADS
    )
    return list(next(found, []))


def _texts(variables: Mapping[str, Any], keys: set[str]) -> list[str]:
    values = [
        v.decode(errors="replace") if isinstance(v, bytes) else v for v in _values(variables, keys)
    ]
    texts = [value for value in values if isinstance(value, str)]
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _rate(variables: Mapping[str, Any]) -> float | None:
    rates = {float(value) for value in _values(variables, _RATE)}
    if len(rates) > 1:
        raise RecordError("its leads differ in rate", cure="Save one rate for all.")
    return rates.pop() if rates else None
