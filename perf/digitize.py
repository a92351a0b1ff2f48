"""Digitising a clean page, beside analysing the signal that it shows."""

import cv2
from threadpoolctl import threadpool_limits

import ecgeval
from perf.harness import Figure, ludb_sample, side_by_side


def measure() -> list[Figure]:
    ecgs = ludb_sample()
    pages = [ecgeval.render(ecg).pixels for ecg in ecgs]
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        analysis, tracing = side_by_side(
            lambda: [ecgeval.analyze(ecg) for ecg in ecgs],
            lambda: [ecgeval.digitize(page) for page in pages],
            rounds=3,
        )
    detail = (
        f"{1000 * tracing / len(ecgs):.0f} ms against {1000 * analysis / len(ecgs):.0f} ms "
        f"a record; {len(ecgs)} LUDB records as `3x4+1` pages of 2200 × 1700, both in memory, "
        "one core"
    )
    return [Figure("Digitising a clean page, in analyses", tracing / analysis, detail, at_most=10)]
