"""Running a study, or only counting its work."""

import contextlib
import itertools
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ecgeval.api.report import write_report
from ecgeval.api.study.file import StudyFile
from ecgeval.api.study.plan import PlannedRun, StudyPlan
from ecgeval.benchmarks.counterfactual.store import BENCHMARK as COUNTERFACTUAL
from ecgeval.datasets.dataset import Dataset
from ecgeval.evaluation.transcript import count_replies
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure, log_traceback
from ecgeval.support.files import StrPath

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyRun:
    """One run of a study.

    Attributes:
        status: After a dry run, `new`, `begun` or `done`. Otherwise `done`, `incomplete` or
            `failed`.
        calls: In a dry run, those to a chat model that are still to be made.
        records: In a dry run, the most that an encoder or a predictor is given.
    """

    benchmark: str
    data: str
    model: str
    seed: int | None
    folder: Path
    status: str
    calls: int | None = None
    records: int | None = None


@dataclass(frozen=True)
class Study:
    """What `run_study` did. `failures` name the runs that failed, or that left something out."""

    runs: list[StudyRun]
    report: Path | None
    failures: list[Failure]


def run_study(file: StrPath, *, dry_run: bool = False, jobs: int | None = None) -> Study:
    """Run every model of a study file on every benchmark that fits it, and write one report.

    The whole file is checked before any work. Each run has a folder of its own and resumes, so
    after a model or a seed is added, only that is computed. One failed run does not stop the
    others. The process works in the file's folder meanwhile. docs/studies.md describes the file.

    Args:
        file: The study, in TOML.
        dry_run: Only check the file, and count the calls and the records.
        jobs: Local processes, for the benchmarks that do not set `jobs` themselves.
    """
    path = Path(file).absolute()
    study = StudyFile.read(path)
    with contextlib.chdir(path.parent):
        plan = StudyPlan(path, study)
        results: dict[Path, tuple[StudyRun, Failure | None]] = {}
        # By model, so that only one is in memory at a time.
        ordered = sorted(plan.runs, key=lambda run: (list(study.models).index(run.model), run.kind))
        for (model, kind), runs in itertools.groupby(ordered, lambda run: (run.model, run.kind)):
            with plan.backend(model, kind) as backend:
                for run in runs:
                    log.info("Run %d of %d: %s", len(results) + 1, len(ordered), run.folder)
                    results[run.folder] = (
                        _counted(run, backend) if dry_run else _done(run, backend, jobs)
                    )
        rows = [results[run.folder][0] for run in plan.runs]
        failures = [failure for run in plan.runs if (failure := results[run.folder][1])]
        scored = [row.folder for row in rows if row.status != "failed"]
        out = plan.out.absolute() / "report.html"
        return Study(
            rows, write_report(scored, out=out) if scored and not dry_run else None, failures
        )


def _done(run: PlannedRun, backend: Any, jobs: int | None) -> tuple[StudyRun, Failure | None]:
    arguments = {run.function.model_key: backend, "out": run.folder, **run.arguments}
    if jobs and "jobs" in run.function.keys:
        arguments.setdefault("jobs", jobs)
    try:
        scores = run.function.call(run.data, **arguments)
    except Exception as error:  # A fault in one model's code must not cost the others' runs.
        log_traceback(str(run.folder), error)
        cause = str(error) if isinstance(error, EcgevalError) else repr(error)
        return _row(run, "failed"), Failure(str(run.folder), cause)
    if scores.failures:
        first = scores.failures[0]
        cause = f"{len(scores.failures):,} left out, such as {first.id}: {first.cause}"
        return _row(run, "incomplete"), Failure(str(run.folder), cause)
    return _row(run, "incomplete" if scores.counts.get("unasked") else "done"), None


def _counted(run: PlannedRun, backend: Any) -> tuple[StudyRun, None]:
    is_begun = RunFolder.exists_at(run.folder)
    status = "done" if (run.folder / "scores.json").exists() else "begun" if is_begun else "new"
    if run.kind == "chat":
        made = count_replies(RunFolder.open(run.folder)) if is_begun else 0
        calls = max(run.runner(backend).dry_run().calls - made, 0)
        return replace(_row(run, "begun" if calls and is_begun else status), calls=calls), None
    datasets = run.data.values() if isinstance(run.data, dict) else [run.data]
    # An encoder's counterfactual run reads more records than it edits.
    limit = None if run.function.benchmark.name == COUNTERFACTUAL else run.arguments.get("limit")
    records = sum(len(each.sample(limit)) for each in datasets if isinstance(each, Dataset))
    return replace(_row(run, status), records=records or None), None


def _row(run: PlannedRun, status: str) -> StudyRun:
    name, seed = run.function.benchmark.name, run.arguments.get("seed")
    return StudyRun(name, run.data_name, run.model, seed, run.folder.absolute(), status)
