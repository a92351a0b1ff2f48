"""The whole training run: what is trained on, in which shares, and for how long."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from numpy.random import Generator

from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.open import open_dataset
from ecgeval.support.errors import EcgevalError
from training import sources
from training.example import Example, P
from training.export import export
from training.fit import Mixture, fit
from training.network import Decoder, Network
from training.rhythms import other_rhythms, paced_rhythms
from training.split import PTBXL_TRAIN_FOLDS

log = logging.getLogger(__name__)

_SIMULATED = 720
_MOST_PTBXL_RECORDS = 3000  # keeps a whole copy of PTB-XL within 2 GB of memory
_PTBXL_REARRANGED = 200


def rebuild(
    ludb: Path, ptbxl: Path, out: Path, *, decoder: Decoder, steps: tuple[int, int], seed: int
) -> None:
    # One thread, so that the sums, and with them the weights, are the same on every run.
    torch.set_num_threads(1)
    allowed = training_folds(ptbxl)  # a wrong path should not cost the first stage
    network = first_stage(ludb, decoder, steps[0], seed)
    if steps[1]:
        second_stage(network, ludb, allowed, steps[1], seed)
    export(network, out)


def training_folds(ptbxl: Path) -> Dataset:
    dataset = open_dataset(ptbxl)
    if dataset.kind != "ptbxl":
        raise EcgevalError(
            "is not PTB-XL", source=ptbxl, cure="Give the folder that has ptbxl_database.csv."
        )
    return dataset.subset(record.id for record in dataset if record.fold in PTBXL_TRAIN_FOLDS)


def first_stage(ludb: Path, decoder: Decoder, steps: int, seed: int) -> Network:
    """On LUDB's training part and the simulator. Choices are tuned on what this gives."""
    torch.manual_seed(seed)
    rng = np.random.default_rng([seed, 1])
    network = Network(decoder)
    examples = [sources.ludb_example(each) for each in sources.ludb_records(ludb, "train")]
    fit(network, _marked_mixture(examples, rng), steps, rng)
    return network


def second_stage(network: Network, ludb: Path, ptbxl: Dataset, steps: int, seed: int) -> None:
    """Go on with LUDB's validation part too, and with PTB-XL as the first stage labels it."""
    rng = np.random.default_rng([seed, 2])
    marked = [sources.ludb_example(r) for r in sources.ludb_records(ludb, "train", "validation")]
    with TemporaryDirectory() as folder:
        teacher = Path(folder, "teacher.onnx")
        export(network, teacher)
        labelled = [
            (record, example)
            for record in ptbxl.sample(_MOST_PTBXL_RECORDS, seed)
            if (example := sources.ptbxl_example(record, teacher))
        ]
    sinus = [example for _, example in labelled if not example.fibrillation]
    rearranged = [sinus[row] for row in rng.permutation(len(sinus))[:_PTBXL_REARRANGED]]
    left_block = [each for record, each in labelled if "CLBBB" in record.codes and each.conducted]
    mixture = [
        *_marked_mixture(marked, rng),
        (0.14, sinus),
        (0.03, [example for record, example in labelled if "1AVB" in record.codes]),
        (0.05, left_block + _in_other_rhythms(left_block, rng)),
        (0.03, [paced for example in left_block for paced in paced_rhythms(example, rng)]),
        (0.09, [example for record, example in labelled if {"PVC", "PAC"} & set(record.codes)]),
        (0.15, [example for _, example in labelled if example.fibrillation]),
        (0.07, _in_other_rhythms(rearranged, rng)),
    ]
    log.info("%d PTB-XL records, %d of them in sinus rhythm", len(labelled), len(sinus))
    fit(network, mixture, steps, rng)


def _marked_mixture(ludb: Sequence[Example], rng: Generator) -> Mixture:
    log.info("%d LUDB records, %d simulated", len(ludb), _SIMULATED)
    return [
        (0.58, ludb),
        (0.09, [example for example in ludb if not example.consensus(P).size]),
        (0.14, _in_other_rhythms(ludb, rng)),
        (0.18, list(sources.simulated_examples(_SIMULATED, rng))),
        (0.01, [sources.silent_example()]),
    ]


def _in_other_rhythms(examples: Iterable[Example], rng: Generator) -> list[Example]:
    return [other for example in examples for other in other_rhythms(example, rng)]
