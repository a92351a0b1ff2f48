"""A methods paragraph for a set of runs, with its references."""

from collections.abc import Iterator, Sequence

from ecgeval.evaluation.controls import UNDER
from ecgeval.report.controls import controls_of
from ecgeval.report.runs import Run
from ecgeval.report.sections import simulation_notice
from ecgeval.results.run_names import model_name

_STATISTICS = (
    "Intervals are 95% intervals from the cluster jackknife, which leaves out one patient at a "
    "time. Bounded metrics have Wilson's interval, with the effective sample size of Korn and "
    "Graubard (1998) in place of the number of items. Comparisons between models are two-sided "
    "paired tests on the items that they share, with Holm's (1979) correction over the pairs of "
    "models for each metric."
)
_STATISTICS_REFERENCES = (
    "Korn and Graubard (1998). Confidence intervals for proportions with small expected number of "
    "positive counts estimated from survey data. Survey Methodology 24(2), 193-201.",
    "Holm (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal "
    "of Statistics 6(2), 65-70.",
)
_STATED_CONDITIONS = ("takes", "layout", "history", "opening", "parser", "judge")
_NAMED_PACKAGES = ("python", "numpy", "scikit-learn", "onnxruntime", "torch", "transformers")


def methods(runs: Sequence[Run]) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    libraries = [f"{name} {found}" for name in _NAMED_PACKAGES if (found := _versions(runs, name))]
    opening = f"We evaluated the models with ecgeval {_versions(runs, 'ecgeval')}"
    sentences, references = [f"{opening} ({', '.join(libraries)})."], list[str]()
    for benchmark in {run.benchmark.name: run.benchmark for run in runs}.values():
        own = [run for run in runs if run.benchmark is benchmark]
        cited = ""
        if benchmark.citation:
            references.append(benchmark.citation)
            cited = f" [{len(references)}]"
        method = benchmark.method or f"We ran the benchmark {benchmark.title or benchmark.name}"
        sentences.append(f"{method.removesuffix('.')}{cited}.")
        for data in dict.fromkeys(run.data_name for run in own):
            sentences += _on_runs(data, [run for run in own if run.data_name == data])
    sentences += [_STATISTICS, *filter(None, [simulation_notice(runs)])]
    return " ".join(sentences), [*references, *_STATISTICS_REFERENCES]


def _versions(runs: Sequence[Run], package: str) -> str:
    found = {run.folder.record.versions.get(package) for run in runs}
    return _listed(sorted(filter(None, found)))


def _on_runs(data: str, runs: Sequence[Run]) -> Iterator[str]:
    models = [name for run in runs for name in _models(run)]
    sizes = [
        f"{_span(counts)} {noun}"
        for noun in ("items", "records", "patients")
        if (counts := [run.scores.counts[noun] for run in runs if noun in run.scores.counts])
    ]
    seeds = sorted({run.folder.record.settings.get("seed") for run in runs} - {None}, key=str)
    details = [*sizes, *[f"seed{'s' * (len(seeds) > 1)} {_listed(seeds)}"] * bool(seeds)]
    subsets = (score.by.get("subset") for run in runs for score in run.scores.scores)
    data = data or _listed(list(dict.fromkeys(filter(None, subsets))))
    where = f" on {data}" * bool(data) + f" ({'; '.join(details)})" * bool(details)
    yield f"We scored {_listed(list(dict.fromkeys(models)))}{where}."
    remarks: dict[str, dict[str, None]] = {}
    for run in runs:
        controls = [f"also asked {UNDER[control]}" for control in controls_of(run)]
        conditions = filter(None, map(run.conditions.get, _STATED_CONDITIONS))
        if own := "; ".join([*controls, *conditions, *run.flags()]):
            remarks.setdefault(own, {})[run.name] = None
    yield from (f"For {_listed(list(names))}: {remark}." for remark, names in remarks.items())


def _models(run: Run) -> list[str]:
    named = [headline.model for headline in run.benchmark.summary(run.scores) if headline.model]
    return named or [model_name(run.folder)]


def _span(counts: Sequence[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def _listed(names: Sequence[object]) -> str:
    *first, last = list(map(str, names)) or [""]
    return f"{', '.join(first)} and {last}" if first else last
