"""A labelled cohort of simulated patients, saved as a dataset that every command can read."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ecgeval.datasets.origins import SIMULATED_COMMENT
from ecgeval.ecg.writer import write_wfdb
from ecgeval.simulate.conditions import CONDITIONS, condition_named
from ecgeval.simulate.rhythms import RHYTHMS
from ecgeval.simulate.simulate import simulate_ecg
from ecgeval.simulate.truth import Truth
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath, safe_name, seed_for, write_file
from ecgeval.support.tables import write_table

#: A quarter healthy, a fifth in AF, and at least one share of every other condition.
USUAL_MIX: Mapping[str, float] = dict.fromkeys(CONDITIONS, 1.0) | {
    "normal": 32,
    "atrial_fibrillation": 20,
    "atrial_fibrillation+lateral_ischemia": 2,
    "atrial_fibrillation+complete_right_bundle_branch_block": 2,
    "first_degree_av_block": 5,
    "complete_left_bundle_branch_block": 4,
    "complete_right_bundle_branch_block": 4,
    "left_anterior_fascicular_block": 3,
    "premature_atrial_complex": 3,
    "premature_ventricular_complex": 3,
}

_RETURNING_SHARE = 0.1
# A label applies if the report of the condition has one of these words.
_LABEL_WORDS = {
    "af": ("atrial fibrillation",),
    "flutter": ("atrial flutter",),
    "cd": ("block", "conduction delay"),
    "cd_core": ("first-degree", "bundle branch"),
    "mi": ("infarction",),
    "sttc": ("ischemia", "strain"),
    "hyp": ("hypertrophy",),
    "norm": ("normal ECG",),
    "sinus_arrhythmia": ("sinus arrhythmia",),
}


def write_cohort(
    folder: StrPath,
    *,
    site: str = "university",
    records: int = 200,
    seed: int = 0,
    mix: Mapping[str, float] = USUAL_MIX,
) -> Path:
    """Write simulated ECGs as WFDB records, with a manifest of patients, labels and reports.

    Args:
        folder: Where to write. The records go in its `records` folder.
        site: The recording set-up. Each site has patients of its own.
        records: How many ECGs. About a tenth are a patient's second visit.
        seed: Decides the patients.
        mix: The weight of each condition among the patients.

    Returns:
        The path of `manifest.csv`.
    """
    if records < 1 or not mix or not all(0 < weight < np.inf for weight in mix.values()):
        raise EcgevalError(
            "the cohort would be empty", cure="Ask for 1 record or more, with positive weights."
        )
    rows = []
    for patient, condition, age, visit in itertools.islice(_visits(site, seed, mix), records):
        person = seed_for(seed, patient)
        simulation = simulate_ecg(condition, seed=person, site=site, age=age, visit=visit)
        path = f"records/{patient}-{visit + 1}.hea"
        header = write_wfdb(simulation.ecg, Path(folder, path))
        write_file(header, header.read_bytes() + SIMULATED_COMMENT.encode())
        truth = simulation.truth
        rows.append(
            {
                "path": path,
                "patient_id": patient,
                "labels": ";".join(labels_of(truth)),
                "age": truth.age,
                "sex": truth.sex,
                "report": condition_named(condition).report,
            }
        )
    manifest = Path(folder, "manifest.csv")
    write_table(pd.DataFrame(rows), manifest)
    return manifest


def labels_of(truth: Truth) -> list[str]:
    """The labels that a cardiologist would give, by their names in the label vocabulary."""
    condition = condition_named(truth.condition)
    labels = [name for name in truth.diagnoses if name != "atrial_fibrillation"]
    labels += [
        label
        for label, words in _LABEL_WORDS.items()
        if any(word in condition.report for word in words)
    ]
    rhythm, bpm = RHYTHMS[condition.rhythm or "sinus"], truth.measurements["atrial_rate_bpm"]
    if rhythm.atria == "sinus" and bpm and "sinus_arrhythmia" not in labels:
        speed = "bradycardia" if bpm < 59 else "tachycardia" if bpm > 100 else "rhythm"
        labels.append(f"sinus_{speed}")
    return labels + ["left_axis_deviation"] * truth.findings.get("lad", False)


def _visits(site: str, seed: int, mix: Mapping[str, float]) -> Iterator[tuple[str, str, int, int]]:
    """Patient, condition, age and visit, without end. Even a few patients follow the mix."""
    rng = np.random.default_rng(seed_for(seed, "cohort", site))
    names, shares = list(mix), np.array(list(mix.values())) / sum(mix.values())
    owed = rng.random(len(names)) * shares
    for number in itertools.count(1):
        owed += shares
        chosen = int(owed.argmax())
        owed[chosen] -= 1
        # As in a hospital, the ill are older, which gives a model a shortcut to be caught at.
        age = round(20 + 70 * rng.beta(*((2, 2.6) if names[chosen] == "normal" else (3, 1.9))))
        for visit in range(1 + (rng.random() < _RETURNING_SHARE)):
            yield f"{safe_name(site)}-{number:04}", names[chosen], age, visit
