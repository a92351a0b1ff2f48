"""A child process that exchanges lines of text, with no call that can block for ever."""

import os
import queue
import signal
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from ecgeval.models.user.secrets import without_keys

_TAIL_LINES = 8
_TAIL_CHARACTERS = 1000
_SECONDS_TO_LEAVE = 2.0


class Child:
    """A running program. Threads serve its three pipes, so that none of them can fill and stall."""

    def __init__(self, arguments: Sequence[str], folder: Path, withheld: Collection[str]) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in withheld}
        self._process = subprocess.Popen(
            arguments,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**environment, "PYTHONUNBUFFERED": "1"},
            # A group of its own, so that what a wrapper such as `conda run` starts is ended too.
            start_new_session=True,
        )
        self._to_write: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._lines: queue.Queue[bytes | None] = queue.Queue()
        self._tail: deque[bytes] = deque(maxlen=_TAIL_LINES)
        self._kill = weakref.finalize(self, _kill, self._process, self._to_write)
        _in_thread(_write, self._process.stdin, self._to_write)
        _in_thread(_read, self._process.stdout, self._lines)
        self._stderr_reader = _in_thread(_keep_tail, self._process.stderr, self._tail)

    def send(self, line: bytes) -> None:
        self._to_write.put(line + b"\n")

    def read_line(self, timeout: float) -> bytes | None:
        """The next line of standard output, or `None` if none came in time. Raises `EOFError`."""
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            if self._process.poll() is not None:
                self._kill()  # Something that it started may be holding the pipe open.
            return None
        if line is None:
            self._lines.put(None)
            raise EOFError
        return line

    def remember(self, line: bytes) -> None:
        """Keep a line of standard output for `recent_output`."""
        self._tail.append(line)

    def recent_output(self) -> str:
        lines = (line.decode(errors="replace").strip() for line in self._tail.copy())
        return without_keys(" | ".join(filter(None, lines)))[-_TAIL_CHARACTERS:]

    def stop(self, *, at_once: bool = False) -> int:
        """Close its input, give it a moment to leave, then end it. Returns its exit status."""
        self._to_write.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if at_once else _SECONDS_TO_LEAVE)
        self._kill()
        self._stderr_reader.join(_SECONDS_TO_LEAVE)
        return self._process.wait()


def _in_thread(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _write(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes | None]") -> None:
    # A broken pipe means that the program died, which the reader reports.
    with suppress(OSError), pipe:
        for line in iter(lines.get, None):
            pipe.write(line)
            pipe.flush()


def _read(pipe: IO[bytes], lines: "queue.Queue[bytes | None]") -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(None)


def _keep_tail(pipe: IO[bytes], tail: deque[bytes]) -> None:
    with pipe:
        while line := pipe.readline(1 << 16):
            tail.append(line)


def _kill(process: "subprocess.Popen[bytes]", to_write: "queue.SimpleQueue[bytes | None]") -> None:
    to_write.put(None)
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
