"""The examples that training draws on: LUDB, the simulator and PTB-XL."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ecgeval.analysis.waves.delineate import delineate
from ecgeval.analysis.waves.preparation import KINDS, RATE
from ecgeval.analysis.waves.types import Delineation, Wave
from ecgeval.datasets.open import open_dataset
from ecgeval.datasets.record import Record
from ecgeval.simulate.conditions import CONDITIONS, RHYTHM_CONDITIONS
from ecgeval.simulate.simulate import simulate_ecg
from ecgeval.simulate.sites import SITES
from ecgeval.support.errors import EcgevalError
from training.annotations import annotations
from training.example import QRS, Example, P, T
from training.labels import Marks, labelled, with_unknown
from training.split import Part, ludb_part

# Far from the seeds that tests and the demo use.
_FIRST_SEED = 1_000_000
# The simulator knows when a wave starts, and a cardiologist marks when it starts to show. So its
# examples teach which waves there are, and leave this much around (onset, end) to LUDB.
_SIMULATED_SLACK_S = {P: (0.012, 0.012), QRS: (0.008, 0.008), T: (0.08, 0.024)}

FIBRILLATION_CODES = {"AFIB", "AFLT"}
SINUS_CODES = {"SR", "SBRAD", "STACH", "SARRH"}
_BLOCK_CODES = {"2AVB", "3AVB", "PACE"}
_WIDE_CODES = {"CLBBB", "CRBBB"}


def ludb_records(folder: Path, *parts: Part) -> list[Record]:
    dataset = open_dataset(folder)
    if dataset.kind != "ludb":
        raise EcgevalError("is not LUDB", source=folder, cure="Give the folder that has ludb.csv.")
    return [record for record in dataset if ludb_part(int(record.path.stem)) in parts]


def ludb_marks(record: Record) -> Marks:
    def seconds(time: float | None) -> float:
        return np.nan if time is None else time

    return {
        lead: [Wave(wave.kind, seconds(wave.onset), seconds(wave.offset)) for wave in waves]
        for lead, waves in annotations(record).items()
    }


def ludb_example(record: Record) -> Example:
    fibrillation = any(word in code for code in record.codes for word in ("fibrill", "flutter"))
    return labelled(record.read(), ludb_marks(record), fibrillation=fibrillation)


def simulated_examples(count: int, rng: Generator) -> Iterator[Example]:
    """Every rhythm in turn, half of them with an abnormal beat as well."""
    beats = [name for name in CONDITIONS if name not in RHYTHM_CONDITIONS]
    for number in range(count):
        rhythm = RHYTHM_CONDITIONS[number % len(RHYTHM_CONDITIONS)]
        condition = f"{rhythm}+{rng.choice(beats)}" if rng.random() < 0.5 else rhythm
        site = str(rng.choice(list(SITES)))
        simulation = simulate_ecg(condition, seed=_FIRST_SEED + number, site=site)
        truth = simulation.truth
        waves = [Wave(wave.wave, wave.start_s, wave.end_s) for wave in truth.waves]
        example = labelled(
            simulation.ecg,
            dict.fromkeys(simulation.ecg.leads, waves),
            fibrillation=str(CONDITIONS[rhythm].rhythm).startswith(("fibrillation", "flutter")),
            conducted=False,
        )
        for kind, (before, after) in _SIMULATED_SLACK_S.items():
            own = truth.of(KINDS[kind])
            slack = [(wave.start_s - before, wave.start_s + before) for wave in own]
            slack += [(wave.end_s - after, wave.end_s + after) for wave in own]
            example = with_unknown(example, kind, slack)
        buried = [
            (p.start_s, p.end_s)
            for p in truth.of("P")
            if any(
                p.start_s < qrs.end_s and p.end_s > qrs.start_s + 0.02 for qrs in truth.of("QRS")
            )
        ]
        yield with_unknown(example, P, buried)


def silent_example() -> Example:
    """No heart at all: with the noise that augmentation adds, it teaches not to invent one."""
    return Example(np.zeros((12, 10 * RATE), np.float32), np.empty((0, 4)), np.empty((0, 4)))


def ptbxl_example(record: Record, teacher: Path) -> Example | None:
    """Model-labelled, and trusted only as far as it agrees with the cardiologists' codes."""
    codes = set(record.codes)
    fibrillation = bool(codes & FIBRILLATION_CODES)
    if fibrillation == bool(codes & SINUS_CODES) or (codes & _BLOCK_CODES and not fibrillation):
        return None
    ecg = record.read()
    found = delineate(ecg, weights=teacher)
    widths = [beat.duration_s for beat in found.of_kind("QRS")]
    if len(widths) < 5 or (codes & _WIDE_CODES and np.median(widths) < 0.12):
        return None
    if fibrillation and len(found.of_kind("P")) > 0.7 * len(widths):
        return None  # a P wave to each beat: the code may be from another of the patient's ECGs
    marks = {
        lead: [wave for wave in waves if not (fibrillation and wave.kind == "P")]
        for lead, waves in found.leads.items()
    }
    example = labelled(ecg, marks, fibrillation=fibrillation, conducted=not fibrillation)
    for kind, start_s, end_s in _doubts(found, codes):
        example = with_unknown(example, kind, [(start_s, end_s)])
    return example


def _doubts(found: Delineation, codes: set[str]) -> Iterator[tuple[int, float, float]]:
    """Each gap between two beats that lacks the one T and the one P wave that it should have."""
    beats = found.of_kind("QRS")
    usual_rr = np.median(np.diff([beat.start_s for beat in beats]))
    for before, after in pairwise(beats):
        start_s, end_s = before.end_s, after.start_s
        kinds = [wave.kind for wave in found.waves if before.start_s < wave.start_s < end_s]
        rr = (after.start_s - before.start_s) / usual_rr
        is_ventricular = rr < 0.85 and "PVC" in codes and "PAC" not in codes
        if rr > 1.7:  # a beat may have been missed
            yield from ((kind, start_s, end_s) for kind in (P, QRS, T))
        if kinds.count("T") != 1:
            yield T, start_s, end_s
        if not codes & FIBRILLATION_CODES and kinds.count("P") != (0 if is_ventricular else 1):
            yield P, start_s, end_s
