"""Waves, and the delineation of a record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

WaveKind = Literal["P", "QRS", "T"]


@dataclass(frozen=True, slots=True)
class Wave:
    """One whole wave, in seconds from the record's start."""

    kind: WaveKind
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Delineation:
    """The waves of one record. A wave that the record's edge or a gap cuts is left out.

    Attributes:
        waves: The consensus, one set of boundaries for all leads, in order of onset. Only a
            P wave that falls on another beat's T wave overlaps anything.
        leads: Each lead's own boundaries for those waves. Empty for a flat or missing lead.
        fibrillation: The network's probability that the atria fibrillate or flutter, averaged
            over the record. None when no lead has a signal.
        cut_beats_s: The middle of each QRS complex that was seen but left out for being cut.
    """

    waves: tuple[Wave, ...]
    leads: Mapping[str, tuple[Wave, ...]]
    fibrillation: float | None = None
    cut_beats_s: tuple[float, ...] = ()

    def of_kind(self, kind: WaveKind) -> tuple[Wave, ...]:
        """The consensus waves of one kind."""
        return tuple(wave for wave in self.waves if wave.kind == kind)
