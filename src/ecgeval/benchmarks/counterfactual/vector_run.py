"""A run for an encoder or a predictor, either of which gives a vector for each ECG."""

from dataclasses import dataclass
from functools import partial

from ecgeval.benchmarks.counterfactual import linear_probes, predictor_outputs, scoring, store
from ecgeval.benchmarks.counterfactual.edited_records import EditedRecords
from ecgeval.benchmarks.counterfactual.items import Item, items_of, unedited_id
from ecgeval.benchmarks.counterfactual.store import Kind, RecordEdits, Vector
from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.evaluation.scoring import notes_on_counts
from ecgeval.models.encoders.bulk import embed_records, require_unchanged
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.models.user.objects import seen_among
from ecgeval.parallel import Workers
from ecgeval.results.resumable import ResultStore, resumable_stream
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import StrPath


def run_vectors(
    model: EncoderBackend, kind: Kind, edited: EditedRecords, out: StrPath, workers: Workers
) -> Scores:
    """Make the edits and the vectors that the folder lacks, and score it."""
    if not model.reads_signal:
        raise EcgevalError(
            "holds embeddings of unedited records, which no edit can move",
            source=model.name,
            cure="Give the encoder itself, as python/MODULE:NAME or exec/COMMAND.",
        )
    if kind == "encoder":
        linear_probes.require_enough_patients(edited)
    settings = edited.settings(kind, dict(model.settings()))
    with RunFolder.start(
        out,
        store.BENCHMARK,
        settings.model_dump(),
        has_work=store.has_outputs,
        keeps_measurements=True,
    ) as run:
        edited.prepare(run, settings, workers)
        run.note_origins(edited.datasets())
        info = store.CounterfactualInfo(
            **edited.info(),
            seen_in_training=seen_among(model.trained_on, edited.datasets()),
            patient_notes=list(edited.dataset.patient_notes),
            examples=edited.save(run),
        )
        run.note(**info.model_dump(exclude_unset=True))
        if kind == "predictor":
            predictor_outputs.note_thresholds(run, model)
        _embed(model, run, kind, edited, workers)
        return score_vectors(run)


def score_vectors(run: RunFolder) -> Scores:
    """Work out the tables and the scores from the stored vectors, and write them."""
    settings, info = store.read_settings(run), store.read_info(run)
    plans = list(store.read_plans(run).values())
    items, (vectors, errors) = items_of(plans, settings), store.read_vectors(run)

    def cause(signal_id: str) -> str:
        return errors.get(signal_id, "the model was not run on it")

    shown = [item for item in items if not item.fault]
    embedded = [item for item in shown if item.signal_id in vectors]
    if settings.kind == "encoder":
        outcomes, fitted = linear_probes.outcomes(plans, embedded, vectors, settings)
    else:
        outcomes, fitted = predictor_outputs.outcomes(run, embedded, vectors, settings), None
    for item in shown:
        outcomes.setdefault(item.id, {"status": "failed", "cause": cause(item.signal_id)})
    table = scoring.table_of(scoring.rows_of(items, outcomes))
    store.write_tables(run, table, fitted)
    # A record that only serves to fit the probes has no item by which its failure would be named.
    failures = [
        Failure(plan.record, cause(unedited_id(plan.record)))
        for plan in plans
        if _is_needed(plan, settings.kind) and not plan.sweeps
        if unedited_id(plan.record) not in vectors
    ]
    failed = table[table["status"] == "failed"]
    failures += map(Failure, failed["id"], failed["cause"])
    counts, rows = scoring.counts(table, plans, info), scoring.scores(table, fitted, settings)
    counts["failed"] += len(failures)
    notes = [
        *notes_on_counts(counts, info.seen_in_training),
        *info.patient_notes,
        *(predictor_outputs.notes(settings) if settings.kind == "predictor" else ()),
        *scoring.notes(table, plans, rows, run),
    ]
    failures[:0] = scoring.unread(plans, info)
    scores = Scores(
        benchmark=store.BENCHMARK, counts=counts, scores=rows, notes=notes, failures=failures
    )
    run.write_scores(scores)
    return scores


def _is_needed(plan: RecordEdits, kind: Kind) -> bool:
    """Whether the model sees the unedited record. Probes are fitted on every one that was read."""
    return bool(plan.sha256 if kind == "encoder" else plan.sweeps)


def _embed(
    model: EncoderBackend, run: RunFolder, kind: Kind, edited: EditedRecords, workers: Workers
) -> None:
    def signal(id: str, record: str, item: Item | None = None) -> _Signal:
        original = edited.records[record]
        return _Signal(id=id, path=original.path, original=original, item=item)

    signals = [signal(unedited_id(p.record), p.record) for p in edited.plans if _is_needed(p, kind)]
    signals += [signal(it.id, it.record, it) for it in edited.items if it.role != "original"]
    stored = _VectorStore(run)
    done = list(filter(stored.has, signals))
    require_unchanged(model, done, list(map(stored.load, done)), run)
    width = len(stored.load(done[0])) if done else None
    compute = partial(embed_records, model, workers=workers, run=run, width=width)
    list(resumable_stream(compute, signals, store=stored, label="Embedding"))


@dataclass(frozen=True, kw_only=True)
class _Signal(Record):
    """A `Record` whose `read` gives an item's ECG, so that `embed_records` can take it."""

    original: Record
    item: Item | None

    def read(self) -> Ecg:
        return self.item.ecg(self.original) if self.item else self.original.read()


class _VectorStore(ResultStore[_Signal, Vector]):
    def __init__(self, run: RunFolder) -> None:
        self._journal, self._vectors = run.journal(store.VECTORS), store.read_vectors(run)[0]

    def has(self, record: _Signal) -> bool:
        return record.id in self._vectors

    def load(self, record: _Signal) -> Vector:
        return self._vectors[record.id]

    def save(self, record: _Signal, result: Vector | Failure) -> None:
        self._journal.append(store.vector_entry(record.id, result))
