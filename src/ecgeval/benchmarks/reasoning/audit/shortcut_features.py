"""Features of an option that might show that it is right: its words, place and geometry."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ecgeval.benchmarks.reasoning.audit.blind_questions import BlindQuestion
from ecgeval.evaluation.extraction.ranges import Range, range_of

_CYCLES_S = np.arange(0.4, 1.6, 0.004)
_NOT_A_LEAD = re.compile(r"^Leads? | and(?= )")
_NO_GEOMETRY = [math.nan] * 14


def groups(question: BlindQuestion) -> Iterator[list[Hashable]]:
    """For each option, the groups that it is in. How often those were right is learnt."""
    count, context = len(question.options), question.context
    widths = [_width(range_of(option)) for option in question.options]
    for place, (option, width) in enumerate(zip(question.options, widths, strict=True)):
        yield [
            (context, option),
            (context, question.last, option),
            (context, question.options, option),
            (context, count, place),
            (context, width),
            (context, sum(other < width for other in widths)),
            (question.text, option),
            (question.text, width),
            (question.text, count, place),
            (question.text, round(_middle(range_of(option)), 0)),
        ]


def numbers(question: BlindQuestion) -> Iterator[list[float]]:
    """For each option, measures that compare it with the others and with the history."""
    ranges = list(filter(None, map(range_of, question.options)))
    lengths = list(map(len, question.options))
    named = set(re.findall(r"\w+", question.named))
    worded = [re.findall(r"\w+", _NOT_A_LEAD.sub("", option)) for option in question.options]
    # A list of leads that is most like the others might be the one that they were made from.
    unlike = [sum(len({*words} ^ {*other}) for other in worded) for words in worded]
    are_ranges = len(ranges) == len(lengths)
    geometry = list(_geometry(ranges, question)) if are_ranges else [_NO_GEOMETRY] * len(lengths)
    for place, words in enumerate(worded):
        yield [
            place,
            len(lengths),
            lengths[place] - sum(lengths) / len(lengths),
            sum(word in named for word in words) / max(len(words), 1),
            sum(word in named for word in words),
            unlike[place] - min(unlike),
            *geometry[place],
        ]


def _width(found: Range | None) -> float:
    return round(found.high - found.low, 2) if found else 0


def _middle(found: Range | None) -> float:
    ends = [end for end in (found.low, found.high) if math.isfinite(end)] if found else [0]
    return sum(ends) / len(ends)


def _geometry(ranges: Sequence[Range], question: BlindQuestion) -> Iterator[list[float]]:
    widths, middles = [min(_width(each), 1e3) for each in ranges], list(map(_middle, ranges))
    earlier, wrong = list(map(_middle, question.spans)), list(map(_middle, question.passed_over))
    shown_s = _width(question.spans[-1]) if earlier else math.nan
    for own, width, middle in zip(ranges, widths, middles, strict=True):
        gaps = [middle - other for other in middles]
        yield [
            width,
            width - min(widths),
            width - max(widths),
            middle,
            middle - sum(middles) / len(middles),
            min((gap for gap in gaps if gap > 0), default=math.nan),
            min((-gap for gap in gaps if gap < 0), default=math.nan),
            sum(each.low < own.high and own.low < each.high for each in ranges),
            min((middle - each for each in earlier), key=abs, default=math.nan),
            min((middle - each for each in wrong), key=abs, default=math.nan),
            _regularity([*earlier, middle]) if len(earlier) > 1 else math.nan,
            width * own.scale - shown_s,
            # How far the span that was shown, taken as a duration, lies inside the range.
            min(shown_s - own.low * own.scale, 1),
            min(own.high * own.scale - shown_s, 1),
        ]


def _regularity(times: Sequence[float]) -> float:
    """1 if the times could all be the same point of the beats of a regular rhythm."""
    return float(np.abs(sum(map(_phases, times))).max()) / len(times)


@lru_cache(maxsize=4096)
def _phases(time_s: float) -> NDArray[np.complex128]:
    return np.exp(2j * np.pi * time_s / _CYCLES_S)
