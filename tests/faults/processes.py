"""Running a command as a terminal does, and finding what it leaves running."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

PATIENCE_S = 300


@contextmanager
def python_job(*arguments, folder=None, **variables):
    """Python in a process group of its own, which is ended at the end of the block."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def signal_at_step(step, number, folders, counter, *, whole_group=False):
    """The variables with which a job gets a signal at that step on files under `folders`."""
    hook = str(Path(__file__).with_name("hook"))
    fault = [list(map(str, folders)), str(counter), step, number, whole_group]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [hook, os.environ.get("PYTHONPATH")])),
        "ECGEVAL_TEST_FAULT": json.dumps(fault),
    }


def last_words(process):
    """Standard error. Workers share that pipe, so this returns only once none is left."""
    return process.communicate(timeout=PATIENCE_S)[1]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
