"""Running and scoring the counterfactual benchmark."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from ecgeval.api.benchmarks import (
    ChatOptions,
    Grading,
    Model,
    Paths,
    as_paths,
    dry_run_chat,
    run_chat,
    score_chat,
)
from ecgeval.api.encoders import held
from ecgeval.benchmarks.counterfactual.edited_records import EditedRecords, EditOptions, Sampling
from ecgeval.benchmarks.counterfactual.predictor_outputs import edits_for
from ecgeval.benchmarks.counterfactual.store import BENCHMARK
from ecgeval.benchmarks.counterfactual.vector_run import run_vectors, score_vectors
from ecgeval.datasets.open import Data
from ecgeval.evaluation.dry_run import DryRun
from ecgeval.evaluation.task import known_options
from ecgeval.models.chat.protocol import ChatBackend
from ecgeval.models.config import ModelConfig
from ecgeval.models.encoders.protocol import Encoder, EncoderBackend
from ecgeval.models.predictors.protocol import Predictor, PredictorBackend
from ecgeval.models.registry import get_model
from ecgeval.parallel import Workers
from ecgeval.report.write import write_run_report
from ecgeval.results.run_folder import RunFolder, locked
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath

log = logging.getLogger(__name__)

AnyModel: TypeAlias = Model | Encoder | Predictor | EncoderBackend

EDITED_RECORDS, _FITTED_RECORDS = 100, 1000
# The options of a chat run that mean something for an encoder too.
_FOR_ENCODERS = ("limit", "seed", "jobs", "cluster")


class CounterfactualOptions(EditOptions, ChatOptions, total=False):
    """`run_counterfactual` describes each."""


def run_counterfactual(
    data: Data,
    *,
    model: AnyModel,
    out: StrPath,
    kind: str | None = None,
    fit_limit: int = _FITTED_RECORDS,
    base_url: str | None = None,
    concurrency: int | None = None,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    trained_on: Sequence[str] | None = None,
    **settings: Unpack[CounterfactualOptions],
) -> Scores:
    """Edit real ECGs across each finding's threshold, and score whether a model follows.

    The same call resumes a run that was stopped. It ends by writing a report.

    Args:
        data: A file, folder, dataset root or manifest, or an open dataset.
        model: A chat model, an encoder or a predictor: its name, an object with `reply`, `embed`
            or `predict`, or what `get_chat_model`, `get_encoder` or `get_predictor` gave.
        out: The run folder.
        kind: `chat`, `encoder` or `predictor`, for a model that could be several, such as
            `baseline/rules` or an `exec/` program. The default is the first that it could be.
        edits: Some of `pr`, `qrs`, `rate`, `axis`, `voltage`, `st` and `t`. The default is all.
        limit: How many records to edit, at random by `seed`; 100 by default, and `None` for all.
            Each makes up to 70 calls to a chat model.
        fit_limit: How many unedited records an encoder's linear probes are fitted on.
        layout: The picture that a chat model is shown.
        prompts: A TOML or JSON file that replaces `system`, `grid_note` or `single`.
        save_edits: Also write every verified edit to this folder, as WFDB with a manifest.
        base_url, concurrency, device, options, trained_on: See `get_chat_model` and `get_encoder`.
        seed: Decides the records, their territories and their nuisances.
        rate, unit, folds, columns, signals: As for `open_dataset`.
        jobs, cluster: See `run_benchmark`, whose other arguments a chat model takes too.

    Returns:
        The scores. Records and calls that failed are left out, and named in `failures`.
    """
    config = ModelConfig(base_url, concurrency, device, options, trained_on)
    settings.setdefault("limit", EDITED_RECORDS)
    known_options(settings, CounterfactualOptions)
    backend = get_model(model, config, kinds=["chat", "encoder", "predictor"], kind=kind)
    if fit_limit != _FITTED_RECORDS and (kind or backend.kind) != "encoder":
        log.warning("--fit-limit has no effect on %s, which is not an encoder.", backend.name)
    if isinstance(backend, ChatBackend):
        return run_chat(BENCHMARK, data, backend, out, Grading(), settings)
    with held(backend, model):
        refuse_chat_options(settings)
        sampling = Sampling(settings["limit"], settings.get("seed", 0), fit_limit)
        workers = Workers(settings.get("jobs"), settings.get("cluster"))
        if isinstance(backend, PredictorBackend) and kind != "encoder":
            settings["edits"] = edits_for(backend, settings.get("edits"))
            edited = EditedRecords(data, Sampling(sampling.limit, sampling.seed), settings)
            scores = run_vectors(backend, "predictor", edited, out, workers)
        else:
            edited = EditedRecords(data, sampling, settings)
            scores = run_vectors(backend, "encoder", edited, out, workers)
    write_run_report(Path(out))
    return scores


def refuse_chat_options(settings: Mapping[str, Any], cure: str = "Leave it out.") -> None:
    """An encoder takes few of a chat run's options."""
    for name in (*ChatOptions.__annotations__, "prompts"):
        unset: tuple[object, ...] = (None, 1) if name == "repeats" else (None, 0, [])
        if name not in _FOR_ENCODERS and settings.get(name) not in unset:
            raise EcgevalError(f"--{name.replace('_', '-')} is for chat models", cure=cure)


def dry_run_counterfactual(
    data: Data, *, model: Model, **options: Unpack[CounterfactualOptions]
) -> DryRun:
    """The number of calls that `run_counterfactual` would make, and one whole conversation.

    It makes the edits, which the run then finds in the cache.
    """
    return dry_run_chat(BENCHMARK, data, model, {"limit": EDITED_RECORDS, **options})


def score_counterfactual(run: Paths, *, out: StrPath | None = None) -> Scores:
    """Work out a run's scores and report again from its folder, without the model or the data.

    Given all the shards of a chat model's run, it joins them, and keeps the whole in `out`.
    """
    paths = as_paths(run)
    folder = RunFolder.open(next(iter(paths), ""), BENCHMARK)
    if folder.record.settings["kind"] == "chat":
        out = out or (paths[0] if len(paths) == 1 else None)
        return score_chat(BENCHMARK, paths, out, Grading())[1].scores
    if out or len(paths) > 1:
        cure = "Give only its folder, with no --out."
        raise EcgevalError("is not a chat run, so it has no shards", source=paths[0], cure=cure)
    with locked(folder.path):
        scores = score_vectors(folder)
    write_run_report(folder.path)
    return scores
