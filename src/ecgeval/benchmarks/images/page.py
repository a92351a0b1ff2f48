"""ECGBench and built picture tasks: results by subset and label, and the items themselves."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ecgeval.benchmarks.images import quoted, store
from ecgeval.benchmarks.images.answer_names import answer_names, gold_names
from ecgeval.benchmarks.images.benchmark import METRICS, Images
from ecgeval.benchmarks.images.entries import Entry
from ecgeval.benchmarks.images.subsets import Subset, in_order
from ecgeval.datasets.vocabulary import full_name
from ecgeval.evaluation.chat_run import PICTURES
from ecgeval.evaluation.controls import UNDER
from ecgeval.evaluation.metrics import GAIN_SUFFIX
from ecgeval.evaluation.picture_order import in_picture_order
from ecgeval.rendering.geometry import Geometry
from ecgeval.report import charts
from ecgeval.report.blocks import (
    Block,
    Chart,
    Charts,
    Exchange,
    Exhibit,
    Heading,
    Picker,
    Row,
    ScoreCell,
    Table,
    Viewer,
)
from ecgeval.report.controls import controls_of, verdicts
from ecgeval.report.media import sample_note, why_no_picture
from ecgeval.report.runs import Run
from ecgeval.report.tables import bare, chance_of, merit, pivot
from ecgeval.support.files import seed_for
from ecgeval.support.json_files import read_json

#: By subset, the id and the record of each item that was scored.
_Scored: TypeAlias = dict[str, frozenset[tuple[str, str]]]

_HEADLINES = tuple(METRICS)


def page(runs: Sequence[Run]) -> Iterator[Block]:
    yield from leaderboard(runs)
    yield from details(runs)


def leaderboard(runs: Sequence[Run]) -> Iterator[Block]:
    groups: dict[str, list[Subset]] = {}
    for subset in sorted(_subsets(runs), key=lambda subset: not subset.is_published):
        own = "Your questions" if subset.kind == "questions" else "Built picture tasks"
        title = f"ECGBench, {subset.domain}" if subset.is_published else own
        groups.setdefault(title, []).append(subset)
    for title, subsets in groups.items():
        yield _ranking(title, subsets, runs)
    yield from verdicts(runs)


def details(runs: Sequence[Run]) -> Iterator[Block]:
    yield Picker("Subset", {s.title: list(_by_label(s, runs)) for s in _subsets(runs)})
    gains = " ".join(metric + GAIN_SUFFIX for metric in _HEADLINES)
    yield pivot(
        "Gain over the controls",
        ["model", "subset", "control"],
        (
            ([run.name, subset.title, UNDER[str(score.by["control"])]], score.info.heading, score)
            for run in runs
            for subset in _subsets([run])
            for score in _select(run, subset, gains, "control")
        ),
        "Paired by item.",
    )
    yield Heading("One model at a time")
    yield Picker("Model", {run.name: [_viewer(run)] for run in runs})


def _info(run: Run) -> store.ImagesInfo:
    return store.ImagesInfo.model_validate(run.folder.record.info)


def _subsets(runs: Sequence[Run]) -> list[Subset]:
    return in_order(list({s.name: s for run in runs for s in _info(run).subsets}.values()))


def _select(run: Run, subset: Subset, metrics: str, keys: str = "", **by: str) -> list[ScoreCell]:
    """A run of one subset leaves that key out."""
    names = [each["name"] for each in run.folder.record.info["subsets"]]
    if subset.name not in names:
        return []
    return run.select(metrics, keys, **by, **({"subset": subset.name} if len(names) > 1 else {}))


def _ranking(title: str, subsets: Sequence[Subset], runs: Sequence[Run]) -> Table:
    columns = [
        (subset, metric)
        for subset in subsets
        for metric in _HEADLINES
        if any(_select(run, subset, metric) for run in runs)
    ]

    def scores(run: Run, **by: str) -> list[ScoreCell | None]:
        return [next(iter(_select(run, s, metric, "", **by)), None) for s, metric in columns]

    names = {subset.name for subset in subsets}
    entrants = [run for run in runs if names & {each.name for each in _info(run).subsets}]
    scored = {run.name: _scored_items(run, subsets) for run in entrants}
    rows, results = [], []
    for run in sorted(entrants, key=lambda run: merit(scores(run))):
        results.append(scores(run))
        flags = _flags(run, entrants, subsets, scored[run.name])
        rows.append(Row([run.name, *results[-1]], flags=flags))
        for parser in ("strict", "official"):
            if any(read := scores(run, parser=parser)):
                rows.append(Row([f"{run.name} read by the {parser} parser", *read], "reference"))
        for control in controls_of(run):
            if any(under := scores(run, control=control)):
                name = f"{run.name} {UNDER[control]}"
                rows.append(Row([name, *under], "reference", run.unparsed(control)))
    by_column = [list(filter(None, column)) for column in zip(*results, strict=True)]
    fullest = [max(column, key=lambda score: score.n) for column in by_column]
    rows.append(Row(["best constant answer", *map(chance_of, fullest)], "reference"))
    about = ""
    if any(len({own[name] for own in scored.values() if name in own}) > 1 for name in names):
        about = "These runs did not all have the same items. Each test is on those that two share."
    if subsets[0].is_published:
        rows += _quoted(columns)
    headings = [f"{subset.title} · {METRICS[metric].heading}" for subset, metric in columns]
    rows = rows if columns else []
    return Table(title, ["model", *headings], rows, about, quoted.CAVEAT, is_ranked=True)


def _scored_items(run: Run, subsets: Sequence[Subset]) -> _Scored:
    """Two builds of a task number their items alike, so an item is named with its record."""
    if not run.scores.counts["items"]:
        return {}
    items = run.items().query("control.isna()").fillna({"record_id": ""})
    return {
        subset.name: frozenset(zip(own["id"], own["record_id"], strict=True))
        for subset in subsets
        if len(own := items[items["subset"] == subset.name])
    }


def _flags(
    run: Run, rivals: Sequence[Run], subsets: Sequence[Subset], scored: _Scored
) -> list[str]:
    flags, info = list(run.flags(rivals)), _info(run)
    done = sum(map(len, scored.values()))
    total = sum(s.size or info.items_in_files.get(s.name, 0) for s in subsets if s.name in scored)
    if done < total:
        flags.append(f"{done:,} of {total:,} items")
    # These are not what a reader expects of a test of pictures, even with no rival beside them.
    if info.parser == "official":
        flags.append(run.conditions["parser"])
    if given := run.conditions.get("takes"):
        flags.append(given)
    return list(dict.fromkeys(flags))


def _quoted(columns: Sequence[tuple[Subset, str]]) -> Iterator[Row]:
    for model, figures in quoted.FIGURES.items():
        known = {
            (subset, metric): figure / 100 if METRICS[metric].is_percent else figure
            for (subset, metric), figure in zip(quoted.COLUMNS, figures, strict=True)
        }
        yield Row(
            [model, *(bare(METRICS[m], known.get((s.name, m))) for s, m in columns)], "quoted"
        )


def _by_label(subset: Subset, runs: Sequence[Run]) -> Iterator[Block]:
    f1 = {
        run.name: {_spelt(subset, s.by["label"]): s for s in _select(run, subset, "f1", "label")}
        for run in runs
    }
    if any(f1.values()):
        figure = charts.dots({name: own for name, own in f1.items() if own}, "F1 ↑", [-0.03, 1.03])
        yield Charts([Chart(f"{subset.title}: F1 of each label", figure, is_wide=True)])
    for key, metrics in (("label", "f1 sensitivity specificity"), ("dimension", "judge_score")):
        yield pivot(
            f"{subset.title} by {key}",
            ["model", key],
            (
                ([run.name, _spelt(subset, score.by[key])], score.info.heading, score)
                for run in runs
                for score in _select(run, subset, metrics, key)
            ),
        )


def _spelt(subset: Subset, code: object) -> str:
    return full_name(subset.classes.get(str(code)) or str(code))


def _viewer(run: Run) -> Viewer:
    items = run.items().query("control.isna()")
    subsets = {subset.name: subset for subset in _info(run).subsets}
    asked = (sample.target for sample in Images().read_samples(run.folder))
    entries = {(each.subset, each.entry.id): each.entry for each in asked}
    rows: list[dict[Any, Any]] = items.astype(object).where(items.notna(), None).to_dict("records")
    rows.sort(key=lambda row: seed_for(0, row["subset"], row["id"]))
    for row in rows:
        row["gold"] = gold_names(subsets[row["subset"]], entries[row["subset"], row["id"]])
    rows = in_picture_order(rows, lambda row: row["gold"], lambda row: row["right"] is False)
    why = why_no_picture(run.folder)
    exhibits = [
        _exhibit(run, row, subsets[row["subset"]], entries[row["subset"], row["id"]], why)
        for row in rows
    ]
    shown = run.media.fitting(sorted(exhibits, key=lambda exhibit: exhibit.picture is None))
    about = sample_note(shown, len(exhibits), "items", run.media)
    facets = ["subset", "right answer", "model's answer", "outcome", "the two parsers"]
    return Viewer("Items", facets, shown, about)


def _exhibit(
    run: Run, row: dict[str, Any], subset: Subset, entry: Entry, why_not_kept: str
) -> Exhibit:
    # Only the name is trusted, so that a run folder from elsewhere cannot pull in other files.
    file = run.folder.path / PICTURES / Path(row["picture"] or "").name
    picture = None
    if file.is_file():
        sidecar = file.with_suffix(".json")
        geometry = Geometry.from_json(read_json(sidecar)) if sidecar.is_file() else None
        picture = run.media.picture(run.sample, file.read_bytes(), geometry)
    if row["right"] is None:
        outcome = ["open answer"]
    elif row["right"]:
        outcome = ["right"]
    else:
        outcome = ["unparsed" if row["choice"] is None else "wrong", "any error"]
    chosen = answer_names(subset, entry, () if row["choice"] is None else row["choice"])
    turns = list(zip(row["questions"], row["answers"], row["replies"], strict=True))
    exchanges = [
        Exchange(f"turn {number}", question, reply, [answer], _extraction_note(row), row["right"])
        for number, (question, answer, reply) in enumerate(turns, 1)
    ]
    verdict = json.loads(row["verdict"] or "{}")
    return Exhibit(
        title=f"{row['id']} · {subset.title}",
        facets=[
            subset.title,
            row["gold"],
            chosen,
            outcome,
            "differ" if row["readers_differ"] else "agree",
        ],
        exchanges=exchanges,
        picture=picture,
        why_no_ecg="" if picture else run.media.why_no_ecg(file.is_file(), why_not_kept),
        facts=[
            f"Judge, {name}: {v['score']:g} of 10. {v['explanation']}"
            for name, v in verdict.items()
        ],
    )


def _extraction_note(row: dict[str, Any]) -> str:
    if row["rule"] is None:
        return ""
    text = f"Read as {_listed(row['choice'])} by the rule “{row['rule']}”."
    if row["readers_differ"]:
        strict, official = _listed(row["strict_choice"]), _listed(row["official_choice"])
        text += f" The strict parser reads {strict}, and the official one {official}."
    return text


def _listed(choice: "pd.Series[str] | None") -> str:
    return "nothing" if choice is None else ", ".join(choice) or "no label"
