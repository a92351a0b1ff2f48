"""The `ecgeval` command: it gathers the groups, and turns errors into messages and statuses."""

import errno
import functools
import logging
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

import ecgeval
from ecgeval.cli import (
    analyze,
    compare,
    counterfactual,
    data,
    demo,
    digitize,
    embed,
    embeddings,
    export,
    images,
    models,
    predictions,
    reasoning,
    reasoning_exams,
    render,
    report,
    study,
    train,
)
from ecgeval.cli.repeats import check_repeats
from ecgeval.models.user.secrets import without_keys
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import printable

log = logging.getLogger("ecgeval")

REFUSED = 2
INTERRUPTED = 130
_PIPE_CLOSED = 141

# Plain help, which comes up in half the time that Rich takes.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)
for module in (demo, study, analyze, render, digitize, embed, train, report, export, compare):
    app.add_typer(module.app)
reasoning.app.add_typer(reasoning_exams.app)
for group in (data, predictions, embeddings, reasoning, images, counterfactual, models):
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2])


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ecgeval {ecgeval.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
) -> None:
    """How good is an ECG model, and does it really read the ECG?"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
    with _messages_on_stderr(logging.DEBUG if "--debug" in arguments else logging.INFO):
        try:
            # --debug is taken out by hand so that it may stand anywhere in the command.
            words = [word for word in arguments if word != "--debug"]
            check_repeats(_command(), words)
            _command()(words, prog_name="ecgeval")
        except SystemExit as leaving:
            if leaving.code == INTERRUPTED:
                log.error("interrupted. Finished work is kept; the same command resumes it.")
            return int(leaving.code or 0)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _PIPE_CLOSED
        except Exception as error:
            if "--debug" in arguments:
                log.error("%s", traceback.format_exc().rstrip())
            log.error("%s", _explain(error))
            return REFUSED
    return 0


@functools.cache
def _command() -> Any:
    return typer.main.get_command(app)


def _explain(error: Exception) -> EcgevalError:
    if isinstance(error, EcgevalError):
        return error
    if isinstance(error, OSError) and error.strerror:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = (
            "Free some space and run the same command again; finished work is kept."
            if is_full
            else "Check the path and its permissions."
        )
        return EcgevalError(error.strerror, source=error.filename, cure=cure)
    return EcgevalError(
        f"unexpected {type(error).__name__}: {error}",
        cure="Add --debug to see where it happened, and please report it.",
    )


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, because a progress bar swaps the stream while it shows.
        print(level + printable(without_keys(record.getMessage())), file=sys.stderr)


@contextmanager
def _messages_on_stderr(lowest: int) -> Iterator[None]:
    handler, level = _Messages(), log.level
    log.addHandler(handler)
    log.setLevel(lowest)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
