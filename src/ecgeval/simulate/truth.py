"""What is known exactly about a simulated ECG."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ecgeval.ecg.value import Ecg


@dataclass(frozen=True)
class TrueWave:
    """One wave, with the same span in every lead. A wave that an edge cuts keeps its whole span.

    Attributes:
        conducted: For a P wave, whether it causes a QRS. Otherwise true.
        premature: Whether it belongs to an early beat.
        ventricular: Whether it belongs to a beat that starts in the ventricles.
        hidden: For a P wave, whether its middle lies within a QRS or a T wave.
    """

    wave: Literal["P", "QRS", "T"]
    start_s: float
    end_s: float
    conducted: bool = True
    premature: bool = False
    ventricular: bool = False
    hidden: bool = False


@dataclass(frozen=True)
class Truth:
    """The facts behind one simulated ECG. None of them comes from the analyser.

    Attributes:
        waves: In order of their start.
        measurements: `heart_rate_bpm`, `atrial_rate_bpm`, `pr_ms`, `qrs_ms`, `qt_ms` and
            `axis_deg`; `None` where the rhythm has no such thing.
        findings: Every finding that is clearly present or clearly absent before noise is added.
            One near its threshold is left out. Those about the QRS, ST and T describe the
            ventricles alone, and flutter waves may hide them.
        diagnoses: Those that the condition was meant to show. The benchmark's simple criteria may
            add others: they call a left bundle branch block an anterior infarction, for one.
    """

    condition: str
    age: int
    sex: Literal["female", "male"]
    waves: tuple[TrueWave, ...]
    measurements: Mapping[str, float | None]
    findings: Mapping[str, bool]
    diagnoses: tuple[str, ...]

    def of(self, wave: str) -> list[TrueWave]:
        """The P waves, QRS complexes or T waves."""
        return [each for each in self.waves if each.wave == wave]


@dataclass(frozen=True)
class Simulation:
    """A simulated recording and the truth about it."""

    ecg: Ecg
    truth: Truth
