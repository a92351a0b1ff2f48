"""The labels that are not among the analyser's diagnoses, but follow from one measurement."""

import math
from typing import NamedTuple

from ecgeval.analysis.result import Analysis

#: The margin of a finding that is a plain yes or no, in units of `Criterion.close`.
PLAIN = 3.0


class MeasuredLabel(NamedTuple):
    """It holds from `low` up to `high`. Sinus rhythm is taken to be a measurable PR interval."""

    quantity: str
    low: float
    high: float
    close: float
    is_sinus: bool = False

    def holds(self, analysis: Analysis) -> bool:
        value = analysis.measure(self.quantity)
        return value is not None and self.low <= value < self.high and self._has_rhythm(analysis)

    def margin(self, analysis: Analysis) -> float:
        """How far inside the range the value lies, in units of `close`."""
        if (value := analysis.measure(self.quantity)) is None:
            return -PLAIN
        margin = min(value - self.low, self.high - value) / self.close
        return margin if self._has_rhythm(analysis) else min(margin, -1)

    def _has_rhythm(self, analysis: Analysis) -> bool:
        return not self.is_sinus or analysis.measure("pr_ms") is not None


MEASURED_LABELS = {
    "sinus_rhythm": MeasuredLabel("heart_rate_bpm", 60, 100, 3, is_sinus=True),
    "sinus_bradycardia": MeasuredLabel("heart_rate_bpm", -math.inf, 60, 3, is_sinus=True),
    "sinus_tachycardia": MeasuredLabel("heart_rate_bpm", 100, math.inf, 3, is_sinus=True),
    "left_axis_deviation": MeasuredLabel("axis_deg", -math.inf, -30, 10),
    "long_qt": MeasuredLabel("qtc_ms", 480, math.inf, 15),
}
#: What a normal ECG needs, beside having no diagnosis.
NORMAL_RHYTHM = MeasuredLabel("heart_rate_bpm", 50, 100, 3, is_sinus=True)
