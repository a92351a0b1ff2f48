"""What a reader who knows the history but not the ECG should expect, so that it can be undone."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Self

from ecgeval.analysis.trees import Diagnosis
from ecgeval.benchmarks.reasoning.build.balance import Picks
from ecgeval.benchmarks.reasoning.build.bins import Bins, bounds_after
from ecgeval.benchmarks.reasoning.build.evidence import Evidence
from ecgeval.benchmarks.reasoning.build.leads import LeadOdds
from ecgeval.benchmarks.reasoning.build.routes import beginnings
from ecgeval.benchmarks.reasoning.build.steps import leads_step_after, quantities_after
from ecgeval.benchmarks.reasoning.build.survey import Survey


@dataclass
class Odds:
    """By the path so far. Options that depended on the rest of it would give that away."""

    bins: dict[tuple[Diagnosis, str], Bins] = field(default_factory=dict)
    leads: dict[Diagnosis, LeadOdds] = field(default_factory=dict)

    @classmethod
    def of(cls, picks: Picks, found: Survey) -> Self:
        """From the records that were picked, and as many others on their paths as were kept."""
        samples: defaultdict[Diagnosis, list[tuple[str, float]]] = defaultdict(list)
        for route, count in Counter(pick.route for pick in picks).items():
            pile = found.piles[route.name]
            for so_far in beginnings(route.end):
                samples[so_far] += [(each.evidence, count / len(pile)) for each in pile]
        odds = cls()
        for so_far, sample in samples.items():
            odds._learn(so_far, sample)
        return odds

    def _learn(self, so_far: Diagnosis, sample: list[tuple[str, float]]) -> None:
        finding, answer = so_far.chain[-1]
        quantities, asks_leads = (
            quantities_after(finding, answer),
            leads_step_after(finding, answer),
        )
        if answer is None or not (quantities or asks_leads):
            return
        seen = [(Evidence.model_validate_json(text), weight) for text, weight in sample]
        if asks_leads:
            self.leads[so_far] = LeadOdds([(each.leads[finding], weight) for each, weight in seen])
        for name in quantities:
            read = [(each.readings[name], weight) for each, weight in seen if name in each.readings]
            if bins := Bins.fit(name, bounds_after(finding, answer, name), read):
                self.bins[so_far, name] = bins
