"""LUDB, whose headers carry the diagnoses."""

import re
from functools import lru_cache
from typing import Any

from ecgeval.datasets.listing import CODE_SEPARATOR
from ecgeval.datasets.public import PublicDataset
from ecgeval.datasets.vocabulary import Labelling
from ecgeval.ecg.formats.wfdb_header import Header
from ecgeval.ecg.formats.wfdb_record import is_ludb

# For each label, a pattern that matches the start of LUDB's statements, in lower case.
# fmt: off
_PATTERNS = {
    "af": "atrial fibrillation", "flutter": "atrial flutter",
    "cd": "i+ degree av|(in)?complete (left|right) bundle|left \\w+ hemiblock|"
    "non-specific intrav",
    "cd_core": "i degree av|complete (left|right) bundle", "mi": "(stemi|scar formation)",
    "sttc": "ischemia|non-specific repolarization",
    "hyp": "(left|right) (atrial (hypertrophy|overload)|ventricular hypertrophy)",
    "first_degree_av_block": "i degree av", "third_degree_av_block": "iii degree av",
    "complete_left_bundle_branch_block": "complete left bundle",
    "complete_right_bundle_branch_block": "complete right bundle",
    "left_anterior_fascicular_block": "left anterior hemiblock",
    "premature_atrial_complex": "atrial extrasystole",
    "premature_ventricular_complex": "ventricular extrasystole",
    "left_ventricular_hypertrophy": "left ventricular hypertrophy",
    "right_ventricular_hypertrophy": "right ventricular hypertrophy",
    "anterior_myocardial_infarction": "(stemi|scar formation): (anterior|septal)",
    "inferior_myocardial_infarction": "(stemi|scar formation): inferior",
    "lateral_myocardial_infarction": "(stemi|scar formation): lateral",
    "anterior_ischemia": "ischemia: (anterior|septal)", "inferior_ischemia": "ischemia: inferior",
    "lateral_ischemia": "ischemia: lateral", "sinus_rhythm": "sinus rhythm",
    "sinus_bradycardia": "sinus bradycardia", "sinus_tachycardia": "sinus tachycardia",
    "sinus_arrhythmia": "sinus arrhythmia|irregular sinus rhythm",
    "nonspecific_st_t_abnormality": "non-specific repolarization",
    "left_axis_deviation": "electric axis of the heart: left axis",
    "left_atrial_enlargement": "left atrial (hypertrophy|overload)",
    "incomplete_right_bundle_branch_block": "incomplete right bundle",
    "paced": "pacemaker presence|.*ventricular pacing|p-synchrony",
}
# fmt: on
_UNDEFINED = "undefined ischemia"
_WALLS = {"anterior": "(anterior|septal)", "inferior": "inferior", "lateral": "lateral"}
_UNCLEAR = {"mi": _UNDEFINED, "sttc": _UNDEFINED} | {
    f"{wall}_{disease}": f"{_UNDEFINED}.*: {pattern}"
    for wall, pattern in _WALLS.items()
    for disease in ("ischemia", "myocardial_infarction")
}


def ludb_fields(header: Header) -> dict[str, Any]:
    """The source, statements and labelling of a record. Each record is another patient's."""
    if not is_ludb(header):
        return {}
    lines = [line.removeprefix("Rhythm:").strip(" .") for line in header.comments[3:]]
    statements = [line.replace(CODE_SEPARATOR, ",") for line in lines if line]
    return {
        "source": "ludb",
        "patient_id": header.name,
        "report": "; ".join(statements) or None,
        "codes": CODE_SEPARATOR.join(statements),
        "labelling": _labelling(frozenset(statements)) if statements else None,
    }


@lru_cache(maxsize=256)
def _labelling(statements: frozenset[str]) -> Labelling:
    def matching(pattern: str) -> set[str]:
        return {statement for statement in statements if re.match(pattern, statement.lower())}

    return Labelling(
        {name: matching(pattern) for name, pattern in _PATTERNS.items()},
        {name: matching(pattern) for name, pattern in _UNCLEAR.items()},
    )


# fmt: off
DATASET = PublicDataset(
    "ludb", "LUDB", "Kalyakulina et al., IEEE Access 8:186181 (2020)", "ludb/1.0.1",
    licence="Open Data Commons Attribution License 1.0", from_header=ludb_fields,
    record_name=r"[1-9]\d{0,2}", is_numbered=True, is_one_per_patient=True)
