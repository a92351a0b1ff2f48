"""How far the dimensions that SHAP ranks highest are the same in different datasets."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ecgeval.benchmarks.embeddings.scoring import StoredTables
from ecgeval.benchmarks.embeddings.store import AND
from ecgeval.results.measures import wilson
from ecgeval.results.scores import Score


def shap_overlaps(stored: StoredTables) -> Iterator[Score]:
    """The mean over pairs of datasets, each pair, and all datasets at once."""
    outline = stored.store.outline
    for by, rows in stored.groups("importance", "model label probe"):
        found = dict(list(rows.sort_values("dimension").groupby("dataset")))
        names = tuple(dataset.name for dataset in outline.datasets if dataset.name in found)
        top = min(outline.top, rows["dimension"].nunique())
        pairs = list(itertools.combinations(names, 2))
        shares = {
            chosen: _overlap([found[name] for name in chosen], top)
            for chosen in (pairs + [names] * (len(names) > 2))
        }
        if pairs:
            value, chance = np.mean([shares[pair] for pair in pairs], axis=0)
            yield _score(by, value, chance, top)
        for chosen, (value, chance) in shares.items():
            yield _score(by | {"dataset": AND.join(chosen)}, value, chance, top)


def _overlap(rankings: Sequence[pd.DataFrame], top: int) -> tuple[float, float]:
    """The share of the top that all lists hold, and what random lists would share."""
    is_listed = [ranking["rank"].to_numpy() <= top for ranking in rankings]
    chances = [
        _chance_of_being_listed(ranking["varies"].to_numpy(bool), top) for ranking in rankings
    ]
    return np.all(is_listed, axis=0).sum() / top, np.prod(chances, axis=0).sum() / top


def _chance_of_being_listed(varies: np.ndarray, top: int) -> np.ndarray:
    """Constant dimensions rank last, so they make two random lists more alike."""
    live = int(varies.sum())
    for_constant = max(top - live, 0) / max(len(varies) - live, 1)
    return np.where(varies, top / max(live, top), for_constant)


def _score(by: dict[str, str | int], value: float, chance: float, top: int) -> Score:
    low, high = wilson(value, top)
    return Score(
        metric="shap_overlap", by=by, value=value, low=low, high=high, n=top, chance=chance
    )
