"""Runs each command that it reads in a fork of itself, so that the imports are paid for once.

A request is a line of JSON with the command's words and its variables. The answer is its status
and its standard error.
"""

import importlib
import json
import os
import runpy
import signal
import sys
from pathlib import Path

import ecgeval

_HOOK = Path(__file__).with_name("hook")


def become_the_command(words, variables, patience_s, errors):
    """As `python -m ecgeval` would be in a terminal, down to the way in which Python exits."""
    os.setsid()
    signal.alarm(patience_s)
    nothing = os.open(os.devnull, os.O_RDWR)
    for source, target in ((nothing, 0), (nothing, 1), (errors, 2)):
        os.dup2(source, target)
    os.environ.update(variables)
    sys.path.insert(0, str(_HOOK))
    sys.modules.pop("sitecustomize", None)
    importlib.import_module("sitecustomize")
    sys.argv[1:] = words
    runpy.run_module("ecgeval", run_name="__main__")


def serve():
    for name in ecgeval.__all__:
        getattr(ecgeval, name)
    importlib.import_module("ecgeval.cli.main")
    while line := sys.stdin.readline():
        reading, writing = os.pipe()
        if not (child := os.fork()):
            become_the_command(*json.loads(line), writing)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            errors = pipe.read()  # Workers share the pipe, so this returns once none is left.
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps([status, errors]), flush=True)


if __name__ == "__main__":
    serve()
