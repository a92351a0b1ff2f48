"""A finding in one ECG, with its evidence and its distance from the threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from ecgeval.analysis.criteria import CRITERIA, Criterion

#: Start and end, in seconds.
Span: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Finding:
    """What one criterion gave.

    Attributes:
        present: `None` is "cannot tell", and `reason` then says why.
        reason: What was seen, in words.
        value: The deciding number, in `criterion.unit`. Where two leads must show the finding, it
            is that of the second best lead.
        margin: How far `value` is from the threshold: positive if present, negative if absent.
        leads: The leads that show it.
        lead_margins: The margin of each candidate lead that could be measured.
        span: The wave or interval to point at, whether the finding is present or not.
        beat: The row of `Analysis.beats` that `span` belongs to.
    """

    name: str
    present: bool | None
    reason: str
    value: float | None = None
    margin: float | None = None
    leads: tuple[str, ...] = ()
    lead_margins: Mapping[str, float] = field(default_factory=dict)
    span: Span | None = None
    beat: int | None = None

    @property
    def criterion(self) -> Criterion:
        return CRITERIA[self.name]

    @property
    def threshold(self) -> float:
        return self.criterion.threshold

    @property
    def clearness(self) -> float:
        """The margin in units of `criterion.close`, without its sign. Below 1 is a close call."""
        return 0.0 if self.margin is None else abs(self.margin) / self.criterion.close
