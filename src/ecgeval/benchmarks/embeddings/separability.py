"""kNN agreement, centroid separation and ARI between two sides.

`point_terms` gives what each point adds to the three scores. The statistics then read those columns
with any points left out, which gives intervals without fitting again.
"""

import numpy as np
import pandas as pd

from ecgeval.probes.nested import without_sklearn_checks
from ecgeval.probes.protocol import Flags, Floats, Vectors
from ecgeval.probes.scaling import standardised
from ecgeval.results.jackknife import OfSums, quotient

NEIGHBOURS = 10
# A full covariance needs more points than dimensions, so wider vectors are reduced first.
_MIXTURE_DIMENSIONS = 50
_POINTS_FOR_EACH_DIMENSION = 5


def point_terms(vectors: Vectors, side: Flags, seed: int) -> pd.DataFrame:
    """For each point: side, agreement, position, distance and cluster."""
    points = standardised(vectors).astype(np.float64)
    centres = np.array([points[~side].mean(axis=0), points[side].mean(axis=0)])
    axis = centres[1] - centres[0]
    return pd.DataFrame(
        {
            "side": side,
            "agreement": _agreement(points, side, seed),
            "position": points @ axis / (np.linalg.norm(axis) or 1),
            "distance": np.linalg.norm(points - centres[side.astype(int)], axis=1),
            "cluster": _clusters(points, seed),
        }
    )


def _knn(sums: Floats) -> Floats:
    return quotient(sums).clip(0, 1)


def _knn_terms(values: Floats) -> Floats:
    """Values: agreement."""
    return np.column_stack([values[:, 0], np.ones(len(values))])


def _centroid(sums: Floats) -> Floats:
    """Infinite where the sides are two distinct points."""
    one, other = (side[:, 1:] / side[:, :1] for side in np.hsplit(sums, 2))
    gap, spread = np.abs(one[:, 0] - other[:, 0]), (one[:, 1] + other[:, 1]) / 2
    return np.where(gap == 0, 0, gap / spread.round(6))


def _centroid_terms(values: Floats) -> Floats:
    """Values: side, position, distance."""
    terms = np.column_stack([np.ones(len(values)), values[:, 1:]])
    return np.hstack([terms * values[:, :1], terms * (1 - values[:, :1])])


def _ari_terms(values: Floats) -> Floats:
    """Values: side, cluster."""
    return np.asarray(np.eye(4)[(values @ [2, 1]).astype(int)])


def _ari(sums: Floats) -> Floats:
    counts = sums.reshape(-1, 2, 2)
    both = _pairs(counts).sum(axis=(1, 2))
    sides, clusters = (_pairs(counts.sum(axis=axis)).sum(axis=1) for axis in (2, 1))
    expected = sides * clusters / _pairs(counts.sum(axis=(1, 2)))
    return np.asarray((both - expected) / ((sides + clusters) / 2 - expected))


knn = OfSums(_knn, _knn_terms)
centroid = OfSums(_centroid, _centroid_terms)
ari = OfSums(_ari, _ari_terms)


def chances(side: Flags) -> dict[str, float]:
    """What each score is expected to be where the sides are drawn from one population."""
    counts = np.array([side.sum(), (~side).sum()], dtype=np.float64)
    return {
        "knn": float(_pairs(counts).sum() / _pairs(counts.sum())),
        "centroid": float(np.sqrt((1 / counts).sum())),
        "ari": 0.0,
    }


def principal_components(points: Floats, count: int) -> Floats:
    """Centred points along their leading axes."""
    left, sizes, _ = np.linalg.svd(points, full_matrices=False)
    return np.asarray(left[:, :count] * sizes[:count])


def _pairs(counts: Floats) -> Floats:
    return counts * (counts - 1) / 2


def _agreement(points: Floats, side: Flags, seed: int) -> Floats:
    """The share of each point's neighbours on its side, plus what it does to others' shares.

    The second term sums to zero. It lets the jackknife see that points are each other's neighbours.
    """
    count = min(NEIGHBOURS, side.sum() - 1, (~side).sum() - 1)
    squares = (points**2).sum(axis=1)
    distances = (squares[:, None] + squares - 2 * points @ points.T).round(9)
    # Equal distances are ordered at random, as the order of the rows may follow the sides.
    distances += 1e-10 * np.random.default_rng(seed).random(distances.shape)
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argpartition(distances, count - 1, axis=1)[:, :count]
    agrees = side[neighbours] == side[:, None]
    shares = agrees.mean(axis=1)
    effects = (agrees - shares[:, None]).ravel() / count
    return np.asarray(shares + np.bincount(neighbours.ravel(), effects, len(side)))


def _clusters(points: Floats, seed: int) -> Flags:
    from sklearn.mixture import GaussianMixture

    most = max(min(_MIXTURE_DIMENSIONS, len(points) // _POINTS_FOR_EACH_DIMENSION), 1)
    if points.shape[1] > most:
        points = principal_components(points, most)
    with without_sklearn_checks():
        return np.asarray(GaussianMixture(2, n_init=10, random_state=seed).fit_predict(points) > 0)
