"""Finding files: those under a folder, and those that a table from any system names."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from ecgeval.ecg.reader import READERS, extension, main_file, record_id
from ecgeval.support.errors import EcgevalError

_HIDDEN = (".", "__MACOSX", "lost+found")


class FileFinder:
    """Finds files from a folder. With `search`, a bare name is sought in its subfolders too."""

    def __init__(self, folder: Path, *, search: bool = False) -> None:
        self._folder, self._search = folder, search
        self._names: dict[Path, dict[str, str]] = {}

    def find(self, text: str) -> Path:
        """The file, or where it should be if it is not found."""
        written = os.path.expanduser(text.strip('"').replace("\\", "/"))  # noqa: PTH111
        plain = Path(os.path.normpath(self._folder / written))
        if (file := main_file(plain)).exists():
            return file
        windows = PureWindowsPath(text.strip('"'))
        # `C:\study\ecgs\1.csv` is sought here as study/ecgs/1.csv, then ecgs/1.csv, then 1.csv.
        is_moved = windows.drive or (windows.root and self._search)
        for start in range(1, len(windows.parts)) if is_moved else [0]:
            path = self._in_any_case(windows.parts[start:])
            if (file := main_file(path)).is_file():
                return file
            names = self._names_in(path.parent)
            endings = (names.get(_folded(path.name) + suffix) for suffix in READERS)
            if found := _only(text, [path.parent / name for name in endings if name]):
                return found
        is_sought = self._search and len(windows.parts) == 1
        return (is_sought and _only(text, self._everywhere.get(_folded(text), []))) or plain

    def _in_any_case(self, parts: tuple[str, ...]) -> Path:
        path = self._folder
        for part in parts:
            path /= self._names_in(path).get(_folded(part), part)
        return Path(os.path.normpath(path))

    def _names_in(self, folder: Path) -> dict[str, str]:
        """A folder's entries by their folded names, bar those that differ only in case."""
        if folder not in self._names:
            names = [child.name for child in folder.iterdir()] if os.path.isdir(folder) else []  # noqa: PTH112
            counts = Counter(map(_folded, names))
            self._names[folder] = {_folded(n): n for n in names if counts[_folded(n)] == 1}
        return self._names[folder]

    @cached_property
    def _everywhere(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder, _, names in walk(self._folder):
            for file in (folder / name for name in names if "." in name):
                found[_folded(file.name)].append(file)
                if extension(file.name) in READERS:
                    found[_folded(record_id(file))].append(file)
        return found


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`os.walk` in a stable order. It follows links, and skips loops and hidden folders."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        shown = (name for name in subfolders if not name.startswith(_HIDDEN))
        subfolders[:] = sorted(shown, key=natural_key)
        yield Path(folder), subfolders, names


def natural_key(name: str) -> tuple[str, str]:
    """Sorts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _only(text: str, files: list[Path]) -> Path | None:
    distinct = sorted(set(map(main_file, files)))
    if len(distinct) > 1:
        raise EcgevalError(
            f"{text} may be {distinct[0]} or {distinct[1]}",
            cure="Give the whole path, with its extension.",
        )
    return distinct[0] if distinct else None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
