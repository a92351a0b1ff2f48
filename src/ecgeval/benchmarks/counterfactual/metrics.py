"""From the table of items to each metric. One sweep, of one record, is the unit."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ecgeval.benchmarks.counterfactual.response import Curves
from ecgeval.benchmarks.counterfactual.store import Scale, Settings, read_out_column
from ecgeval.evaluation.metrics import MetricInfo
from ecgeval.probes.folds import cross_validation_factor
from ecgeval.probes.metrics import explained
from ecgeval.results.jackknife import OfSums, quotient
from ecgeval.results.measures import Floats, Measure, Statistic

METRICS = {
    "pair_accuracy": MetricInfo(
        "Pair accuracy",
        "Pairs of edits of one ECG, either side of the threshold, that are both answered right.",
    ),
    "pair_order": MetricInfo(
        "Pair order", "Pairs in which a probe, or a predictor's output, moves the right way."
    ),
    "sham_stability": MetricInfo(
        "Sham stability", "Answers that stay the same under an edit that crosses no threshold."
    ),
    "nuisance_stability": MetricInfo(
        "Nuisance stability", "Answers that stay the same under noise or another look of the paper."
    ),
    "threshold": MetricInfo.number(
        "Fitted threshold", "The value at which half of the answers are yes.", None
    ),
    "sharpness": MetricInfo.number("Sharpness", "The rise in yeses over the steepest two steps."),
    "slope": MetricInfo.number("Slope", "The probe's move for each unit edited; 1 is ideal.", None),
    "leakage": MetricInfo.number("Leakage", "How far the other probes move, in SDs.", "lower"),
    "read_out_r2": MetricInfo.number("R²", "How well the probe fits other patients' records."),
    "edits_verified": MetricInfo(
        "Edits verified",
        "Edits that hit their target and changed nothing else. It describes the editor.",
        None,
    ),
}
_FIXED_PROBES = (
    "Its interval is for these fitted probes. Probes fitted on other records may differ by more."
)
_LIMITS = {"sharpness": (-1, 1), "leakage": (0, math.inf), "read_out_r2": (-math.inf, 1)}
# Not `ratio`, whose second column would be taken for a count of items.
_QUOTIENT = OfSums(quotient)
_SWEEP = ["record", "quantity", "patient"]
_By = dict[str, str | int]


class BySweep(NamedTuple):
    """A row of `sums` for each sweep."""

    items: list[str]
    patients: list[str]
    sums: Floats


def all_measures(
    items: pd.DataFrame, fitted: pd.DataFrame | None, settings: Settings
) -> list[Measure]:
    """Failed calls and dropped edits are left out. An unparsed reply is a wrong one."""
    shown = items[items["status"].isin(["answered", "unparsed"])]
    steps = shown[shown["role"] == "rung"]
    pairs, (shams, nuisances) = _pairs(steps, settings), _controls(shown)
    measures = list(_answers(pairs, shams, nuisances, {}, settings))
    for edit in settings.edits:
        own_steps, own_pairs, own_shams, own_nuisances = (
            table[table["edit"] == edit] for table in (steps, pairs, shams, nuisances)
        )
        by = _By(edit=edit)
        measures += _answers(own_pairs, own_shams, own_nuisances, by, settings)
        for step in sorted(set(own_pairs["rung"])):
            at_step = own_pairs[own_pairs["rung"] == step]
            measures.append(_pair_accuracy(at_step, by | {"rung": int(step)}))
        if fitted is None:
            measures += _response(own_steps, settings.scale_of(edit), by)
        else:
            measures += [_slope(own_steps, by), *_leakage(own_pairs, fitted, by)]
    for name in settings.nuisances:
        kept = nuisances[nuisances["nuisance"] == name]
        measures.append(_share("nuisance_stability", kept, kept["is_stable"], {"nuisance": name}))
    if fitted is not None:
        measures = [replace(measure, caution=_FIXED_PROBES) for measure in measures]
        measures += [_r2(rows, str(name)) for name, rows in fitted.groupby("quantity", sort=False)]
    return [measure for measure in measures if len(measure.items)]


def verified(items: pd.DataFrame, by: _By) -> Measure:
    """The share of attempted edits that passed verification. It does not depend on the model."""
    edits = items[items["role"].isin(["rung", "sham"])]
    return _share("edits_verified", edits, edits["status"] != "dropped", by)


def response_counts(steps: pd.DataFrame, scale: Scale) -> BySweep:
    """For each sweep, the yeses at each of `scale.steps`, and then the answers at each."""
    steps = steps[steps["status"] == "answered"]
    asked = steps["rung"].to_numpy(int)[:, None] == scale.steps
    return _by_sweep(steps, np.hstack([asked & steps["answer"].to_numpy(bool)[:, None], asked]))


def _pairs(steps: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each step at which the finding is present, beside its mirror image (suffix `_no`)."""
    mirrored = steps.assign(rung=-steps["rung"])
    keys = [*_SWEEP, "edit", "rung"]
    pairs = steps[steps["rung"] > 0].merge(mirrored, on=keys, suffixes=("", "_no"))
    rise = np.sign(pairs["read_out"] - pairs["read_out_no"])
    if settings.kind == "encoder":  # A probe follows the quantity, and not the finding.
        rise *= np.sign(pairs["target"] - pairs["target_no"])
    is_right = (pairs["answer"] & ~pairs["answer_no"]).fillna(False)
    # An output that does not move has no order, and earns what a guess would.
    return pairs.assign(is_right=is_right, order=(1 + rise) / 2)


def _controls(shown: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The shams and the nuisances, with whether each kept the answer of its reference."""
    before = shown[["id", "answer"]].rename(columns={"id": "reference", "answer": "before"})
    both = shown.merge(before, on="reference")
    both["is_stable"] = (both["answer"] == both["before"]).fillna(False)
    return both[both["role"] == "sham"], both[both["role"] == "nuisance"]


def _answers(
    pairs: pd.DataFrame, shams: pd.DataFrame, nuisances: pd.DataFrame, by: _By, settings: Settings
) -> Iterator[Measure]:
    yield _pair_accuracy(pairs, by)
    if settings.kind != "chat":
        yield _share("pair_order", pairs, pairs["order"], by, chance=0.5)
    yield _share("sham_stability", shams, shams["is_stable"], by)
    yield _share("nuisance_stability", nuisances, nuisances["is_stable"], by)


def _pair_accuracy(pairs: pd.DataFrame, by: _By) -> Measure:
    return _share("pair_accuracy", pairs, pairs["is_right"], by, chance=0.25)


def _response(steps: pd.DataFrame, scale: Scale, by: _By) -> Iterator[Measure]:
    counts = response_counts(steps, scale)
    for metric in ("threshold", "sharpness"):
        yield _measure(metric, counts, OfSums(partial(_of_curve, scale, metric)), by)


def _of_curve(scale: Scale, what: str, counts: Floats) -> Floats:
    curves = Curves.fit(scale, counts)
    return curves.threshold if what == "threshold" else curves.sharpness


def _slope(steps: pd.DataFrame, by: _By) -> Measure:
    """Of the probe on the measured value within a sweep, so that the patient drops out."""
    columns = ["value", "read_out"]
    value, read_out = (
        (steps[columns] - steps.groupby(_SWEEP)[columns].transform("mean")).to_numpy().T
    )
    sweeps = _by_sweep(steps, np.column_stack([value * read_out, value**2]))
    return _measure("slope", sweeps, _QUOTIENT, by).only(np.flatnonzero(sweeps.sums[:, 1] > 0))


def _leakage(pairs: pd.DataFrame, fitted: pd.DataFrame, by: _By) -> Iterator[Measure]:
    """How far other probes move within a pair, in their quantities' SDs between records."""
    every = []
    for name, deviation in fitted.groupby("quantity", sort=False)["value"].std().items():
        column = read_out_column(str(name))
        if deviation > 0 and len(others := pairs[pairs["quantity"] != name]):
            moved = (others[column] - others[f"{column}_no"]).abs() / deviation
            every.append(others[_SWEEP].assign(moved=moved))
            yield _mean("leakage", every[-1], by | {"read_out": str(name)})
    if every:
        yield _mean("leakage", pd.concat(every), by)


def _r2(rows: pd.DataFrame, quantity: str) -> Measure:
    value = rows["value"] - rows["value"].mean()
    errors = (rows["value"] - rows["read_out"]) ** 2
    sums = _by_sweep(rows, np.column_stack([errors, value, value**2, np.ones(len(rows))]))
    measure = _measure("read_out_r2", sums, OfSums(explained), {"read_out": quantity})
    return replace(measure, variance_factor=cross_validation_factor())


def _by_sweep(rows: pd.DataFrame, columns: np.ndarray) -> BySweep:
    """A `groupby` would cost milliseconds, and a run has a hundred measures."""
    keys = list(zip(*(rows[name].tolist() for name in _SWEEP), strict=True))
    place = {sweep: at for at, sweep in enumerate(sorted(set(keys)))}
    sums = np.zeros((len(place), columns.shape[1]))
    np.add.at(sums, np.array([place[key] for key in keys], np.intp), columns)
    items = [f"{record}/{quantity}" for record, quantity, _ in place]
    return BySweep(items, [patient for *_, patient in place], sums)


def _share(
    metric: str, rows: pd.DataFrame, credit: "pd.Series[Any]", by: _By, chance: float | None = None
) -> Measure:
    columns = np.column_stack([credit.to_numpy(float), np.ones(len(rows))])
    items, patients, sums = _by_sweep(rows, columns)
    return Measure.rate(metric, items, patients, sums[:, 0], sums[:, 1], by=by, chance=chance)


def _mean(metric: str, rows: pd.DataFrame, by: _By) -> Measure:
    sums = _by_sweep(rows, np.column_stack([rows["moved"], np.ones(len(rows))]))
    return _measure(metric, sums, _QUOTIENT, by)


def _measure(metric: str, sums: BySweep, statistic: Statistic, by: _By) -> Measure:
    limits = _LIMITS.get(metric, (-math.inf, math.inf))
    return Measure(metric, *sums, statistic, by, max_value=None, limits=limits)
