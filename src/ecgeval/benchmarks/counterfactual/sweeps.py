"""One record's sweep of edits across each quantity's threshold, and its sham."""

import random
from collections.abc import Sequence

from ecgeval.benchmarks.counterfactual.store import Scale, Sweep, Trial, Version
from ecgeval.edits.attempt import attempt, require_room
from ecgeval.edits.quantities import EDITABLE, EditableQuantity
from ecgeval.edits.source import EditSource, UnsuitableError

# For each edit: how far its steps lie from the threshold, and where it shows best.
_SWEEPS = {
    "pr": ((15, 30, 45), ("II", "V1")),
    "qrs": ((10, 20, 30), ("II", "V1", "V5")),
    "rate": ((5, 10, 15), ("II",)),
    "axis": ((12, 24, 36), ("I", "II", "aVF")),
    "voltage": ((0.4, 0.8, 1.2), ()),
    "st": ((0.04, 0.08, 0.12), ()),
    # The nearest step is already an upright T, since a flat one has no peak to measure.
    "t": ((0.14, 0.22, 0.3), ()),
}
# As shares of the record's largest edit across the threshold: what a sham aims at, and must reach.
_SHAM, _LEAST_SHAM = 1 / 3, 1 / 4


def _scale(quantity: EditableQuantity) -> Scale:
    distances, leads = _SWEEPS[quantity.edit]
    return Scale(
        edit=quantity.edit,
        territory=quantity.territory,
        label=quantity.label,
        unit=quantity.unit,
        finding=quantity.finding,
        question=quantity.criterion.question,
        threshold=quantity.threshold,
        direction=quantity.direction,
        distances=distances,
        leads=leads or quantity.criterion.leads,
    )


SCALES = {name: _scale(quantity) for name, quantity in EDITABLE.items()}


def try_edits(source: EditSource, edits: Sequence[str], seed: int) -> Trial:
    """A sweep for each edit that suits the record. One with territories takes one at random."""
    trial = Trial(values={name: each.measure(source.analysis) for name, each in EDITABLE.items()})
    for edit in edits:
        choices = [quantity for quantity in EDITABLE.values() if quantity.edit == edit]
        random.Random(f"{seed} {edit}").shuffle(choices)
        for quantity in choices:
            try:
                original = _require_suitable(source, quantity)
            except UnsuitableError as error:
                trial.unsuitable[edit] = error.cause.partition(" (")[0]
            else:
                trial.unsuitable.pop(edit, None)
                trial.sweeps.append(_sweep(source, quantity, original))
                break
    return trial


def _require_suitable(source: EditSource, quantity: EditableQuantity) -> float:
    """Decided before any edit is tried, so that a failed edit cannot pass for an unsuitable one."""
    scale = SCALES[quantity.name]
    original = require_room(source, quantity, *map(scale.target, scale.steps))
    is_past = (original - scale.threshold) * scale.direction > 0
    low, high = quantity.limits
    if not low <= original <= high or is_past != quantity.is_present_at(original):
        raise source.unsuitable("its own value is too extreme")
    if source.analysis.findings[quantity.finding].clearness < 1:
        raise source.unsuitable("its own value is too near the threshold to call")
    return original


def _sweep(source: EditSource, quantity: EditableQuantity, original: float) -> Sweep:
    scale = SCALES[quantity.name]
    return Sweep(
        quantity=quantity.name,
        original=original,
        is_present=quantity.is_present_at(original),
        steps={step: _version(source, quantity, scale.target(step)) for step in scale.steps},
        sham=_sham(source, quantity, original),
    )


def _version(source: EditSource, quantity: EditableQuantity, target: float) -> Version:
    made = attempt(source, quantity, target)
    return Version(target=target, aim=made.aim, value=made.value, fault=made.fault)


def _sham(source: EditSource, quantity: EditableQuantity, original: float) -> Version:
    """Towards the threshold if that stays as clear of it as a step does, and otherwise away."""
    scale, is_present = SCALES[quantity.name], quantity.is_present_at(original)
    gap = scale.threshold - original
    largest = abs(gap) + scale.distances[-1]
    step = _SHAM * largest * (1 if gap > 0 else -1)
    has_room = abs(gap) - abs(step) >= scale.distances[0]
    target = original + step if has_room else original - step
    try:
        require_room(source, quantity, target)
    except UnsuitableError:
        return Version(target=target, fault="had no room")
    sham = _version(source, quantity, target)
    if sham.fault is None and sham.value is not None:
        if quantity.is_present_at(sham.value) != is_present:
            sham.fault = "changed its own finding"
        elif abs(sham.value - original) < _LEAST_SHAM * largest:
            sham.fault = "changed too little"
    return sham
