"""From a study file to its runs. Everything that can be checked without work is checked here."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from ecgeval.api.benchmarks import Grading, runner_for
from ecgeval.api.counterfactual import EDITED_RECORDS, refuse_chat_options
from ecgeval.api.study.file import BenchmarkEntry, ModelEntry, StudyFile, blaming, key_of
from ecgeval.api.study.functions import DATA_KEYS, BenchmarkFunction
from ecgeval.benchmarks.counterfactual.store import BENCHMARK as COUNTERFACTUAL
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.open import AT_OPENING, open_dataset
from ecgeval.evaluation.runner import Runner
from ecgeval.models.backend import Backend, Kind
from ecgeval.models.config import ModelConfig
from ecgeval.models.registry import find_route, get_model
from ecgeval.models.routes import ROUTES
from ecgeval.support.errors import EcgevalError, checked_name
from ecgeval.support.files import safe_name

log = logging.getLogger(__name__)

_GRADING_KEYS = Grading.__dataclass_fields__.keys()


@dataclass(frozen=True)
class PlannedRun:
    """One call of a benchmark's function. `arguments` lack only the model and `out`."""

    function: BenchmarkFunction
    model: str
    kind: Kind
    data_name: str
    data: Any
    arguments: Mapping[str, Any]
    folder: Path

    def runner(self, backend: Any) -> Runner:
        """For a chat model. Making it checks the exam and the options."""
        options = {key: value for key, value in self.arguments.items() if key not in _GRADING_KEYS}
        if self.function.benchmark.name == COUNTERFACTUAL:  # As `run_counterfactual` does.
            options.pop("fit_limit", None)
            options.setdefault("limit", EDITED_RECORDS)
        return runner_for(self.function.benchmark.name, self.data, backend, options)


class StudyPlan:
    """It is made in the study file's folder, to which the file's paths are relative."""

    def __init__(self, path: Path, study: StudyFile) -> None:
        self._path, self._study, self.out = path, study, Path(study.out).expanduser()
        self._datasets: dict[str, Dataset] = {}
        self._used: set[str] = set()
        for name, entry in study.data.items():
            with blaming(path, f"data.{name}"):
                self._datasets[name] = open_dataset(
                    entry.path, **entry.model_dump(exclude={"path"})
                )
        self._kinds = {name: self._kinds_of(name, entry) for name, entry in study.models.items()}
        self.runs: list[PlannedRun] = []
        times = Counter[str]()
        for place, benchmark in enumerate(study.benchmarks):
            times[id := safe_name(benchmark.id or benchmark.name)] += 1
            folder = self.out / (id if times[id] == 1 else f"{id}-{times[id]}")
            self.runs += self._runs_of(key_of(("benchmarks", place)), benchmark, folder)
        for name in study.models.keys() - {run.model for run in self.runs}:
            with blaming(path, f"models.{name}"):
                cure = "Add a benchmark that takes it, give its `kind`, or remove it."
                raise EcgevalError("no benchmark takes it", cure=cure)
        for name in sorted(self._datasets.keys() - self._used):
            log.warning("%s: data.%s is not used, as no benchmark takes it.", path, name)

    def backend(self, name: str, kind: Kind) -> Backend:
        entry = self._study.models[name]
        backend: Backend = get_model(entry.model, _config(entry), kinds=[kind])
        return backend.renamed(name)

    def _kinds_of(self, name: str, entry: ModelEntry) -> list[Kind]:
        """A built-in name may be of several kinds, and then it counts as each that it can be."""
        with blaming(self._path, f"models.{name}"):
            matching = [route for route in ROUTES if route.matches(entry.model)]
            if entry.kind:
                kinds = [entry.kind]
            elif len(matching) > 1 and matching[0].info:
                kinds = [route.kind for route in matching]
            elif entry.model.startswith("exec/"):
                raise EcgevalError("could be of any kind", cure='Add kind = "chat", or another.')
            else:
                kinds = [find_route(entry.model, get_args(Kind), _config(entry)).kind]
            fitting, refusals = [], []
            for kind in kinds:
                try:
                    self.backend(name, kind).close()
                    fitting.append(kind)
                except EcgevalError as error:
                    refusals.append(error)
            if not fitting:
                raise refusals[-1]
            return fitting

    def _runs_of(self, key: str, entry: BenchmarkEntry, folder: Path) -> Iterator[PlannedRun]:
        with blaming(self._path, f"{key}.name"):
            function = BenchmarkFunction.of(entry.name)
        given = dict(entry.model_extra or {})
        for name, value in given.items():
            with blaming(self._path, f"{key}.{name}"):
                function.check_key(name, value)
        with blaming(self._path, f"{key}.{function.data_key}"):
            sources = self._sources(function, given.pop(function.data_key, None))
        with blaming(self._path, f"{key}.models"):
            models = self._models(entry, function)
        with blaming(self._path, key):
            if lacking := function.required - {function.data_key, *given}:
                raise EcgevalError(f"{min(lacking)} is missing", cure="Add it.")
            given |= {name: self._dataset(given[name]) for name in DATA_KEYS if name in given}
            has_seeds = "seed" in function.keys and "seed" not in given
            for data_name, data in sources.items():
                _refuse_late_reading_keys(data, given)
                function.benchmark.check_arguments(data, given)
                if entry.name == COUNTERFACTUAL and set(models.values()) != {"chat"}:
                    refuse_chat_options(given, "Give the chat models an entry of their own.")
                for model, kind in models.items():
                    for seed in (
                        dict.fromkeys(self._study.seeds) if has_seeds else [given.get("seed")]
                    ):
                        arguments = given if seed is None else {**given, "seed": seed}
                        own = folder / safe_name(data_name) / safe_name(model) / f"seed-{seed or 0}"
                        run = PlannedRun(function, model, kind, data_name, data, arguments, own)
                        if kind == "chat" and seed in (self._study.seeds[0], given.get("seed")):
                            self._check_chat(run)
                        yield run

    def _check_chat(self, run: PlannedRun) -> None:
        grading = Grading(
            **{key: run.arguments[key] for key in _GRADING_KEYS & run.arguments.keys()}
        )
        with grading.open_judge() as judge, self.backend(run.model, run.kind) as backend:
            run.runner(backend).require_judge(grading.info(judge))

    def _models(self, entry: BenchmarkEntry, function: BenchmarkFunction) -> dict[str, Kind]:
        wanted, models = function.benchmark.kinds, {}
        for name in self._kinds if entry.models is None else entry.models:
            kinds = self._kinds[checked_name("model", name, self._kinds)]
            if fitting := [kind for kind in wanted if kind in kinds]:
                models[name] = fitting[0]
            elif entry.models:
                cure = f'Leave it out, or give it kind = "{wanted[0]}".'
                raise EcgevalError(
                    f"{name} is of the kind {kinds[0]}, which does not fit", cure=cure
                )
        if not models:
            raise EcgevalError("no model fits", cure=f"Add one of the kind {' or '.join(wanted)}.")
        return models

    def _sources(self, function: BenchmarkFunction, given: Any) -> dict[str, Any]:
        """The first argument of each run, by a name for its folder."""
        names = [given] if isinstance(given, str) else given
        if function.data_key != "data":
            if not names:
                raise EcgevalError("is missing", cure="Add it.")
            return {"_".join(Path(name).stem for name in names): given}
        if not (names := list(self._datasets) if given is None else names):
            raise EcgevalError("is missing", cure="Add it, or add a [data] table.")
        datasets = {
            name if name in self._datasets else Path(name).stem: self._dataset(name)
            for name in names
        }
        if len(datasets) < len(names):
            raise EcgevalError("has one name twice", cure="Give each its own name in [data].")
        return {"_".join(datasets): datasets} if function.benchmark.joins_datasets else datasets

    def _dataset(self, given: str | list[str]) -> Any:
        """By its name in `[data]`. Paths are left for the benchmark to open."""
        names = [given] if isinstance(given, str) else given
        if all(name not in self._datasets and Path(name).expanduser().exists() for name in names):
            return given
        if len(names) > 1:
            cure = "Give one name from [data], whose `path` may be a list."
            raise EcgevalError(f"{', '.join(names)} are not all paths", cure=cure)
        self._used.add(known := checked_name("data", names[0], self._datasets))
        return self._datasets[known]


def _refuse_late_reading_keys(data: object, given: Mapping[str, Any]) -> None:
    """A dataset of `[data]` is open already, so a benchmark cannot say how to read it."""
    sources = data.values() if isinstance(data, dict) else [data]
    is_open = any(isinstance(each, Dataset) for each in (*sources, given.get("ecgs")))
    if is_open and (late := given.keys() & AT_OPENING):
        raise EcgevalError(f"{min(late)} does not belong here", cure="Give it in [data].")


def _config(entry: ModelEntry) -> ModelConfig:
    return ModelConfig(**entry.model_dump(exclude={"model", "kind"}))
