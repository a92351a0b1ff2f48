"""The analysis of one ECG."""

from dataclasses import dataclass
from typing import Any

from ecgeval.analysis.arrays import known
from ecgeval.analysis.beats import Beats
from ecgeval.analysis.criteria import QUANTITIES
from ecgeval.analysis.finding import Finding
from ecgeval.analysis.measurements import Measured
from ecgeval.analysis.median_beat import MedianBeat
from ecgeval.analysis.rhythm import Rhythm
from ecgeval.analysis.trees import Diagnosis
from ecgeval.analysis.waves.types import Delineation
from ecgeval.support.errors import unknown_name

NOTICE = (
    "For research, not for clinical use. Diagnoses follow the criteria of "
    "ECG-Reasoning-Benchmark, which are simpler than clinical guidelines."
)

_HEADLINE = ("heart_rate_bpm", "pr_ms", "qrs_ms", "qt_ms", "qtc_ms", "axis_deg")


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Waves, measurements, findings and diagnoses. `None` always means "cannot tell".

    Attributes:
        id: The record's name.
        delineation: The waves, agreed between leads and in each lead.
        measured: The arrays behind `beats`, `median_beat` and `rhythm`, and in `doubts` the reason
            for each measurement that is `None`.
        findings: Each criterion's result, with its evidence and margin.
        diagnoses: Each tree's verdict, with its chain of findings.
        warnings: What limits the analysis, after the reader's own warnings.
    """

    id: str
    delineation: Delineation
    measured: Measured
    findings: dict[str, Finding]
    diagnoses: dict[str, Diagnosis]
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        present = [name for name, diagnosis in self.diagnoses.items() if diagnosis.present]
        return f"Analysis(id={self.id!r}, beats={len(self.beats)}, present={present})"

    @property
    def leads(self) -> tuple[str, ...]:
        """The leads of every array: always the standard twelve, then any others."""
        return self.measured.leads

    @property
    def beats(self) -> Beats:
        return self.measured.beats

    @property
    def median_beat(self) -> MedianBeat:
        return self.measured.median_beat

    @property
    def rhythm(self) -> Rhythm:
        return self.measured.rhythm

    @property
    def measurements(self) -> dict[str, float | None]:
        """The record's rate, intervals, axis and key amplitudes, unrounded."""
        return {name: known(value) for name, value in self.measured.values.items()}

    def measure(self, quantity: str, beat: int | None = None) -> float | None:
        """One of `measurements`, for the record or for one row of `beats`."""
        if quantity not in QUANTITIES:
            raise unknown_name("quantity", quantity, QUANTITIES)
        if beat is None:
            return known(self.measured.values[quantity])
        return known(self.measured.per_beat(quantity)[beat])

    def rounded_measurements(self) -> dict[str, float | None]:
        """`measurements` to the digits that mean something: whole numbers, or 0.01 mV."""
        return {
            name: None if value is None else round(value, QUANTITIES[name].decimals or None)
            for name, value in self.measurements.items()
        }

    def summary(self) -> str:
        """The usual measurements on one line."""
        return ", ".join(
            f"{QUANTITIES[name].label} unknown"
            if value is None
            else QUANTITIES[name].describe(value)
            for name, value in self.measurements.items()
            if name in _HEADLINE
        )

    def to_dict(self) -> dict[str, Any]:
        """What `ecgeval analyze --json` prints."""
        return {
            "id": self.id,
            "measurements": self.rounded_measurements(),
            "waves": {
                lead: [
                    {"wave": w.kind, "start_s": round(w.start_s, 3), "end_s": round(w.end_s, 3)}
                    for w in waves
                ]
                for lead, waves in self.delineation.leads.items()
            },
            "findings": {name: finding.present for name, finding in self.findings.items()},
            "diagnoses": {name: each.present for name, each in self.diagnoses.items()},
            "warnings": list(self.warnings),
        }
