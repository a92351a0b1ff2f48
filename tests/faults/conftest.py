import functools
import random
from dataclasses import dataclass

import pytest

from ecgeval.simulate.cohort import write_cohort
from tests.benchmarks.reasoning.made_up import Exam
from tests.datasets.host import Host
from tests.faults.commands import first_rows, result, result_of, run, words
from tests.faults.hook import file_steps


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """What the commands of `COMMANDS` read."""
    folder = tmp_path_factory.mktemp("inputs")
    mix = {"normal": 1, "atrial_fibrillation": 1}
    exam = Exam(folder, 3)
    data = write_cohort(folder / "cohort", site="clinic", records=36, mix=mix)
    with Host() as host:
        files = {f"data/{n}.dat": random.Random(n).randbytes(20_000) for n in range(12)}
        host.publish_physionet("ludb/1.0.1", files)
        given = {
            "folder": folder,
            "data": data,
            "few": first_rows(data),
            "cases": exam.file,
            "ecgs": exam.ecgs,
            "task": folder / "task",
            "host": host.url,
        }
        result("images build", given, given["task"])
        yield given
        host.shutdown()


@dataclass
class Undisturbed:
    result: object
    steps: int
    largest_file: int


@pytest.fixture(scope="session")
def undisturbed(inputs, tmp_path_factory):
    """A command's result when nothing goes wrong, and the steps that it takes on files."""

    @functools.cache
    def of(name):
        out, steps = tmp_path_factory.mktemp("undisturbed"), []
        with file_steps.listening([inputs["folder"], out], steps.append):
            ending = run(words(name, inputs, out))
        sizes = [file.stat().st_size for file in out.rglob("*") if file.is_file()]
        return Undisturbed(result_of(name, out, *ending), len(steps), max(sizes, default=0))

    return of
