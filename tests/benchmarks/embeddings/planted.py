"""Tiny hospitals whose signals spell out the truth, and encoders that each read one part of it."""

import csv
import zlib

import numpy as np

import ecgeval
from ecgeval import Ecg

WIDTH = 64
ALL_PARTS = ("shap", "separability", "transfer", "efficiency", "readouts", "ptbxl")
_HOSPITAL, _DISEASE, _PATIENT = range(3)


def write_hospital(
    folder,
    number,
    *,
    patients=60,
    visits=1,
    positives=None,
    copies=False,
    rate=100,
    seconds=1,
    pad=0,
):
    """A manifest. With `copies`, each visit is the same signal under another patient's id."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(number)
    rows = []
    for patient in range(patients):
        is_ill = patient < (patients // 2 if positives is None else positives)
        for visit in range(visits):
            if not (copies and visit):
                signal = random.normal(0, 0.2, (12, round(rate * seconds)))
            signal[:3] = np.array([[number + 1], [is_ill], [patient / 100]])
            name = f"r{patient}_{visit}"
            ecg = Ecg(np.pad(signal, ((0, 0), (pad, pad))), rate, id=name)
            ecgeval.write_wfdb(ecg, folder / name)
            rows.append(
                {
                    "path": f"{name}.hea",
                    "patient_id": name if copies else f"p{patient}",
                    "labels": "af" if is_ill else "norm",
                    "age": 40 + 20 * (patient // 2 % 2),
                    "sex": "FM"[patient % 2],
                }
            )
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder / "manifest.csv"


def run(data, models, out, *parts, **options):
    """A small run with only the optional `parts` that are named."""
    defaults = {"labels": "af", "probes": ["logistic"], "sizes": [60], "map": "none", "jobs": 1}
    skip = [part for part in ALL_PARTS if part not in parts]
    return ecgeval.run_embeddings(data, models, out=out, skip=skip, **defaults | options)


def _read(ecg, lead):
    return round(float(np.median(ecg.signal[lead])), 2)


class Noise:
    """The same random vector for all of a patient's records, which a leaky fold would learn."""

    def __init__(self):
        self.seen = []

    def embed(self, ecgs):
        self.seen += ecgs
        return np.array([self.vector(ecg) for ecg in ecgs])

    def vector(self, ecg):
        who = repr((_read(ecg, _HOSPITAL), _read(ecg, _PATIENT)))
        return np.random.default_rng(zlib.crc32(who.encode())).normal(size=WIDTH)


class Hospital(Noise):
    def vector(self, ecg):
        place = np.random.default_rng(round(_read(ecg, _HOSPITAL))).normal(size=WIDTH)
        return super().vector(ecg) + 2 * place


class Disease(Noise):
    """The disease moves the first eight dimensions."""

    def vector(self, ecg):
        return super().vector(ecg) + 5 * _read(ecg, _DISEASE) * (np.arange(WIDTH) < 8)


class LocalDisease(Noise):
    """The disease moves eight dimensions of each hospital's own."""

    def vector(self, ecg):
        own = np.arange(WIDTH) // 8 == round(_read(ecg, _HOSPITAL))
        return super().vector(ecg) + 5 * (_read(ecg, _DISEASE) - 0.5) * own


class Fragile(Disease):
    """Gives NaN for the first patient."""

    def vector(self, ecg):
        return super().vector(ecg) * (np.nan if _read(ecg, _PATIENT) == 0 else 1)
