"""Pictures of ECGs as records, which are digitised as they are read."""

import pkgutil
from pathlib import Path

from ecgeval.datasets.file_finder import walk
from ecgeval.ecg.reader import PICTURE_SUFFIXES
from ecgeval.ecg.value import Ecg

#: The ending of what `ecgeval digitize` draws over a picture, which is no record of its own.
OVERLAY_SUFFIX = ".overlay.png"


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def pictures_in(root: Path) -> list[Path]:
    """The pictures under a folder, in a stable order, without hidden ones and overlays."""
    files = (folder / name for folder, _, names in walk(root) for name in names if name[0] != ".")
    return sorted(f for f in files if is_picture(f) and not f.name.endswith(OVERLAY_SUFFIX))


def read_picture(file: Path, id: str) -> Ecg:
    # Named as text, as a model's back end is: the digitiser lies above this package.
    ecg: Ecg = pkgutil.resolve_name("ecgeval.digitization.files:read_picture")(file, id)
    return ecg
