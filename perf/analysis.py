"""A whole 12-lead analysis beside NeuroKit2's wavelet delineation of the same leads."""

import contextlib
import warnings

import neurokit2
from threadpoolctl import threadpool_limits

import ecgeval
from ecgeval.ecg.value import Ecg
from perf.harness import Figure, ludb_sample, side_by_side


def measure() -> list[Figure]:
    ecgs = ludb_sample()
    with threadpool_limits(1):
        theirs, ours = side_by_side(
            lambda: _neurokit(ecgs),
            lambda: [ecgeval.analyze(ecg) for ecg in ecgs],
            rounds=3,
        )
    detail = (
        f"{1000 * ours / len(ecgs):.0f} ms against {1000 * theirs / len(ecgs):.0f} ms a record; "
        f"{len(ecgs)} LUDB records of 10 s at 500 Hz, one core"
    )
    return [Figure("Whole analysis against NeuroKit2's DWT", theirs / ours, detail, at_least=50)]


def _neurokit(ecgs: list[Ecg]) -> None:
    for lead, rate in ((lead, round(ecg.rate)) for ecg in ecgs for lead in ecg.signal):
        # It raises on some leads, which then cost it less than they should.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
            cleaned = neurokit2.ecg_clean(lead, sampling_rate=rate)
            _, peaks = neurokit2.ecg_peaks(cleaned, sampling_rate=rate)
            neurokit2.ecg_delineate(cleaned, peaks, sampling_rate=rate, method="dwt")
