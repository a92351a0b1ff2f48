import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from ecgeval.benchmarks.embeddings import separability


def three_scores(vectors, side):
    points = separability.point_terms(vectors, side, 0)
    weights = np.ones((1, len(side)))
    with np.errstate(all="ignore"):
        return [
            statistic(weights, points[columns].to_numpy(float))[0]
            for statistic, columns in (
                (separability.knn, ["agreement"]),
                (separability.centroid, ["side", "position", "distance"]),
                (separability.ari, ["side", "cluster"]),
            )
        ]


@pytest.mark.parametrize("shift", [0, 1, 4])
def test_the_scores_follow_their_definitions(shift):
    side = np.arange(150) < 60
    vectors = (np.random.default_rng(0).normal(size=(150, 5)) + shift * side[:, None]) * [
        1,
        2,
        3,
        4,
        500,
    ]
    points = scale(vectors)
    neighbours = NearestNeighbors(n_neighbors=10).fit(points).kneighbors(return_distance=False)
    centres = [points[rows].mean(axis=0) for rows in (side, ~side)]
    spreads = [
        np.linalg.norm(points[rows] - points[rows].mean(0), axis=1).mean() for rows in (side, ~side)
    ]
    clusters = GaussianMixture(2, n_init=10, random_state=0).fit_predict(points)
    expected = [
        (side[neighbours] == side[:, None]).mean(),
        np.linalg.norm(centres[0] - centres[1]) / np.mean(spreads),
        adjusted_rand_score(side, clusters),
    ]
    assert three_scores(vectors, side) == pytest.approx(expected, abs=1e-5)


def test_chance_levels_hold_for_noise_with_unequal_sides():
    side = np.arange(300) < 60
    noise = np.random.default_rng(0).normal(size=(300, 50))
    chances = list(separability.chances(side).values())
    assert three_scores(noise, side) == pytest.approx(chances, abs=0.03)


def test_identical_vectors_score_chance_whatever_the_order_of_the_rows():
    scores = three_scores(np.ones((200, 4)), np.arange(200) < 100)
    assert scores == pytest.approx([0.5, 0, 0], abs=0.04)
