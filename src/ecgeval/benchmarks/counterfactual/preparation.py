"""The verified edits of many records. They do not depend on the model, and so are cached."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pydantic import ValidationError

from ecgeval.analysis.analyze import analyser_version
from ecgeval.benchmarks.counterfactual import store
from ecgeval.benchmarks.counterfactual.store import RecordEdits, Settings, Trial
from ecgeval.benchmarks.counterfactual.sweeps import SCALES, try_edits
from ecgeval.datasets.record import Record
from ecgeval.edits.quantities import REVISION
from ecgeval.edits.source import EditSource
from ecgeval.models.encoders.cache import signal_key
from ecgeval.parallel import Workers, try_map
from ecgeval.results.resumable import ResultStore, require_same_inputs, resumable_map
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.cache import FileCache
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import digest, seed_for

_CACHE = "edits-1"
# How far a newer analyser may move a measurement, as a share of the first step of its sweep.
_SHARE_OF_A_STEP = 0.1


def prepare(
    run: RunFolder | None,
    settings: Settings,
    edited: Sequence[Record],
    unedited: Sequence[Record],
    workers: Workers,
) -> list[RecordEdits]:
    """Every record's edits, in the order of their ids. Those in the folder are only checked."""
    plans = _PlanStore(run, {record.id for record in edited})
    if run and (stored := [record for record in (*edited, *unedited) if plans.has(record)]):
        signals = zip(stored, try_map(_signal_sha256, stored, workers, chunk_size=64), strict=True)
        require_same_inputs(
            {id: plan.sha256 for id, plan in plans.by_record.items()},
            {record.id: now for record, now in signals if not isinstance(now, Failure)},
            source=run.path,
            what="recordings",
            cure="Repeat the first command's data, --rate and --unit, or choose another --out.",
        )
        if run.record.settings["analyser"] != settings.analyser:
            _require_same_measurements(run, [r for r in edited if plans.has(r)], plans, workers)
    for label, records, edits, chunk_size in (
        ("Editing", edited, tuple(settings.edits), 2),
        ("Measuring", unedited, (), 32),
    ):
        work = partial(_plan, edits, settings.seed)
        list(
            resumable_map(
                work, records, store=plans, workers=workers, label=label, chunk_size=chunk_size
            )
        )
    return [plans.by_record[id] for id in sorted(plans.by_record)]


def _require_same_measurements(
    run: RunFolder, records: Sequence[Record], plans: "_PlanStore", workers: Workers
) -> None:
    """An edited ECG is made again from its record's analysis, so that must not have moved."""
    swept = [record for record in records if plans.load(record).sweeps]
    for record, now in zip(swept, try_map(partial(_plan, (), 0), swept, workers), strict=True):
        if isinstance(now, Failure):
            continue
        for sweep in plans.load(record).sweeps:
            value = now.values[sweep.quantity]
            margin = SCALES[sweep.quantity].distances[0] * _SHARE_OF_A_STEP
            if value is None or abs(value - sweep.original) > margin:
                raise EcgevalError(
                    f"was started with an analyser that measured {record.id} differently",
                    source=run.path,
                    cure="Choose another --out. `counterfactual score` still scores what it has.",
                )


class _PlanStore(ResultStore[Record, RecordEdits]):
    """`edits.jsonl`, which also names the records that failed. A dry run keeps it in memory."""

    def __init__(self, run: RunFolder | None, edited: set[str]) -> None:
        self._journal, self._edited = run and run.journal(store.PLANS), edited
        self.by_record = store.read_plans(run) if run else {}

    def has(self, record: Record) -> bool:
        return record.id in self.by_record and self.by_record[record.id].sha256 is not None

    def load(self, record: Record) -> RecordEdits:
        return self.by_record[record.id]

    def save(self, record: Record, result: RecordEdits | Failure) -> None:
        if isinstance(result, Failure):
            edited = record.id in self._edited
            result = RecordEdits(
                record=record.id, patient=record.patient, edited=edited, error=result.cause
            )
        if self._journal and result != self.by_record.get(record.id):
            self._journal.append(result.model_dump())
        self.by_record[record.id] = result


def _signal_sha256(record: Record) -> str:
    return signal_key(record.read()).hex()


def _plan(edits: tuple[str, ...], seed: int, record: Record) -> RecordEdits:
    """From the user's cache, if another run has made these edits of this signal."""
    ecg, cache, trial = record.read(), FileCache(_CACHE, ".json"), None
    sha256 = signal_key(ecg).hex()
    scales = {name: scale.model_dump() for name, scale in SCALES.items()}
    key = digest([sha256, edits, seed, scales, analyser_version(), REVISION])
    with suppress(ValidationError):
        trial = Trial.model_validate_json(cache.get(key) or b"")
    if trial is None:
        trial = try_edits(EditSource(ecg), edits, seed_for(seed, sha256))
        cache.put(key, trial.model_dump_json())
    return RecordEdits(
        **dict(trial), record=record.id, patient=record.patient, edited=bool(edits), sha256=sha256
    )
