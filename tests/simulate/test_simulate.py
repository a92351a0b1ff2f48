from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecgeval import EcgevalError, analyze, simulate_ecg
from ecgeval.analysis.criteria import CRITERIA
from ecgeval.analysis.trees import BENCHMARK_TREES, TREES
from ecgeval.simulate.conditions import CONDITIONS, RHYTHM_CONDITIONS, conditions_showing
from ecgeval.simulate.sites import SITES, Site

PATHS = [path for tree in BENCHMARK_TREES.values() for path in tree.paths()]
BEATS = [name for name in CONDITIONS if name not in RHYTHM_CONDITIONS]
UNFILTERED = Site(rate=1000, low_pass_hz=400)


def test_every_path_of_every_tree_has_a_condition():
    assert len(PATHS) == 74
    assert [path.path for path in PATHS if not conditions_showing(dict(path.chain))] == []


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_has_the_findings_and_diagnoses_that_it_promises(name):
    for seed in range(2):
        truth = simulate_ecg(name, seed=seed, site="noiseless").truth
        assert CONDITIONS[name].intended.items() <= truth.findings.items()
        assert truth.findings.keys() <= CRITERIA.keys()
        assert truth.diagnoses == CONDITIONS[name].diagnoses
        for diagnosis in truth.diagnoses:
            assert TREES[diagnosis].walk(truth.findings).present


@cache
def diagnoses(condition, seed):
    return analyze(simulate_ecg(condition, seed=seed).ecg).diagnoses


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.name}: {path.path}")
def test_the_analyser_takes_the_intended_path(path):
    condition = conditions_showing(dict(path.chain))[0]
    taken = []
    for seed in range(4):
        taken.append(diagnoses(condition, seed)[path.name].path)
        if taken.count(path.path) == 2:
            return
    pytest.fail(f"{condition} gave {taken}")


def test_a_raised_st_segment_is_no_second_r_wave():
    for seed in range(4):
        truth = simulate_ecg("complete_left_bundle_branch_block", seed=seed, duration_s=2).truth
        assert not truth.findings.get("rsr_v1v2")


def test_a_normal_ecg_has_no_diagnosis():
    analysis = analyze(simulate_ecg().ecg)
    assert [name for name, each in analysis.diagnoses.items() if each.present is not False] == []


@settings(max_examples=30)
@given(
    rhythm=st.sampled_from(RHYTHM_CONDITIONS),
    beat=st.sampled_from(BEATS),
    seed=st.integers(0, 2**32),
    site=st.sampled_from(list(SITES)),
    duration_s=st.floats(1, 14),
    bpm=st.none() | st.floats(20, 220),
    pr_ms=st.none() | st.floats(80, 500),
    qrs_ms=st.none() | st.floats(50, 220),
)
def test_any_request_gives_a_sound_recording(
    rhythm, beat, seed, site, duration_s, bpm, pr_ms, qrs_ms
):
    made = simulate_ecg(
        f"{rhythm}+{beat}",
        seed=seed,
        site=site,
        duration_s=duration_s,
        heart_rate_bpm=bpm,
        pr_ms=pr_ms,
        qrs_ms=qrs_ms,
    )
    one, two, three, avr, avl, avf = made.ecg.signal[:6]
    assert made.ecg.signal.shape == (12, round(duration_s * SITES[site].rate))
    assert np.abs(made.ecg.signal).max() < 15
    assert np.allclose([three, avr + avl + avf], [two - one, 0 * one], atol=1e-5)
    assert all(wave.start_s < wave.end_s for wave in made.truth.waves)
    assert list(made.truth.waves) == sorted(made.truth.waves, key=lambda wave: wave.start_s)


@pytest.mark.parametrize("name", ["normal", "mobitz_2", "complete_left_bundle_branch_block"])
def test_waves_begin_exactly_where_the_truth_says(name):
    made = simulate_ecg(name, site=UNFILTERED, heart_rate_bpm=45)
    size = np.abs(made.ecg.signal).max(axis=0)
    for wave in made.truth.of("P")[1:-1] + made.truth.of("QRS")[1:-1]:
        start = int(wave.start_s * 1000)
        assert size[start - 15 : start].max() < 0.002
        assert size[start + 10] > 0.008
    for wave in made.truth.of("P")[1:-1]:
        end = int(wave.end_s * 1000)
        assert size[end - 10] > 0.005 > size[end + 2]


def test_requested_measurements_are_met():
    asked = {"heart_rate_bpm": 52, "pr_ms": 240, "qrs_ms": 104, "axis_deg": -55}
    made = simulate_ecg(site="noiseless", **asked)
    assert {name: made.truth.measurements[name] for name in asked} == pytest.approx(asked, abs=1.5)
    assert made.truth.findings["pr_long"]
    assert made.truth.findings["lad"]
    net_i, net_avf = (lead.max() + lead.min() for lead in _first_qrs(made)[[0, 5]])
    assert np.degrees(np.arctan2(net_avf, net_i)) == pytest.approx(-55, abs=4)


def test_a_request_that_undoes_a_condition_removes_its_diagnosis():
    assert simulate_ecg("first_degree_av_block", pr_ms=150).truth.diagnoses == ()


def test_a_seed_is_a_person():
    first = simulate_ecg(seed=5)
    assert np.array_equal(first.ecg.signal, simulate_ecg(seed=5).ecg.signal)
    again = simulate_ecg(seed=5, visit=1, site="emergency", heart_rate_bpm=90)
    other = simulate_ecg(seed=6, qrs_ms=first.truth.measurements["qrs_ms"])
    assert (again.truth.age, again.truth.sex) == (first.truth.age, first.truth.sex)
    own, stranger = (np.std(_first_qrs(each) - _first_qrs(first)) for each in (again, other))
    assert own < stranger / 2


def test_blocked_p_waves_have_no_qrs():
    truth = simulate_ecg("second_degree_av_block").truth
    onsets = np.array([wave.start_s for wave in truth.of("QRS")])
    for wave in truth.of("P")[:-1]:
        assert wave.conducted == ((onsets > wave.start_s) & (onsets < wave.start_s + 0.4)).any()
    assert not all(wave.conducted for wave in truth.of("P"))


def test_fibrillation_has_no_p_waves_and_no_pr():
    truth = simulate_ecg("atrial_fibrillation").truth
    assert (truth.of("P"), truth.measurements["pr_ms"]) == ([], None)


def test_a_pr_interval_that_the_rhythm_cannot_have_is_not_ignored_in_silence(caplog):
    simulate_ecg(pr_ms=180, duration_s=3)
    assert not caplog.text
    simulate_ecg("atrial_fibrillation", pr_ms=180, duration_s=3)
    assert "pr_ms has no effect" in caplog.text


def test_sites_differ_in_noise_and_filtering():
    def roughness(site):
        return np.median(np.abs(np.diff(simulate_ecg(site=site, rate=500).ecg.signal, 2)))

    assert roughness("emergency") > 1.3 * roughness("university") > 3 * roughness("clinic")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"condition": "atrial_fibrilation"}, "Did you mean 'atrial_fibrillation'"),
        ({"condition": "mobitz_2+atrial_flutter"}, "cannot be joined"),
        ({"site": "moon"}, "unknown site"),
        ({"pr_ms": 0.2}, "from 80 to 500"),
        ({"duration_s": float("nan")}, "duration_s"),
    ],
)
def test_a_bad_request_is_refused(arguments, message):
    with pytest.raises(EcgevalError, match=message):
        simulate_ecg(**arguments)


def _first_qrs(made):
    wave = made.truth.of("QRS")[1]
    start = round(wave.start_s * made.ecg.rate)
    qrs = made.ecg.signal[:, start : start + round((wave.end_s - wave.start_s) * made.ecg.rate)]
    return qrs - qrs[:, :1]
