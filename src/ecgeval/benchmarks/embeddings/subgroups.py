"""The groups of patients for which scores are given apart."""

from collections.abc import Iterator

import pandas as pd

from ecgeval.benchmarks.embeddings.store import Skip
from ecgeval.benchmarks.embeddings.subsets import rarer_count

_AGES = {"under 50": (0, 50), "50 to 69": (50, 70), "70 and over": (70, float("inf"))}
_FEWEST_OF_A_CLASS = 10


def subgroups(
    rows: pd.DataFrame, by: dict[str, str | int]
) -> Iterator[tuple[dict[str, str | int], pd.DataFrame] | Skip]:
    """The keys and rows of each subgroup. `rows` has the columns sex, age and truth."""
    ages = rows["age"].astype(float)
    members = {
        "sex": {sex: rows["sex"].isin([sex]) for sex in ("female", "male")},
        "age": {name: ages.between(*span, inclusive="left") for name, span in _AGES.items()},
    }
    for key, groups in members.items():
        for name, is_member in groups.items() if rows[key].notna().any() else ():
            own, keys = rows[is_member], by | {key: name}
            if rarer_count(own) >= _FEWEST_OF_A_CLASS:
                yield keys, own
            else:
                rarer = "positives" if own["truth"].sum() == rarer_count(own) else "negatives"
                reason = (
                    f"too few {rarer} ({rarer_count(own)}, where {_FEWEST_OF_A_CLASS} are needed)"
                )
                yield Skip(part="subgroups", by=keys, reason=reason)
