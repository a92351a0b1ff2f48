"""What a model is shown for an item: its picture, its signal, or both."""

from dataclasses import dataclass, replace

from ecgeval.benchmarks.images.entries import Entry
from ecgeval.benchmarks.images.subset_file import SubsetFile
from ecgeval.datasets.catalogue import NUMBERED
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.record import Record
from ecgeval.ecg.identity import signal_digest
from ecgeval.evaluation.views import Shown, View
from ecgeval.models.chat.protocol import Takes
from ecgeval.rendering.encoding import picture_digest
from ecgeval.rendering.photos import without_metadata
from ecgeval.support.errors import RecordError
from ecgeval.support.files import digest


@dataclass(frozen=True, eq=False)
class ItemInput:
    """A built item brings its signal. A published one's is looked up in `ecgs`."""

    id: str
    file: SubsetFile
    entry: Entry
    ecgs: Dataset | None

    def lack(self, takes: Takes) -> str | None:
        """`picture` or `signal`, if the model takes it and it is not there."""
        if takes != "signal" and not self.file.has_picture(self.entry):
            return "picture"
        return "signal" if takes != "picture" and not self._record() else None

    def view(self, takes: Takes) -> View:
        view = self._as_stored(takes)
        # A published picture keeps its alpha channel, as it did for the leaderboard's models.
        keeps = self.file.subset.is_published
        picture = view.picture and without_metadata(view.picture, keeps_transparency=keeps)
        return replace(view, picture=picture)

    def shown(self, takes: Takes) -> Shown:
        view = self._as_stored(takes)
        signal = view.signal and signal_digest(view.signal)
        of_pixels, of_bytes = (
            digest([view.picture and hashed(view.picture), signal])
            for hashed in (picture_digest, digest)
        )
        return Shown(self.id, of_pixels, former_sha256=of_bytes)

    def _as_stored(self, takes: Takes) -> View:
        picture = None if takes == "signal" else self.file.picture(self.entry)
        if takes == "picture":
            return View(picture)
        if (record := self._record()) is None:
            raise RecordError(f"has no signal for {self.entry.id}", source=self.file.file)
        return View(picture, replace(record.read(), id="", warnings=()))

    def _record(self) -> Record | None:
        if own := self.file.record(self.entry):
            return own
        if self.ecgs is None or self.entry.record_id is None:
            return None
        record = self.ecgs.find(self.entry.record_id)
        # One dataset's record 40 must not pass for another's.
        if record and record.source in NUMBERED and record.source != self.file.subset.source:
            return None
        return record
