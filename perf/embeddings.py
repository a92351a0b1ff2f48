"""The quick preset from end to end: one model, three real datasets, two labels, two processes."""

import os
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import ecgeval
from perf.harness import Figure, real_data, seconds

DATASETS = ("ptbxl", "chapman", "cpsc2018")


def measure() -> list[Figure]:
    data = {name: real_data() / name for name in DATASETS}
    compiling = seconds(compile_umap)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, ECGEVAL_CACHE=f"{folder}/cache"),
    ):
        out = Path(folder, "run")
        taken = seconds(
            lambda: ecgeval.run_embeddings(
                data, "baseline/random", labels=["af", "cd"], out=out, jobs=2
            )
        )
    detail = f"baseline/random, nothing cached; UMAP took {compiling:.0f} s more to compile"
    return [Figure("Embedding benchmark, quick preset: seconds", taken, detail, at_most=140)]


def compile_umap() -> None:
    from umap import UMAP

    points = np.random.default_rng(0).normal(size=(50, 8)).astype(np.float32)
    with warnings.catch_warnings(action="ignore"):
        UMAP(random_state=0, n_jobs=1).fit(points)
