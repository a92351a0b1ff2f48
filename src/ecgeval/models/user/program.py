"""A user's program that speaks JSON lines.

It first prints a hello, `{"ecgeval": 1, ...}`. It then reads one request on each line, and prints
one answer to each, with the request's `id`. Anything else that it prints is passed over.
"""

import base64
import json
import logging
import os
import re
import shlex
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecgeval.models.user.child import Child
from ecgeval.models.user.objects import as_names
from ecgeval.models.user.secrets import command_without_keys, without_keys
from ecgeval.support.errors import EcgevalError

if TYPE_CHECKING:
    from ecgeval.ecg.value import Ecg

log = logging.getLogger(__name__)

VERSION = 1
DEFAULT_TIMEOUT_S = 600.0
_TRIES = 2
_SECONDS_BEFORE_HINT = 30
_OBJECT_START = re.compile(r'\{\s*"')
_DECODER = json.JSONDecoder()


class RequestError(EcgevalError):
    """One request got no answer. The program can still be asked others."""


class _LostError(Exception):
    """The program died or hung, and has been ended."""


@dataclass(frozen=True)
class Hello:
    """What a program declares about itself."""

    takes: str | None
    fingerprint: str | None
    trained_on: tuple[str, ...]
    labels: tuple[str, ...] = ()


class Program:
    """Starts `command` (with no shell) when it is first needed, and again if it dies or hangs.

    `timeout` is the seconds allowed for each answer. Starting, which may load a model, gets that
    or ten minutes, whichever is longer. Requests are served one at a time. The program inherits
    the environment, bar the variables that are `withheld`.
    """

    def __init__(
        self,
        command: str,
        *,
        timeout: float = DEFAULT_TIMEOUT_S,
        start_timeout: float | None = None,
        withheld: Collection[str] = (),
    ) -> None:
        self.name = f"exec/{command_without_keys(command)}"
        # A trained model makes its encoder in another folder, where it must also start again.
        self._folder, self._withheld = Path.cwd(), withheld
        self._arguments = _split(command, self.name)
        self._timeout = timeout
        self._start_timeout = start_timeout or max(timeout, DEFAULT_TIMEOUT_S)
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._hello: Hello | None = None
        self._last_id = 0
        self._closings = 0
        self._has_warned = False

    @property
    def hello(self) -> Hello:
        with self._lock:
            if self._hello is None:
                self._running()
            assert self._hello is not None
            return self._hello

    def call(self, request: Mapping[str, Any], answer: str) -> Any:
        """Send `request`, and return what the program gives under the key `answer`.

        Raises:
            RequestError: It answered with an `error`, or died or hung twice on this request.
            EcgevalError: It cannot be started.
        """
        with self._lock:
            closings = self._closings
            for tries_left in reversed(range(_TRIES)):
                try:
                    message = self._exchange(self._running(), request, answer)
                    break
                except _LostError as lost:
                    if not tries_left or closings != self._closings:
                        raise RequestError(str(lost), source=self.name) from None
                    log.warning("%s %s. Starting it again.", self.name, lost)
        if message.get("error") or answer not in message:
            raise RequestError(without_keys(str(message["error"]))[:500], source=self.name)
        return message[answer]

    def close(self) -> None:
        """End the program. A later call starts it again."""
        self._closings += 1
        child, self._child = self._child, None
        if child is not None:
            child.stop(at_once=self._lock.locked())

    def _running(self) -> Child:
        if self._child is not None:
            return self._child
        try:
            child = self._child = Child(self._arguments, self._folder, self._withheld)
        except (OSError, ValueError) as error:
            raise EcgevalError(
                f"cannot start {self._arguments[0]!r} ({getattr(error, 'strerror', error)})",
                source=self.name,
                cure='Check the path. No shell is used: write "exec/python my_model.py".',
            ) from error
        try:
            message = self._await(child, lambda m: "ecgeval" in m, self._start_timeout, "hello")
        except _LostError as lost:
            raise EcgevalError(
                str(lost),
                source=self.name,
                cure=f'It must begin by printing and flushing the line {{"ecgeval": {VERSION}}}.',
            ) from None
        try:
            self._accept(message)
        except EcgevalError:
            self.close()
            raise
        return child

    def _accept(self, message: Mapping[str, Any]) -> None:
        if message["ecgeval"] != VERSION:
            raise EcgevalError(
                f"speaks version {message['ecgeval']!r} of the protocol, not {VERSION}",
                source=self.name,
                cure="Upgrade ecgeval or the program.",
            )
        takes, fingerprint = message.get("takes"), message.get("fingerprint")
        hello = Hello(
            takes=None if takes is None else str(takes),
            fingerprint=None if fingerprint in (None, "") else str(fingerprint),
            trained_on=as_names(message.get("trained_on")),
            labels=as_names(message.get("labels")),
        )
        if self._hello not in (None, hello):
            raise EcgevalError(
                "declared another model after it was started again",
                source=self.name,
                cure="Keep the model as it is while a run lasts.",
            )
        self._hello = hello

    def _exchange(self, child: Child, request: Mapping[str, Any], answer: str) -> dict[str, Any]:
        self._last_id += 1
        child.send(json.dumps({"id": self._last_id, **request}).encode())

        def is_answer(message: Mapping[str, Any]) -> bool:
            has_id = message.get("id") == self._last_id
            if has_id and (answer in message or "error" in message):
                return True
            if (has_id or answer in message) and not self._has_warned:
                self._has_warned = True
                log.warning(
                    "%s printed a line that was passed over. An answer needs the request's "
                    '"id", and "%s" or "error".',
                    self.name,
                    answer,
                )
            return False

        return self._await(child, is_answer, self._timeout, "answer")

    def _await(
        self, child: Child, is_wanted: Callable[[dict[str, Any]], bool], timeout: float, what: str
    ) -> dict[str, Any]:
        start = time.monotonic()
        hint_at = _SECONDS_BEFORE_HINT if what == "hello" else timeout
        try:
            while (waited := time.monotonic() - start) < timeout:
                if waited > hint_at:
                    hint_at = timeout
                    log.info('Waiting for %s to print {"ecgeval": %d}', self.name, VERSION)
                if line := child.read_line(min(timeout - waited, 1)):
                    if message := next(filter(is_wanted, _objects_in(line)), None):
                        return message
                    child.remember(line)
            child.stop(at_once=True)
            fate = f"gave no {what} in {timeout:g} s"
        except EOFError:
            fate = f"ended with status {child.stop()} before its {what}"
        self._child = None
        words = child.recent_output()
        raise _LostError(f"{fate}. It last printed: {words}" if words else fate)


def ecg_message(ecg: "Ecg") -> dict[str, Any]:
    """An ECG for a request, with no id: little-endian float32 mV, lead after lead, in Base64."""
    samples = base64.b64encode(ecg.signal.astype("<f4").tobytes()).decode()
    return {"rate": float(ecg.rate), "leads": list(ecg.leads), "samples": samples}


def _objects_in(line: bytes) -> Iterator[dict[str, Any]]:
    """The JSON objects on a line, which a progress bar may have begun without ending it."""
    text, end = line.decode(errors="replace"), 0
    for start in islice(_OBJECT_START.finditer(text), 100):
        if start.start() >= end:
            try:
                message, end = _DECODER.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            yield message


def _split(command: str, source: str) -> list[str]:
    try:
        arguments = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise EcgevalError(
            f"the command cannot be read ({error})", source=source, cure="Check its quotes."
        ) from error
    if not arguments:
        raise EcgevalError(
            "names no program", source=source, cure='Write "exec/python my_model.py".'
        )
    return arguments
