"""The small variables that describe a signal in an array file: its rate, units, leads and gains."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ecgeval.ecg.formats.numbers import is_number
from ecgeval.ecg.leads import is_ecg_channel
from ecgeval.ecg.limits import MAX_LEADS
from ecgeval.ecg.units import split_unit
from ecgeval.support.errors import RecordError

_RATE = {
    *("fs", "rate", "sfreq", "srate", "freq", "frequency", "samplerate", "samplingrate"),
    *("samplefrequency", "samplingfrequency", "samplingfreq", "samplefreq"),
}
_UNIT = {"unit", "units", "physicaldimension"}
_LEADS = {"leads", "leadnames", "leadorder", "signame", "channels", "channelnames", "chnames"}
# These may as well hold diagnoses, so they count only if they name a lead.
_PERHAPS_LEADS = {"label", "labels", "columns", "name", "names", "lead", "desc", "description"}
_GAIN = {"gain", "adcgain"}


def key_of(name: str) -> str:
    """A variable's own name in small letters alone: `header/Sample_Rate` is `samplerate`."""
    return re.sub(r"[^a-z]", "", name.rpartition("/")[2].lower())


class ArrayFacts:
    """The metadata in a file's small variables, in any of its groups or structs."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self._variables = variables

    def rate(self) -> float | None:
        rates = set(self.numbers(_RATE - {"freq", "frequency"}))
        if not rates and len(others := set(self.numbers(_RATE))) == 1:
            rates = others  # Several `freq` values may be the axis of a spectrum.
        if len(rates) > 1:
            raise RecordError("its leads differ in rate", cure="Save one rate for all.")
        return rates.pop() if rates else None

    def units(self) -> list[str]:
        return next(iter(self._texts(_UNIT)), [])

    def lead_names(self) -> list[str]:
        likely = (
            names
            for names in self._texts(_PERHAPS_LEADS)
            if any(is_ecg_channel(split_unit(name)[0]) for name in names)
            and (len(names) > 1 or len(names[0]) < 8)
        )
        return next(iter(self._texts(_LEADS)), None) or next(likely, [])

    def gains(self) -> list[float]:
        """Converter steps in one unit, as a WFDB header states them."""
        return self.numbers(_GAIN)

    def baselines(self) -> list[float]:
        return self.numbers({"baseline"}) or self.numbers({"adczero"})

    def text(self, keys: set[str]) -> str:
        return next((texts[0] for texts in self._texts(keys)), "")

    def numbers(self, keys: set[str]) -> list[float]:
        for values in self._values(keys):
            texts = [str(value).lower().removesuffix("hz").strip() for value in values]
            if texts and all(is_number(text) and "," not in text for text in texts):
                return list(map(float, texts))
        return []

    def _texts(self, keys: set[str]) -> list[list[str]]:
        lists = (
            [part.strip() for text in values if isinstance(text, str) for part in text.split(",")]
            for values in self._values(keys)
        )
        return [list(filter(None, texts)) for texts in lists if any(texts)]

    def _values(self, keys: set[str]) -> list[list[Any]]:
        found = []
        for name, value in self._variables.items():
            if key_of(name) in keys and getattr(value, "size", 1) <= MAX_LEADS:
                values = np.ravel(value if hasattr(value, "size") else np.array(value, object))
                found.append(
                    [v.decode(errors="replace") if isinstance(v, bytes) else v for v in values]
                )
        return found
