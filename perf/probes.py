"""Nested cross-validation of the five probes, beside scikit-learn's grid search."""

import time
import warnings
from collections.abc import Mapping

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from ecgeval.probes.folds import assign_folds
from ecgeval.probes.grids import PROBES, QUICK
from ecgeval.probes.nested import cross_validate, inner_splits
from ecgeval.probes.protocol import Examples, Flags, Ints
from perf.harness import Figure

ROWS, WIDTH, FOLDS, SEED = 1000, 768, 5, 0
PEERS = {
    "logistic": LogisticRegression(random_state=SEED),
    "tree": DecisionTreeClassifier(random_state=SEED),
    "forest": RandomForestClassifier(random_state=SEED),
    "xgboost": XGBClassifier(n_jobs=1, random_state=SEED),
    "mlp": MLPClassifier(n_iter_no_change=100, random_state=SEED),
}


def measure() -> list[Figure]:
    examples = embedding_like()
    groups = np.arange(ROWS)
    folds = assign_folds(groups, FOLDS, SEED, examples.truth)
    seconds: dict[tuple[str, object], float] = {}
    f1: dict[tuple[str, object], float] = {}
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for probe in PROBES:
            for search in (ours, plain):
                start = time.process_time()
                called = search(probe, examples, groups, folds)
                seconds[probe, search] = time.process_time() - start
                f1[probe, search] = f1_score(examples.truth, called)
    totals = {search: sum(seconds[probe, search] for probe in PROBES) for search in (ours, plain)}
    return [
        Figure(
            "Probing 1,000 × 768: speed over GridSearchCV",
            totals[plain] / totals[ours],
            f"{totals[ours]:.1f} against {totals[plain]:.1f} CPU s; {_each(seconds, '.1f')}",
            at_least=4,
        ),
        Figure(
            "Probing 1,000 × 768: largest gap in F1",
            max(abs(f1[probe, ours] - f1[probe, plain]) for probe in PROBES),
            _each(f1, ".3f"),
            at_most=0.01,
        ),
    ]


def embedding_like() -> Examples:
    """Correlated dimensions that come from a few dozen factors, three of which carry the label."""
    random = np.random.default_rng(SEED)
    truth = np.arange(ROWS) % 2 == 0
    factors = random.normal(size=(ROWS, 32))
    factors[:, :3] += 1.7 * truth[:, None]
    vectors = factors @ random.normal(size=(32, WIDTH)) + 2 * random.normal(size=(ROWS, WIDTH))
    return Examples(vectors.astype(np.float32), truth)


def ours(probe: str, examples: Examples, groups: Ints, folds: Ints) -> Flags:
    called = np.zeros(ROWS, dtype=bool)
    for held_out, tuned in cross_validate(probe, QUICK[probe], examples, groups, folds, SEED):
        called[held_out] = tuned.probability(examples.vectors[held_out]) > 0.5
    return called


def plain(probe: str, examples: Examples, groups: Ints, folds: Ints) -> Flags:
    """The same grid on the same inner and outer folds, with a fit for every setting."""
    grid = QUICK[probe]
    settings = [{name: [value] for name, value in setting.items()} for setting in grid.settings()]
    called = np.zeros(ROWS, dtype=bool)
    for fold in range(FOLDS):
        train = examples.only(folds != fold)
        splits = inner_splits(grid, train.truth, groups[folds != fold], SEED)
        inner = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in splits]
        scaler = StandardScaler().fit(train.vectors)
        search = GridSearchCV(PEERS[probe], settings, scoring="f1", cv=inner, error_score="raise")
        search.fit(scaler.transform(train.vectors), train.truth)
        called[folds == fold] = search.predict(scaler.transform(examples.vectors[folds == fold]))
    return called


def _each(readings: Mapping[tuple[str, object], float], form: str) -> str:
    return ", ".join(
        f"{probe} {readings[probe, ours]:{form}} against {readings[probe, plain]:{form}}"
        for probe in PROBES
    )
