"""The five probes, and the grids of the two presets."""

import pkgutil
from typing import cast

from ecgeval.probes.protocol import Family, Grid

# Named and not imported, so that a run loads only the libraries of the probes that it uses.
_FAMILIES = {
    "logistic": "logistic:Logistic",
    "tree": "trees:DecisionTree",
    "forest": "trees:Forest",
    "xgboost": "boosting:Boosting",
    "mlp": "mlp:Mlp",
}
PROBES = tuple(_FAMILIES)

#: Many values where one fit serves them all (depths, rounds, epochs), and few elsewhere.
QUICK = {
    "logistic": Grid({"C": (0.01, 0.1, 1, 10, 100)}, fixed={"max_iter": 1000}),
    "tree": Grid({"max_depth": (3, 5, 10, None), "min_samples_split": (20, 10, 2)}),
    "forest": Grid(
        {"n_estimators": (50, 25), "max_depth": (None, 10, 5), "min_samples_split": (2, 5, 10)}
    ),
    "xgboost": Grid(
        {"n_estimators": (60, 40, 20, 10)},
        fixed={
            "max_depth": 3,
            "learning_rate": 0.2,
            "subsample": 0.8,
            "colsample_bytree": 0.3,
            "max_bin": 32,
        },
    ),
    "mlp": Grid(
        {"max_iter": (20, 10, 5)},
        fixed={"hidden_layer_sizes": (64,), "learning_rate_init": 0.01, "batch_size": 64},
    ),
}

#: The grids of CURE-FM, the forerunner of the paper by its first author.
FULL = {
    "logistic": Grid(
        {"l1_ratio": (0, 1, 0.5), "C": (0.01, 0.1, 1, 10, 100)}, fixed={"max_iter": 1000}
    ),
    "tree": Grid(
        {
            "max_features": (None, "sqrt", "log2"),
            "min_samples_leaf": (1, 2, 4, 8),
            "max_depth": (5, 10, 15, 20, None),
            "min_samples_split": (2, 5, 10, 20),
        }
    ),
    "forest": Grid(
        {
            "n_estimators": (100, 200, 300),
            "max_depth": (10, 20, 30, 40, 50),
            "min_samples_split": (2, 5, 10),
        }
    ),
    "xgboost": Grid(
        {
            "max_depth": (3, 6, 8, 10, 12),
            "learning_rate": (0.01, 0.1, 0.3),
            "min_child_weight": (1, 3),
            "n_estimators": (100, 200, 300, 400),
        },
        fixed={"subsample": 0.8, "colsample_bytree": 0.8},
        inner="80/20",
        metric="auroc",
        patience=20,
    ),
    "mlp": Grid(
        {
            "hidden_layer_sizes": [
                (width,) * layers for layers in (1, 2, 3) for width in (64, 128, 256, 512)
            ],
            "learning_rate_init": (1e-4, 1e-3, 1e-2),
            "max_iter": (100,),
        },
        fixed={"batch_size": 64},
        inner="80/20",
        patience=10,
    ),
}

GRIDS = {"quick": QUICK, "full": FULL}


def family(probe: str) -> Family:
    return cast(Family, pkgutil.resolve_name(f"ecgeval.probes.{_FAMILIES[probe]}"))
