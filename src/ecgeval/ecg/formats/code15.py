"""The HDF5 parts of CODE-15%, which hold many recordings each."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.limits import check_shape
from ecgeval.ecg.stored import Stored
from ecgeval.support.errors import RecordError

RATE = 400.0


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


def read_tracing(path: Path, row: int) -> Stored:
    """One recording, without the zeros that pad it at both ends."""
    import h5py

    with h5py.File(path, "r") as file:
        tracings = file["tracings"]
        check_shape(tracings.shape[2], tracings.shape[1], RATE)
        samples = tracings[row]
    recorded = np.flatnonzero(samples.any(axis=1))
    if not recorded.size:
        raise RecordError("holds only zeros", cure="Leave it out.")
    signal = samples[recorded[0] : recorded[-1] + 1].T
    return Stored(signal, STANDARD_LEADS, ["mV"] * len(STANDARD_LEADS), RATE)
