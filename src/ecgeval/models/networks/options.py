"""What a user declares about a network, and the input that follows from it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, field_validator

from ecgeval.ecg.leads import STANDARD_LEADS, standard_name
from ecgeval.ecg.units import millivolts_in, standard_unit
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import Names
from ecgeval.models.encoders.options import PoolingOptions
from ecgeval.models.windows import Samples, cut, pad, select

_SCALED_UNIT = re.compile(r"(\d+\.?\d*(?:e-?\d+)?)?\s*(.*)", re.DOTALL)
_LONGEST_WINDOW_S = 3600


def _standardised(windows: Samples, axis: int | tuple[int, ...]) -> Samples:
    centred = windows - windows.mean(axis, keepdims=True)
    return _divided(centred, windows.std(axis, keepdims=True))


def _minmax(windows: Samples) -> Samples:
    low, high = windows.min(2, keepdims=True), windows.max(2, keepdims=True)
    return _divided(2 * windows - low - high, high - low)


def _ranks(windows: Samples) -> Samples:
    from scipy.stats import rankdata

    ranks: Samples = rankdata(windows, axis=2)
    return 2 * (ranks - 1) / max(windows.shape[2] - 1, 1) - 1


def _divided(values: Samples, spread: Samples) -> Samples:
    """A flat lead stays at zero."""
    return values / np.where(spread > 1e-9, spread, np.inf)


_NORMALISATIONS: dict[str, Callable[[Samples], Samples]] = {
    "none": lambda windows: windows,
    "zscore": lambda windows: _standardised(windows, 2),
    "zscore_all": lambda windows: _standardised(windows, (1, 2)),
    "minmax": _minmax,
    "rank": _ranks,
}


def _standard_spelling(leads: tuple[str, ...]) -> tuple[str, ...]:
    if not all(leads) or any(lead.isdigit() for lead in leads):
        raise ValueError("name each lead, as in leads=I,II,V1")
    return tuple(standard_name(lead) or lead for lead in leads)


Leads: TypeAlias = Annotated[Names, AfterValidator(_standard_spelling)]


class NetworkOptions(PoolingOptions):
    """docs/networks.md explains each."""

    rate: float = Field(ge=1, le=20_000)
    seconds: float | None = Field(None, gt=0, le=_LONGEST_WINDOW_S)
    leads: Leads = STANDARD_LEADS
    unit: str = "mV"
    normalize: Literal["none", "zscore", "zscore_all", "minmax", "rank"] = "none"
    channels: Literal["first", "last", "none"] = "first"
    windows: Literal["all", "first"] = "all"
    output: int | str | None = None
    time_axis: Literal[1, 2] | None = None
    activation: Literal["none", "sigmoid", "softmax"] = "none"
    labels: Names | None = None
    batch_size: int = Field(16, ge=1)

    @field_validator("unit")
    @classmethod
    def _voltage(cls, unit: str) -> str:
        scale, name = _split_unit(unit)
        if not (scale and standard_unit(name)):
            raise ValueError("give mV, uV or V, or a multiple such as 4.88uV")
        return unit

    def prepared(self, ecg: Ecg) -> NDArray[np.float32]:
        """Windows × leads × samples. Each window is normalised alone, and then padded."""
        scale, unit = _split_unit(self.unit)
        samples = select(ecg.resampled(self.rate), self.leads)
        if (millivolts := scale * millivolts_in(unit)) != 1:
            samples /= millivolts
        length = max(round(self.seconds * self.rate), 1) if self.seconds else samples.shape[1]
        windows = cut(samples, length)[: 1 if self.windows == "first" else None]
        return pad(_NORMALISATIONS[self.normalize](windows), length).astype(np.float32)

    # The next two take NumPy arrays and PyTorch tensors alike.

    def arranged(self, batch: Any) -> Any:
        """Batch × leads × samples, with its axes as the network takes them."""
        if self.channels == "none":
            return batch.reshape(len(batch), -1)
        return batch.swapaxes(1, 2) if self.channels == "last" else batch

    def as_tokens(self, output: Any) -> Any:
        """The network's output as batch × tokens × width."""
        sizes = [size for size in output.shape[1:] if size != 1]
        if len(sizes) < 2:
            return output.reshape(len(output) if output.ndim else 1, 1, -1)
        output = output.reshape(len(output), *sizes)
        return output.swapaxes(1, 2) if self.time_axis == 2 else output


class TorchOptions(NetworkOptions):
    weights: Path | None = None


def _split_unit(text: str) -> tuple[float, str]:
    match = _SCALED_UNIT.fullmatch(text)
    assert match is not None
    return float(match[1] or 1), match[2]
