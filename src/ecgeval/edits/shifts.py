"""Distribution shifts: what another device, or a careless recording, does to the same ECG."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from ecgeval.analysis.reversal import REVERSALS
from ecgeval.ecg.leads import INDEPENDENT_LEADS, LIMB_LEADS, LIMB_WEIGHTS, STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.edits import noise
from ecgeval.support.errors import RecordError, checked_name
from ecgeval.support.files import seed_for

#: Raise it whenever a shifted signal changes, so that stored outputs are not resumed.
REVISION = 2

Change: TypeAlias = Callable[[Ecg, Any, Generator], Ecg]


@dataclass(frozen=True)
class ShiftKind:
    """A row of the table. `levels` describes each severity, mildest first, and sets `change`."""

    title: str
    change: Change
    levels: Mapping[str, Any]


def _keep_leads(ecg: Ecg, kept: tuple[str, ...], rng: Generator) -> Ecg:
    """The others are flat, so that a model which needs twelve rows still runs."""
    if not (is_kept := np.isin(ecg.leads, kept)).any():
        raise RecordError(f"has none of the leads {', '.join(kept)}", source=ecg.id or None)
    return replace(ecg, signal=np.where(is_kept[:, None], ecg.signal, 0))


def _swap(ecg: Ecg, shown: Mapping[str, str], rng: Generator) -> Ecg:
    """`shown` gives what each lead records once the electrodes are swapped, with its sign."""
    sources = [shown.get(lead, lead) for lead in ecg.leads]
    rows = [-ecg.lead(name[1:]) if name[0] == "-" else ecg.lead(name) for name in sources]
    return replace(ecg, signal=np.stack(rows))


def _add(make: Callable[..., Any], ecg: Ecg, mv: float, rng: Generator) -> Ecg:
    """The limb leads get theirs through I and II, so that Einthoven's law still holds."""
    free = make(np.arange(ecg.signal.shape[1]) / ecg.rate, rng, mv)
    rows = dict(zip(INDEPENDENT_LEADS, free, strict=True))
    rows |= {lead: a * free[0] + b * free[1] for lead, (a, b) in LIMB_WEIGHTS.items()}
    added = [rows.get(lead, free[row % len(free)]) for row, lead in enumerate(ecg.leads)]
    return replace(ecg, signal=ecg.signal + np.array(added, np.float32))


def _gain(ecg: Ecg, factor: float, rng: Generator) -> Ecg:
    """Up or down at random, since one factor for all records would barely change their order."""
    return replace(ecg, signal=ecg.signal * np.float32(factor ** rng.choice([-1.0, 1.0])))


def _filter(ecg: Ecg, band: tuple[float, float], rng: Generator) -> Ecg:
    """Causal, as in a monitor, whose phase shift is what distorts the ST segment."""
    from scipy.signal import butter, sosfilt

    sections = [butter(1, band[0], "highpass", fs=ecg.rate, output="sos")]
    if band[1] < ecg.rate / 2:
        sections.append(butter(2, band[1], fs=ecg.rate, output="sos"))
    signal = ecg.filled().signal
    # Starting from the mean level spares the first second a transient.
    centred = signal - signal.mean(axis=1, keepdims=True)
    return _with_same_gaps(ecg, sosfilt(np.vstack(sections), centred))


def _low_rate(ecg: Ecg, rate: float, rng: Generator) -> Ecg:
    """Down and up again, so that the model gets the format which it had before."""
    if ecg.rate <= rate:
        return ecg
    restored = ecg.resampled(rate).resampled(ecg.rate)
    return _with_same_gaps(ecg, restored.signal[:, : ecg.signal.shape[1]])


def _with_same_gaps(ecg: Ecg, signal: np.ndarray) -> Ecg:
    """A filter needs the gaps filled, but a model must not take the filling for a signal."""
    return replace(ecg, signal=np.where(np.isnan(ecg.signal), np.nan, signal))


def _swapped(title: str, reversal: str) -> ShiftKind:
    shown = dict(zip(STANDARD_LEADS, REVERSALS[reversal].shows, strict=True))
    return ShiftKind(title, _swap, {"swapped": shown})


def _added(title: str, make: Callable[..., Any], *millivolts: float) -> ShiftKind:
    return ShiftKind(title, partial(_add, make), {f"{mv:g} mV": mv for mv in millivolts})


SHIFTS: Mapping[str, ShiftKind] = {
    "fewer_leads": ShiftKind(
        "Fewer leads", _keep_leads, {"limb leads": LIMB_LEADS, "I and II": ("I", "II"), "I": ("I",)}
    ),
    "swapped_arms": _swapped("Arm electrodes", "RA-LA"),
    "swapped_left_arm_leg": _swapped("Left arm and left leg", "LA-LL"),
    "swapped_right_arm_leg": _swapped("Right arm and left leg", "RA-LL"),
    "swapped_chest": ShiftKind("V1 and V3", _swap, {"swapped": {"V1": "V3", "V3": "V1"}}),
    "wander": _added("Baseline wander", noise.wander, 0.2, 0.5, 1),
    "muscle_noise": _added("Muscle noise", noise.muscle, 0.025, 0.05, 0.1),
    "hum": _added("Mains hum", noise.hum, 0.05, 0.2, 0.5),
    "gain": ShiftKind("Gain error", _gain, {f"by {by:g}": by for by in (1.1, 1.4, 2)}),
    "narrow_filter": ShiftKind(
        "Monitor's filter",
        _filter,
        {f"{low:g} to {high} Hz": (low, high) for low, high in ((0.5, 40), (1, 25), (2, 15))},
    ),
    "low_rate": ShiftKind("Low sampling rate", _low_rate, {f"{hz} Hz": hz for hz in (100, 75, 50)}),
}


@dataclass(frozen=True)
class Shift:
    """One of `SHIFTS` at one severity, counted from 1. Call it on an ECG.

    What is random follows from the seed and the ECG's id, and is the same at every severity.

    Example:
        >>> ecg = Ecg(np.ones((12, 500)), 500)
        >>> Shift("swapped_arms")(ecg).lead("I")[0].item()
        -1.0
    """

    name: str
    severity: int = 1
    seed: int = 0

    def __call__(self, ecg: Ecg) -> Ecg:
        kind = SHIFTS[self.name]
        rng = np.random.default_rng(seed_for(self.seed, self.name, ecg.id))
        return kind.change(ecg, kind.levels[self.level], rng)

    @property
    def level(self) -> str:
        return list(SHIFTS[self.name].levels)[self.severity - 1]

    @property
    def title(self) -> str:
        return f"{SHIFTS[self.name].title}: {self.level}"

    @property
    def by(self) -> dict[str, str | int]:
        """Its keys in a score."""
        return {"shift": self.name, "severity": self.severity}

    @property
    def key(self) -> str:
        """A name for the files that hold its results."""
        return f"{self.name}-{self.severity}-r{REVISION}"


def shifts_named(names: str | Iterable[str] | None, seed: int = 0) -> list[Shift]:
    """The shifts that `--shift` asks for, in the table's order: `NAME`, `NAME:SEVERITY`, `all`."""
    every = [
        Shift(name, severity, seed)
        for name, kind in SHIFTS.items()
        for severity in range(1, len(kind.levels) + 1)
    ]
    chosen = set()
    for given in [names] if isinstance(names, str) else names or ():
        name, colon, severity = given.partition(":")
        checked_name("shift", name, [*SHIFTS, "all"])
        own = [shift for shift in every if name in (shift.name, "all")]
        if colon:
            checked_name(f"severity of {name}", severity, sorted({str(s.severity) for s in own}))
        chosen |= {shift for shift in own if severity in ("", str(shift.severity))}
    return [shift for shift in every if shift in chosen]
