"""Telling whether a recording is still the one that earlier work was done on."""

from ecgeval.ecg.value import Ecg
from ecgeval.support.files import digest


def signal_digest(ecg: Ecg) -> str:
    """SHA-256 of the samples, rate and leads. The id does not count, and 500 is 500.0."""
    return digest([digest(ecg.signal.tobytes()), float(ecg.rate), ecg.leads])
