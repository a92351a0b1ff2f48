"""An embedding run in brief: its headlines, and whether records group by disease or hospital."""

from collections.abc import Iterator

from ecgeval.benchmarks.embeddings.store import LINEAR_PROBE_TARGETS
from ecgeval.datasets.vocabulary import full_name
from ecgeval.evaluation.summary import Finding, Headline, beats_chance
from ecgeval.results.scores import Score, Scores

_FULL = (("space", "full"),)
PTBXL_TITLES = {"all": "all of PTB-XL's statements", "superclass": "PTB-XL's five superclasses"}


def headlines(scores: Scores) -> Iterator[Headline]:
    """For each model and label, the first probe's scores, and what the records group by."""
    found = {(score.metric, *sorted(score.by.items())): score for score in scores.scores}
    for main in with_metric(
        scores, "f1", "ptbxl_macro_auroc", "multilabel_macro_auroc", "readout_r2"
    ):
        model, label = main.by.get("model"), str(main.by.get("label"))
        seen = (note for note in scores.notes if note.startswith(f"{model} was trained on"))
        findings = [Finding("The model has seen some of these data", note, False) for note in seen]
        if main.metric == "multilabel_macro_auroc":
            yield Headline(main, part=f"all labels at {main.by['dataset']}", findings=findings)
        elif main.metric == "readout_r2":
            if label not in LINEAR_PROBE_TARGETS:  # It is a target that the user asked for.
                yield Headline(main, part=f"{label} at {main.by['dataset']}", findings=findings)
        elif main.metric == "ptbxl_macro_auroc":
            if label in PTBXL_TITLES:
                yield Headline(main, part=PTBXL_TITLES[label], findings=findings)
        elif main.by.keys() == {"model", "label"}:
            auroc, disease, hospital = (
                found.get((metric, *sorted(main.by.items()), *more))
                for metric, more in (("auroc", ()), ("label_knn", _FULL), ("dataset_knn", _FULL))
            )
            findings[:0] = [_on_grouping(disease, hospital)] if disease else []
            others = list(filter(None, (auroc, disease, hospital)))
            yield Headline(main, others, full_name(label), findings)


def _on_grouping(disease: Score, hospital: Score | None) -> Finding:
    """One side wins if it beats chance, and its whole interval lies above the other's."""

    def wins(one: Score, other: Score | None) -> bool:
        ceiling = 0 if other is None else 1 if other.high is None else other.high
        return beats_chance(one) and (one.low or 0) > ceiling

    evidence = f"{disease.value:.0%} of a record's nearest neighbours have its label"
    if hospital is None:
        does = "groups" if wins(disease, None) else "was not shown to group"
        evidence += ". It takes a second dataset to tell whether it groups them by hospital."
        return Finding(f"The model {does} records by disease", evidence, wins(disease, None))
    evidence += f", and {hospital.value:.0%} its hospital. Chance is about 50% for each."
    if wins(disease, hospital):
        return Finding("The model groups records by disease more than by hospital", evidence, True)
    if wins(hospital, disease):
        return Finding("The model groups records by hospital more than by disease", evidence, False)
    return Finding("It is not clear whether the model groups by disease or by hospital", evidence)


def with_metric(scores: Scores, *metrics: str) -> Iterator[Score]:
    return (score for score in scores.scores if score.metric in metrics)
