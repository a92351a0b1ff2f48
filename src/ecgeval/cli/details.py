"""What `--all` adds to each benchmark's summary in the terminal."""

from collections.abc import Callable
from pathlib import Path

from ecgeval.cli.output import footnotes, print_score_table, print_table, say
from ecgeval.results.scores import Score, Scores

_BY_EDIT = (
    "pair_accuracy", "pair_order", "sham_stability", "threshold", "sharpness", "slope", "leakage",
)  # fmt: skip
_BY_TARGET = ("auroc", "mae", "r2")
_PREDICTION_TABLES = (
    "auroc auprc f1",
    "sensitivity specificity ppv npv",
    "ppv_at_prevalence npv_at_prevalence",
    "brier calibration_slope calibration_intercept",
    "mae r2 bias",
    "auroc_difference f1_difference mae_difference mcnemar_p kappa",
    "auroc_drop f1_drop mae_drop",
)
_PLAIN, _NUMERIC = {"label", "model", "versus"}, ("mae", "r2", "bias")


def _reasoning(scores: Scores, _: Path) -> None:
    broad = (s for s in scores.scores if "diagnosis" not in s.by and len(s.by) < 2)
    _print([score for score in broad if score.metric != "stage_accuracy_without_gt"])


def _images(scores: Scores, _: Path) -> None:
    """The table leaves out the scores of single labels, and gives each subset's domain."""
    from ecgeval.benchmarks.images.subsets import SUBSETS

    domains: dict[object, str] = {name: str(subset.domain) for name, subset in SUBSETS.items()}
    shown = [
        score.model_copy(update={"by": {"domain": domains[name]} | score.by})
        if (name := score.by.get("subset")) in domains
        else score
        for score in scores.scores
        if "label" not in score.by
    ]
    _print(shown)


def _counterfactual(scores: Scores, _: Path) -> None:
    shown = [
        score
        for score in scores.scores
        if set(score.by) <= {"nuisance"} or (set(score.by) == {"edit"} and score.metric in _BY_EDIT)
    ]
    metrics = list(dict.fromkeys(score.metric for score in shown))
    _print(sorted(shown, key=lambda score: metrics.index(score.metric)))


def _training(scores: Scores, _: Path) -> None:
    _print([score for score in scores.scores if not score.by or score.metric in _BY_TARGET])


def _embeddings(scores: Scores, folder: Path) -> None:
    from ecgeval.benchmarks.embeddings.terminal_tables import tables

    for table in tables(scores, folder):
        say(table.title)
        print_table(table.headings, table.rows)
        say()


def _predictions(scores: Scores, _: Path) -> None:
    for metrics in _PREDICTION_TABLES:
        _print_wide(scores, metrics.split())


def _print(scores: list[Score]) -> None:
    print_score_table(scores)
    say()


def _print_wide(scores: Scores, metrics: list[str]) -> None:
    """A row for each breakdown. Subgroups and shifts are averaged over the labels, if several."""
    own = [score for score in scores.scores if score.metric.removeprefix("macro_") in metrics]
    are_several = len({score.by["label"] for score in own if "label" in score.by}) > 1
    rows: dict[tuple[tuple[str, str | int], ...], dict[str, str]] = {}
    own.sort(key=lambda score: (len(score.by.keys() - _PLAIN), _is_macro(score)))
    shown = [score for score in own if _is_shown(score, are_several)]
    marks, notes = footnotes(shown)
    for score, mark in zip(shown, marks, strict=True):
        interval = "" if score.low is None else f" ({score.low:z.3f} to {score.high:z.3f})"
        row = rows.setdefault(tuple({"label": "macro average", **score.by}.items()), {})
        row[score.metric.removeprefix("macro_")] = f"{score.value:z.3f}{interval}{mark}"
    if rows:
        keys = list(dict.fromkeys(name for key in rows for name, _ in key))
        used = [name for name in metrics if any(name in cells for cells in rows.values())]
        lines = ([*map(dict(key).get, keys), *map(row.get, used)] for key, row in rows.items())
        print_table([*keys, *used], lines)
        for note in [*notes, ""]:
            say(note)


def _is_shown(score: Score, are_several: bool) -> bool:
    if ("shift" in score.by) != score.metric.endswith("_drop"):
        return False
    is_detail = bool(score.by.keys() - _PLAIN) and not score.metric.startswith(_NUMERIC)
    return are_several if _is_macro(score) else not (is_detail and are_several)


def _is_macro(score: Score) -> bool:
    return score.metric.startswith("macro_")


#: By benchmark. Each function takes the scores and the run's folder.
DETAILS: dict[str, Callable[[Scores, Path], None]] = {
    "counterfactual": _counterfactual,
    "embeddings": _embeddings,
    "images": _images,
    "predictions": _predictions,
    "reasoning": _reasoning,
    "training": _training,
}
