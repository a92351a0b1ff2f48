"""Measuring a set of weights on patients that it was not trained on."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ecgeval.analysis.waves.delineate import delineate
from ecgeval.datasets.open import open_dataset
from ecgeval.results.measures import Measure
from training.scoring import measures
from training.sources import FIBRILLATION_CODES, SINUS_CODES, ludb_marks, ludb_records
from training.split import Part

_IRREGULAR_CODES = {"PAC", "PVC", "BIGU", "TRIGU", "2AVB", "3AVB", "PACE"}


def on_ludb(folder: Path, part: Part, weights: Path, rate: float | None = None) -> list[Measure]:
    """`rate` resamples each record first, to stand for a recording made at that rate."""
    found = {}
    for record in ludb_records(folder, part):
        ecg = record.read()
        ecg = ecg.resampled(rate or ecg.rate)
        found[record.id] = delineate(ecg, weights=weights), ludb_marks(record)
    return list(measures(found))


def ludb_table(results: list[Measure]) -> Iterator[str]:
    """Lines of Markdown. Intervals are 95%, clustered by patient."""
    of_boundaries = [each for each in results if "boundary" in each.by]
    yield f"{len(results[0].items)} patients\n"
    yield "| Boundary | Found | Missed | False | F1, % | Mean error, ms | SD of error, ms |"
    yield "|---|---|---|---|---|---|---|"
    for f1, mean, deviation in zip(*(of_boundaries[at::3] for at in range(3)), strict=True):
        counts = [f"{count:,.0f}" for count in f1.values.sum(axis=0)]
        figures = [_shown(f1, 100, 2), f"{mean.value():+.1f}", _shown(deviation)]
        yield f"| {' | '.join([str(f1.by['boundary']), *counts, *figures])} |"
    yield "\n| A record's | Records | Mean absolute error, ms |\n|---|---|---|"
    for each in results[len(of_boundaries) :]:
        yield f"| {each.by['interval']} | {each.values[:, 1].sum():.0f} | {_shown(each)} |"


def ptbxl_table(folder: Path, folds: list[int], weights: Path) -> Iterator[str]:
    """PTB-XL has no marks, but its rhythm codes say how many P waves a beat should have."""
    groups: dict[str, list[tuple[str, str, Counter[str]]]] = {}
    for record in open_dataset(folder, folds=folds):
        codes = set(record.codes)
        if codes & FIBRILLATION_CODES:
            group = "Fibrillation or flutter"
        elif codes & SINUS_CODES and not codes & _IRREGULAR_CODES:
            group = "Sinus, without ectopics, dropped beats or pacing"
        else:
            continue
        found = delineate(record.read(), weights=weights)
        counts = Counter(records=1, fibrillating=int((found.fibrillation or 0) >= 0.5))
        for before, after in pairwise(found.of_kind("QRS")):
            p_waves = sum(before.start_s < p.start_s < after.start_s for p in found.of_kind("P"))
            counts.update(beats=1, no_p=int(p_waves == 0), one_p=int(p_waves == 1))
        groups.setdefault(group, []).append((record.id, record.patient, counts))
    yield "| Coded rhythm | Records | Beats | No P, % | One P, % | `fibrillation` ≥ 0.5, % |"
    yield "|---|---|---|---|---|---|"
    for group, rows in sorted(groups.items()):
        ids, patients, tallies = zip(*rows, strict=True)
        shares = [
            Measure.rate(part, ids, patients, *([t[key] for t in tallies] for key in (part, whole)))
            for part, whole in (("no_p", "beats"), ("one_p", "beats"), ("fibrillating", "records"))
        ]
        cells = [group, f"{len(rows):,}", f"{sum(each['beats'] for each in tallies):,}"]
        yield f"| {' | '.join(cells + [_shown(share, 100) for share in shares])} |"


def _shown(measure: Measure, scale: float = 1, digits: int = 1) -> str:
    score = measure.score()
    if score is None:
        return "undefined"
    value = f"{scale * score.value:.{digits}f}"
    if score.low is None or score.high is None:
        return value
    return f"{value} ({scale * score.low:.{digits}f}–{scale * score.high:.{digits}f})"
