"""Which of a dataset's labels a task asks about, and what it calls them."""

from collections import Counter
from collections.abc import Sequence

from ecgeval.benchmarks.images.lexicon import HEADINGS, finding_called, with_wider
from ecgeval.benchmarks.images.subsets import SUBSETS
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.datasets.vocabulary import VOCABULARY, matching_name
from ecgeval.support.errors import EcgevalError

_MOST_CLASSES = 10
# Sources state sinus rhythm for some of the records that have it, so its absence says nothing.
_NOT_ASKED = ("sinus_rhythm", "cd_core")


def labels_to_ask(dataset: Dataset, named: Sequence[str], *, as_classes: bool) -> list[str]:
    """`as_classes`: all are listed in one question, so they must be few, and known together."""
    if named:
        present = [label for label in dataset.label_names if dataset.label(label).any()]
        names = [each for name in named for each in (present if name == "all" else [name])]
        return list(dict.fromkeys(_own_name(dataset, n) for n in dataset.targets(names).names))
    if as_classes and dataset.kind == "ptbxl":
        return list(SUBSETS["ptb-test"].classes.values())
    values = {name: dataset.label(name) for name in dataset.label_names if name not in _NOT_ASKED}
    counts = Counter({name: int(value.sum()) for name, value in values.items() if value.any()})
    wider = {wide for name in counts for wide in with_wider([name]) - {name}}
    labels = [name for name, _ in counts.most_common() if name not in wider]
    if as_classes:
        labels = [name for name in labels if values[name].notna().mean() > 0.5][:_MOST_CLASSES]
    return [name for name in dataset.label_names if name in labels]


def _own_name(dataset: Dataset, name: str) -> str:
    own = matching_name(name, dataset.label_names)
    if own is None and not matching_name(name, VOCABULARY):
        raise EcgevalError(
            f"{name} is not a label that a question can name",
            source=dataset.name,
            cure=f"Choose from: {', '.join(dataset.label_names) or 'a column of 0 and 1'}.",
        )
    if own is None or not dataset.label(own).any():
        raise EcgevalError(
            f"has no record with the label {name}", source=dataset.name, cure="Leave it out."
        )
    return own


def code_of(label: str) -> str:
    return VOCABULARY[label].abbreviation if label in VOCABULARY else label


def findings_of(record: Record) -> tuple[list[str], list[str]]:
    """The findings that a record's labels confirm or rule out, and those that they confirm."""
    settled = {
        finding: is_so
        for label, is_so in record.labels.items()
        if (finding := finding_called(label)) and finding not in HEADINGS
        if is_so or finding not in _NOT_ASKED
    }
    return sorted(settled), sorted(with_wider(f for f in settled if settled[f]) & settled.keys())
