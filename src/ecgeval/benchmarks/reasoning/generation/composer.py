"""From a path and its grounding questions to a case in the published schema."""

import random

from ecgeval.analysis.analyze import analyser_version
from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.trees import BENCHMARK_TREES, Diagnosis
from ecgeval.benchmarks.reasoning.cases import CRITERION, DECISION, FINDING, OPENING
from ecgeval.benchmarks.reasoning.generation import templates
from ecgeval.benchmarks.reasoning.generation.distractors import DISTRACTORS
from ecgeval.benchmarks.reasoning.generation.evidence import Evidence
from ecgeval.benchmarks.reasoning.generation.grounding import Json, asked
from ecgeval.benchmarks.reasoning.generation.margins import can_be_close
from ecgeval.benchmarks.reasoning.generation.routes import Route, agreement
from ecgeval.benchmarks.reasoning.generation.templates import ANSWERS, NO, NOT_YET, TOO_CLOSE, YES
from ecgeval.datasets.record import Record

FORMAT = 1
LAYOUT = "exam"
BY_BOTH, BY_ANALYSER = "human labels and the analyser", "the analyser alone"
_WRONG_CRITERIA = 4


def conversation(
    end: Diagnosis, groundings: list[list[Json]], rng: random.Random, *, borderline: bool
) -> Json:
    """A case's `data`. With `borderline`, "too close to call" is on offer, right or not."""
    title, close = BENCHMARK_TREES[end.name].title, [TOO_CLOSE] * borderline
    question = templates.OPENING.format(title=title) + templates.OPENING_IF_CLOSE * borderline
    opening = _choice(OPENING, question, [YES, NO, *close], ANSWERS[end.present])
    del opening["answer_idx"]
    decide = templates.DECISION.format(title=title) + templates.DECISION_HINT
    decide += templates.ALL_VOLTAGES * (end.name == "left_ventricular_hypertrophy")
    loops = []
    for place, ((name, answer), grounding) in enumerate(zip(end.chain, groundings, strict=True)):
        criterion = CRITERIA[name]
        template = templates.NEXT_CRITERION if place else templates.FIRST_CRITERION
        which = template.format(title=title)
        criteria = [criterion.phrase, *rng.sample(DISTRACTORS[end.name], _WRONG_CRITERIA)]
        rng.shuffle(criteria)
        is_it, answers = criterion.question, [YES, NO]
        if borderline and can_be_close(criterion):
            is_it, answers = is_it + templates.how_close(criterion), [*answers, TOO_CLOSE]
        verdict = ANSWERS[end.present] if place == len(end.chain) - 1 else NOT_YET
        loops.append(
            {
                CRITERION: _choice(CRITERION, which, criteria, criterion.phrase),
                FINDING: _choice(FINDING, is_it, answers, ANSWERS[answer]),
                "ecg_grounding": grounding,
                DECISION: _choice(DECISION, decide, [YES, NO, NOT_YET, *close], verdict),
            }
        )
    return {OPENING: opening, "reasoning": loops}


def metadata(route: Route, record: Record, ecg_id: str, evidence: Evidence) -> Json:
    """All but the case's `id`. `margin` is that of its closest finding, in close calls."""
    seen = [evidence.findings[name] for name, _ in route.end.chain]
    known = {"subject_id": record.patient_id, "fold": record.fold}
    is_confirmed = agreement(route.end, record.labels) == "agrees"
    return {
        "data_source": record.source,
        "ecg_id": ecg_id,
        "target_dx": route.end.name,
        "dx_label": route.end.present,
        "path_idx": route.number,
        **{key: value for key, value in known.items() if value is not None},
        "format": FORMAT,
        "layout": LAYOUT,
        "path": route.end.path,
        "margin": round(min(each.clearness for each in seen), 2),
        "analyser_version": analyser_version(),
        "labelled_by": BY_BOTH if is_confirmed else BY_ANALYSER,
        "evidence": [each.model_dump(mode="json") for each in seen],
    }


def _choice(kind: str, question: str, options: list[str], answer: str) -> Json:
    return asked(kind, question, options, options.index(answer))
