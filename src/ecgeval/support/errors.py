"""The errors that a user is meant to read."""

import difflib
import logging
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

log = logging.getLogger(__name__)

Name = TypeVar("Name", bound=str)
Result = TypeVar("Result")


class EcgevalError(Exception):
    """A refusal that names its source (a file, as a rule), its cause and its cure."""

    def __init__(self, cause: str, *, source: object = None, cure: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.source = None if source is None else str(source)
        self.cure = cure

    def __str__(self) -> str:
        message = self.cause if self.source is None else f"{self.source}: {self.cause}"
        return f"{message.rstrip('.')}. {self.cure}" if self.cure else message


class RecordError(EcgevalError):
    """One record cannot be used. Bulk work names it and goes on with the others."""


@dataclass(frozen=True)
class Failure:
    """A record or item that was left out, and why."""

    id: str
    cause: str


#: The errors that fail one record. The built-in ones are here because a bug on one odd signal must
#: not end a long run, and end it again on every resume. Any other error stops the run.
RECORD_ERRORS = (RecordError, ArithmeticError, LookupError, ValueError)


def attempt(id: str, work: Callable[..., Result], *arguments: object) -> Result | Failure:
    """`work(*arguments)`, or a `Failure` named `id` if it raises one of `RECORD_ERRORS`."""
    try:
        return work(*arguments)
    except RECORD_ERRORS as error:
        log_traceback(id, error)
        if isinstance(error, RecordError):
            return Failure(id, str(error))
        return Failure(id, f"unexpected {type(error).__name__}: {error}. Please report it.")


def log_traceback(id: str, error: BaseException) -> None:
    """Show where a record failed, if `--debug` was given. Workers pass this on."""
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s failed:\n%s", id, "".join(traceback.format_exception(error)).rstrip())


def unknown_name(
    kind: str, name: object, known: Iterable[str], source: object = None
) -> EcgevalError:
    """The error for a name that is not among the `known` ones."""
    names = list(known)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return EcgevalError(
        f"unknown {kind} {name!r}", source=source, cure=f"{hint}Choose from: {', '.join(names)}."
    )


def checked_name(kind: str, name: str, known: Iterable[Name]) -> Name:
    """The one of the `known` names that equals `name`, or the error above."""
    names = list(known)
    for candidate in names:
        if candidate == name:
            return candidate
    raise unknown_name(kind, name, names)


def missing_extra(purpose: str, extra: str) -> EcgevalError:
    """The error for an optional dependency that is not installed."""
    return EcgevalError(
        f"{purpose} needs the optional '{extra}' packages",
        cure=f"In ecgeval's folder, run: pip install '.[{extra}]'",
    )
