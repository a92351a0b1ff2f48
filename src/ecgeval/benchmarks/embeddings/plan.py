"""What a run is asked to do, checked before any work begins."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ecgeval.probes.grids import GRIDS, PROBES
from ecgeval.probes.protocol import Grid
from ecgeval.support.errors import EcgevalError, unknown_name

MAPS = ("umap", "tsne", "pca", "none")
OPTIONAL_PARTS = ("shap", "separability", "transfer", "efficiency", "readouts", "ptbxl")

SIZES = (250, 1000, 2500, 5000)
SMALL_SIZES = (50, 100, 200)
_READ_OUT_RECORDS = {"quick": 500, "full": 5000}


@dataclass(frozen=True)
class Plan:
    """The options of `ecgeval.run_embeddings` that decide the results."""

    labels: tuple[str, ...]
    sizes: tuple[int, ...] = ()
    probes: tuple[str, ...] = PROBES
    preset: str = "quick"
    splits: int = 5
    top: int = 50
    map: str = "umap"
    skip: tuple[str, ...] = ()
    equalise: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        _require_known("probe", self.probes, PROBES)
        _require_known("preset", [self.preset], GRIDS)
        _require_known("map", [self.map], MAPS)
        _require_known("part", self.skip, OPTIONAL_PARTS)
        if not self.labels:
            raise EcgevalError("no label was given", cure="Add one, such as --label af.")
        for name, value, least in (("splits", self.splits, 2), ("top", self.top, 1)):
            if value < least:
                raise EcgevalError(f"--{name} is {value}", cure=f"Give {least} or more.")
        for size in self.sizes:
            if size % 2 or size < 2 * self.splits:
                raise EcgevalError(
                    f"{size} records cannot be balanced over {self.splits} folds",
                    cure=f"Give --size an even number from {2 * self.splits} up.",
                )

    def wants(self, part: str) -> bool:
        return part not in self.skip

    def grid(self, probe: str) -> Grid:
        return GRIDS[self.preset][probe]

    def sizes_for(self, available: int) -> tuple[int, ...]:
        """The sizes to try where a balanced subset could hold `available` records."""
        if self.sizes:
            return self.sizes
        # With fewer than two of the usual sizes, there would be no curve.
        return SIZES if available >= SIZES[1] else SMALL_SIZES + SIZES

    @property
    def read_out_records(self) -> int:
        return _READ_OUT_RECORDS[self.preset] if self.wants("readouts") else 0


def _require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(kind, name, known)
