"""The heart's dipole during each kind of beat, as data.

Vectors are in mV, with x to the left, y downwards and z forwards.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

Vector: TypeAlias = tuple[float, float, float]

# How each chest electrode sees the dipole. The limb leads follow Einthoven's triangle.
CHEST_VECTORS: tuple[Vector, ...] = (
    (-0.55, 0.05, 1.0),
    (0.0, 0.05, 1.6),
    (0.7, 0.1, 1.35),
    (1.35, 0.2, 0.75),
    (1.4, 0.2, 0.2),
    (1.1, 0.15, -0.15),
)


@dataclass(frozen=True)
class Lobe:
    """One front of activation: the dipole swells and fades between two fractions of the wave.

    `near` is what V1 to V6 get besides, from muscle too close to them to act as a point.
    """

    start: float
    end: float
    dipole: Vector
    near: tuple[float, ...] = (0.0,) * 6


@dataclass(frozen=True)
class Recovery:
    """The ventricles' recovery: the dipole at the J point and at the peak of T."""

    st: Vector = (0.0, 0.0, 0.015)
    t: Vector = (0.22, 0.18, 0.19)


@dataclass(frozen=True)
class Shape:
    """One way in which the ventricles are activated, and the recovery that follows from it."""

    lobes: tuple[Lobe, ...]
    recovery: Recovery = field(default_factory=Recovery)


SINUS_P = (Lobe(0, 0.72, (0.03, 0.105, 0.055)), Lobe(0.3, 1, (0.065, 0.06, -0.022)))
ECTOPIC_P = (
    (Lobe(0, 0.75, (0.02, -0.11, 0.04)), Lobe(0.25, 1, (0.03, -0.06, 0.0))),
    (Lobe(0, 0.7, (-0.04, 0.06, 0.06)), Lobe(0.25, 1, (0.02, 0.09, 0.03))),
)
FLUTTER_DIPOLE: Vector = (-0.01, -0.15, 0.07)

_SEPTUM = Lobe(0, 0.32, (-0.1, -0.03, 0.2))
_APEX = Lobe(0.14, 0.62, (0.5, 0.45, 0.28))
_FREE_WALL = Lobe(0.25, 0.78, (0.5, 0.45, -0.5))
_BASE = Lobe(0.48, 1, (-0.17, -0.12, -0.5))

_LEFT_BLOCK = Recovery(st=(-0.055, 0.0, 0.085), t=(-0.2, -0.03, 0.42))
_RIGHT_BLOCK = Recovery(st=(0.0, 0.0, -0.01), t=(0.25, 0.16, -0.08))
_EARLY_LEFT = (
    Lobe(0, 0.22, (-0.08, -0.02, 0.2)),
    Lobe(0.1, 0.48, (0.85, 0.5, 0.0)),
    Lobe(0.24, 0.56, (0.05, 0.1, -0.33)),
)
_EARLY_LEFT_WITHOUT_R = (
    Lobe(0, 0.26, (0.0, -0.02, -0.13)),
    Lobe(0.08, 0.5, (0.85, 0.5, 0.33), (0, -0.62, -0.6, -0.4, 0, 0)),
)
_LATE_RIGHT = Lobe(0.42, 1, (-0.3, -0.05, 0.6), (0, -0.3, -0.55, -0.35, -0.05, 0.1))
_LATE_FORWARD = Lobe(0.38, 1, (0.16, 0.06, 0.85), (0, -0.6, -0.85, -0.6, -0.2, 0.1))
_UP_AND_LEFT = (
    Lobe(0.18, 0.72, (0.62, -0.32, 0.15)),
    Lobe(0.36, 1, (0.08, -0.75, -0.58), (-0.2, 0, 0, -0.2, -0.3, -0.35)),
)
_DOWN_AND_RIGHT = (
    Lobe(0.17, 0.72, (-0.15, 0.9, 0.05), (-0.35, 0.2, 0.6, 1.1, 1.2, 1.0)),
    Lobe(0.4, 1, (-0.45, 0.35, -0.6), (-0.4, 0, 0.1, 0.3, 0.2, 0.0)),
)

SHAPES: Mapping[str, Shape] = {
    "normal": Shape((_SEPTUM, _APEX, _FREE_WALL, _BASE)),
    "left_block_notched": Shape(
        (
            Lobe(0, 0.2, (0.12, 0.03, 0.1)),
            Lobe(0.05, 0.62, (0.7, 0.15, -0.9)),
            Lobe(0.25, 0.8, (0.0, 0.0, -0.75)),
            Lobe(0.43, 1, (0.75, 0.05, -0.45)),
        ),
        _LEFT_BLOCK,
    ),
    "left_block_smooth": Shape(
        (
            Lobe(0, 0.4, (0.14, 0.04, 0.08)),
            Lobe(0.06, 0.75, (0.1, 0.0, -0.85)),
            Lobe(0.1, 1, (0.9, 0.15, -0.7)),
        ),
        _LEFT_BLOCK,
    ),
    "left_block_early_peak": Shape(
        (
            Lobe(0, 0.38, (0.5, 0.15, -0.2)),
            Lobe(0, 0.64, (0.32, 0.08, -0.5)),
            Lobe(0, 1, (0.27, 0.05, -0.55)),
        ),
        _LEFT_BLOCK,
    ),
    "right_block": Shape((*_EARLY_LEFT, _LATE_RIGHT), _RIGHT_BLOCK),
    "right_block_qr": Shape((*_EARLY_LEFT_WITHOUT_R, _LATE_RIGHT), _RIGHT_BLOCK),
    "late_forward": Shape((*_EARLY_LEFT, _LATE_FORWARD), _RIGHT_BLOCK),
    "late_forward_qr": Shape((*_EARLY_LEFT_WITHOUT_R, _LATE_FORWARD), _RIGHT_BLOCK),
    "anterior_fascicle": Shape((Lobe(0, 0.32, (-0.11, 0.22, 0.2)), *_UP_AND_LEFT)),
    "left_axis_qs": Shape((Lobe(0, 0.32, (-0.12, -0.17, 0.2)), *_UP_AND_LEFT)),
    "left_axis_no_q": Shape((Lobe(0, 0.34, (0.19, 0.15, 0.3)), *_UP_AND_LEFT)),
    "posterior_fascicle": Shape((Lobe(0, 0.3, (0.16, -0.16, 0.27)), *_DOWN_AND_RIGHT)),
    "right_axis_no_q": Shape((Lobe(0, 0.34, (0.19, 0.24, 0.27)), *_DOWN_AND_RIGHT)),
    "right_axis_qs": Shape((Lobe(0, 0.34, (-0.1, 0.06, 0.2)), *_DOWN_AND_RIGHT)),
    "right_hypertrophy": Shape(
        (
            Lobe(0, 0.45, (0.22, 0.05, 0.25)),
            Lobe(0.15, 0.7, (0.1, 0.45, 0.6), (0, 0, -0.1, 0.1, 0.3, 0.4)),
            Lobe(0.38, 1, (-0.65, 0.45, 0.0), (-0.65, -0.6, -0.3, 0.0, 0.1, 0.1)),
        ),
        Recovery(st=(0.0, -0.01, -0.015), t=(0.22, 0.05, -0.06)),
    ),
    "anterior_scar": Shape(
        (
            Lobe(0, 0.36, (0.0, -0.02, -0.16)),
            Lobe(0.14, 0.62, (0.42, 0.35, -0.3), (0, 0, -0.4, -0.6, -0.2, 0)),
            _FREE_WALL,
            _BASE,
        ),
        Recovery(st=(0.0, 0.0, 0.025), t=(0.14, 0.16, 0.1)),
    ),
    "inferior_scar": Shape(
        (
            Lobe(0, 0.55, (0.0, -0.42, 0.25)),
            Lobe(0.16, 0.64, (0.5, -0.05, 0.2)),
            Lobe(0.34, 0.84, (0.45, 0.5, -0.5)),
            Lobe(0.55, 1, (-0.12, 0.05, -0.45)),
        ),
        Recovery(t=(0.2, 0.04, 0.22)),
    ),
    "lateral_scar": Shape(
        (
            Lobe(0, 0.55, (-0.33, 0.12, 0.3)),
            Lobe(0.18, 0.66, (0.08, 0.4, 0.22), (0, 0, 0.3, 0.5, 0, 0)),
            Lobe(0.36, 0.86, (0.55, 0.3, -0.45)),
            Lobe(0.55, 1, (0.0, -0.12, -0.42)),
        ),
        Recovery(t=(0.06, 0.2, 0.24)),
    ),
}

# Beats that start in a ventricle: the right outflow tract, the left ventricle, the right apex.
VENTRICULAR_SHAPES = (
    Shape(
        (Lobe(0, 0.7, (0.25, 0.9, -0.75)), Lobe(0.25, 1, (0.3, 1.0, -0.5))),
        Recovery(st=(-0.02, -0.1, 0.07), t=(-0.12, -0.6, 0.42)),
    ),
    Shape(
        (Lobe(0, 0.62, (0.15, -0.45, 0.85)), Lobe(0.28, 1, (-0.55, -0.9, 0.55))),
        Recovery(st=(0.02, 0.07, -0.07), t=(0.22, 0.45, -0.36)),
    ),
    Shape(
        (Lobe(0, 0.68, (0.55, -0.6, -0.95)), Lobe(0.3, 1, (0.55, -0.5, -0.7))),
        Recovery(st=(-0.05, 0.05, 0.08), t=(-0.28, 0.32, 0.48)),
    ),
)

# These take the place of a shape's own recovery.
RECOVERIES: Mapping[str, Recovery] = {
    "anterior_injury": Recovery(st=(0.02, -0.03, 0.21), t=(0.18, 0.06, 0.45)),
    "inferior_injury": Recovery(st=(-0.03, 0.28, -0.02), t=(0.1, 0.48, 0.1)),
    "lateral_injury": Recovery(st=(0.2, -0.04, -0.04), t=(0.4, 0.05, 0.08)),
    "anterior_depression": Recovery(st=(-0.02, 0.0, -0.13), t=(0.18, 0.16, 0.08)),
    "inferior_depression": Recovery(st=(0.0, -0.18, 0.01), t=(0.18, 0.1, 0.19)),
    "lateral_depression": Recovery(st=(-0.135, -0.01, 0.03), t=(0.1, 0.14, 0.19)),
    "anterior_inversion": Recovery(st=(0.0, 0.0, 0.0), t=(0.12, 0.18, -0.36)),
    "inferior_inversion": Recovery(t=(0.18, -0.34, 0.2)),
    "lateral_inversion": Recovery(t=(-0.26, 0.17, 0.24)),
    "strain": Recovery(st=(-0.11, 0.0, 0.04), t=(-0.27, 0.05, 0.22)),
}
