"""Getting an item's picture: from the files beside a JSON subset, or from inside Parquet."""

import tempfile
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.text import read_bytes

_LARGEST_FILE = 100_000_000


def file_beside(subset_file: Path, name: str, *folders: str) -> Path | None:
    """The file that a row names, if it is there. A row cannot name one outside its folder."""
    relative = PurePosixPath(name)
    if not name or relative.is_absolute() or ".." in relative.parts or ":" in relative.parts[0]:
        return None
    places = (subset_file.parent / folder / relative for folder in (*folders, ""))
    try:
        return next((place for place in places if place.is_file()), None)
    except OSError:
        return None


def read_picture_file(file: Path) -> bytes:
    if file.stat().st_size > _LARGEST_FILE:
        raise RecordError("is too large for a picture", source=file, cure="Make it smaller.")
    try:
        return read_bytes(file)
    except EcgevalError as error:
        raise RecordError(error.cause, source=file, cure=error.cure) from error


class EmbeddedPictures:
    """The `image` column of Parquet files, in any order and without holding it in memory.

    The files are read once, as far as is needed, and the `wanted` rows go to a scratch file.
    """

    def __init__(self, files: list[Path]) -> None:
        self.wanted: Collection[int] | None = None
        self._rows = enumerate(_image_column(files))
        self._places: dict[int, tuple[int, int]] = {}
        self._scratch: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115 - closed with self
        weakref.finalize(self, self._scratch.close)

    def get(self, row: int) -> bytes:
        """Empty if the row holds no picture."""
        while row not in self._places and (following := next(self._rows, None)):
            number, content = following
            if self.wanted is None or number in self.wanted:
                self._places[number] = self._scratch.seek(0, 2), self._scratch.write(content)
        start, length = self._places.get(row, (0, 0))
        self._scratch.seek(start)
        return self._scratch.read(length)


def _image_column(files: list[Path]) -> Iterator[bytes]:
    import pyarrow
    from pyarrow import parquet

    for file in files:
        try:
            with parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False) as table:
                for batch in table.iter_batches(batch_size=8, columns=["image"]):
                    for row in batch.to_pylist():
                        cell = row.get("image")
                        content = cell.get("bytes") if isinstance(cell, dict) else cell
                        yield content if isinstance(content, bytes) else b""
        except (pyarrow.ArrowException, OSError) as error:
            raise EcgevalError(
                f"is damaged ({error})", source=file, cure="Fetch it again."
            ) from error
