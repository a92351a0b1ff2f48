"""What a run is asked to do, checked before any work begins."""

from dataclasses import dataclass

from ecgeval.edits.shifts import Shift
from ecgeval.probes.grids import GRIDS, PROBES
from ecgeval.probes.protocol import Grid
from ecgeval.support.errors import EcgevalError, checked_name

MAPS = ("umap", "tsne", "pca", "none")
OPTIONAL_PARTS = ("shap", "separability", "transfer", "efficiency", "readouts", "ptbxl")

SIZES = (250, 1000, 2500, 5000)
SMALL_SIZES = (50, 100, 200)
_LINEAR_PROBE_RECORDS = {"quick": 500, "full": 5000}


@dataclass(frozen=True)
class EmbeddingsConfig:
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
    repeats: int = 1
    #: Numeric columns, which `--label` also takes.
    columns: tuple[str, ...] = ()
    shifts: tuple[Shift, ...] = ()

    def __post_init__(self) -> None:
        for kind, names, known in (
            ("probe", self.probes, PROBES),
            ("preset", [self.preset], tuple(GRIDS)),
            ("map", [self.map], MAPS),
            ("part", self.skip, OPTIONAL_PARTS),
        ):
            for name in names:
                checked_name(kind, name, known)
        if self.columns and not self.wants("readouts"):
            cause = f"{self.columns[0]} is numeric, and --skip readouts leaves out its regression"
            raise EcgevalError(cause, cure="Leave out one of the two.")
        if not (self.labels or self.columns):
            raise EcgevalError("no label was given", cure="Add one, such as --label af.")
        for name, value, least in (
            ("splits", self.splits, 2),
            ("top", self.top, 1),
            ("repeats", self.repeats, 1),
            ("seed", self.seed, 0),
        ):
            if value < least:
                raise EcgevalError(f"--{name} is {value}", cure=f"Give {least} or more.")
        if self.seed >= 2**32:  # scikit-learn takes no larger one.
            raise EcgevalError(f"--seed is {self.seed}", cure=f"Give less than {2**32}.")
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
    def linear_probe_records(self) -> int:
        return _LINEAR_PROBE_RECORDS[self.preset] if self.wants("readouts") else 0
