"""Answer priors given the dialogue history, used to balance the generated questions."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.trees import Diagnosis
from ecgeval.benchmarks.reasoning.generation.balance import Picks
from ecgeval.benchmarks.reasoning.generation.bins import Bins, bounds_after
from ecgeval.benchmarks.reasoning.generation.evidence import Evidence
from ecgeval.benchmarks.reasoning.generation.leads import OPTIONS, LeadPriors, made_up_signs
from ecgeval.benchmarks.reasoning.generation.routes import prefixes
from ecgeval.benchmarks.reasoning.generation.steps import (
    leads_step_after,
    quantities_after,
    spare_quantities,
)
from ecgeval.benchmarks.reasoning.generation.survey import Survey

# Records get random weights, as in a bootstrap. Bins that were filled more evenly than chance would
# be a shortcut too: the answer that had been right least often would be the likeliest next.
_EVENNESS = 1.5
# An exam this small has one or two records with each history, so made-up ones are added.
_SMALL_EXAM, _MADE_UP_RECORDS = 100, 40


@dataclass
class AnswerPriors:
    """Keyed by a prefix of the path, as options that depended on the rest would reveal it."""

    cases: int = 0
    bins: dict[tuple[Diagnosis, str], Bins] = field(default_factory=dict)
    leads: dict[Diagnosis, LeadPriors] = field(default_factory=dict)

    @classmethod
    def of(cls, picks: Picks, survey: Survey) -> Self:
        """From the records that were picked, and as many others on their paths as were kept."""
        samples: defaultdict[Diagnosis, list[tuple[str, float]]] = defaultdict(list)
        rng = random.Random(survey.config.seed)
        for route, count in Counter(pick.route for pick in picks).items():
            candidates = survey.candidates[route.name]
            for prefix in prefixes(route.end):
                samples[prefix] += [
                    (each.evidence, count / len(candidates) * rng.gammavariate(_EVENNESS, 1))
                    for each in candidates
                ]
        priors = cls(len(picks))
        ends = {(pick.route.end.name, pick.route.end.chain) for pick in picks}
        for prefix, sample in samples.items():
            is_end = (prefix.name, prefix.chain) in ends
            priors._learn(prefix, sample, rng, is_end=is_end)
        return priors

    def _learn(
        self,
        prefix: Diagnosis,
        sample: list[tuple[str, float]],
        rng: random.Random,
        *,
        is_end: bool,
    ) -> None:
        finding, answer = prefix.chain[-1]
        quantities = quantities_after(finding, answer) + spare_quantities(prefix) * is_end
        asks_leads = leads_step_after(finding, answer)
        if not (quantities or asks_leads):
            return
        seen = [(Evidence.model_validate_json(text), weight) for text, weight in sample]
        if asks_leads:
            signs = [(each.leads[finding], weight) for each, weight in seen]
            if self.cases < _SMALL_EXAM:
                signs += [
                    (made_up_signs(CRITERIA[finding], asks_leads, rng), 1.0)
                    for _ in range(_MADE_UP_RECORDS)
                ]
            options = len(asks_leads.taller) or OPTIONS
            self.leads[prefix] = LeadPriors(signs, options, rng.getrandbits(32))
        for name in quantities:
            read = [(each.readings[name], weight) for each, weight in seen if name in each.readings]
            if bins := Bins.fit(name, bounds_after(finding, answer, name), read):
                self.bins[prefix, name] = bins
