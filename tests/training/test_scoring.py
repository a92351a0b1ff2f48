from collections import Counter

import numpy as np
import pytest

from ecgeval.analysis.waves.model import WEIGHTS
from ecgeval.analysis.waves.types import Delineation, Wave
from training.evaluation import ludb_table, on_ludb
from training.scoring import measures, tallies
from training.split import ludb_part

MARKS = [Wave("QRS", 1, 1.1), Wave("P", 1.8, 1.9), Wave("QRS", 2, 2.1), Wave("QRS", np.nan, 3.1)]


def values(results):
    return {(each.metric, *each.by.values()): each.value() for each in results}


def test_the_split_never_changes():
    parts = {number: ludb_part(number) for number in range(1, 201)}
    assert Counter(parts.values()) == {"train": 96, "validation": 32, "test": 72}
    assert all(parts[number] == "test" for number in (*range(5, 201, 5), 6, 12, 18, 24, 31))


def test_an_extra_detection_is_false_only_inside_the_marked_stretch():
    extra = [Wave("P", 0.8, 0.9), Wave("P", 1.82, 1.92), Wave("P", 2.5, 2.6), Wave("P", 3.5, 3.6)]
    tally = tallies({"I": MARKS + extra}, {"I": MARKS})["P", "onset"]
    assert (tally.errors_ms, tally.missed, tally.false) == ([0], 0, 2)


def test_a_detection_beyond_the_tolerance_is_a_miss_and_a_false_one():
    tally = tallies({"I": [Wave("P", 1.64, 1.9)]}, {"I": MARKS})
    assert (tally["P", "onset"].missed, tally["P", "onset"].false) == (1, 1)
    assert tally["P", "offset"].errors_ms == [0]


def test_figures_worked_by_hand():
    found = (Wave("QRS", 1.01, 1.1), Wave("P", 1.8, 1.9), Wave("QRS", 2.03, 2.1))
    scores = values(measures({"a": (Delineation(found, {"I": found}), {"I": MARKS})}))
    assert scores["f1", "QRS onset"] == 1
    assert scores["f1", "QRS offset"] == pytest.approx(0.8)
    assert scores["mean_ms", "QRS onset"] == pytest.approx(20)
    assert scores["sd_ms", "QRS onset"] == pytest.approx(10)
    assert scores["absolute_error_ms", "PR"] == pytest.approx(30)
    assert scores["absolute_error_ms", "QRS"] == pytest.approx(20)


def test_a_record_without_a_pr_interval_is_not_counted_for_it():
    records = {
        id: (Delineation(tuple(waves), {"I": tuple(waves)}), {"I": waves})
        for id, waves in (("sinus", MARKS[:3]), ("no P", MARKS[:1]))
    }
    *_, pr, qrs = ludb_table(list(measures(records)))
    assert pr.startswith("| PR | 1 |")
    assert qrs.startswith("| QRS | 2 |")


@pytest.mark.parametrize("rate", [None, 100])
def test_accuracy_on_held_out_patients(test_data, rate):
    results = on_ludb(test_data / "ludb", "test", WEIGHTS, rate)
    scores, table = values(results), "\n".join(ludb_table(results))
    for kind, least in (("P", 0.99), ("QRS", 0.997), ("T", 0.994)):
        assert min(scores["f1", f"{kind} onset"], scores["f1", f"{kind} offset"]) >= least, table
    limits = {"P onset": 15, "P offset": 13, "QRS onset": 8.4, "QRS offset": 11.6, "T offset": 25}
    assert all(scores["sd_ms", boundary] <= most for boundary, most in limits.items()), table
    assert scores["absolute_error_ms", "PR"] <= 10
    assert scores["absolute_error_ms", "QRS"] <= 8
