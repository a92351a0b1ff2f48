"""From the table of items to the scores, counts and notes, for any kind of model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from ecgeval.benchmarks.counterfactual import metrics, store
from ecgeval.benchmarks.counterfactual.items import Item
from ecgeval.benchmarks.counterfactual.store import CounterfactualInfo, RecordEdits, Scale, Settings
from ecgeval.results.measures import Measure, scores_of, wilson
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Score
from ecgeval.support.errors import Failure
from ecgeval.support.text import counted

_OF_THE_FIT = ("threshold", "sharpness")


def measures(run: RunFolder) -> list[Measure]:
    """The measures behind a run's scores, for pairing with another run's."""
    # Two runs may give one id to two ECGs, so here a record is named with its signal.
    names = {id: f"{id}@{plan.sha256}" for id, plan in store.read_plans(run).items()}
    items, fitted = store.read_items(run), store.read_fitted(run)
    for table in (items, fitted):
        if table is not None:
            table["record"] = table["record"].map(names)
    settings = store.read_settings(run)
    # Where no answer breaks the pattern, a paired interval of the fit would have no width.
    return [
        each
        for each in metrics.all_measures(items, fitted, settings)
        if each.metric not in _OF_THE_FIT or _overlap(*_noes_and_yeses(items, str(each.by["edit"])))
    ]


def rows_of(items: Sequence[Item], outcomes: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Each item with its outcome. One that has none is an edit that was dropped."""
    return [asdict(i) | outcomes.get(i.id, {"status": "dropped", "cause": i.fault}) for i in items]


def unread(plans: Sequence[RecordEdits], info: CounterfactualInfo) -> list[Failure]:
    """The records that are missing or could not be read."""
    return [*info.missing, *(Failure(plan.record, plan.error) for plan in plans if plan.error)]


def table_of(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    read_outs = [name for name in table.columns if name.startswith(store.read_out_column(""))]
    return table.reindex(columns=[*store.ITEM_COLUMNS, *read_outs]).astype(store.ITEM_COLUMNS)


def scores(table: pd.DataFrame, fitted: pd.DataFrame | None, settings: Settings) -> list[Score]:
    found = metrics.all_measures(table, fitted, settings)
    found += [metrics.verified(table, {})]
    found += [metrics.verified(table[table["edit"] == e], {"edit": e}) for e in settings.edits]
    return [
        _allowing_for_separation(each, table, settings.scale_of(str(each.by["edit"])))
        if each.metric in _OF_THE_FIT
        else each
        for each in scores_of(found)
    ]


def _allowing_for_separation(fitted: Score, table: pd.DataFrame, scale: Scale) -> Score:
    """Where no answer breaks the pattern, the fit is degenerate and its variance is zero."""
    noes, yeses = _noes_and_yeses(table, scale.edit)
    if _overlap(noes, yeses):
        return fitted
    unseen = wilson(0, len({*noes["patient"], *yeses["patient"]}))[1]
    if noes.empty or yeses.empty:
        low, high = -unseen, unseen
    elif fitted.metric == "threshold":
        low, high = sorted([scale.target(noes["rung"].max()), scale.target(yeses["rung"].min())])
    else:
        low, high = 1 - 2 * unseen, 1
    bounds = {"low": min(low, fitted.value), "high": max(high, fitted.value)}
    return fitted.model_copy(update=bounds)


def _noes_and_yeses(table: pd.DataFrame, edit: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    steps = table[(table["edit"] == edit) & (table["role"] == "rung")].dropna(subset="answer")
    said_yes = steps["answer"].to_numpy(bool)
    return steps[~said_yes], steps[said_yes]


def _overlap(noes: pd.DataFrame, yeses: pd.DataFrame) -> bool:
    """Whether some no lies as high on the sweep as some yes."""
    return not (noes.empty or yeses.empty) and bool(noes["rung"].max() >= yeses["rung"].min())


def counts(
    table: pd.DataFrame, plans: Sequence[RecordEdits], info: CounterfactualInfo
) -> dict[str, int]:
    """`failed` counts the records that could not be read, and not yet the items that failed."""
    status = Counter(table["status"])
    counts = {
        "items": status["answered"] + status["unparsed"],
        "missing": len(info.missing),
        "failed": sum(plan.error is not None for plan in plans),
        "unparsed": status["unparsed"],
        "records": sum(plan.edited for plan in plans),
        "ladders": sum(len(plan.sweeps) for plan in plans),
        "unsuitable": sum(len(plan.unsuitable) for plan in plans),
        "edits_attempted": int(table["role"].isin(["rung", "sham"]).sum()),
        "edits_dropped": status["dropped"],
    }
    return counts if all(plan.edited for plan in plans) else counts | {"fitted_on": len(plans)}


def notes(
    table: pd.DataFrame, plans: Sequence[RecordEdits], scores: Sequence[Score], run: RunFolder
) -> Iterator[str]:
    settings, total = store.read_settings(run), store.read_info(run).records_in_dataset
    scored = {(score.metric, score.by.get("edit")) for score in scores}
    paired = [edit for edit in settings.edits if ("pair_accuracy", edit) in scored]
    if (edited := sum(plan.edited for plan in plans)) < total:
        yield f"Edited a sample of {edited:,} of {total:,} records."
    if reasons := Counter(reason for plan in plans for reason in plan.unsuitable.values()):
        yield (
            f"A record did not suit an edit {counted(reasons.total(), 'time')}, most often because "
            f"{reasons.most_common(1)[0][0]}."
        )
    if unpaired := [edit for edit in settings.edits if edit not in paired]:
        yield f"No pair could be scored for: {', '.join(unpaired)}."
    if settings.kind != "encoder" and (
        flat := [e for e in paired if ("threshold", e) not in scored]
    ):
        yield f"No threshold is given where the answers never turn to yes: {', '.join(flat)}."
