"""The wave boundaries that cardiologists marked in every lead of LUDB."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wfdb.io.annotation import ann_labels, load_byte_pairs, proc_ann_bytes

from ecgeval.datasets.record import Record
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.reader import blaming
from ecgeval.support.errors import RecordError

WaveKind = Literal["P", "QRS", "T"]

_RATE = 500.0
_SYMBOLS = {label.label_store: label.symbol for label in ann_labels}
_PEAKS: dict[str, WaveKind] = {"p": "P", "N": "QRS", "t": "T"}


@dataclass(frozen=True)
class AnnotatedWave:
    """One wave in one lead, in seconds. A boundary that was not marked is `None`."""

    kind: WaveKind
    onset: float | None
    peak: float
    offset: float | None


def annotations(record: Record) -> dict[str, list[AnnotatedWave]]:
    """The waves of each lead in order. LUDB leaves the first and last beats unmarked."""
    waves = {}
    for lead in STANDARD_LEADS:
        path = record.path.with_suffix(f".{lead.lower()}")
        with blaming(path):
            if not path.read_bytes().endswith(b"\0\0"):
                raise RecordError("the annotations are truncated", cure="Download the file again.")
        # `wfdb.rdann` would parse the header again for every lead, which takes far longer.
        content = load_byte_pairs(str(path.with_suffix("")), lead.lower(), None)
        samples, codes, *_ = proc_ann_bytes(content, None)
        times = [int(sample) / (record.rate or _RATE) for sample in samples]
        waves[lead] = _waves([_SYMBOLS.get(code, "") for code in codes], times)
    return waves


def _waves(symbols: Sequence[str], times: Sequence[float]) -> list[AnnotatedWave]:
    def boundary(index: int, symbol: str) -> float | None:
        return times[index] if 0 <= index < len(symbols) and symbols[index] == symbol else None

    return [
        AnnotatedWave(_PEAKS[symbol], boundary(i - 1, "("), times[i], boundary(i + 1, ")"))
        for i, symbol in enumerate(symbols)
        if symbol in _PEAKS
    ]
