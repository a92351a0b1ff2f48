"""A real Dask scheduler and its workers, each a process that is bound to 127.0.0.1."""

import itertools
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

from ecgeval import EcgevalError, parallel
from ecgeval.parallel import Workers, parallel_map
from tests.faults.commands import result
from tests.faults.processes import PATIENCE_S, python_job, signal_at_step, wait_until

_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, file = folder, folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.workers = Workers(cluster=self.address)

    def add_worker(self, threads=1, **variables):
        return self._start("worker", self.address, "--nthreads", threads, "--no-nanny", **variables)

    def _start(self, kind, *arguments, **variables):
        job = python_job(
            *("-m", f"distributed.cli.dask_{kind}", *arguments, *_LOOPBACK),
            folder=self.folder,
            DASK_TEMPORARY_DIRECTORY=str(self.folder),
            DASK_LOGGING__DISTRIBUTED="critical",
            **variables,
        )
        return self.enter_context(job)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one worker of two threads, in another folder than the tests'."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_worker(threads=2)
        yield cluster


@pytest.mark.parametrize(
    "name", ["analyze", "embed", "images build", "reasoning build", "embeddings run"]
)
def test_a_cluster_gives_what_one_process_does(
    name, cluster, inputs, undisturbed, tmp_path, monkeypatch
):
    expected = undisturbed(name).result
    monkeypatch.chdir(tmp_path)
    relative = inputs | {key: os.path.relpath(inputs[key]) for key in ("data", "few")}
    assert result(name, relative, Path("out"), "--cluster", cluster.address) == expected


def test_one_of_two_workers_is_killed_midway(cluster, inputs, tmp_path):
    out, every = tmp_path / "cluster", ("--limit", 36)
    steps, fatal_step = tmp_path / "steps", 12

    def stay_busy(flag):
        flag.touch()
        deadline = time.monotonic() + PATIENCE_S
        while steps.stat().st_size < fatal_step and time.monotonic() < deadline:
            time.sleep(0.02)

    with Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(1, PATIENCE_S)
        [(survivor, threads)] = client.nthreads().items()
        victim = cluster.add_worker(**signal_at_step(fatal_step, signal.SIGKILL, [out], steps))
        client.wait_for_workers(2, PATIENCE_S)
        # Until the kill, or a quick survivor could take all of the work.
        flags = [tmp_path / f"busy-{thread}" for thread in range(threads)]
        busy = client.map(stay_busy, flags, workers=[survivor])
        wait_until(lambda: all(flag.exists() for flag in flags))
        found = result("render", inputs, out, *every, "--cluster", cluster.address)
        client.gather(busy)
    assert victim.wait(PATIENCE_S) == -signal.SIGKILL
    assert found == result("render", inputs, tmp_path / "local", *every)


def test_a_worker_runs_one_chunk_at_a_time_in_the_clients_folder(cluster, monkeypatch, tmp_path):
    def work(item):
        Path("busy").touch(exist_ok=False)
        time.sleep(0.05)
        Path("busy").unlink()
        return Path.cwd()

    monkeypatch.chdir(tmp_path)
    assert set(parallel_map(work, range(6), cluster.workers, chunk_size=1)) == {tmp_path}


def test_a_workers_error_arrives_as_it_is(cluster):
    def work(error):
        raise error

    for error in (EcgevalError("is bad", source="file"), TimeoutError("the model's own")):
        with pytest.raises(type(error), match=str(error)):
            list(parallel_map(work, [error], cluster.workers))


def test_a_worker_of_another_version_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(parallel, "__version__", "0.0.1")
    with pytest.raises(EcgevalError, match="same environment"):
        list(parallel_map(abs, [1], cluster.workers))


def test_a_worker_that_cannot_see_the_output_is_refused(cluster, tmp_path):
    def items():
        yield from (1, 2)
        (tmp_path / "out").rmdir()
        yield 3

    with pytest.raises(EcgevalError, match="disk that every worker shares"):
        list(parallel_map(abs, items(), cluster.workers, chunk_size=1, writes_to=tmp_path / "out"))


def test_an_empty_cluster_is_awaited_and_a_lost_one_is_named(tmp_path, caplog):
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor(1) as background:
        results = parallel_map(abs, itertools.count(), cluster.workers, chunk_size=1)
        first = background.submit(next, results)
        wait_until(lambda: "has no workers" in caplog.text or first.done())
        cluster.add_worker()
        assert first.result(PATIENCE_S) == 0
        cluster.scheduler.kill()
        with pytest.raises(EcgevalError, match="scheduler was lost"):
            list(results)
