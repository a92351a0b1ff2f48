"""One person's heart: how each of its waves looks from the electrodes."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import CHEST_LEADS, STANDARD_LEADS
from ecgeval.simulate import shapes
from ecgeval.simulate.conditions import Condition, Range
from ecgeval.simulate.shapes import Lobe, Shape

Floats: TypeAlias = NDArray[np.float64]

# A "source" has eight rows: the dipole's x and y, then V1 to V6. This turns it into twelve leads.
_ROOT_3 = np.sqrt(3)
TO_LEADS = np.zeros((12, 8))
TO_LEADS[:6, :2] = [
    (1, 0),
    (1 / 2, _ROOT_3 / 2),
    (-1 / 2, _ROOT_3 / 2),
    (-3 / 4, -_ROOT_3 / 4),
    (3 / 4, -_ROOT_3 / 4),
    (0, _ROOT_3 / 2),
]
TO_LEADS[6:, 2:] = np.eye(6)

_QRS_PHASE = np.linspace(0, 1, 81)


def swell(phase: Floats, power: float) -> Floats:
    """A smooth hump that is exactly zero outside phases 0 to 1, so that boundaries are exact."""
    inside = np.clip(phase, 0, 1)
    hump: Floats = np.sin(np.pi * np.minimum(inside, 1 - inside)) ** power
    return hump


@dataclass(frozen=True)
class Person:
    age: int
    sex: Literal["female", "male"]

    @property
    def years_past_55(self) -> int:
        return self.age - 55

    @property
    def maleness(self) -> int:
        return 1 if self.sex == "male" else -1


@dataclass(frozen=True)
class Activation:
    """A P wave or a QRS: the `sources` (8 × lobes) of fronts that start and end at fractions."""

    starts: Floats
    ends: Floats
    sources: Floats
    power: float

    def at(self, phase: Floats) -> Floats:
        spans = (phase - self.starts[:, None]) / (self.ends - self.starts)[:, None]
        return self.sources @ swell(spans, self.power)


@dataclass(frozen=True)
class Ventricles:
    """One kind of beat: its QRS, and the sources at its J point and at the peak of its T."""

    qrs: Activation
    qrs_s: float
    st: Floats
    t: Floats

    def leads(self) -> Floats:
        """The QRS in twelve leads, at even steps from its onset to the J point."""
        rise = self.st[:, None] * st_rise(_QRS_PHASE)
        return TO_LEADS @ (self.qrs.at(_QRS_PHASE) + rise)

    @property
    def axis_deg(self) -> float:
        leads = self.leads()
        return float(_axis_deg(leads[0], leads[5]))

    def with_axis(self, axis_deg: float) -> Self:
        """With the QRS turned in the frontal plane until it has this axis."""
        x, y = self.qrs.at(_QRS_PHASE)[:2]
        rise_x, rise_y = self.st[:2, None] * st_rise(_QRS_PHASE)
        best = 0.0
        for reach in (np.pi, np.pi / 16):
            turns = best + np.linspace(-reach, reach, 49)[:, None]
            turned = (x + 1j * y) * np.exp(1j * turns)
            axes = _axis_deg(turned.real + rise_x, (turned.imag + rise_y) * _ROOT_3 / 2)
            best = turns[np.argmin(np.abs((axes - axis_deg + 180) % 360 - 180)), 0]
        return replace(self, qrs=replace(self.qrs, sources=turn_frontal(self.qrs.sources, best)))

    def scaled(self, gains: Floats) -> Self:
        """With one gain for each source row of the QRS."""
        return replace(self, qrs=replace(self.qrs, sources=self.qrs.sources * gains[:, None]))


@dataclass(frozen=True)
class Heart:
    """Everything about a person that stays the same from beat to beat."""

    usual: Ventricles
    ectopic: Ventricles
    sinus_p: Activation
    ectopic_p: Activation
    flutter: Floats
    p_s: float
    qtc_s: float
    t_peak: float
    u_share: float

    def qt_s(self, beat: Ventricles, rr_s: float) -> float:
        """Fridericia's law, plus most of the time by which the QRS is prolonged."""
        return float(self.qtc_s * np.cbrt(min(rr_s, 1.5)) + 0.7 * (beat.qrs_s - 0.09))


def st_rise(qrs_phase: Floats) -> Floats:
    """The ST level builds up during the second half of the QRS."""
    return swell(np.clip(qrs_phase - 0.5, 0, 0.5), 2)


def turn_frontal(sources: Floats, radians: float) -> Floats:
    cos, sin = np.cos(radians), np.sin(radians)
    turned = sources.copy()
    turned[0], turned[1] = cos * sources[0] - sin * sources[1], sin * sources[0] + cos * sources[1]
    return turned


def draw_heart(person: Person, condition: Condition, rng: np.random.Generator) -> Heart:
    """A heart with this condition. Age and sex shift it as they do in life."""
    chest = _chest_vectors(person, rng)
    shape = shapes.SHAPES[condition.shape or "normal"]
    if condition.recovery:
        shape = replace(shape, recovery=shapes.RECOVERIES[condition.recovery])
    healthy_qrs_ms = np.clip(rng.normal(90 + 4 * person.maleness, 6), 74, 108)
    qrs_ms = draw_within(condition.qrs_ms, healthy_qrs_ms, rng)
    usual = _ventricles(shape, qrs_ms, chest, person, rng)
    healthy_axis = np.clip(rng.normal(36 - 0.45 * person.years_past_55, 17), -15, 68)
    axis = draw_within(condition.axis_deg, healthy_axis, rng)
    if condition.axis_deg or condition.shape is None:
        usual = usual.with_axis(axis)
    if condition.peaks:
        usual = usual.scaled(_gains_for(condition, usual, rng))
    focus = shapes.VENTRICULAR_SHAPES[rng.integers(len(shapes.VENTRICULAR_SHAPES))]
    atrial_focus = shapes.ECTOPIC_P[rng.integers(len(shapes.ECTOPIC_P))]
    return Heart(
        usual=usual,
        ectopic=_ventricles(focus, max(qrs_ms + 30, rng.uniform(145, 175)), chest, person, rng),
        sinus_p=_activation(shapes.SINUS_P, chest, 1.25, rng),
        ectopic_p=_activation(atrial_focus, chest, 1.25, rng),
        flutter=_source(shapes.FLUTTER_DIPOLE, chest) * rng.uniform(0.7, 1.3),
        p_s=float(np.clip(rng.normal(104 + 0.2 * person.years_past_55, 7), 84, 124)) / 1000,
        qtc_s=rng.normal(405 - 8 * person.maleness + 0.25 * person.years_past_55, 14) / 1000,
        t_peak=rng.uniform(0.54, 0.64),
        u_share=rng.uniform(0, 0.09),
    )


def draw_within(bounds: Range | None, otherwise: float, rng: np.random.Generator) -> float:
    """Draws whether or not there are bounds, so that later draws do not depend on them."""
    share = rng.random()
    return float(otherwise if bounds is None else bounds[0] + share * (bounds[1] - bounds[0]))


def _axis_deg(lead_i: Floats, avf: Floats) -> Floats:
    net_i, net_avf = (lead.max(axis=-1) + lead.min(axis=-1) for lead in (lead_i, avf))
    axis: Floats = np.degrees(np.arctan2(net_avf, net_i))
    return axis


def _chest_vectors(person: Person, rng: np.random.Generator) -> Floats:
    """The heart lies turned in the chest, and no electrode is placed exactly."""
    vectors = np.array(shapes.CHEST_VECTORS)
    turns = np.radians(rng.normal(0, 6) + rng.normal(0, 2.5, 6))
    level = (vectors[:, 0] + 1j * vectors[:, 2]) * np.exp(1j * turns)
    vectors[:, 0], vectors[:, 2] = level.real, level.imag
    size = rng.normal(0.1 * person.maleness - 0.003 * person.years_past_55, 0.14)
    scaled: Floats = vectors * np.exp(size + rng.normal(0, 0.07, (6, 1)))
    return scaled


def _source(dipole: shapes.Vector | Floats, chest: Floats) -> Floats:
    return np.concatenate([dipole[:2], chest @ dipole])


def _activation(
    lobes: tuple[Lobe, ...], chest: Floats, power: float, rng: np.random.Generator
) -> Activation:
    dipoles = np.array([lobe.dipole for lobe in lobes])
    sizes = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.13, (len(lobes), 1)))
    dipoles += rng.normal(0, 0.09, dipoles.shape) * np.linalg.norm(dipoles, axis=1, keepdims=True)
    near = np.array([lobe.near for lobe in lobes])
    sources = np.hstack([dipoles[:, :2], dipoles @ chest.T + near]) * sizes
    spans = np.array([(lobe.start, lobe.end) for lobe in lobes], dtype=float)
    inner = (spans > 0) & (spans < 1)
    spans = np.clip(spans + inner * rng.normal(0, 0.015, spans.shape), 0, 1)
    return Activation(spans[:, 0], spans[:, 1], sources.T, power)


def _ventricles(
    shape: Shape, qrs_ms: float, chest: Floats, person: Person, rng: np.random.Generator
) -> Ventricles:
    t_size = np.exp(rng.normal(0.1 * person.maleness - 0.007 * person.years_past_55, 0.18))
    t = (shape.recovery.t + rng.normal(0, 0.035, 3)) * t_size
    st = (shape.recovery.st + rng.normal(0, 0.007, 3)) * np.exp(rng.normal(0, 0.14))
    qrs = _activation(shape.lobes, chest, rng.uniform(1.45, 1.75), rng)
    return Ventricles(qrs, qrs_ms / 1000, _source(st, chest), _source(t, chest))


def _gains_for(condition: Condition, beat: Ventricles, rng: np.random.Generator) -> Floats:
    """Gains that bring the named leads near their peaks; chest leads between them follow."""
    leads = beat.leads()
    gains = {}
    for name, peak in (condition.peaks or {}).items():
        now = max((np.sign(peak) * leads[STANDARD_LEADS.index(name)]).max(), 0.1)
        gains[name] = min(abs(peak) * rng.uniform(0.9, 1.12) / now, 3.2)
    named = [name for name in CHEST_LEADS if name in gains]
    chest = np.interp(range(6), [CHEST_LEADS.index(n) for n in named], [gains[n] for n in named])
    return np.concatenate([[gains.get("aVL", 1.0)] * 2, chest])
