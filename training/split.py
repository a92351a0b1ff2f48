"""Which patients may be trained or tuned on. Fixed before the first training run."""

from typing import Literal

Part = Literal["train", "validation", "test"]

PTBXL_TRAIN_FOLDS = range(1, 8)
"""Fold 8 is for validation, and folds 9 and 10 are never read. PTB-XL's folds split patients."""


def ludb_part(number: int) -> Part:
    """The part that a LUDB record is in. Each record is another patient.

    The test part is the 40 records whose number is divisible by 5, and every fifth of the other
    160, so that a copy of LUDB without the former still has one.
    """
    place_among_the_others = number - number // 5
    if number % 5 == 0 or place_among_the_others % 5 == 0:
        return "test"
    return "validation" if place_among_the_others % 5 == 2 else "train"
