"""The pictures inside a subset's Parquet files."""

import tempfile
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from ecgeval.support.errors import EcgevalError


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
