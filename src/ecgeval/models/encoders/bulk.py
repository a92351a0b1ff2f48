"""Embedding many records: reading, the cache, workers, and a named failure for each bad one."""

import functools
import itertools
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.models.encoders.cache import CachedVector, VectorCache, signal_key
from ecgeval.models.encoders.protocol import EncoderBackend, Vector, ragged
from ecgeval.parallel import Workers, parallel_map
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, Failure, attempt
from ecgeval.support.text import counted

log = logging.getLogger(__name__)

Transform: TypeAlias = Callable[[Ecg], Ecg]

_SECONDS_BETWEEN_COMMITS = 2
_RECORDS_THAT_SET_THE_WIDTH = 32
_RECORDS_RECHECKED = 8
_CHECKS_FOR_EACH_WRITER = 3
# Both are far below what retraining does. The first allows for another batch size. A fingerprint
# is further evidence, so with one there is also room for another device's arithmetic.
_TOLERANCE, _TOLERANCE_WITH_FINGERPRINT = 1e-3, 2e-2


class _Outcome(NamedTuple):
    """`origin` is `stale` for a new vector that replaces a cached one whose check failed."""

    id: str
    vector_or_cause: Vector | str
    origin: Literal["new", "cached", "checked", "stale"] = "new"
    #: Set for a vector that the cache does not hold yet.
    new_key: bytes | None = None


_Batch: TypeAlias = list[tuple[str, Ecg | Failure]]


def embed_records(
    encoder: EncoderBackend,
    records: Iterable[Record],
    workers: Workers,
    *,
    run: RunFolder | None = None,
    dataset: str | None = None,
    transform: Transform | None = None,
    use_cache: bool = True,
    width: int | None = None,
) -> Iterator[Vector | Failure]:
    """For each record in order, its finite float32 vector, or why it has none.

    Args:
        run: Is told when cached vectors were checked and reused.
        dataset: The records' dataset, for a `file/` encoder that holds several.
        transform: Applied to each ECG first, on the workers. It may raise `RecordError`. The
            cache goes by the signal that comes out of it.
        width: The length of earlier vectors. By default, the commonest among the first records.
    """
    if not encoder.reads_signal:
        outcomes: Iterator[_Outcome] = (
            _Outcome(record.id, encoder.look_up(record, dataset)) for record in records
        )
        cache = None
    else:
        fingerprint = encoder.fingerprint() if use_cache else None
        cache = None if fingerprint is None else VectorCache(encoder.spec, fingerprint)
        outcomes = _computed(encoder, records, workers, transform, cache)
    outcomes = _of_one_width(outcomes, width, encoder.name)
    for outcome in _caching(outcomes, cache, encoder.name, run) if cache else outcomes:
        result = outcome.vector_or_cause
        yield Failure(outcome.id, result) if isinstance(result, str) else result


def require_unchanged(
    encoder: EncoderBackend,
    records: Sequence[Record],
    vectors: Sequence[Vector] | np.ndarray,
    run: RunFolder,
    transform: Transform | None = None,
) -> None:
    """Refuse to resume `run` if the encoder no longer gives its `vectors`.

    A few of the `records`, which pair with the stored `vectors`, are embedded afresh. A
    fingerprint is no proof, as its owner may have forgotten to change it.
    """
    if not (encoder.reads_signal and records):
        return
    rows = _evenly_spaced(len(records), _RECORDS_RECHECKED)
    sample = [records[row] for row in rows]
    fresh = embed_records(encoder, sample, Workers(), transform=transform, use_cache=False)
    for row, vector in zip(rows, fresh, strict=True):
        if isinstance(vector, Failure):
            change = f"now fails on {vector.id} ({vector.cause})"
        elif not _is_close(encoder, vector, vectors[row]):
            change = f"now gives another vector for {records[row].id}"
        else:
            continue
        raise EcgevalError(
            f"holds embeddings of {encoder.name}, which {change}",
            source=run.path,
            cure="If the model has changed, choose another --out.",
        )
    log.info("Reusing stored embeddings of %s; %d matched fresh ones.", encoder.name, len(rows))
    run.note_spot_checks(encoder.name, len(rows))


def _evenly_spaced(length: int, count: int) -> list[int]:
    """At most `count` positions, evenly from the first to the last."""
    return sorted({int(at) for at in np.linspace(0, length - 1, min(count, length))})


def _is_close(encoder: EncoderBackend, fresh: Vector | str, stored: Vector) -> bool:
    if isinstance(fresh, str) or fresh.shape != stored.shape:
        return False
    tolerance = _TOLERANCE if encoder.fingerprint() is None else _TOLERANCE_WITH_FINGERPRINT
    # Judged by dimension, so that one large dimension cannot hide a change in the others.
    scale = np.maximum(np.abs(stored), np.abs(stored).mean())
    return bool((np.abs(fresh - stored) <= tolerance * scale).all())


def _computed(
    encoder: EncoderBackend,
    records: Iterable[Record],
    workers: Workers,
    transform: Transform | None,
    cache: VectorCache | None,
) -> Iterator[_Outcome]:
    remaining = iter(records)
    batches = iter(lambda: list(itertools.islice(remaining, encoder.batch_size)), [])
    if encoder.runs_on(workers):
        work = functools.partial(_read_and_embed, encoder, transform, cache)
        done = parallel_map(work, batches, workers, chunk_size=1)
    else:
        if workers.cluster is not None or (workers.jobs or 1) > 1:
            log.info("%s runs in this process; the workers only read.", encoder.name)
        read = parallel_map(functools.partial(_read, transform), batches, workers, chunk_size=1)
        done = (_embed(encoder, cache, batch) for batch in read)
    return itertools.chain.from_iterable(done)


def _read_and_embed(
    encoder: EncoderBackend,
    transform: Transform | None,
    cache: VectorCache | None,
    records: list[Record],
) -> list[_Outcome]:
    return _embed(encoder, cache, _read(transform, records))


def _read(transform: Transform | None, records: list[Record]) -> _Batch:
    def read(record: Record) -> Ecg:
        return record.read() if transform is None else transform(record.read())

    return [(record.id, attempt(record.id, read, record)) for record in records]


def _embed(encoder: EncoderBackend, cache: VectorCache | None, batch: _Batch) -> list[_Outcome]:
    ecgs = {row: ecg for row, (_, ecg) in enumerate(batch) if isinstance(ecg, Ecg)}
    keys = {row: signal_key(ecg) for row, ecg in ecgs.items()} if cache else {}
    found = cache.get(list(keys.values())) if cache else {}
    hits = {row: found[key] for row, key in keys.items() if key in found}
    checked, stale = _check(encoder, cache.writer, hits, ecgs) if cache else ([], [])
    missing = [row for row in ecgs if row not in hits or row in stale]
    fresh = dict(zip(missing, encoder.embed_each([ecgs[row] for row in missing]), strict=True))
    outcomes = []
    for row, (id, ecg) in enumerate(batch):
        if isinstance(ecg, Failure):
            outcomes.append(_Outcome(id, ecg.cause))
        elif row in fresh:
            outcomes.append(
                _Outcome(id, fresh[row], "stale" if row in stale else "new", keys.get(row))
            )
        else:
            outcomes.append(
                _Outcome(id, hits[row].vector, "checked" if row in checked else "cached")
            )
    return outcomes


def _check(
    encoder: EncoderBackend, run: int, hits: dict[int, CachedVector], ecgs: dict[int, Ecg]
) -> tuple[list[int], list[int]]:
    """The hits that were compared with fresh vectors, and those whose writer failed a check."""
    checked, verdicts = [], _verdicts(run)
    for writer in {hit.writer for hit in hits.values()} - {run}:
        own = [row for row in hits if hits[row].writer == writer]
        wanted = max(_CHECKS_FOR_EACH_WRITER - len(verdicts[writer]), 0)
        rows = [own[at] for at in _evenly_spaced(len(own), wanted)]
        for row, fresh in zip(rows, encoder.embed_each([ecgs[row] for row in rows]), strict=True):
            verdicts[writer].append(_is_close(encoder, fresh, hits[row].vector))
        checked += rows
    return checked, [row for row, hit in hits.items() if not all(verdicts[hit.writer])]


@functools.lru_cache(maxsize=8)
def _verdicts(run: int) -> defaultdict[int, list[bool]]:
    """The checks so far, by writer. Each worker keeps its own from one batch to the next."""
    return defaultdict(list)


def _of_one_width(outcomes: Iterator[_Outcome], width: int | None, name: str) -> Iterator[_Outcome]:
    first: list[_Outcome] = []
    if width is None:
        widths: Counter[int] = Counter()
        for outcome in outcomes:
            if not isinstance(outcome.vector_or_cause, str):
                widths[len(outcome.vector_or_cause)] += 1
            elif not widths:
                yield outcome
                continue
            first.append(outcome)
            if widths.total() == _RECORDS_THAT_SET_THE_WIDTH:
                break
        width = max(widths, key=widths.__getitem__, default=0)
    for outcome in itertools.chain(first, outcomes):
        vector = outcome.vector_or_cause
        is_ragged = not isinstance(vector, str) and len(vector) != width
        yield _Outcome(outcome.id, ragged(name, len(vector), width)) if is_ragged else outcome


def _caching(
    outcomes: Iterator[_Outcome], cache: VectorCache, name: str, run: RunFolder | None
) -> Iterator[_Outcome]:
    unsaved: list[tuple[bytes, Vector]] = []
    origins, last_commit = Counter[str](), time.monotonic()
    try:
        for outcome in outcomes:
            origins[outcome.origin] += 1
            if outcome.new_key and not isinstance(outcome.vector_or_cause, str):
                unsaved.append((outcome.new_key, outcome.vector_or_cause))
            if time.monotonic() - last_commit > _SECONDS_BETWEEN_COMMITS:
                cache.put(unsaved)
                unsaved, last_commit = [], time.monotonic()
            yield outcome
    finally:
        cache.put(unsaved)
    if run and origins["checked"]:
        run.note_spot_checks(name, origins["checked"])
    if reused := origins["cached"] + origins["checked"]:
        message = "Reused %s of %s from the cache; %d matched fresh ones."
        log.info(message, counted(reused, "embedding"), name, origins["checked"])
    if origins["stale"]:
        log.warning(
            "%s no longer gives the vectors that are cached under its fingerprint, so %s were "
            "computed again. Change the fingerprint whenever the model changes.",
            name,
            f"{origins['stale']:,}",
        )
