"""A run's result in the terminal: the model, a few figures, and the verdict."""

from collections.abc import Sequence
from pathlib import Path

from ecgeval.cli.details import DETAILS
from ecgeval.cli.output import footnotes, print_notes, print_table, say
from ecgeval.evaluation.benchmark import Benchmark, find_benchmark
from ecgeval.evaluation.controls import UNDER
from ecgeval.evaluation.metrics import metric_info
from ecgeval.evaluation.repeats import REPEAT_NAMES
from ecgeval.evaluation.summary import Headline
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.run_names import model_name
from ecgeval.results.scores import Score, Scores

_ALWAYS_COUNTED = ("items", "records", "patients")


def print_summary(scores: Scores, sources: Sequence[object], *, with_details: bool) -> None:
    """`sources` are the run's folder, or else what was scored."""
    benchmark, path = find_benchmark(scores.benchmark), Path(str(sources[0]))
    folder = RunFolder.open(path, is_quiet=True) if RunFolder.exists_at(path) else None
    name = model_name(folder) if folder else ", ".join(Path(str(each)).name for each in sources)
    title = f"{benchmark.title or benchmark.name} benchmark"
    title += f", on {data}" if folder and (data := benchmark.data_name(folder)) else ""
    title += " (simulated ECGs)" if folder and folder.record.info.get("is_simulated") else ""
    headlines, said = list(benchmark.summary(scores)), list[str]()
    for model in dict.fromkeys(headline.model for headline in headlines) or [None]:
        own = [headline for headline in headlines if headline.model == model]
        say(f"{model or name}: {title}\n")
        _print_figures(own, scores, benchmark)
        for headline in own:
            for finding in headline.findings:
                said.append(str(finding))
                say(f"{headline.part}: " * (len(own) > 1 and bool(headline.part)) + said[-1])
        say()
    _print_repeats(headlines, scores, benchmark)
    if with_details:
        DETAILS[scores.benchmark](scores, path)
    counts = [(kind, n) for kind, n in scores.counts.items() if n or kind in _ALWAYS_COUNTED]
    say(", ".join(f"{kind.replace('_', ' ')} {count:,}" for kind, count in counts))
    print_notes(note for note in scores.notes if not note.endswith(tuple(said)))
    print_notes(folder.reuse_notes() if folder else ())
    if not with_details:
        say("Add --all for the other scores.")


def _print_figures(headlines: Sequence[Headline], scores: Scores, benchmark: Benchmark) -> None:
    rows = [(each.part, score) for each in headlines for score in (each.score, *each.others)]
    marks, notes = footnotes([score for _, score in rows])
    columns: dict[str, list[str | None]] = {
        "": [part for part, _ in rows],
        "score": [_title(score, benchmark) for _, score in rows],
        "value (95% interval)": [
            _written(score, benchmark) + mark for (_, score), mark in zip(rows, marks, strict=True)
        ],
        "chance": [_number(score.chance, score, benchmark) for _, score in rows],
    }
    for control, words in UNDER.items():
        under = [_find(scores, score, control=control) for _, score in rows]
        columns[words] = [_number(it.value, it, benchmark) if it else None for it in under]
    if used := {heading: cells for heading, cells in columns.items() if any(cells)}:
        print_table(list(used), zip(*used.values(), strict=True))
    for line in [*notes, ""] if rows else ["Nothing was scored."]:
        say(line)


def _print_repeats(headlines: Sequence[Headline], scores: Scores, benchmark: Benchmark) -> None:
    rows: list[tuple[str, Score]] = []
    for headline in headlines:
        what = ", ".join(filter(None, [headline.part, _title(headline.score, benchmark)]))
        rows += [
            (f"{what}: {name}", score)
            for repeat, name in REPEAT_NAMES.items()
            if (score := _find(scores, headline.score, repeat=repeat))
        ]
    rows += [
        (f"Right in one of {score.by['k']} tries (pass@{score.by['k']})", score)
        for score in scores.scores
        if score.metric == "pass_at_k" and score.by["k"] != 1
    ]
    if rows:
        marks, notes = footnotes([score for _, score in rows])
        print_table(
            ["over the repeats", "value (95% interval)"],
            (
                (name, _written(it, benchmark) + m)
                for (name, it), m in zip(rows, marks, strict=True)
            ),
        )
        for line in [*notes, ""]:
            say(line)


def _find(scores: Scores, like: Score, **more: str | int) -> Score | None:
    wanted = like.metric, {**like.by, **more}
    return next((score for score in scores.scores if (score.metric, score.by) == wanted), None)


def _title(score: Score, benchmark: Benchmark) -> str:
    metric = metric_info(score.metric, benchmark.metrics)
    return metric.title + " (lower is better)" * (metric.better == "lower")


def _number(value: float | None, of: Score, benchmark: Benchmark, unit: str = "%") -> str | None:
    metric = metric_info(of.metric, benchmark.metrics)
    return None if value is None else metric.written(value) + unit * metric.is_percent


def _written(score: Score, benchmark: Benchmark) -> str:
    low, high = (_number(end, score, benchmark, "") for end in (score.low, score.high))
    return f"{_number(score.value, score, benchmark)}{f' ({low} to {high})' if low else ''}"
