"""The metrics of one model on one set of records, and what each means."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from ecgeval.benchmarks.predictions import calibration
from ecgeval.benchmarks.predictions.cohort import Cohort, Outputs
from ecgeval.evaluation.metrics import STANDARD_METRICS, MetricInfo
from ecgeval.probes import metrics
from ecgeval.results import jackknife
from ecgeval.results.jackknife import Codes, FastStatistic, Statistic
from ecgeval.results.measures import Floats, Measure

By: TypeAlias = Mapping[str, str | int]

RANKING = ("auroc", "auprc")
OF_CALLS = ("sensitivity", "specificity", "ppv", "npv", "f1")
CALIBRATION = ("brier", "calibration_slope", "calibration_intercept")
NUMERIC = ("mae", "r2", "bias")
COUNTS = ("true_positives", "false_negatives", "false_positives", "true_negatives")
AVERAGED = (*RANKING, *OF_CALLS)
EVERY_METRIC = (*AVERAGED, *CALIBRATION, *NUMERIC)

_number = partial(MetricInfo.number, decimals=3)
_count = partial(MetricInfo.number, better=None, decimals=0)
_STATED = "at the stated prevalence, by Bayes' rule."

METRICS = {
    **{name: replace(STANDARD_METRICS[name], decimals=3) for name in (*RANKING, *OF_CALLS[:2])},
    "ppv": _number("PPV", "The share of positive calls that are right."),
    "npv": _number("NPV", "The share of negative calls that are right."),
    "f1": _number("F1", "The harmonic mean of PPV and sensitivity."),
    "ppv_at_prevalence": _number("Expected PPV", f"The PPV {_STATED}"),
    "npv_at_prevalence": _number("Expected NPV", f"The NPV {_STATED}", decimals=4),
    "true_positives": _count("TP", "Positive records that are called positive."),
    "false_negatives": _count("FN", "Positive records that are missed."),
    "false_positives": _count("FP", "Negative records that are called positive."),
    "true_negatives": _count("TN", "Negative records that are called negative."),
    "threshold": _number("Threshold", "An output above it is a positive call.", None),
    "brier": _number("Brier", "The mean squared error of the probabilities.", "lower", decimals=4),
    "calibration_slope": MetricInfo.number(
        "Slope", "1 is ideal. Below 1, the probabilities are too extreme.", None
    ),
    "calibration_intercept": MetricInfo.number(
        "Intercept", "0 is ideal. Below 0, the probabilities are too high on average.", None
    ),
    "mae": MetricInfo.number("MAE", "The mean absolute error, in the target's unit.", "lower"),
    "r2": _number("R²", "The share of the target's variance that is explained."),
    "bias": MetricInfo.number("Bias", "The mean of the output minus the truth.", None),
    "kappa": _number("Kappa", "Cohen's agreement between two sets of calls; 0 is chance.", None),
    "mcnemar_p": _number("McNemar's p", "Tests whether the two are wrong equally often.", None),
}
METRICS |= {
    f"macro_{name}": replace(
        METRICS[name],
        title=f"Macro {METRICS[name].title}",
        meaning=f"The mean {METRICS[name].title} of the labels, each counting equally.",
    )
    for name in AVERAGED
}


def measures(
    cohort: Cohort, outputs: Outputs, by: By, wanted: Collection[str] = EVERY_METRIC
) -> Iterator[Measure]:
    """The macro averages, and then each target's measures, made one at a time."""
    if not (is_scored := cohort.scored(outputs)).all():
        cohort, outputs = cohort.at(is_scored), outputs.at(is_scored)
    labels = averaged_labels(cohort, outputs)
    for metric in (metric for metric in AVERAGED if metric in wanted):
        if macro := _macro(metric, cohort, outputs, labels, by):
            yield macro
    for target in outputs.values:
        known = np.flatnonzero(cohort.known(outputs, target))
        make = _of_label if cohort.kinds[target] == "label" else _of_number
        for measure in make(cohort, outputs, target, wanted) if len(known) else ():
            own = measure if len(known) == len(cohort) else measure.only(known)
            yield replace(own, by={**by, "label": target})


def averaged_labels(cohort: Cohort, outputs: Outputs) -> list[str]:
    """The labels that have both positive and negative records."""
    return [
        label
        for label in cohort.labels
        if label in outputs.values
        and 0 < cohort.truth[label][known := cohort.known(outputs, label)].sum() < known.sum()
    ]


def confusion(cohort: Cohort, outputs: Outputs, label: str) -> dict[str, int]:
    """The four `COUNTS`, or nothing for a label with no threshold."""
    if (calls := outputs.calls(label)) is None:
        return {}
    known = cohort.known(outputs, label)
    cells = 2 * (cohort.truth[label][known] == 0) + ~calls[known]
    return dict(zip(COUNTS, np.bincount(cells, minlength=4).tolist(), strict=True))


def _macro(
    metric: str, cohort: Cohort, outputs: Outputs, labels: list[str], by: By
) -> Measure | None:
    parts = [part for label in labels for part in _of_label(cohort, outputs, label, [metric])]
    # An average over some of the labels would pass for one over all.
    if not parts or len(parts) < len(labels):
        return None
    if metric in RANKING:
        parts = [replace(part, statistic=_WhereKnown(part.statistic)) for part in parts]
    return Measure.macro(f"macro_{metric}", parts, by)


def _of_label(
    cohort: Cohort, outputs: Outputs, label: str, wanted: Collection[str]
) -> Iterator[Measure]:
    """On all the records, so that the labels can be averaged. Unknown ones count for nothing."""
    known, truth = cohort.known(outputs, label), cohort.truth[label]
    positive, negative = known & (truth > 0), known & (truth == 0)
    prevalence = float(positive.sum() / known.sum())
    rarer = positive if prevalence <= 0.5 else negative
    measure = partial(Measure, items=cohort.ids, patients=cohort.patients)
    rate = partial(Measure.rate, items=cohort.ids, patients=cohort.patients)

    if outputs.source.scale != "call" and 0 < prevalence < 1:
        for metric, statistic, chance, trials in (
            ("auroc", metrics.auroc, 0.5, rarer),
            ("auprc", metrics.auprc, prevalence, positive),
        ):
            if metric in wanted:
                values = metrics.paired(truth, outputs.values[label])
                yield measure(
                    metric, values=values, statistic=statistic, chance=chance, trials=trials
                )

    if (calls := outputs.calls(label)) is not None:
        called, cleared = calls & known, ~calls & known
        for metric, right, among in (
            ("sensitivity", called, positive),
            ("specificity", cleared, negative),
            ("ppv", positive, called),
            ("npv", negative, cleared),
        ):
            if metric in wanted:
                chance_of = {"ppv": prevalence, "npv": 1 - prevalence}
                yield rate(metric, numerator=right, denominator=among, chance=chance_of.get(metric))
        if "f1" in wanted:
            values = metrics.paired(positive, called)
            yield measure("f1", values=values, statistic=metrics.f1, trials=positive | called)

    if "brier" in wanted and (probabilities := outputs.probabilities(label)) is not None:
        errors, guessing = (probabilities - truth) ** 2, prevalence * (1 - prevalence)
        yield rate("brier", numerator=errors, denominator=known, chance=guessing)
        values = metrics.paired(truth, calibration.log_odds(probabilities))
        fitted = partial(measure, values=values, max_value=None, trials=rarer)
        yield fitted("calibration_slope", statistic=calibration.Recalibration(has_slope=True))
        yield fitted("calibration_intercept", statistic=calibration.Recalibration(has_slope=False))


def _of_number(
    cohort: Cohort, outputs: Outputs, target: str, wanted: Collection[str]
) -> Iterator[Measure]:
    truth, output = cohort.truth[target], outputs.values[target]
    known = truth[cohort.known(outputs, target)]
    guessing = float(np.abs(known - np.median(known)).mean())
    paired, error = metrics.paired(truth, output), metrics.mean_absolute_error
    unbounded = partial(
        Measure, items=cohort.ids, patients=cohort.patients, values=paired, max_value=None
    )
    found = [
        unbounded("mae", statistic=error, chance=guessing, limits=(0, math.inf)),
        unbounded("r2", statistic=metrics.r2, chance=0.0, limits=(-math.inf, 1)),
        Measure.rate("bias", cohort.ids, cohort.patients, output - truth, max_value=None),
    ]
    return (measure for measure in found if measure.metric in wanted)


@dataclass(frozen=True)
class _WhereKnown(FastStatistic):
    """A statistic of the rows that hold no NaN."""

    statistic: Statistic

    def __call__(self, weights: Floats, values: Floats) -> Floats:
        known = ~np.isnan(values[:, 0] + values[:, 1])
        return self.statistic(weights[:, known], values[known])

    def left_out(self, values: Floats, groups: Codes, count: int) -> Floats:
        known = ~np.isnan(values[:, 0] + values[:, 1])
        return jackknife.left_out(self.statistic, values[known], groups[known], count)
