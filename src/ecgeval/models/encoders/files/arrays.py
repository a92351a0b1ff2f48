"""Embeddings in NumPy files: an archive with ids, a matrix with ids beside it, or one a record."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ecgeval.ecg.formats.array_files import numpy_variables
from ecgeval.models.encoders.files.columns import ID_NAMES, VECTOR_NAMES, named, no_ids, plain
from ecgeval.models.encoders.files.table import VectorTable, check_unpacked_size, id_text
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import read_text


def read_npz(path: Path) -> VectorTable:
    """`np.savez(path, ids=..., embeddings=...)`, or one array under each record's id."""
    with _decoding(path):
        arrays = numpy_variables(path)
    names = list(arrays)
    check_unpacked_size(
        path, sum(array.size * max(array.dtype.itemsize, 1) for array in arrays.values())
    )
    ids = named(names, ID_NAMES)
    # An array `features` may hold the names of the columns of an array `X`.
    matrices = [name if len(arrays[name].shape) > 1 else "" for name in names]
    vectors = named(matrices if any(matrices) else names, VECTOR_NAMES)
    if ids is None and vectors is None and "arr_0" not in names:
        with _decoding(path), np.load(path) as archive:
            return VectorTable(names, [_one_vector(archive[name]) for name in names])
    if ids is None:
        raise no_ids(path)
    if vectors is None and len(names) == 2:
        vectors = 1 - ids
    if vectors is None:
        raise EcgevalError(
            "does not show which array holds the embeddings",
            source=path,
            cure="Call it `embeddings`.",
        )
    with _decoding(path), np.load(path) as archive:
        record_ids, matrix = (archive[names[at]] for at in (ids, vectors))
        at = named(names, ["dataset"])
        datasets = None if at is None else archive[names[at]].ravel()
    return _paired(record_ids.ravel(), matrix, path, datasets)


def ids_file(path: Path) -> Path:
    """`NAME.ids.txt` or `NAME.ids.npy`, beside the matrix `NAME.npy`."""
    beside = [f"{path.stem}{mark}ids{end}" for mark in "._" for end in (".txt", ".npy")]
    file = next((path.with_name(name) for name in beside if path.with_name(name).is_file()), None)
    if file is None:
        raise EcgevalError(
            "does not say which record each row belongs to",
            source=path,
            cure=f"Put the ids in {beside[0]}, one on each line.",
        )
    return file


def read_npy(path: Path) -> VectorTable:
    """A matrix, with its ids in a file of their own."""
    if (file := ids_file(path)).suffix == ".npy":
        return _paired(_load(file).ravel(), _load(path), path)
    ids = [line for line in read_text(file).strip("\x1a").split("\n") if line.strip()]
    return _paired(ids[1:] if ids and plain(ids[0]) in ID_NAMES else ids, _load(path), path)


def read_record_files(folder: Path, files: Sequence[Path]) -> VectorTable:
    """A file `ID.npy` for each record."""
    ids = [file.relative_to(folder).with_suffix("").as_posix() for file in files]
    return VectorTable(ids, [_one_vector(_load(file)) for file in files])


def _paired(ids: Any, matrix: NDArray[Any], path: Path, datasets: Any = None) -> VectorTable:
    if matrix.ndim != 2 or len(matrix) != len(ids):
        raise EcgevalError(
            f"holds an array of shape {matrix.shape} for {len(ids):,} ids",
            source=path,
            cure="Give one row for each id.",
        )
    if datasets is not None and len(datasets) == len(ids):
        return VectorTable([*map(id_text, ids)], matrix, [*map(id_text, datasets)])
    return VectorTable([*map(id_text, ids)], matrix)


def _one_vector(array: NDArray[Any]) -> NDArray[Any]:
    return array[0] if array.ndim == 2 and len(array) == 1 else array


def _load(path: Path) -> NDArray[Any]:
    """The array of an npy file. Mapping it first shows whether it is as long as it claims."""
    with _decoding(path):
        return np.array(npy.open_memmap(path, "r"))


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, OverflowError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        cause, cure = "is not a whole NumPy file", "Write it again."
        if "Python objects" in str(error):
            cause = "holds pickled Python objects, which are never loaded"
            cure = "Save plain arrays: np.asarray(ids, dtype=str) and np.stack(vectors)."
        raise EcgevalError(cause, source=path, cure=cure) from error
