"""A signal as its file holds it, and the one way in which that becomes an `Ecg`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.leads import CHEST_LEADS, LIMB_WEIGHTS, STANDARD_LEADS, standard_name
from ecgeval.ecg.limits import check_shape
from ecgeval.ecg.quality import quality_warnings
from ecgeval.ecg.units import millivolts_in, standard_unit
from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import RecordError
from ecgeval.support.text import some_of

ASSUMED_ORDER = "lead order assumed: the file names no leads"

_INDEPENDENT_LEADS = ("I", "II", *CHEST_LEADS)


@dataclass(frozen=True)
class Stored:
    """What a reader found. `None` stands where the file does not say.

    Attributes:
        samples: Channels × samples.
        names: Each channel's name, as the file spells it.
        units: Each channel's unit, as the file spells it.
        is_clean: The samples are known to be finite float32, which saves a pass over them.
    """

    samples: NDArray[Any]
    names: Sequence[str]
    units: Sequence[str | None]
    rate: float | None = None
    warnings: Sequence[str] = ()
    is_clean: bool = False

    def to_ecg(self, id: str, *, rate: float | None = None, unit: str | None = None) -> Ecg:
        """In millivolts and standard order. `rate` and `unit` serve where the file is silent."""
        rows, left_out = _choose_leads(tuple(self.names), tuple(self.units))
        units = [self.units[row] or unit for row in rows.values()]
        own_rate = rate if self.rate is None else self.rate
        if own_rate is None or None in units:
            raise _not_stated(rate=own_rate is None, unit=None in units)
        check_shape(len(self.names), self.samples.shape[1], own_rate)

        order = list(rows.values())
        signal = self.samples if order == list(range(len(self.names))) else self.samples[order]
        if not (self.is_clean and set(units) == {"mV"}):
            signal = _in_millivolts(signal, [millivolts_in(name) for name in units if name])
        signal, leads = _with_limb_leads(signal, tuple(rows))

        warnings = [*self.warnings, *self._overruled(rate, unit)]
        if left_out:
            warnings.append(f"channels left out: {some_of(left_out)}")
        warnings += quality_warnings(signal, own_rate, leads)
        signal.flags.writeable = False  # So that `Ecg` need not copy it.
        return Ecg(signal, float(own_rate), leads, id, tuple(warnings))

    def _overruled(self, rate: float | None, unit: str | None) -> list[str]:
        notes = []
        if rate and self.rate and abs(rate / self.rate - 1) > 1e-3:
            notes.append(f"given rate not used: the file says {self.rate:g} Hz")
        if unit and all(self.units) and standard_unit(unit) != standard_unit(self.units[0]):
            notes.append("given unit not used: the file states its own")
        return notes


def unnamed_leads(count: int) -> tuple[str, ...]:
    """Names for channels that have none: twelve or eight are taken in the usual order."""
    usual = {12: STANDARD_LEADS, 8: _INDEPENDENT_LEADS}.get(count)
    if usual is None:
        raise RecordError(
            f"has {count:,} channels with no lead names",
            cure="Name the leads, or save twelve in the order I, II, III, aVR, aVL, aVF, V1 to V6.",
        )
    return usual


@lru_cache(maxsize=64)
def _choose_leads(
    names: tuple[str, ...], units: tuple[str | None, ...]
) -> tuple[Mapping[str, int], list[str]]:
    """Each lead's row, in standard order. With no standard lead, the file's own are kept."""
    voltages = [row for row, unit in enumerate(units) if not unit or standard_unit(unit)]
    if not voltages:
        raise RecordError(
            f"holds no voltages, only {some_of(sorted(map(str, set(units))))}",
            cure="Export the recording in mV or uV.",
        )
    named = [(lead, row) for row in voltages if (lead := standard_name(names[row]))]
    named.sort(key=lambda pair: STANDARD_LEADS.index(pair[0]))
    named = named or [(names[row], row) for row in voltages]
    rows = dict(named)
    if len(rows) < len(named):
        twice = next(lead for lead, row in named if rows[lead] != row)
        raise RecordError(f"has lead {twice} twice", cure="Keep one channel for each lead.")
    kept = set(rows.values())
    return rows, [name for row, name in enumerate(names) if row not in kept]


def _in_millivolts(samples: NDArray[Any], scales: list[float]) -> NDArray[np.float32]:
    """As float32, with NaN for whatever is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        signal = (samples * np.array(scales)[:, None]).astype(np.float32, order="C")
    missing = ~np.isfinite(signal)
    if missing.all():
        raise RecordError("every sample is missing", cure="Export the recording again.")
    return np.where(missing, np.float32("nan"), signal)


def _with_limb_leads(
    signal: NDArray[np.float32], leads: tuple[str, ...]
) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """Complete a recording that stores only the independent leads."""
    if len(leads) == len(STANDARD_LEADS) or not set(_INDEPENDENT_LEADS) <= set(leads):
        return signal, leads
    rows = {lead: a * signal[0] + b * signal[1] for lead, (a, b) in LIMB_WEIGHTS.items()}
    rows.update(zip(leads, signal, strict=True))
    return np.stack([rows[lead] for lead in STANDARD_LEADS]), STANDARD_LEADS


def _not_stated(*, rate: bool, unit: bool) -> RecordError:
    facts = ["sampling rate"] * rate + ["unit"] * unit
    options = ["--rate (in Hz)"] * rate + ["--unit (mV, uV or V)"] * unit
    return RecordError(
        f"does not state its {' or '.join(facts)}", cure=f"Give {' and '.join(options)}."
    )
