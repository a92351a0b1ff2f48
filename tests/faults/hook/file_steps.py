"""Tells of each step that a process takes on files: opening, renaming, making or removing one.

A fault that is timed by these steps strikes in mid-run on any machine, however fast or busy.
"""

import sys
from contextlib import contextmanager

#: Pairs of folders and a function, which is called with the event before each step under them.
listeners = []

_EVENTS = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"}


@contextmanager
def listening(folders, on_step):
    listeners.append((list(map(str, folders)), on_step))
    try:
        yield
    finally:
        listeners.pop()


def _hear(event, arguments):
    if listeners and event in _EVENTS:
        # `shutil.rmtree` names files from an open folder, and not by their paths.
        is_in_open_folder = event in ("os.remove", "os.rmdir") and arguments[1] not in (None, -1)
        for folders, on_step in listeners:
            if is_in_open_folder or str(arguments[0]).startswith(tuple(folders)):
                on_step(event)


sys.addaudithook(_hear)
