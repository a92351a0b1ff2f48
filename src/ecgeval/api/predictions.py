"""Scoring classifiers and regressors."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import pandas as pd

from ecgeval.api.encoders import held
from ecgeval.api.predictors import AnyPredictor, get_predictor
from ecgeval.benchmarks.predictions import cases, other_sources, scoring, store
from ecgeval.benchmarks.predictions.assembly import Assembly
from ecgeval.benchmarks.predictions.config import ScoringConfig, keyed
from ecgeval.benchmarks.predictions.output_tables import OutputTable, read_outputs
from ecgeval.benchmarks.predictions.run import PredictorRun, has_outputs, headings_of
from ecgeval.benchmarks.predictions.store import BENCHMARK, Evaluation
from ecgeval.benchmarks.predictions.truth import Truth
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.open import Data, open_dataset, open_labelled
from ecgeval.datasets.options import DataOptions, data_options
from ecgeval.edits.shifts import Shift, shifts_named
from ecgeval.evaluation.task import known_options
from ecgeval.parallel import Workers
from ecgeval.report.write import write_run_report
from ecgeval.results.run_folder import RunFolder, locked
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath, digest

#: A file, a run folder, a DataFrame or an array.
Table: TypeAlias = Any
_STATEMENTS = "column:"


class ScoringOptions(DataOptions, total=False):
    """The keyword arguments that `score_predictions` describes."""

    labels: str | Sequence[str] | None
    thresholds: float | str | Sequence[float] | Mapping[str, float | str] | None
    prevalence: float | Mapping[str, float] | None
    by: str | Sequence[str] | None
    readers: Mapping[str, Table] | None
    by_position: bool
    scale: str | Mapping[str, str] | None
    output_columns: Mapping[str, str] | None
    tuning_folds: Iterable[int] | None
    tuning_data: Data | None


def score_predictions(
    predictions: Table | Sequence[Table] | Mapping[str, Table],
    truth: Data | pd.DataFrame | None = None,
    *,
    out: StrPath | None = None,
    **options: Unpack[ScoringOptions],
) -> Scores:
    """Score a model's outputs against the truth, at the records' own prevalence.

    Intervals come from the cluster jackknife over patients. Calibration follows Van Calster et
    al. (BMC Medicine, 2019). docs/predictions.md defines every metric.

    Args:
        predictions: A table or `.npy` file, a DataFrame, an array or an earlier run's folder; or
            several, in a list or by name. A run folder with no `truth` is scored again in place.
        truth: A table of labels, or any data that `open_dataset` takes. It needs no signals.
        out: A folder in which to keep the result, with `report.html`.
        labels: Labels, numeric columns or sets such as `ptbxl:superclass`. By default, all that
            both sides have. An array's columns are taken to be these, in order.
        thresholds: An output above its threshold is a positive call. Give one, one for each of
            `labels`, or a mapping by label, model or `MODEL:LABEL`. `f1` or `sensitivity:0.9`
            in place of a number chooses it on `tuning_folds` of the truth, or on `tuning_data`.
        prevalence: Also give PPV and NPV at this prevalence, for all labels or by label.
        by: Columns of the truth, for each of whose groups the scores are repeated.
        readers: Tables of human readers' calls, by name. `column:HEADING` reads the written
            statements in a column of the truth, such as `machine_statements`.
        by_position: Join rows to records by their order, for tables that have no ids.
        scale: `logit`, `percent` or `score` (which only ranks), for all models or by name.
            Probabilities and calls of 0 or 1 need none.
        output_columns: The heading of each label's outputs, or of the `id`, where it differs.
        options: Also the arguments of `open_dataset`, for the truth.

    Returns:
        The scores. `counts` and `notes` say what was left out.

    Example:
        >>> import pandas as pd
        >>> truth = pd.DataFrame({"id": ["a", "b", "c", "d"], "af": [0, 0, 1, 1]})
        >>> outputs = pd.DataFrame({"id": ["d", "c", "b", "a"], "AFIB": [0.9, 0.3, 0.4, 0.1]})
        >>> score_predictions(outputs, truth).get("macro_auroc").value
        0.75
    """
    if truth is None:
        return _score_again(predictions, out, options)
    config = _config(options)
    divided = _truth(truth, options, needs_signals=False)
    models = _models(predictions, _id_headings(config, divided))
    readers = _readers(options, config, divided)
    evaluation = Assembly(divided, models, readers, config).evaluation([*models, *readers])
    if out is None:
        return scoring.score(evaluation)
    name = ", ".join(table.name for table in models)
    settings = {"model": {"name": name}, "records_sha256": digest(divided.scored.ids.tolist())}
    with RunFolder.start(out, BENCHMARK, settings) as folder:
        return _finish(replace(evaluation, folder=folder), divided.scored)


def run_predictions(
    data: Data,
    model: AnyPredictor,
    *,
    out: StrPath,
    shifts: str | Sequence[str] | None = None,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
    cache: bool = True,
    limit: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    **more: Unpack[ScoringOptions],
) -> Scores:
    """Put a classifier or regressor to labelled ECGs, and score it as `score_predictions` does.

    The same call resumes a run that was cut short. Shifts may be added then, and the labels,
    thresholds, subgroups and readers changed, and no output is computed twice.

    Args:
        data: The ECGs and their truth, as for `open_dataset`.
        model: See `get_predictor`, also for `device`, `options` and `trained_on`.
        out: The run folder, which ends up holding `report.html`.
        shifts: Also run on altered ECGs, and give each score's paired drop: a shift's name,
            `NAME:SEVERITY`, or `all`.
        cache: Whether to use and fill the cache of outputs.
        limit: Take only this many records, at random.
        seed: Of that sample, and of the shifts.
        jobs: Local processes. The default is one for each core.
        cluster: The address of a Dask scheduler.
        more: The options of `score_predictions`.

    Returns:
        The scores. `failures` name the records that could not be read or predicted.
    """
    workers, config, chosen = Workers(jobs, cluster), _config(more), shifts_named(shifts, seed)
    truth = _truth(data, more, needs_signals=True)
    truth = replace(truth, scored=truth.scored.sample(limit, seed))
    readers = _readers(more, config, truth)
    predictor = get_predictor(model, device=device, options=options, trained_on=trained_on)
    with held(predictor, model):
        if chosen and not predictor.reads_signal:
            cause = "looks its vectors up by record, so no shift of a signal can reach it"
            raise EcgevalError(cause, source=predictor.name, cure="Leave --shift out.")
        assembly = Assembly(truth, [headings_of(predictor)], readers, config)
        settings = {
            "model": dict(predictor.settings()),
            "records_sha256": digest(truth.scored.ids.tolist()),
            "seed": seed,
        }
        with RunFolder.start(out, BENCHMARK, settings, has_work=has_outputs) as folder:
            run = PredictorRun(predictor, folder, workers, use_cache=cache)
            return _finish(run.evaluation(truth, assembly, readers, chosen), truth.scored, chosen)


def _finish(evaluation: Evaluation, dataset: Dataset, shifts: Sequence[Shift] = ()) -> Scores:
    folder = evaluation.folder
    assert folder is not None
    store.save(evaluation, folder)
    folder.note_origins(dataset.origins)
    cases.keep_ecgs(evaluation, dataset, shifts)
    folder.write_scores(scores := scoring.score(evaluation))
    write_run_report(folder.path)
    return scores


def _score_again(given: Any, out: StrPath | None, options: Mapping[str, Any]) -> Scores:
    runs = list(given) if isinstance(given, list | tuple) else [given]
    is_run = len(runs) == 1 and _is_path(runs[0]) and RunFolder.exists_at(runs[0])
    if not is_run or out or any(map(_is_given, options.values())):
        raise EcgevalError(
            "there is no truth to score against",
            cure="Give --truth. Without it, give one run folder and no option, to score it again.",
        )
    folder = RunFolder.open(runs[0], BENCHMARK)
    with locked(folder.path):
        folder.write_scores(scores := scoring.score(store.load(folder)))
        write_run_report(folder.path)
    return scores


def _is_given(value: object) -> bool:
    """A threshold of 0 is given, though it is false."""
    return len(value) > 0 if isinstance(value, Sized) else value is not None and value is not False


def _config(options: ScoringOptions) -> ScoringConfig:
    known_options(options, ScoringOptions)
    labels, thresholds = _names(options.get("labels")), options.get("thresholds")
    if isinstance(thresholds, Iterable) and not isinstance(thresholds, str | Mapping):
        if len(listed := list(thresholds)) != len(labels):
            raise EcgevalError(
                f"there are {len(listed)} thresholds for {len(labels)} named labels",
                cure="Give one for each --label, in order, or write --threshold LABEL=VALUE.",
            )
        thresholds = dict(zip(labels, listed, strict=True))
    return ScoringConfig(
        labels=labels,
        thresholds=keyed(thresholds),
        prevalence=keyed(options.get("prevalence")),
        by=_names(options.get("by")),
        scale=keyed(options.get("scale")),
        output_columns=options.get("output_columns") or {},
        by_position=options.get("by_position", False),
    )


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(dict.fromkeys(given or ()))


def _truth(data: Data | pd.DataFrame, options: ScoringOptions, *, needs_signals: bool) -> Truth:
    reading = data_options({**options, "folds": None})

    def opened(given: Data | pd.DataFrame) -> Dataset:
        if not isinstance(given, pd.DataFrame):
            return (open_dataset if needs_signals else open_labelled)(given, **reading)
        # Through a file, so that a DataFrame is understood by the same rules as any table.
        with tempfile.TemporaryDirectory() as folder:
            given.rename(columns=str).to_parquet(file := Path(folder, "truth.parquet"))
            return opened(file)

    tuning = options.get("tuning_data")
    return Truth.divided(
        opened(data),
        list(options.get("folds") or ()),
        list(options.get("tuning_folds") or ()),
        None if tuning is None else opened(tuning),
    )


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _id_headings(config: ScoringConfig, truth: Truth) -> list[str]:
    """The user's choice, and then whatever the truth calls its ids."""
    uses = (pair for own in truth.whole.uses.values() for pair in own.items())
    own = [heading for heading, use in uses if use == "id"]
    return [*filter(None, [config.output_columns.get("id")]), *own]


def _models(given: Any, id_headings: Sequence[str]) -> list[OutputTable]:
    """A file is named after itself, and after its folder too where that is not enough."""
    named: list[tuple[str | None, Table]]
    if isinstance(given, Mapping):
        named = list(given.items())
    elif isinstance(given, list | tuple) and all(_is_path(t) or hasattr(t, "shape") for t in given):
        named = [_with_name(table) for table in given]
    else:
        named = [_with_name(given)]
    if not named:
        raise EcgevalError("no predictions were given", cure="Give a table of outputs.")
    stems = [Path(table).stem if _is_path(table) else "model" for _, table in named]
    tables = []
    for number, ((name, table), stem) in enumerate(zip(named, stems, strict=True), 1):
        if _is_path(table) and RunFolder.exists_at(table):
            tables += other_sources.of_run(name, Path(table))
            continue
        if stems.count(stem) > 1:
            stem = (
                f"{Path(table).resolve().parent.name}/{stem}"
                if _is_path(table)
                else f"model {number}"
            )
        tables.append(read_outputs(name or stem, table, id_headings))
    return tables


def _with_name(table: Table) -> tuple[str | None, Table]:
    """Text may be `NAME=FILE`."""
    if isinstance(table, str) and "=" in table and not Path(table).exists():
        name, _, path = table.partition("=")
        return name, path
    return None, table


def _readers(options: ScoringOptions, config: ScoringConfig, truth: Truth) -> list[OutputTable]:
    tables = []
    for name, given in (options.get("readers") or {}).items():
        if isinstance(given, str) and given.startswith(_STATEMENTS):
            from ecgeval.benchmarks.images.finding_names import findings_in

            column = given.removeprefix(_STATEMENTS)
            tables.append(other_sources.of_statements(name, truth.scored, column, findings_in))
        else:
            tables.append(read_outputs(name, given, _id_headings(config, truth)))
    return tables
