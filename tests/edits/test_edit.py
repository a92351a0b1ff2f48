from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecgeval
from ecgeval import EcgevalError, analyze, edit, simulate_ecg
from ecgeval.edits.quantities import EDITABLE
from ecgeval.edits.source import UnsuitableError
from tests.edits.ruler import true_value

# Quantity, territory, two targets on either side of the threshold, and the error allowed.
TARGETS = [
    ("pr", None, (170, 245), 8),
    ("qrs", None, (100, 150), 10),
    ("rate", None, (55, 85), 1.5),
    ("axis", None, (-6, -66), 4),
    ("voltage", None, (2.7, 4.3), 0.12),
    *(("st", where, (0.02, 0.22), 0.04) for where in ("anterior", "inferior", "lateral")),
    *(("t", where, (0.14, -0.3), 0.035) for where in ("anterior", "inferior", "lateral")),
]
FAR = [(quantity, territory, targets[1]) for quantity, territory, targets, _ in TARGETS]


@pytest.fixture(scope="module")
def person():
    return simulate_ecg(seed=0, heart_rate_bpm=64)


@pytest.mark.parametrize(("quantity", "territory", "targets", "allowed"), TARGETS)
@pytest.mark.parametrize(("seed", "site"), [(0, "university"), (3, "archive")])
def test_an_edit_hits_its_target_by_the_simulators_truth(
    quantity, territory, targets, allowed, seed, site
):
    made = simulate_ecg(seed=seed, site=site, heart_rate_bpm=64)
    for target in targets:
        edited = edit(made.ecg, quantity, target, territory=territory, verify=False)
        assert true_value(made, edited, quantity, territory) == pytest.approx(target, abs=allowed)


@pytest.mark.parametrize(("quantity", "territory", "target"), FAR)
def test_an_edit_turns_its_finding_and_leaves_the_rest(person, quantity, territory, target):
    edited = edit(person.ecg, quantity, target, territory=territory, verify=False)
    finding = EDITABLE[f"{quantity}_{territory}" if territory else quantity].finding
    assert analyze(edited).findings[finding].present != person.truth.findings[finding]
    for other, where, _, allowed in TARGETS:
        # A new rate moves the beats from under the ruler, and ST and T share their leads.
        if other != quantity and quantity not in ("rate", "qrs") and not (territory and where):
            before, after = (true_value(person, ecg, other, where) for ecg in (person.ecg, edited))
            assert after == pytest.approx(before, abs=allowed), other


@settings(max_examples=10)
@given(
    change=st.sampled_from(FAR),
    seed=st.integers(0, 1000),
    rate=st.sampled_from([100, 257, 360, 500, 1000]),
    duration_s=st.floats(6, 12),
)
def test_the_result_keeps_its_shape_and_its_limb_leads(change, seed, rate, duration_s):
    quantity, territory, target = change
    ecg = simulate_ecg(seed=seed, rate=rate, duration_s=duration_s, heart_rate_bpm=64).ecg
    try:
        edited = edit(ecg, quantity, target, territory=territory, verify=False)
    except UnsuitableError as error:
        assert "no room" in str(error)  # noqa: PT017 - only some draws raise
        return
    assert (edited.signal.shape, edited.rate, edited.leads) == (ecg.signal.shape, rate, ecg.leads)
    one, two, *derived = edited.signal[:6]
    expected = [two - one, -(one + two) / 2, one - two / 2, two - one / 2]
    assert np.allclose(derived, expected, atol=0.001)


@pytest.mark.parametrize(("quantity", "territory", "target"), FAR)
def test_there_is_no_seam(quantity, territory, target):
    """Away from the QRS, a noiseless ECG bends very little. A seam would be a sharp bend."""
    ecg = simulate_ecg(site="noiseless", heart_rate_bpm=64).ecg
    edited = edit(ecg, quantity, target, territory=territory, verify=False)
    bends = np.abs(np.diff(edited.signal, 2)).max(axis=0)
    for start_s, end_s in analyze(edited).beats.qrs:
        bends[round(500 * start_s) - 8 : round(500 * end_s) + 8] = 0
    assert bends[100:-100].max() < 0.012


@pytest.mark.parametrize(("quantity", "territory", "target"), [FAR[n] for n in (0, 1, 3, 4, 5, 8)])
def test_there_and_back_gives_the_record_again(person, quantity, territory, target):
    options = {"territory": territory, "verify": False}
    name = f"{quantity}_{territory}" if territory else quantity
    there = edit(person.ecg, quantity, target, **options)
    back = edit(there, quantity, EDITABLE[name].measure(analyze(person.ecg)), **options)
    left, made = (np.std(ecg.signal - person.ecg.signal) for ecg in (back, there))
    assert left < 0.3 * made


@pytest.mark.parametrize("start_s", [0.15, 0.25])
def test_a_beat_that_the_edge_cuts_is_edited_too(person, start_s):
    qrs, t_wave = person.truth.of("QRS")[1], person.truth.of("T")[1]
    first = round(500 * (qrs.start_s + start_s))
    cut = replace(person.ecg, signal=person.ecg.signal[:, first:])
    change = edit(cut, "t", -0.3, territory="anterior", verify=False).lead("V3") - cut.lead("V3")
    assert change[: round(500 * t_wave.end_s) - first].min() == pytest.approx(change.min(), rel=0.1)


def test_mains_hum_runs_on_unbroken_when_the_rate_changes():
    ecg = simulate_ecg(heart_rate_bpm=64, site="noiseless").ecg
    hum = 0.05 * np.sin(2 * np.pi * 50 * np.arange(5000) / 500)
    humming = replace(ecg, signal=ecg.signal + np.outer(np.array(ecg.leads) == "V1", hum))
    edited = edit(humming, "rate", 81, verify=False).lead("V1")
    assert edited @ hum / (hum @ hum) == pytest.approx(1, abs=0.1)


def test_a_verified_edit_survives_being_saved(person, tmp_path):
    header = ecgeval.write_wfdb(edit(person.ecg, "pr", 240), tmp_path / "long_pr")
    assert analyze(ecgeval.read(header)).measure("pr_ms") == pytest.approx(240, abs=7)


def test_an_edit_that_changes_another_finding_is_refused():
    """Inferior elevation lowers ST in aVL, which makes strain of its inverted T wave."""
    ecg = simulate_ecg("lateral_t_inversion").ecg
    with pytest.raises(EcgevalError, match=r"changed another finding .*lv_strain"):
        edit(ecg, "st", 0.3, territory="inferior")


@pytest.mark.parametrize(
    ("condition", "quantity", "value", "message"),
    [
        ("atrial_fibrillation", "pr", 220, "PR interval cannot be measured"),
        ("mobitz_2", "rate", 80, "steady sinus rhythm"),
        ("premature_ventricular_complex", "qrs", 140, "not all of one shape"),
        ("sinus_tachycardia", "pr", 370, "no room"),
    ],
)
def test_an_unsuitable_record_is_refused(condition, quantity, value, message):
    with pytest.raises(UnsuitableError, match=message):
        edit(simulate_ecg(condition).ecg, quantity, value)


def test_a_damaged_record_is_refused(person):
    ecg, rows = person.ecg, np.arange(12)[:, None]
    for damaged, message in (
        (replace(ecg, signal=ecg.signal[:2], leads=("I", "II")), "standard twelve"),
        (replace(ecg, signal=np.where(np.arange(5000) == 9, np.nan, ecg.signal)), "missing"),
        (replace(ecg, signal=ecg.signal * (rows != 7)), "flat"),
        (replace(ecg, signal=ecg.signal * np.where(rows == 3, -1, 1)), "do not agree"),
        (replace(ecg, signal=ecg.signal[:, :900]), "fewer than"),
    ):
        with pytest.raises(UnsuitableError, match=message):
            edit(damaged, "axis", -45)


@pytest.mark.parametrize(
    ("quantity", "value", "territory", "message"),
    [
        ("qt", 400, None, "unknown edit"),
        ("pr", 0.24, None, "from 90 to 380 ms"),
        ("pr", float("nan"), None, "from 90 to 380 ms"),
        ("pr", 240, "anterior", "no territory"),
        ("st", 0.2, None, "needs a territory"),
        ("st", 0.2, "septal", "unknown territory"),
    ],
)
def test_a_bad_request_is_refused(person, quantity, value, territory, message):
    with pytest.raises(EcgevalError, match=message):
        edit(person.ecg, quantity, value, territory=territory)


def test_a_padded_record_is_not_edited():
    ecg = ecgeval.simulate_ecg().ecg
    padded = ecgeval.Ecg(np.pad(ecg.signal, ((0, 0), (0, 1500))), ecg.rate)
    with pytest.raises(ecgeval.EcgevalError, match="missing samples"):
        ecgeval.edit(padded, "rate", 60)
