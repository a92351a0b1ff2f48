"""The one place that spreads work: over local processes, or over a Dask cluster."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits

from ecgeval.support.errors import EcgevalError, missing_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Libraries that a worker loads later read these, so they too keep to one thread.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_CHUNKS_AHEAD_PER_WORKER = 3


@dataclass(frozen=True)
class Workers:
    """Where work runs: `jobs` local processes (`None`: one for each core), or a Dask `cluster`."""

    jobs: int | None = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise EcgevalError(f"cannot work with {self.jobs} jobs", cure="Give --jobs 1 or more.")


def spread(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers,
    *,
    chunk_size: int = 16,
) -> Iterator[Result]:
    """`map(function, items)`, in order, with only a few chunks in memory at a time.

    Every chunk runs on one thread, so results do not depend on the number of workers. Items
    should be small (records, not signals); a function that needs a model loads it through
    `functools.cache`, once for each worker.
    """
    chunks = _chunks(items, chunk_size)
    first_two = list(itertools.islice(chunks, 2))
    chunks = itertools.chain(first_two, chunks)
    jobs = workers.jobs or loky.cpu_count()
    if workers.cluster is None and (jobs == 1 or len(first_two) < 2):
        for chunk in chunks:
            yield from _run_chunk(function, chunk)
        return
    pool = _cluster(workers.cluster) if workers.cluster else _processes(jobs)
    with pool as (submit, worker_count):
        pending: deque[Any] = deque()
        for chunk in chunks:
            pending.append(submit(_run_chunk, function, chunk))
            if len(pending) >= _CHUNKS_AHEAD_PER_WORKER * worker_count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def _chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while chunk := list(itertools.islice(iterator, size)):
        yield chunk


def _run_chunk(function: Callable[[Item], Result], chunk: list[Item]) -> list[Result]:
    with threadpool_limits(1):
        return [function(item) for item in chunk]


@contextmanager
def _processes(jobs: int) -> Iterator[tuple[Callable[..., Any], int]]:
    # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the user's script.
    executor = loky.get_reusable_executor(jobs, env=_ONE_THREAD)
    try:
        yield executor.submit, jobs
    except loky.BrokenProcessPool as error:
        raise EcgevalError(
            "a worker process died, perhaps for lack of memory",
            cure="Run the command again with fewer --jobs; finished work is kept.",
        ) from error
    except KeyboardInterrupt:
        executor.shutdown(wait=False, kill_workers=True)
        raise


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Callable[..., Any], int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--cluster", "cluster") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EcgevalError(
            f"no Dask scheduler answers ({error})", source=address, cure="Check --cluster."
        ) from error
    with client:
        threads = sum(client.nthreads().values())
        yield (lambda *call: client.submit(*call, pure=False)), max(threads, 2)
