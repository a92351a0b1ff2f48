"""Whatever stops a long command, the same command then ends as an undisturbed one does.

The moments are seeded. `ECGEVAL_FAULT_ROUNDS=20` tries twenty for each command and fault.
"""

import json
import os
import random
import resource
import select
import shutil
import signal
from contextlib import contextmanager

import pytest

from tests.faults.commands import COMMANDS, is_journal, result, run, words
from tests.faults.hook import file_steps
from tests.faults.processes import PATIENCE_S, python_job, signal_at_step

WRITERS = [name for name in COMMANDS if name != "data info"]
# Each worker pays for its imports, so not every command has them here.
WITH_WORKERS = ("analyze", "render", "embed")


@pytest.fixture(params=range(int(os.environ.get("ECGEVAL_FAULT_ROUNDS", 1))))
def lots(request):
    return random.Random(request.node.name)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def launch():
    """Run a command in a process of its own, and give its status and last words."""
    with python_job("-m", "tests.faults.launcher") as launcher:

        def launch(words, variables):
            print(json.dumps([words, variables, PATIENCE_S]), file=launcher.stdin, flush=True)
            assert select.select([launcher.stdout], [], [], PATIENCE_S)[0], "a process is left"
            return json.loads(launcher.stdout.readline())

        yield launch


@pytest.fixture
def strike(launch, inputs, undisturbed, out, lots, tmp_path):
    """Start a command, send it a signal at a random step, and give its status and last words."""

    def strike(name, number, *, jobs, whole_group):
        folders, counter = [inputs["folder"], out], tmp_path / "steps"
        steps = undisturbed(name).steps
        while True:
            # Not the very last, when the command has nothing left to be stopped in.
            step = lots.randint(1, int(0.9 * steps))
            fault = signal_at_step(step, number, folders, counter, whole_group=whole_group)
            status, errors = launch(words(name, inputs, out, jobs), fault)
            steps = counter.stat().st_size
            if steps >= step or status:
                return status, errors
            # Racing threads and timed saves change the count, so that step never came.
            counter.unlink()
            shutil.rmtree(out, ignore_errors=True)

    return strike


@pytest.mark.parametrize("name", COMMANDS)
def test_ctrl_c(name, strike, inputs, undisturbed, out):
    status, errors = strike(
        name, signal.SIGINT, jobs=2 if name in WITH_WORKERS else 1, whole_group=True
    )
    assert status == 130, errors
    assert errors.endswith("the same command resumes it.\n")
    assert "Traceback" not in errors
    assert result(name, inputs, out) == undisturbed(name).result


@pytest.mark.parametrize("name", WRITERS)
def test_kill_9_and_a_torn_last_line(name, strike, inputs, undisturbed, out):
    status, errors = strike(name, signal.SIGKILL, jobs=1, whole_group=False)
    assert status == -signal.SIGKILL, errors
    for journal in filter(is_journal, out.rglob("*")):
        with journal.open("ab") as file:
            file.write(b'{"item": "half of a character: \xc3')
    assert result(name, inputs, out) == undisturbed(name).result


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk(name, lots, inputs, undisturbed, out):
    # Even over the orders of size, so that it is not always the largest file that fails.
    room = round(300 * (undisturbed(name).largest_file / 600) ** lots.random())
    with files_limited_to(room):
        status, _, errors = run(words(name, inputs, out))
    assert status == 2, errors
    assert "Free some space" in errors
    assert str(out) in errors
    assert result(name, inputs, out) == undisturbed(name).result


@pytest.mark.parametrize("name", WRITERS)
def test_a_second_process_is_refused_and_does_no_harm(name, inputs, undisturbed, out):
    rivals, has_begun = [], iter([False])

    def on_step(event):
        if event == "os.rename" and not next(has_begun, True):
            rivals.append(run(words(name, inputs, out)))

    with file_steps.listening([out], on_step):
        assert result(name, inputs, out) == undisturbed(name).result
    [(status, _, errors)] = rivals
    assert status == 2
    assert "Wait for it to end" in errors
