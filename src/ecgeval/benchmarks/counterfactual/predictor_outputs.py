"""Which of a predictor's outputs should rise with each edited quantity, and what they answer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ecgeval.benchmarks.counterfactual.items import Item
from ecgeval.benchmarks.counterfactual.store import Settings, Vector
from ecgeval.datasets.vocabulary import matching_name
from ecgeval.models.predictors.protocol import PredictorBackend
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import some_of

#: For each edit, the labels that should grow likelier with its finding. The largest output counts.
LABELS = {
    "pr": ("first_degree_av_block",),
    "qrs": ("complete_left_bundle_branch_block", "complete_right_bundle_branch_block"),
    "rate": ("sinus_bradycardia",),
    "axis": ("left_axis_deviation",),
    "voltage": ("left_ventricular_hypertrophy",),
    "st": ("st_elevation",),
    "t": ("t_wave_inversion",),
}
# Crossing these edits' thresholds is not enough to make their labels true.
_NOT_DEFINING = ("qrs", "rate", "voltage")
_EVEN_ODDS = 0.5


def edits_for(predictor: PredictorBackend, edits: str | Sequence[str] | None) -> list[str]:
    """The edits to make: those asked for, or else all for which the predictor has a label."""
    asked = [edits] if isinstance(edits, str) else list(edits or ())
    able = [edit for edit in LABELS if _outputs_for(edit, predictor.labels)]
    lacking = [edit for edit in asked if edit in LABELS and edit not in able]
    if wanted := lacking or ([] if able else list(LABELS)):
        raise EcgevalError(
            f"has no output that the {some_of(wanted, 7)} edit should move",
            source=predictor.name,
            cure=f"It needs one of: {', '.join(name for e in wanted for name in LABELS[e])}.",
        )
    return asked or able


def note_thresholds(run: RunFolder, predictor: object) -> None:
    """Keep the predictor's own thresholds, so that the run can be scored without it."""
    own = getattr(predictor, "thresholds", {})
    run.note(thresholds={name: float(value) for name, value in own.items()})


def outcomes(
    run: RunFolder, items: Sequence[Item], vectors: Mapping[str, Vector], settings: Settings
) -> dict[str, dict[str, Any]]:
    """Each item's columns of `items.parquet`."""
    labels: list[str] = settings.model["labels"]
    thresholds: Mapping[str, float] = run.record.info.get("thresholds", {})
    names = {edit: _outputs_for(edit, labels) for edit in settings.edits}
    found = {}
    for item in items:
        vector = vectors[item.signal_id]
        outputs = {name: float(vector[labels.index(name)]) for name in names[item.edit]}
        for name, value in outputs.items():
            if not 0 <= value <= 1 and name not in thresholds:
                raise EcgevalError(
                    f"gave {value:.3g} for {name}, which is not a probability",
                    source=settings.model["name"],
                    cure="For a network that gives logits, add --option activation=sigmoid.",
                )
        answer = any(value > thresholds.get(name, _EVEN_ODDS) for name, value in outputs.items())
        found[item.id] = {"status": "answered", "answer": answer, "read_out": max(outputs.values())}
    return found


def notes(settings: Settings) -> Iterator[str]:
    labels = settings.model["labels"]
    used = (f"{edit}: {' or '.join(_outputs_for(edit, labels))}" for edit in settings.edits)
    yield f"The outputs that answer each edit are {'; '.join(used)}."
    if loose := [edit for edit in settings.edits if edit in _NOT_DEFINING]:
        yield (
            f"For {', '.join(loose)}, the label need not hold once the threshold is crossed, so "
            "judge by pair order and not by pair accuracy."
        )


def _outputs_for(edit: str, labels: Sequence[str]) -> list[str]:
    return [own for name in LABELS[edit] if (own := matching_name(name, labels))]
