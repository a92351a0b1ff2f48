"""What the judge of reports and of Arena is told, and which of its verdicts are valid."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

from ecgeval.benchmarks.images.entries import Entry, as_text
from ecgeval.evaluation.extraction.plain import without_thinking
from ecgeval.evaluation.judge import Rubric

#: Each dimension's `score`, from 0 to 10, and its `explanation`.
Verdict: TypeAlias = dict[str, dict[str, Any]]

TOP_SCORE = 10

#: The published dimensions of each kind of subset.
DIMENSIONS = {
    "report": {
        "Diagnosis": "the conditions named, such as conduction faults, ischaemia or hypertrophy",
        "Waveform": "the shapes of P, QRS, ST and T, and the PR and QT intervals",
        "Rhythm": "the rhythm, and how clearly it is stated",
    },
    "dialogue": {
        "Accuracy": "how well its findings and diagnosis agree with the reference",
        "Completeness": "how many of the reference's essential points it makes",
        "Instruction Adherence": "whether it does what each question asks, rightly or wrongly",
    },
}
_TASKS = {
    "report": "Mark an ECG report (`candidate`) against a cardiologist's (`reference`), which may "
    "be in another language. Mark only what the reference speaks of.",
    "dialogue": "Mark a candidate's answers in a conversation about an ECG against an expert's "
    "(`reference`). Give one set of marks for all the turns together.",
}
# The authors' judge often calls the waveform dimension by this name.
_OTHER_KEYS = {"form": "waveform"}


def rubric_for(kind: str) -> Rubric[Verdict]:
    dimensions = DIMENSIONS[kind]
    listed = "\n".join(f"- {name}: {meaning}." for name, meaning in dimensions.items())
    shape = ", ".join(f'"{name}": {{"Explanation": "...", "Score": 0}}' for name in dimensions)
    text = (
        f"{_TASKS[kind]} Give each of these a score from 0 to {TOP_SCORE}:\n{listed}\n\n"
        f"{TOP_SCORE} is entirely right, 5 is partly right, and 0 is wrong or absent. Length earns "
        "nothing, and a loose term is not the right term.\n\n"
        f"Reply with one JSON object and nothing else: {{{shape}}}"
    )
    return Rubric(text, partial(_read_verdict, tuple(dimensions)))


def material_for(kind: str, entry: Entry, replies: Sequence[str]) -> dict[str, Any]:
    """All that the judge sees of an item. As published, a report's judge sees no question."""
    turns = [
        {"question": question, "reference": as_text(gold), "candidate": without_thinking(reply)}
        for question, gold, reply in zip(entry.questions, entry.answers, replies, strict=True)
    ]
    if kind == "dialogue":
        return {"turns": turns}
    return {key: turns[0][key] for key in ("reference", "candidate")}


def _read_verdict(dimensions: Sequence[str], content: dict[str, Any]) -> Verdict:
    given = {_key(name): value for name, value in content.items()}
    verdict = {}
    for name in dimensions:
        value = given.get(_key(name))
        fields = {_key(k): v for k, v in value.items()} if isinstance(value, dict) else {}
        score = fields.get("score", value)
        if isinstance(score, bool) or not isinstance(score, int | float | str):
            raise ValueError(f"{name} has no score")
        if not 0 <= float(str(score)) <= TOP_SCORE:
            raise ValueError(f"{name} is out of range")
        verdict[name] = {"score": float(score), "explanation": str(fields.get("explanation", ""))}
    return verdict


def _key(name: str) -> str:
    bare = re.sub("[^a-z]", "", name.lower())
    return _OTHER_KEYS.get(bare, bare)
