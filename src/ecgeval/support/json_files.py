"""JSON from outside: one document, an array of them, or one on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import read_text

if TYPE_CHECKING:
    from pydantic import BaseModel

Stored = TypeVar("Stored", bound="BaseModel")

_DECODER = json.JSONDecoder()
# Only lines that cannot be a piece of JSON, so that a file that lost its head is still refused.
_TITLE_LINES = re.compile(r'(?:[^{}\[\]"\n]*\n){1,20}(?=\s*[{\[])')
_GAP = re.compile(r"[\s\ufeff\x1a]*")


def read_json(path: Path) -> Any:
    """The one JSON document in a file."""
    documents = [document for _, document in _documents(path)]
    if len(documents) != 1:
        raise EcgevalError(
            f"holds {len(documents)} JSON documents, not one",
            source=path,
            cure="Check that this is the right file.",
        )
    return documents[0]


def read_stored(path: Path, kind: type[Stored], cure: str) -> Stored:
    """A file that ecgeval wrote. The default of `kind`'s field `format` is the newest it reads."""
    from pydantic import ValidationError

    content, newest = read_json(path), kind.model_fields["format"].default
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > newest:
        cause = f"has format {version}, and this ecgeval reads up to {newest}"
        raise EcgevalError(cause, source=path, cure="Upgrade ecgeval.")
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "its content"
        cause = f"was not written by ecgeval, or is damaged ({place}: {fault['msg']})"
        raise EcgevalError(cause, source=path, cure=cure) from error


def read_json_rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a JSON Lines file or a JSON array, with its place (`line 3`, `item 3`)."""
    for line, document in _documents(path):
        if isinstance(document, list):
            rows = [(f"item {number}", row) for number, row in enumerate(document, 1)]
        else:
            rows = [(f"line {line}", document)]
        for place, row in rows:
            if not isinstance(row, dict):
                raise EcgevalError(
                    f"{place} is not a JSON object",
                    source=path,
                    cure="Give one {...} object for each item.",
                )
            yield place, row


def _documents(path: Path) -> Iterator[tuple[int, Any]]:
    text = read_text(path)
    title = _TITLE_LINES.match(text)
    line, start, end = 1, 0, title.end() if title else 0
    while (gap := _GAP.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            document, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            why = f"not valid ({error})" if isinstance(error, ValueError) else "nested too deeply"
            raise EcgevalError(
                f"the JSON that starts at line {line} is {why}",
                source=path,
                cure="Repair or remove it; the file may have been cut off.",
            ) from error
        yield line, document
