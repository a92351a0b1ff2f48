"""A signal as its file holds it, and the one way in which that becomes an `Ecg`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecgeval.ecg.channels import ASSUMED_ORDER, choose_leads
from ecgeval.ecg.leads import INDEPENDENT_LEADS, LIMB_WEIGHTS, STANDARD_LEADS
from ecgeval.ecg.limits import check_shape
from ecgeval.ecg.quality import inconsistent_limb_leads, quality_warnings
from ecgeval.ecg.units import millivolts_in, standard_unit
from ecgeval.ecg.value import Ecg
from ecgeval.support.errors import RecordError

#: A warning with these words explains why a table has no rate.
TIME_COLUMN = "time column"
# The orders of the augmented leads in CODE-test and in MIMIC-IV-ECG.
_OTHER_ORDERS = (("aVL", "aVF", "aVR"), ("aVR", "aVF", "aVL"))


@dataclass(frozen=True)
class Stored:
    """What a reader found. `None` stands where the file does not say.

    Attributes:
        samples: Channels × samples.
        names: Each channel's name, as the file spells it.
        units: Each channel's unit, as the file spells it.
        is_clean: The samples are known to be finite float32, which saves a pass over them.
        is_order_assumed: The file names no leads, and `names` come from `unnamed_leads`.
    """

    samples: NDArray[Any]
    names: Sequence[str]
    units: Sequence[str | None]
    rate: float | None = None
    warnings: Sequence[str] = ()
    is_clean: bool = False
    is_order_assumed: bool = False

    def check(self, *, rate: float | None, unit: str | None) -> float:
        """Refuse what `to_ecg` would for its description or size. Returns the rate that holds."""
        own_rate = rate if self.rate is None else self.rate
        check_shape(len(self.names), self.samples.shape[1], own_rate)
        lacks_unit = not (unit or all(self.units) or all(self._lead_units()))
        if own_rate is None or lacks_unit:
            raise _not_stated(self.warnings, rate=own_rate is None, unit=lacks_unit)
        return own_rate

    def to_ecg(self, id: str, *, rate: float | None = None, unit: str | None = None) -> Ecg:
        """In millivolts and standard order. `rate` and `unit` serve where the file is silent."""
        own_rate = self.check(rate=rate, unit=unit)
        rows, notes = choose_leads(tuple(self.names), tuple(self.units))
        order = list(rows.values())
        signal = self.samples if order == list(range(len(self.names))) else self.samples[order]
        if not (self.is_clean and set(self.units) == {"mV"}):
            units = [own or unit for own in self._lead_units()]
            signal = _in_millivolts(signal, [millivolts_in(name) for name in units if name])
        signal, leads = _with_limb_leads(signal, tuple(rows))

        warnings = [*self.warnings, *self._overruled(rate, unit), *notes]
        if self.is_order_assumed and len(leads) > 1:
            signal, note = _in_likely_order(signal, leads)
            warnings.insert(0, note)
        warnings += quality_warnings(signal, own_rate, leads)
        signal.flags.writeable = False  # So that `Ecg` need not copy it.
        return Ecg(signal, float(own_rate), leads, id, tuple(warnings))

    def _lead_units(self) -> list[str | None]:
        rows, _ = choose_leads(tuple(self.names), tuple(self.units))
        return [self.units[row] for row in rows.values()]

    def _overruled(self, rate: float | None, unit: str | None) -> list[str]:
        notes = []
        if rate and self.rate and abs(rate / self.rate - 1) > 1e-3:
            notes.append(f"given rate not used: the file says {self.rate:g} Hz")
        if unit and all(self.units) and standard_unit(unit) != standard_unit(self.units[0]):
            notes.append("given unit not used: the file states its own")
        return notes


def _in_likely_order(
    signal: NDArray[np.float32], leads: tuple[str, ...]
) -> tuple[NDArray[np.float32], str]:
    """Twelve unnamed leads, with the augmented ones placed by their sums of leads I and II."""
    if leads == STANDARD_LEADS and inconsistent_limb_leads(signal, leads):
        for augmented in _OTHER_ORDERS:
            order = list(map((*leads[:3], *augmented, *leads[6:]).index, leads))
            if not inconsistent_limb_leads(signal[order], leads):
                found = f"channels 4 to 6 fit {', '.join(augmented)} and are read so"
                return signal[order], f"{ASSUMED_ORDER}; {found}"
    return signal, ASSUMED_ORDER


def _in_millivolts(samples: NDArray[Any], scales: list[float]) -> NDArray[np.float32]:
    """As float32, with NaN for whatever is not finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        signal = (samples * np.array(scales)[:, None]).astype(np.float32, order="C")
    missing = ~np.isfinite(signal)
    if missing.all():
        raise RecordError("every sample is missing", cure="Export the recording again.")
    signal[missing] = np.nan
    return np.asarray(signal, np.float32)


def _with_limb_leads(
    signal: NDArray[np.float32], leads: tuple[str, ...]
) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """Complete a recording that stores only the independent leads."""
    if len(leads) == len(STANDARD_LEADS) or not set(INDEPENDENT_LEADS) <= set(leads):
        return signal, leads
    rows = {lead: a * signal[0] + b * signal[1] for lead, (a, b) in LIMB_WEIGHTS.items()}
    rows.update(zip(leads, signal, strict=True))
    return np.stack([rows[lead] for lead in STANDARD_LEADS]), STANDARD_LEADS


def _not_stated(warnings: Sequence[str], *, rate: bool, unit: bool) -> RecordError:
    facts = ["sampling rate"] * rate + ["unit"] * unit
    options = ["--rate (in Hz)"] * rate + ["--unit (mV, uV or V)"] * unit
    why = "".join(f" ({warning})" for warning in warnings if rate and TIME_COLUMN in warning)
    return RecordError(
        f"does not state its {' or '.join(facts)}{why}", cure=f"Give {' and '.join(options)}."
    )
