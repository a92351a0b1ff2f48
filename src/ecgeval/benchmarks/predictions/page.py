"""The predictions benchmark's part of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ecgeval.benchmarks.predictions import cases, page_charts, store
from ecgeval.benchmarks.predictions.cohort import Outputs
from ecgeval.benchmarks.predictions.metrics import CALIBRATION, COUNTS, NUMERIC, OF_CALLS
from ecgeval.benchmarks.predictions.store import Evaluation
from ecgeval.datasets.vocabulary import VOCABULARY, full_name
from ecgeval.ecg.value import Ecg
from ecgeval.edits.shifts import Shift
from ecgeval.report.blocks import (
    Block,
    Cell,
    Charts,
    Exhibit,
    Folded,
    Heading,
    Row,
    ScoreCell,
    Table,
    Text,
    Viewer,
    Warnings,
    one_of,
)
from ecgeval.report.charts import COLOURS
from ecgeval.report.runs import Run, by_exam
from ecgeval.report.shifts import severity_charts, shift_table
from ecgeval.report.tables import chance_of, merit, pivot
from ecgeval.support.files import digest
from ecgeval.support.text import counted

_MAIN = ("auroc", "auprc", *OF_CALLS)
# As many rows and curves as a printed page holds.
_MOST_ON_THE_FIRST_PAGE = len(COLOURS) - 1
_LEFT_OUT = {
    "unlabelled": "whose truth is unknown",
    "failed": "that failed",
    "missing": "with no row of outputs",
    "blank": "with an empty output",
    "conflicting": "whose rows disagree",
    "unknown": "not in the truth",
}
_LEADS_UNDER_SHIFT = ("I", "II", "V1")


def page(runs: Sequence[Run]) -> Iterator[Block]:
    pages = [_Page(run, store.load(run.folder)) for run in runs]
    if sum(len(own.sources) for own in pages) > 1:
        yield from _leaderboards(pages)
    yield from one_of("Model", {own.run.name: list(own.blocks()) for own in pages})


def _leaderboards(pages: Sequence["_Page"]) -> Iterator[Table]:
    """Runs are ranked together only if they had the same records and targets."""
    page_of = {id(own.run): own for own in pages}

    def exam_of(run: Run) -> str:
        cohort = page_of[id(run)].cohort
        return digest([sorted(cohort.ids.tolist()), sorted(cohort.kinds)])

    runs = [own.run for own in pages]
    for exam, rivals in by_exam(
        runs, lambda run: run.folder.record.info["dataset"], exam_of
    ).items():
        first, rows = page_of[id(rivals[0])], []
        columns: list[tuple[str, dict[str, str]]]
        columns = [(f"macro_{name}", {}) for name in ("auroc", "auprc", "f1") if first.labels]
        columns += [("mae", {"label": target}) for target in first.numbers]
        for own in (page_of[id(run)] for run in rivals):
            for outputs in own.sources:
                by = own.evaluation.by(outputs)
                cells = [own.run.score(metric, **by, **more) for metric, more in columns]
                name = outputs.source.name if by else own.run.name
                name = f"{own.run.name}: {name}" if by and len(rivals) > 1 else name
                count = f"{own.cohort.scored(outputs).sum():,}"
                rows.append(Row([name, count, *cells], flags=list(own.run.flags(rivals))))
        headings = [" ".join([*by.values(), first.run.metric(m).heading]) for m, by in columns]
        rows.sort(key=lambda row: merit(row.cells[2:]))
        if any(chance := list(map(chance_of, rows[0].cells[2:]))):
            rows.append(Row(["chance", None, *chance], "reference"))
        yield Table(f"Predictions on {exam}", ["model", "records", *headings], rows, is_ranked=True)


class _Page:
    def __init__(self, run: Run, evaluation: Evaluation) -> None:
        self.run, self.evaluation = run, evaluation
        self.cohort, self.sources = evaluation.cohort, evaluation.outputs
        self.labels = self.cohort.labels
        self.numbers = [name for name in self.cohort.kinds if name not in self.labels]
        self._first, self._ecgs = self.sources[0], cases.kept_ecgs(run.folder)

    def blocks(self) -> Iterator[Block]:
        yield from self._first_page()
        yield from self._cases()
        if self.labels:
            yield from self._labels()
        yield from self._comparators()
        yield from self._subgroups()
        yield from self._shifts()

    def _first_page(self) -> Iterator[Block]:
        """The first model on its commonest labels."""
        first, source = self._first, self._first.source
        yield Text(self._who(), is_verdict=True)
        yield Warnings(self.run.scores.notes)
        own = [label for label in self.labels if label in first.values]
        commonest = sorted(own, key=lambda label: -self._positives(first, label))
        shown = [label for label in own if label in commonest[:_MOST_ON_THE_FIRST_PAGE]]
        about = f"These are the commonest of {len(own)} labels." if shown != own else ""
        yield self._main_table(source.name, [first], shown, about)
        curves = [(_short(label), first, label) for label in shown]
        if len(shown) == 1:
            curves = self._curves(shown[0])
        charts = list(page_charts.of_labels(self.cohort, curves, height=300))
        yield self._table("Numeric targets", self.sources, self.numbers, NUMERIC)
        for outputs in self.sources:
            for target in (target for target in self.numbers if target in outputs.values):
                title = ", ".join([target, *map(str, self.evaluation.by(outputs).values())])
                charts += page_charts.bland_altman(self.cohort, outputs, target, title)
        yield Charts(charts)

    def _who(self) -> str:
        counts, info = self.run.scores.counts, self.evaluation.info
        chosen = len(self.cohort)
        text = f"{info.dataset} has {counted(info.records_in_dataset, 'record')}"
        if chosen < info.records_in_dataset:
            text += f", of which {chosen:,} were chosen"
        text += f". Scored: {counted(counts['items'], 'record')}"
        text += f" of {counted(counts['patients'], 'patient')}."
        left = [
            f"{counts[kind]:,} {words}" for kind, words in _LEFT_OUT.items() if counts.get(kind)
        ]
        over = ", counted for each model or reader" * (len(self.sources) > 1)
        if not left:
            return f"{text} None of these was left out."
        return f"{text} Left out{over}: {'; '.join(left)}."

    def _positives(self, outputs: Outputs, label: str) -> int:
        return int(self.cohort.truth[label][self.cohort.known(outputs, label)].sum())

    def _curves(self, label: str) -> list[page_charts.Curve]:
        return [(own.source.name, own, label) for own in self.sources if label in own.values]

    def _main_table(
        self, title: str, sources: Sequence[Outputs], labels: Sequence[str], about: str = ""
    ) -> Table:
        metrics = [name for name in ("threshold", *_MAIN) if self._has(name)]
        is_named, rows = len(sources) > 1, list[Row]()
        for label in [*labels, *[""] * (len(self.labels) > 1)]:
            for outputs in (own for own in sources if not label or label in own.values):
                by, cells = self.evaluation.by(outputs), list[Cell]()
                cells += [full_name(label) or "macro average", *[outputs.source.name] * is_named]
                if label:
                    known = self.cohort.known(outputs, label).sum()
                    cells.append(f"{self._positives(outputs, label):,}/{known:,}")
                    cells += [self.run.score(name, **by, label=label) for name in metrics]
                else:
                    cells += [None, *(self.run.score(f"macro_{name}", **by) for name in metrics)]
                    # So that each meaning is given once under the table.
                    cells[-len(metrics) :] = map(self._as_plain, cells[-len(metrics) :])
                rows.append(Row(cells, flags=outputs.source.flags if not rows else ()))
        headings = [self.run.metric(name).heading for name in metrics]
        return Table(title, ["label", *["model"] * is_named, "positive", *headings], rows, about)

    def _as_plain(self, cell: Cell) -> Cell:
        if isinstance(cell, ScoreCell):
            return replace(cell, info=self.run.metric(cell.metric.removeprefix("macro_")))
        return cell

    def _has(self, metric: str) -> bool:
        return any(score.metric == metric for score in self.run.scores.scores)

    def _table(
        self, title: str, sources: Sequence[Outputs], targets: Sequence[str], metrics: Sequence[str]
    ) -> Table:
        entries = (
            ([full_name(target), *by.values()], score.info.heading, score)
            for target in targets
            for by in map(self.evaluation.by, sources)
            for metric in metrics
            if (score := self.run.score(metric, **by, label=target))
        )
        return pivot(title, ["label", *self.evaluation.by(self._first)], entries)

    def _labels(self) -> Iterator[Block]:
        yield Heading("Each label")
        sources, labels, stated = self.sources, self.labels, self.evaluation.info.prevalence
        if len(sources) > 1 or len(labels) > _MOST_ON_THE_FIRST_PAGE:
            yield self._main_table("All labels", sources, labels)
        yield self._table("Counts at the threshold", sources, labels, ("threshold", *COUNTS))
        shares = ", ".join(f"{full_name(label)} {share:.3g}" for label, share in stated.items())
        expected = ("ppv_at_prevalence", "npv_at_prevalence")
        table = self._table("At the stated prevalence", sources, labels, expected)
        yield replace(table, about=f"The prevalences are: {shares}.")
        yield self._table("Calibration", sources, labels, CALIBRATION)
        if len(labels) > 1:
            charts = {
                full_name(label): [
                    Charts([*page_charts.of_labels(self.cohort, self._curves(label))])
                ]
                for label in labels
            }
            yield from one_of("Label", charts)

    def _comparators(self) -> Iterator[Block]:
        pairs = dict.fromkeys(
            (str(score.by["model"]), str(score.by["versus"]))
            for score in self.run.scores.scores
            if "versus" in score.by
        )
        if pairs:
            yield Heading("Comparators")
            tables = {f"{one} against {other}": [self._pair(one, other)] for one, other in pairs}
            yield from one_of("Pair", tables)

    def _pair(self, model: str, versus: str) -> Table:
        names = [f"{name}_difference" for name in ("auroc", "sensitivity", "specificity", "f1")]
        wanted = [
            (full_name(label), metric, {"label": label})
            for label in self.cohort.kinds
            for metric in (*names, "mae_difference", "mcnemar_p", "kappa")
        ]
        wanted += [("macro average", f"macro_{name}", {}) for name in names if len(self.labels) > 1]
        entries = (
            ([row], plain.info.heading, plain)
            for row, metric, by in wanted
            if isinstance(
                plain := self._as_plain(self.run.score(metric, model=model, versus=versus, **by)),
                ScoreCell,
            )
        )
        about = "On the records that both have. Nothing is corrected for the number of tests."
        return pivot(f"{model} minus {versus}", ["label"], entries, about)

    def _subgroups(self) -> Iterator[Block]:
        for name, groups in self.cohort.groups.items():
            tables: dict[str, list[Block]] = {}
            for target in [*[""] * (len(self.labels) > 1), *self.cohort.kinds]:
                metrics = NUMERIC if target in self.numbers else (*_MAIN, "brier")
                own, prefix = ({"label": target}, "") if target else ({}, "macro_")
                entries = []
                for group in map(str, groups.cat.categories):
                    rows = (groups == group).to_numpy()
                    for outputs in (s for s in self.sources if not target or target in s.values):
                        by, size = self.evaluation.by(outputs), self._size(outputs, target, rows)
                        keys = {**by, **own, str(name): group}
                        scores = filter(None, (self.run.score(prefix + m, **keys) for m in metrics))
                        entries += [
                            ([group, *by.values(), size], s.info.heading, s) for s in scores
                        ]
                title = full_name(target) or "macro average"
                headings = [str(name), *self.evaluation.by(self._first), "records"]
                tables[title] = [pivot(f"By {name}: {title}", headings, entries)]
            yield Heading(f"By {name}")
            yield from one_of("Label", tables)

    def _size(self, outputs: Outputs, target: str, rows: NDArray[np.bool_]) -> str:
        known = rows & (
            self.cohort.known(outputs, target) if target else self.cohort.scored(outputs)
        )
        if target not in self.labels:
            return f"{known.sum():,}"
        return f"{known.sum():,} ({self.cohort.truth[target][known].sum():,.0f} positive)"

    def _shifts(self) -> Iterator[Block]:
        if not (
            shifts := [Shift(name, severity) for name, severity, _ in self.evaluation.info.shifts]
        ):
            return
        yield Heading("Under distribution shift")
        by, views = self.evaluation.by(self._first), dict[str, list[Block]]()
        for target in [*[""] * (len(self.labels) > 1), *self._first.values]:
            names = ["mae"] if target in self.numbers else ["auroc", "sensitivity", "specificity"]
            names = names if target else ["macro_auroc", "macro_f1"]
            own = {**by, "label": target} if target else by
            if names := [name for name in names if self.run.score(name, **own)]:
                title = full_name(target) or "macro average"
                table = shift_table(self.run, f"Shifts: {title}", shifts, names, own)
                charts = severity_charts(self.run, shifts, names[0], {self._first.source.name: own})
                views[title] = [charts, table]
        yield from one_of("Label", views) if views else ()
        yield Folded("What each shift does to an ECG", [self._shifted_ecgs(shifts)])

    def _shifted_ecgs(self, shifts: Sequence[Shift]) -> Viewer:
        exhibits, clean = [], self._ecgs.get("clean")
        for shift in shifts:
            if clean and (ecg := self._ecgs.get(shift.key)):
                leads = [lead for lead in _LEADS_UNDER_SHIFT if lead in ecg.leads] or ecg.leads[:3]
                versions = {"as recorded": clean, shift.title: ecg}
                if signal := self._signal(shift.key, versions, leads):
                    exhibits.append(Exhibit(shift.title, [], signal=signal))
        return Viewer("One record under each shift", [], exhibits)

    def _signal(self, key: str, versions: dict[str, Ecg], leads: Sequence[str]) -> str | None:
        name = digest([self.run.sample, key])[:12]
        return self.run.media.signal(self.run.sample, name, versions, leads)

    def _cases(self) -> Iterator[Block]:
        exhibits, why = [], "The run kept the ECGs of only its worst cases."
        if not self._ecgs:
            why = "The truth named no signals, so the run has no ECGs."
        for case in cases.worst_cases(self.evaluation):
            id, name = self.cohort.ids[case.row], full_name(case.target)
            fact = f"The output is {case.outputs.values[case.target][case.row]:.4g}"
            if case.target in self.numbers:
                fact += f", and the truth {self.cohort.truth[case.target][case.row]:.4g}."
            else:
                fact += f", and the threshold {case.outputs.source.thresholds[case.target]:.4g}."
            ecg = self._ecgs.get(str(case.row))
            signal = self._signal(str(case.row), {id: ecg}, ecg.leads) if ecg else None
            exhibits.append(
                Exhibit(
                    f"{id}: {name}, {case.kind}",
                    [name, case.kind, *map(str, self.evaluation.by(case.outputs).values())],
                    signal=signal,
                    why_no_ecg="" if signal else self.run.media.why_no_ecg(bool(ecg), why),
                    facts=[f"{fact} It is number {case.rank} of {case.total:,}, worst first."],
                )
            )
        if exhibits := self.run.media.fitting(exhibits):
            yield Heading("Where it is wrong", starts_page=True)
            drawn = sum(bool(exhibit.signal) for exhibit in exhibits)
            about = f"The worst {len(exhibits):,}, of which {drawn:,} come with their ECG."
            facets = ["label", "error", *self.evaluation.by(self._first)]
            yield Viewer("Missed and false cases", facets, exhibits, about)


def _short(label: str) -> str:
    return VOCABULARY[label].abbreviation if label in VOCABULARY else label.rpartition(":")[2]
