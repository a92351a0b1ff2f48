"""From a user's `DATA` to a `Dataset`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.folder import list_files, list_folder
from ecgeval.datasets.listing import Listing, joined
from ecgeval.ecg.reading import check_description, main_file
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath

Data: TypeAlias = StrPath | Sequence[StrPath] | Dataset


def open_dataset(
    data: Data,
    *,
    rate: float | None = None,
    unit: str | None = None,
    folds: Iterable[int] | None = None,
) -> Dataset:
    """List the ECGs in `data`, without reading their signals."""
    if isinstance(data, Dataset):
        dataset = data
    else:
        check_description(rate, unit)
        given = [data] if isinstance(data, str | os.PathLike) else data
        paths = [Path(os.path.abspath(path)) for path in given]  # noqa: PTH100
        listing = joined([_list(path) for path in paths])
        if listing.rows.empty:
            raise EcgevalError("holds no ECG", source=paths[0], cure="Check the path.")
        dataset = Dataset(paths[0].name, listing)
    folds = list(folds or ())
    return dataset.in_folds(folds) if folds else dataset


def _list(path: Path) -> Listing:
    if path.is_dir():
        return list_folder(path)
    file = main_file(path)
    if not file.exists():
        raise EcgevalError("does not exist", source=path, cure="Check the path.")
    return list_files([file])
