"""Which range does a measurement fall into?"""

from ecgeval.analysis.arrays import known
from ecgeval.analysis.criteria import QUANTITIES, MeasureIt
from ecgeval.analysis.result import Analysis
from ecgeval.baselines.rules.dialogue import Context
from ecgeval.baselines.rules.position import Position, span_in
from ecgeval.ecg.leads import standard_name
from ecgeval.evaluation.extraction.ranges import Range, range_of

_OF_THE_RECORD = ("heart_rate_bpm", "atrial_rate_bpm")
# The authors' QRS spans nearly all leads and ours the median lead. Measured on PTB-XL folds 1 to 8.
_PUBLISHED_QRS_IS_LONGER_MS = 8


def answer(dialogue: Context) -> str | None:
    options, position = dialogue.question.options, dialogue.position
    bins = {option: found for option in options if (found := range_of(option))}
    if not bins or position is None:
        return None
    quantity, analysis = _quantity_asked(dialogue, position), dialogue.analysis
    value = _measure(quantity, analysis, position) if quantity and analysis else None
    return options[len(options) // 2] if value is None else nearest_bin(value, bins)


def nearest_bin(value: float, bins: dict[str, Range]) -> str:
    """The option whose range holds the value, or else comes nearest to it."""

    def distance(option: str) -> float:
        low, high = bins[option].low, bins[option].high
        # Axes go round, so that 181 degrees is next to -179.
        turns = (0, -360, 360) if bins[option].dimension == "angle" else (0,)
        return min(max(low - value - turn, value + turn - high, 0) for turn in turns)

    return min(bins, key=distance)


def _quantity_asked(dialogue: Context, position: Position) -> str | None:
    """The one that the question names in our words, or else the finding's next one."""
    if not position.is_published:
        named = [each for each in QUANTITIES.values() if each.label in dialogue.question.text]
        if named:
            return max(named, key=lambda each: len(each.label)).name
    steps = position.settled.grounding(position.present) if position.settled else ()
    quantities = [step.quantity for step in steps if isinstance(step, MeasureIt)]
    done = sum(bool(range_of(each.answer)) and not span_in(each.answer) for each in position.since)
    return quantities[done] if done < len(quantities) else None


def _measure(quantity: str, analysis: Analysis, position: Position) -> float | None:
    """On the beat that the history shows, or failing that, for the whole record."""
    if quantity in _OF_THE_RECORD or position.span is None or len(analysis.beats) == 0:
        return analysis.measure(quantity)
    start_s, end_s = position.span
    beats = analysis.beats
    if quantity == "pr_ms":
        beat = min(int(beats.qrs[:, 1].searchsorted(end_s)), len(beats) - 1)
    else:
        beat = beats.nearest((start_s + end_s) / 2)
    ours = analysis.measure(quantity, beat)
    if quantity == "r_v5v6_mv" and (lead := _lead_named(position)):
        ours = known(beats.shapes.up_mv[beat, analysis.leads.index(lead)])
    whole = analysis.measure(quantity)
    if position.is_published and quantity == "pr_ms":
        # The shown start of P is rounded to 10 ms, so it is blended with our own interval.
        shown_ms = 1000 * float(beats.qrs[beat, 0] - start_s)
        return (shown_ms + (whole or shown_ms)) / 2
    if position.is_published and quantity.endswith("qrs_ms"):
        # The shown width falls on the edge between two bins; our own says on which side.
        shown_ms = 1000 * (end_s - start_s)
        return shown_ms + (1 if beats.qrs_ms[beat] + _PUBLISHED_QRS_IS_LONGER_MS > shown_ms else -1)
    return whole if ours is None else ours


def _lead_named(position: Position) -> str | None:
    answers = (each.answer.lower().removeprefix("lead ") for each in position.since)
    return next(filter(None, map(standard_name, answers)), None)
