"""A run's folder: its settings, its raw outputs and its scores."""

import json
import logging
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel

from ecgeval.results.corrections import READERS_REVISION, run_corrections
from ecgeval.results.differences import differences
from ecgeval.results.journal import Journal
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import PARTIAL_SUFFIX, StrPath, write_file
from ecgeval.support.json_files import read_stored

log = logging.getLogger(__name__)

#: The origin of the records that `ecgeval.simulate.cohort` writes.
SIMULATED = "simulated"
_LOCK = ".lock"
_OLDER_ANALYSER = (
    "%s keeps the measurements of analyser %s, and any new ones are by %s. "
    "To measure everything anew, choose another --out."
)
# Settings of release 0.1.0 that are now checked in another way.
_RETIRED = ("gathered_ecgs_sha256",)
_RECORDED_PACKAGES = (
    "ecgeval", "numpy", "scipy", "onnxruntime", "scikit-learn", "xgboost", "xgboost-cpu", "shap",
    "umap-learn", "torch", "transformers",
)  # fmt: skip


class RunRecord(BaseModel):
    """The content of `run.json`.

    `settings` decide the results, and a folder resumes only under equal ones. `info` is whatever
    else is worth keeping.
    """

    format: Literal[1] = 1
    benchmark: str
    created: str
    versions: dict[str, str]
    settings: dict[str, Any]
    info: dict[str, Any] = {}


class RunFolder:
    """Make one with `start` to write to it, or with `open` to read it."""

    def __init__(self, path: Path, record: RunRecord) -> None:
        self.path = path
        self.record = record
        self._spot_checks = Counter[str]()

    @staticmethod
    def exists_at(path: StrPath) -> bool:
        return Path(path, "run.json").is_file()

    @classmethod
    def open(cls, path: StrPath, benchmark: str | None = None, *, is_quiet: bool = False) -> Self:
        """An existing run, which must be of `benchmark` if that is given.

        It warns of any correction that the run needs, unless `is_quiet`.
        """
        path = Path(path)
        if not cls.exists_at(path):
            raise EcgevalError(
                "is not a run folder (it has no run.json)",
                source=path,
                cure="Give the --out folder of an earlier run.",
            )
        record = read_stored(path / "run.json", RunRecord, "Choose another folder.")
        if benchmark not in (None, record.benchmark):
            raise EcgevalError(
                f"holds a run of the {record.benchmark} benchmark, not of {benchmark}",
                source=path,
                cure="Choose another folder.",
            )
        for note in () if is_quiet else run_corrections(path, dict(record)):
            log.warning("%s: %s", path, note)
        return cls(path, record)

    @classmethod
    @contextmanager
    def start(
        cls,
        path: StrPath,
        benchmark: str,
        settings: Mapping[str, Any],
        *,
        has_work: Callable[["RunFolder"], bool] | None = None,
        keeps_measurements: bool = False,
    ) -> Iterator[Self]:
        """Begin a run, or resume one with the same settings, and keep other processes out.

        A run that has no work yet begins again under the new settings, so that a mistyped
        command can be corrected. By default, any file but `run.json` counts as work.

        With `keeps_measurements`, the run outlives a new version of the analyser: what it has
        measured stays as it is.
        """
        path = Path(path)
        settings = json.loads(json.dumps(settings))
        _refuse_foreign_content(path)
        with locked(path):
            for leftover in path.rglob(f".*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            run = cls.open(path, benchmark) if cls.exists_at(path) else None
            if run and (has_work or _has_outputs)(run):
                before, now = run.record.settings.get("analyser"), settings.get("analyser")
                if keeps_measurements and before and now and before != now:
                    settings["analyser"] = before
                    log.warning(_OLDER_ANALYSER, path, before, now)
                run._require(settings)
            else:
                created = datetime.now(UTC).isoformat(timespec="seconds")
                record = RunRecord(
                    benchmark=benchmark,
                    created=created,
                    versions=_versions() | {"readers": str(READERS_REVISION)},
                    settings=settings,
                )
                run = cls(path, record)
                (path / "scores.json").unlink(missing_ok=True)
                run.note()
            yield run

    def note(self, **info: Any) -> None:
        """Add to `info` in `run.json`."""
        self.record.info.update(info)
        _write_json(self.path / "run.json", self.record)

    def note_origins(self, origins: Iterable[str]) -> None:
        """Remember that some of the ECGs are simulated, so that every report says so."""
        if SIMULATED in origins:
            self.note(is_simulated=True)

    def note_spot_checks(self, model: str, count: int) -> None:
        """Remember that a model's stored outputs were reused, after `count` matched fresh ones."""
        self._spot_checks[model] += count
        self.note(spot_checks={**self.record.info.get("spot_checks", {}), **self._spot_checks})

    def reuse_notes(self) -> list[str]:
        """Shown with the scores' notes, but kept out of them, since reuse changes no score."""
        return [
            f"Outputs of {model} from an earlier command were reused. "
            f"{count} of them were checked against fresh ones."
            for model, count in self.record.info.get("spot_checks", {}).items()
        ]

    def journal(self, name: str) -> Journal:
        return Journal(self.path / f"{name}.jsonl")

    def write_scores(self, scores: Scores) -> None:
        """Save the scores, after adding to their notes any correction that the run needs."""
        scores.notes[:] = self._with_corrections(scores).notes
        _write_json(self.path / "scores.json", scores)

    def read_scores(self) -> Scores:
        file = self.path / "scores.json"
        if not file.exists():
            raise EcgevalError(
                "has no scores yet", source=self.path, cure="Run its command again to finish it."
            )
        cure = "Run its command again to rewrite it."
        return self._with_corrections(read_stored(file, Scores, cure))

    def _with_corrections(self, scores: Scores) -> Scores:
        notes = run_corrections(self.path, dict(self.record))
        new = [note for note in notes if note not in scores.notes]
        return scores.model_copy(update={"notes": [*new, *scores.notes]}) if new else scores

    def _require(self, settings: Mapping[str, Any]) -> None:
        stored = {key: value for key, value in self.record.settings.items() if key not in _RETIRED}
        if changes := differences(stored, settings):
            raise EcgevalError(
                f"was started with other settings: {'; '.join(changes)}",
                source=self.path,
                cure="Repeat the first command to resume it, or choose another --out.",
            )


def _write_json(file: Path, content: BaseModel) -> None:
    # Not pydantic's own writer, which refuses a message that holds half a character.
    write_file(file, json.dumps(content.model_dump(), indent=1) + "\n")


def _has_outputs(run: RunFolder) -> bool:
    return any(
        file.is_file() for file in run.path.rglob("*") if file.name not in ("run.json", _LOCK)
    )


def _refuse_foreign_content(path: Path) -> None:
    if not path.exists() or RunFolder.exists_at(path):
        return
    if not path.is_dir() or any(not entry.name.startswith(".") for entry in path.iterdir()):
        raise EcgevalError(
            "holds something that is not a run",
            source=path,
            cure="Give --out a new or empty folder, so that nothing is overwritten.",
        )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other ecgeval processes out of a folder. A kill lets go of the lock."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise EcgevalError(
            "is in use by another ecgeval process",
            source=path,
            cure="Wait for it to end, or choose another --out.",
        ) from None
    try:
        yield
    finally:
        lock.release()


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return versions
