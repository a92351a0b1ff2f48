import itertools
import os

import pytest

from ecgeval import EcgevalError
from ecgeval.parallel import Workers, spread


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order(jobs):
    results = list(spread(lambda x: (x * x, os.getpid()), range(50), Workers(jobs), chunk_size=3))
    assert [square for square, _ in results] == [x * x for x in range(50)]
    assert (os.getpid() in {pid for _, pid in results}) == (jobs == 1)


def test_work_is_taken_only_as_it_is_needed():
    numbers = itertools.count()
    first = list(itertools.islice(spread(abs, numbers, Workers(2), chunk_size=2), 3))
    assert first == [0, 1, 2]
    assert next(numbers) < 20


def test_a_workers_refusal_arrives_whole():
    def refuse(item):
        raise EcgevalError("is bad", source=f"file{item}", cure="Mend it.")

    with pytest.raises(EcgevalError, match=r"^file0: is bad\. Mend it\."):
        list(spread(refuse, range(4), Workers(2), chunk_size=1))


def test_a_worker_that_dies_is_reported():
    with pytest.raises(EcgevalError, match="worker process died"):
        list(spread(os._exit, [1] * 4, Workers(2), chunk_size=1))
