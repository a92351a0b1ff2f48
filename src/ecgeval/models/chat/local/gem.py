"""GEM's signal path: a transformer over the ECG, whose tokens go before the picture's."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors
import torch
from torch import Tensor, nn

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.models.chat.local.checkpoint import Checkpoint
from ecgeval.models.chat.protocol import CallError
from ecgeval.models.encoders.published.checkpoints import load_tensors, read_tensors, under
from ecgeval.models.encoders.published.network import Network, parameter
from ecgeval.models.windows import select
from ecgeval.support.errors import EcgevalError, RecordError

#: What the signal path's keys begin with in a checkpoint.
PREFIXES = _TOWER, _PROJECTOR = "model.ecg_tower.ecg_tower.", "model.ecg_projector."
_RATE, _SAMPLES, _PATCH, _WIDTH, _HEADS = 500, 5000, 50, 768, 12
#: One for each patch, and the class token.
TOKENS = _SAMPLES // _PATCH + 1
_AUTHORS_NAMES = {
    "blocks": "transformer.resblocks",
    "self_attn": "attn",
    "norm1": "ln_1",
    "norm2": "ln_2",
    "linear1": "mlp.c_fc",
    "linear2": "mlp.c_proj",
}


class SignalEncoder(Network):
    """ECG-CoCa's encoder and GEM's projection of it to the width of the picture's tokens."""

    unused = r"ln_post\..*|proj"

    def __init__(self, depth: int, picture_width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(len(STANDARD_LEADS), _WIDTH, _PATCH, _PATCH, bias=False)
        self.class_embedding = parameter(_WIDTH)
        self.positional_embedding = parameter(TOKENS, _WIDTH)
        self.ln_pre = nn.LayerNorm(_WIDTH)
        shape = _WIDTH, _HEADS, 4 * _WIDTH
        blocks = (
            nn.TransformerEncoderLayer(*shape, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(depth)
        )
        self.blocks = nn.Sequential(*blocks)
        self.projector = nn.Linear(_WIDTH, picture_width)

    def checkpoint_key(self, key: str) -> str:
        return ".".join(_AUTHORS_NAMES.get(part, part) for part in key.split("."))

    def forward(self, signals: Tensor) -> Tensor:
        patches = self.conv1(signals).transpose(1, 2)
        tokens = torch.cat([self.class_embedding.expand(len(patches), 1, -1), patches], dim=1)
        projected: Tensor = self.projector(
            self.blocks(self.ln_pre(tokens + self.positional_embedding))
        )
        return projected


def load_encoder(checkpoint: Checkpoint, separate: Path | None, width: int) -> SignalEncoder:
    """From the checkpoint's own tensors, or from the `separate` ECG-CoCa file if it has none."""
    tensors: dict[str, Tensor] = {}
    for shard in checkpoint.folder.glob("*.safetensors"):
        with safetensors.safe_open(shard, "pt") as file:
            keys = [key for key in list(file.keys()) if key.startswith(PREFIXES)]
            tensors |= {key: file.get_tensor(key) for key in keys}
    tower = under(_TOWER, tensors)
    if bool(tower) == bool(separate):
        cure = "Give the authors' cpt_wfep_epoch_20.pt as --option ecg_tower=FILE."
        raise EcgevalError(
            "holds its ECG encoder itself" if tower else "does not hold its ECG encoder",
            source=checkpoint.source,
            cure="Leave out --option ecg_tower." if tower else cure,
        )
    tower = under("ecg.", read_tensors(separate)) if separate else tower
    depth = len({match[1] for key in tower if (match := re.search(r"resblocks\.(\d+)", key))})
    tower |= {f"projector.{key}": value for key, value in under(_PROJECTOR, tensors).items()}
    source = separate or checkpoint.folder
    return load_tensors(lambda: SignalEncoder(depth, width), tower, source, "GEM's ECG encoder")


def samples_of(ecg: Ecg) -> Tensor:
    """1 × 12 × 5000: the first ten seconds at 500 Hz, in mV, with zero for what is missing."""
    known = replace(ecg, signal=np.nan_to_num(ecg.signal, nan=0, posinf=0, neginf=0))
    try:
        samples = select(known.resampled(_RATE), STANDARD_LEADS)[:, :_SAMPLES]
    except RecordError as error:
        raise CallError(f"the ECG {error.cause}") from error
    return torch.tensor(np.pad(samples, ((0, 0), (0, _SAMPLES - samples.shape[1])))[None])
