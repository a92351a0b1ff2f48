import numpy as np
import pytest

from ecgeval import EcgevalError, open_dataset, simulate_ecg
from ecgeval.datasets.vocabulary import VOCABULARY
from ecgeval.simulate.cohort import labels_of, write_cohort
from ecgeval.simulate.conditions import CONDITIONS


def test_a_cohort_opens_as_a_labelled_dataset(tmp_path):
    mix = {"normal": 3, "atrial_fibrillation+complete_left_bundle_branch_block": 1}
    dataset = open_dataset(write_cohort(tmp_path, site="archive", records=40, mix=mix))
    assert len(dataset) == 40 > dataset.table["patient_id"].nunique()
    assert dataset.label("af").equals(dataset.label("cd").rename("af"))
    assert (dataset.label("af") != dataset.label("norm")).all()
    assert 8 <= dataset.label("af").sum() <= 13
    record = next(record for record in dataset if record.labels["af"])
    assert record.report == "atrial fibrillation. complete left bundle branch block"
    assert (record.read().rate, record.sex in ("female", "male")) == (100, True)


def test_sites_have_patients_of_their_own_and_a_cohort_repeats(tmp_path):
    first, again, other = (
        open_dataset(write_cohort(tmp_path / str(number), site=site, records=3))
        for number, site in enumerate(["clinic", "clinic", "archive"])
    )
    assert first.table.equals(again.table)
    assert np.array_equal(next(iter(first)).read().signal, next(iter(again)).read().signal)
    assert not set(first.table["patient_id"]) & set(other.table["patient_id"])


def test_labels_come_from_the_vocabulary():
    labels = {name: set(labels_of(simulate_ecg(name, site="archive").truth)) for name in CONDITIONS}
    assert set().union(*labels.values()) <= VOCABULARY.keys()
    assert [name for name in labels if "norm" in labels[name]] == ["normal"]
    assert labels["old_inferior_infarction"] >= {"mi", "inferior_myocardial_infarction"}
    assert "hyp" not in labels["high_sokolow_voltage"]
    assert "cd" in labels["left_anterior_fascicular_block"] - {"cd_core"}


def test_age_and_sex_leave_a_trace():
    people = [simulate_ecg(seed=seed, site="archive", duration_s=3).truth for seed in range(120)]
    ages, axes, qrs, male = np.transpose(
        [
            (
                each.age,
                each.measurements["axis_deg"],
                each.measurements["qrs_ms"],
                each.sex == "male",
            )
            for each in people
        ]
    )
    assert np.corrcoef(ages, axes)[0, 1] < -0.2
    assert np.corrcoef(male, qrs)[0, 1] > 0.3


def test_an_empty_cohort_is_refused(tmp_path):
    with pytest.raises(EcgevalError, match="empty"):
        write_cohort(tmp_path, records=0)
