"""An append-only JSON Lines file that survives a kill or a full disk."""

import json
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ecgeval.support.errors import EcgevalError


class Journal:
    """Entries in the order of their arrival. Threads may share one; processes may not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._whole_length: int | None = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Every whole entry. A last line that was torn by a kill is passed over."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield json.loads(line)
                except (ValueError, RecursionError) as error:
                    if line.endswith(b"\n"):
                        raise EcgevalError(
                            f"line {number} is damaged",
                            source=self.path,
                            cure="Delete that line and run the command again to redo its work.",
                        ) from error

    def append(self, entry: Mapping[str, Any]) -> None:
        """Hand one entry to the operating system before returning."""
        line = json.dumps(entry).encode() + b"\n"
        with self._lock:
            try:
                if self._whole_length is None:
                    self._whole_length = self._mend()
                with self.path.open("r+b") as file:
                    file.seek(self._whole_length)
                    file.write(line)
                    file.truncate()
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(self.path)) from error
            self._whole_length += len(line)

    def _mend(self) -> int:
        """The length of the whole entries, after ending a whole last one that lacks its newline."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            file.seek(0)
            length = 0
            for line in file:
                if not line.endswith(b"\n"):
                    try:
                        json.loads(line)
                    except (ValueError, RecursionError):
                        break
                    length += file.write(b"\n")
                    return length + len(line)
                length += len(line)
            return length
