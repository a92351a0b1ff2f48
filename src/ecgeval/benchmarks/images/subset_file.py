"""A subset's items, and the pictures and signals that they name."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import ClassVar

from ecgeval.benchmarks.images.entries import Entry
from ecgeval.benchmarks.images.pictures import EmbeddedPictures
from ecgeval.benchmarks.images.subsets import Subset
from ecgeval.datasets.patients import BY_MANIFEST, unknown_patients
from ecgeval.datasets.record import Record
from ecgeval.models.chat.protocol import Takes
from ecgeval.rendering.encoding import open_picture
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.photos import read_picture_file
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import digest
from ecgeval.support.json_files import read_json

PICTURE_FOLDER = "images"


@dataclass
class SubsetFile:
    """A subset with its items, in the file's order. `repeated` are ids that the file uses again."""

    subset: Subset
    entries: list[Entry]
    file: Path
    repeated: list[str] = field(default_factory=list)
    embedded: EmbeddedPictures | None = None

    patient_cure: ClassVar[str] = f"`images build` {BY_MANIFEST}"

    @cached_property
    def sha256(self) -> str:
        """Of the content, whatever the order of the rows or the kind of file."""
        unused = set() if self.subset.kind == "questions" else {"form", "tolerance"}
        return digest({entry.id: entry.model_dump(exclude=unused) for entry in self.entries})

    @cached_property
    def rows(self) -> dict[str, int]:
        return {entry.id: row for row, entry in enumerate(self.entries)}

    def patient_notes(self) -> list[str]:
        """A warning if the items' ECGs may share patients without saying so."""
        is_known = {each.record_id: each.is_patient_known for each in self.entries}
        total, subset = len(is_known), self.subset
        unknown = total - sum(is_known.values())
        return unknown_patients(unknown, total, [subset.source], self.patient_cure, subset.name)

    def record(self, entry: Entry) -> Record | None:
        """The signal that the item brings with it, if any."""
        file = _file_beside(self.file, entry.signal or "")
        return Record(entry.id, file) if file else None

    def has_picture(self, entry: Entry) -> bool:
        return bool(self.embedded or self._picture_file(entry))

    def picture(self, entry: Entry) -> bytes:
        """The picture as it was published. Raises `RecordError` if it cannot be shown."""
        if self.embedded and (content := self.embedded.get(self.rows[entry.id])):
            open_picture(content, f"{self.file} ({entry.id})")
            return content
        if file := self._picture_file(entry):
            return read_picture_file(file)
        raise RecordError(
            f"has no picture {entry.image!r}",
            source=self.file,
            cure=f"Put it in the {PICTURE_FOLDER} folder beside that file.",
        )

    def geometry(self, entry: Entry) -> Geometry | None:
        """Where the leads lie in a picture that `render` or `images build` drew.

        They come from its sidecar. Any other JSON file of that name is passed over.
        """
        record = self.record(entry)
        for file in filter(None, (self._picture_file(entry), record.path if record else None)):
            with suppress(EcgevalError, LookupError, TypeError, ValueError, AttributeError):
                geometry = Geometry.from_json(read_json(file.with_suffix(".json"))["geometry"])
                # The picture may have been cropped since.
                if open_picture(self.picture(entry)).size == (geometry.width, geometry.height):
                    return geometry
        return None

    def unreadable(self, entries: Sequence[Entry], takes: Takes) -> dict[str, str]:
        """For each item that is refused because its ECG cannot be read, the cause.

        A subset has none: its user did not write it, so a bad picture fails only its own item.
        """
        return {}

    def _picture_file(self, entry: Entry) -> Path | None:
        return _file_beside(self.file, entry.image, PICTURE_FOLDER)


def _file_beside(subset_file: Path, name: str, *folders: str) -> Path | None:
    """The file that a row names, if it is there. A row cannot name one outside its folder."""
    relative = PurePosixPath(name)
    if not name or relative.is_absolute() or ".." in relative.parts or ":" in relative.parts[0]:
        return None
    places = (subset_file.parent / folder / relative for folder in (*folders, ""))
    try:
        return next((place for place in places if place.is_file()), None)
    except OSError:
        return None
