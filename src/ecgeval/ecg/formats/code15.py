"""The HDF5 files of the CODE group: CODE-15%, SaMi-Trop and CODE-test."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.stored import Stored
from ecgeval.support.errors import RecordError

RATE = 400.0
# CODE-15% and SaMi-Trop were made with `--scale 2`, says the README of `ecg-preprocessing`.
STORED_PER_MILLIVOLT = 2

_PADDED_SHAPE = (4096, 12)
_CODE_TEST = "ecg_tracings"
_HALVED = "values halved: the file has CODE-15%'s layout; if it is your own, store a `unit` in it"


def read_exam_ids(path: Path) -> NDArray[np.int64]:
    """The exam in each row of a part."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            ids, shape = file["exam_id"], file["tracings"].shape
            if len(shape) == 3 and shape[2] == len(STANDARD_LEADS) and ids.shape == shape[:1]:
                return np.asarray(ids, np.int64)
    except (OSError, KeyError, ValueError) as error:
        raise RecordError(
            f"is truncated or corrupt ({error})", source=path, cure="Download it again."
        ) from error
    raise RecordError(
        "does not hold one 12-lead tracing for each exam", source=path, cure="Download it again."
    )


def has_code_layout(variables: Mapping[str, Any]) -> bool:
    """Whether an array file holds `tracings` as the CODE group publishes them."""
    shape = getattr(variables.get("tracings"), "shape", ())
    return len(shape) == 3 and shape[1:] == _PADDED_SHAPE


def as_published(
    path: Path,
    variables: Mapping[str, Any],
    stored: Stored,
    samples: NDArray[Any],
    rate: float | None,
    unit: str | None,
) -> Stored:
    """One row, without the zeros that pad it at both ends, and with what its release states."""
    recorded = np.flatnonzero(samples.any(axis=0))
    if not recorded.size:
        raise RecordError("holds only zeros", cure="Leave it out.")
    stored = replace(stored, samples=samples[:, recorded[0] : recorded[-1] + 1])
    if any(stored.units):
        return stored
    millivolts = ["mV"] * len(STANDARD_LEADS)
    if "exam_id" in variables or path.stem == "exams":
        halved = stored.samples / STORED_PER_MILLIVOLT
        notes = [_HALVED] if unit else []
        return Stored(halved, stored.names, millivolts, stored.rate or RATE, warnings=notes)
    if path.stem != _CODE_TEST:
        return stored
    stored = replace(stored, rate=stored.rate or rate or RATE)
    note = "unit assumed: mV, as CODE-test's authors describe it"
    return stored if unit else replace(stored, units=millivolts, warnings=[note])
