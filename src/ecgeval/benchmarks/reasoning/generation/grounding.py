"""The grounding questions of one case, none of which an earlier one helps to answer."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from ecgeval.analysis.criteria import CRITERIA, MeasureIt, NameLeads, PointAt, Target
from ecgeval.analysis.trees import BENCHMARK_TREES, Diagnosis
from ecgeval.benchmarks.reasoning.generation import templates
from ecgeval.benchmarks.reasoning.generation.answer_priors import AnswerPriors
from ecgeval.benchmarks.reasoning.generation.bins import is_surplus
from ecgeval.benchmarks.reasoning.generation.evidence import Evidence
from ecgeval.benchmarks.reasoning.generation.routes import prefixes
from ecgeval.benchmarks.reasoning.generation.steps import spare_quantities, steps_after
from ecgeval.benchmarks.reasoning.generation.windows import Windows, draw_windows, window_at

Json: TypeAlias = dict[str, Any]

#: A guesser passes all of a case's grounding at most once in this many tries.
FEWEST_COMBINATIONS = 15
# Two beats, or a beat and the rate, tell where all the beats of a regular rhythm are.
_MOST_CLUES = 2
_RATES = ("heart_rate_bpm", "atrial_rate_bpm", "rr_ms")


def asked(kind: str, question: str, options: Sequence[str], right: int | list[int]) -> Json:
    """A question in the published schema."""
    answer = [options[each] for each in right] if isinstance(right, list) else options[right]
    return {
        "question": question,
        "options": list(options),
        "answer": answer,
        "answer_idx": right,
        "question_type": kind,
    }


@dataclass
class Grounder:
    """Makes one case's grounding questions. `unasked` counts those left out, by reason."""

    evidence: Evidence
    priors: AnswerPriors
    rng: random.Random
    unasked: Counter[str] = field(default_factory=Counter)
    _pointed: list[tuple[Target, Windows]] = field(default_factory=list)
    _rates: int = 0
    _combinations: int = 1

    def loops(self, end: Diagnosis) -> list[list[Json]] | None:
        """The questions of each loop, or `None` if too few can be asked."""
        *before, last = prefixes(end)
        loops = [self._loop(prefix) for prefix in (*before, last)]
        # Spare ones come last, so that their presence says nothing about a finding to come.
        wave = partial(self._wave, "QRS")
        measures = [partial(self._measurement, last, name) for name in spare_quantities(end)]
        for spare in [*[wave] * (not self._pointed), *measures, wave]:
            if self._combinations < FEWEST_COMBINATIONS and (question := spare()):
                loops[-1].append(question)
        return loops if self._combinations >= FEWEST_COMBINATIONS else None

    def _loop(self, prefix: Diagnosis) -> list[Json]:
        steps = steps_after(*prefix.chain[-1])
        # Amounts that add up to the finding's value would reveal each other, so one is asked.
        measures = [step for step in steps if isinstance(step, MeasureIt)]
        measure = self.rng.choice(measures) if measures else None
        questions = []
        for step in steps:
            if isinstance(step, NameLeads):
                questions.append(self._leads(prefix, step))
            elif isinstance(step, PointAt) and self._points_at(prefix, step.target):
                questions.append(self._wave(step.target))
            elif step is measure and measure:
                questions.append(self._measurement(prefix, measure.quantity))
        return [question for question in questions if question]

    def _points_at(self, prefix: Diagnosis, target: Target) -> bool:
        """One wave question shows so much of the rhythm that a second is only a last resort.

        Where the tree has a question about T waves, the wave question is kept for that.
        """
        targets = {CRITERIA[name].target for name in BENCHMARK_TREES[prefix.name].findings()}
        return not self._pointed and (target == "T" or "T" not in targets)

    def _wave(self, target: Target) -> Json | None:
        if len(self._pointed) + self._rates >= _MOST_CLUES:
            return self._skip("earlier answers would show where the beats are")
        earlier = [windows for _, windows in self._pointed]
        drawn = draw_windows(self.evidence.spots[target], self.evidence.stretch, earlier, self.rng)
        if drawn is None:
            return self._skip("there is no room for clearly right and wrong time options")
        self._pointed.append((target, drawn))
        options, right = list(map(window_at, drawn.middles)), drawn.middles.index(drawn.right)
        return self._ask("wave", templates.WINDOWS[target], options, right)

    def _measurement(self, prefix: Diagnosis, quantity: str) -> Json | None:
        if quantity in _RATES and len(self._pointed) >= _MOST_CLUES:
            return self._skip("earlier answers would show where the beats are")
        bins = self.priors.bins.get((prefix, quantity))
        reading = self.evidence.readings.get(quantity)
        lacks_beat = quantity == "premature_qrs_ms" and "premature QRS" not in dict(self._pointed)
        if reading is None or lacks_beat:
            return self._skip("the value cannot be measured")
        if bins is None:
            return self._skip("the path has too few different values to make even bins")
        if (right := bins.holding(reading)) is None:
            return self._skip("the value is near a bin's edge, or differs between beats")
        if is_surplus(bins.shares, right, self.rng):
            return self._skip("its answer would be the commonest")
        self._rates += quantity in _RATES
        return self._ask("measurement", templates.MEASUREMENTS[quantity], bins.options, right)

    def _leads(self, prefix: Diagnosis, step: NameLeads) -> Json | None:
        criterion = CRITERIA[prefix.chain[-1][0]]
        signs, priors = self.evidence.leads[criterion.name], self.priors.leads.get(prefix)
        if priors is None or not any(signs.values()):
            return self._skip("too few leads are clearly right or wrong")
        if (lists := priors.draw(signs, self.rng)) is None:
            return self._skip("its answer would be the commonest")
        options = sorted(map(templates.lead_list, lists))
        if not step.taller:
            self.rng.shuffle(options)
        right = options.index(templates.lead_list(lists[0]))
        question = templates.TALLER if step.taller else templates.leads_question(criterion)
        return self._ask("lead", question, options, right) | {"multiple": False}

    def _ask(self, kind: str, question: str, options: Sequence[str], right: int) -> Json:
        self._combinations *= len(options)
        return asked(f"{kind}_grounding", question, options, [right])

    def _skip(self, reason: str) -> Json | None:
        self.unasked[reason] += 1
        return None
