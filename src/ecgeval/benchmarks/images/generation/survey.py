"""Screening records for a built task: whether each can be drawn, and what it measures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ecgeval.benchmarks.images.generation.ranges import RANGES
from ecgeval.benchmarks.images.lexicon import finding_called
from ecgeval.datasets.pictures import is_picture
from ecgeval.datasets.record import Record
from ecgeval.ecg.identity import signal_digest
from ecgeval.ecg.value import Ecg
from ecgeval.parallel import Workers
from ecgeval.rendering.arrange import arrange
from ecgeval.rendering.encoding import picture_digest
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.photos import read_picture_file
from ecgeval.rendering.render import left_out
from ecgeval.rendering.style import Style
from ecgeval.results.journal import Journal
from ecgeval.results.resumable import JournalStore, resumable_map
from ecgeval.support.errors import Failure
from ecgeval.support.files import digest

# One beat is enough for these labels, and it may lie beyond the end of the picture.
_TRANSIENT = {"premature_atrial_complex", "premature_ventricular_complex", "second_degree_av_block"}


@dataclass(frozen=True)
class Candidate:
    """A record that can be asked about. `sides` says where each sure measurement lies."""

    record: Record
    sha256: str
    sides: dict[str, str]


@dataclass
class Survey:
    candidates: list[Candidate] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)


def survey(
    records: Sequence[Record], style: Style, journal: Journal, workers: Workers, *, measure: bool
) -> Survey:
    """Read each record. Measurements are kept in `journal`, and reused for the same signal."""
    found = Survey()
    outcomes = resumable_map(
        partial(_screen, style, measure),
        records,
        store=JournalStore(journal, keeps=lambda entry: measure and "sha256" in entry),
        is_current=partial(_is_current, style),
        workers=workers,
        label="Reading",
        chunk_size=64,
    )
    for record, outcome in zip(records, outcomes, strict=True):
        if isinstance(outcome, Failure):
            found.failures.append(outcome)
        elif "dropped" in outcome:
            found.dropped[outcome["dropped"]] += 1
        elif outcome["sides"] is None:
            found.dropped["its electrodes are probably reversed"] += 1
        else:
            found.candidates.append(Candidate(record, outcome["sha256"], outcome["sides"]))
    return found


def shown_part(ecg: Ecg, geometry: Geometry) -> Ecg:
    """The part of the ECG that the picture shows. A model that takes signals gets only this."""
    start_s, end_s = geometry.panels[0].start_s, max(panel.end_s for panel in geometry.panels)
    return replace(ecg, signal=ecg.signal[:, round(start_s * ecg.rate) : round(end_s * ecg.rate)])


def _is_current(style: Style, record: Record, saved: dict[str, Any]) -> bool:
    return bool(_screen(style, False, record).get("sha256") == saved["sha256"])


def _screen(style: Style, measure: bool, record: Record) -> dict[str, Any]:
    """The record's journal entry, or under `dropped` why it cannot be asked about."""
    if is_picture(record.path):  # It is asked about as it is, and only on its labels.
        sha256 = picture_digest(read_picture_file(record.path))
        return {"id": record.id, "sha256": sha256, "sides": {}}
    whole = record.read()
    geometry = arrange(whole, style)
    ecg, gaps = shown_part(whole, geometry), left_out(whole, geometry, style)
    if "leads" in gaps:
        return {"dropped": "a lead is missing"}
    if "time" in gaps and _has_transient(name for name, is_so in record.labels.items() if is_so):
        return {"dropped": "its extra or dropped beats may lie outside the picture"}
    sha256 = digest([None, signal_digest(ecg)])
    return {"id": record.id, "sha256": sha256, "sides": _sides(ecg) if measure else {}}


def _has_transient(labels: Iterable[str]) -> bool:
    return not _TRANSIENT.isdisjoint(map(finding_called, labels))


def _sides(ecg: Ecg) -> dict[str, str] | None:
    """Where each sure measurement lies, or `None` if the electrodes are probably reversed."""
    from ecgeval.analysis.analyze import analyze

    if (analysis := analyze(ecg)).measured.reversal:
        return None
    values = analysis.measurements
    return {
        each.quantity: side for each in RANGES if (side := each.sure_side(values[each.quantity]))
    }
