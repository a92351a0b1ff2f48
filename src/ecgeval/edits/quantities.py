"""What can be edited, as data. Thresholds and questions come from the analyser's findings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ecgeval.analysis.criteria import CRITERIA, Criterion
from ecgeval.analysis.findings.thresholds import margin_of
from ecgeval.analysis.result import Analysis
from ecgeval.edits import amplitudes, intervals, rate
from ecgeval.edits.amplitudes import TERRITORIES
from ecgeval.edits.source import EditSource, Floats
from ecgeval.support.errors import EcgevalError, checked_name

#: Raise it whenever a change to this package could give another signal or another verdict.
REVISION = 2


@dataclass(frozen=True)
class EditableQuantity:
    """One thing that can be changed.

    Attributes:
        finding: The analyser's finding, whose value this is.
        tolerance: How far from its target an edit may land.
        limits: The values that may be asked for.
        change: Gives what to add to the independent leads to reach a value.
        reach: Gives the values that one record has room for, if that can be fewer.
        defines: Other findings whose definition holds this quantity, so that they may change too.
        sign: −1 if the finding's value is the opposite of ours.
    """

    edit: str
    label: str
    unit: str
    finding: str
    tolerance: float
    limits: tuple[float, float]
    change: Callable[[EditSource, float], Floats]
    reach: Callable[[EditSource], tuple[float, float]] | None = None
    defines: tuple[str, ...] = ()
    territory: str | None = None
    sign: int = 1

    @property
    def name(self) -> str:
        return f"{self.edit}_{self.territory}" if self.territory else self.edit

    @property
    def criterion(self) -> Criterion:
        return CRITERIA[self.finding]

    @property
    def threshold(self) -> float:
        return self.sign * self.criterion.threshold

    @property
    def direction(self) -> int:
        """1 if the finding is present above the threshold, and −1 if below."""
        return self.sign * (1 if self.criterion.above else -1)

    def measure(self, analysis: Analysis) -> float | None:
        value = analysis.findings[self.finding].value
        return None if value is None else self.sign * float(value)

    def is_present_at(self, value: float) -> bool:
        return margin_of(self.criterion, self.sign * value) > 0

    def describe(self, value: float) -> str:
        return f"{value:.{2 if self.unit == 'mV' else 0}f} {self.unit}"


_BY_QRS_DURATION = (
    *("lbbb", "rbbb", "cornell", "rpeak_v5v6", "broad_r_v1", "slurred_s"),
    *(f"path_q_{territory}" for territory in TERRITORIES),
)
_BY_LIMB_LEAD_QRS = (
    *("rad_lpfb", "rad_rvh", "axis_gt60", "qr_i_avl", "rs_i_avl", "qr_inf", "rs_inf", "r_avl"),
    *("cornell", "mono_lat", "notch_lat", "slurred_s", "path_q_inferior", "path_q_lateral"),
)
# An S wave ends where it crosses the baseline, which the ST level decides.
_BY_LATERAL_ST = ("lv_strain", "slurred_s")


def _quantities() -> Iterator[EditableQuantity]:
    # fmt: off
    yield EditableQuantity("pr", "PR interval", "ms", "pr_long", 6, (90, 380),
                   intervals.change_pr, intervals.pr_reach)
    yield EditableQuantity("qrs", "QRS duration", "ms", "qrs_wide", 4, (60, 220),
                   intervals.change_qrs, intervals.qrs_reach, _BY_QRS_DURATION)
    yield EditableQuantity("rate", "heart rate", "bpm", "slow_rate", 1.5, (30, 150),
                   rate.change_rate, rate.rate_reach)
    yield EditableQuantity("axis", "frontal QRS axis", "degrees", "lad", 4, (-120, 150),
                   amplitudes.change_axis, defines=_BY_LIMB_LEAD_QRS)
    yield EditableQuantity("voltage", "Sokolow-Lyon voltage", "mV", "sokolow", 0.1, (0.5, 8),
                   amplitudes.change_voltage, amplitudes.voltage_reach,
                   ("cornell", "r_v1_tall", "path_q_anterior"))
    for where in TERRITORIES:
        yield EditableQuantity("st", f"{where} ST level", "mV", f"ste_{where}", 0.015, (-0.4, 0.6),
                       partial(amplitudes.change_st, territory=where),
                       defines=(f"std_{where}", *_BY_LATERAL_ST * (where == "lateral")),
                       territory=where)
    for where in TERRITORIES:
        yield EditableQuantity("t", f"{where} T wave", "mV", f"twi_{where}", 0.03, (-1, 1.2),
                       partial(amplitudes.change_t, territory=where),
                       defines=("lv_strain",) * (where == "lateral"), territory=where, sign=-1)
    # fmt: on


EDITABLE = {quantity.name: quantity for quantity in _quantities()}
EDITS = tuple(dict.fromkeys(quantity.edit for quantity in EDITABLE.values()))


def quantity_named(edit: str, territory: str | None = None) -> EditableQuantity:
    if checked_name("edit", edit, EDITS) in EDITABLE:
        if territory is not None:
            raise EcgevalError(f"the {edit} edit has no territory", cure="Leave it out.")
        return EDITABLE[edit]
    if territory is None:
        raise EcgevalError(
            f"the {edit} edit needs a territory", cure=f"Choose from: {', '.join(TERRITORIES)}."
        )
    return EDITABLE[f"{edit}_{checked_name('territory', territory, TERRITORIES)}"]
