import tracemalloc
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecgeval.analysis.waves.delineate import delineate
from ecgeval.analysis.waves.model import WEIGHTS, weights_digest
from ecgeval.analysis.waves.tokens import inner_tokens
from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.simulate.simulate import simulate_ecg
from ecgeval.support.errors import RecordError

simulated = cache(simulate_ecg)


def normal():
    return simulated("normal", seed=1, rate=500).ecg


def spans(waves, kind, between=(-np.inf, np.inf)):
    """Rows of (start, end), from found waves or true ones."""
    own = [w for w in waves if (getattr(w, "kind", None) or w.wave) == kind]
    rows = [(w.start_s, w.end_s) for w in own if between[0] < w.start_s and w.end_s < between[1]]
    return np.array(rows).reshape(-1, 2)


def errors(expected, found):
    """For each expected span, how far off the boundaries of the nearest found one are."""
    assert len(expected)
    nearest = np.abs(expected[:, None] - found[None]).sum(axis=2).argmin(axis=1)
    return np.abs(found[nearest] - expected)


def assert_same_waves(found, expected, within_s, between=(0.3, 9.7), kinds=("P", "QRS", "T")):
    for kind in kinds:
        assert errors(spans(expected, kind, between), spans(found, kind)).max() < within_s, kind
        assert errors(spans(found, kind, between), spans(expected, kind)).max() < within_s, kind


def with_signal(ecg, change):
    signal = ecg.signal.copy()
    change(signal)
    return replace(ecg, signal=signal)


@pytest.mark.parametrize(
    "condition",
    [
        "normal",
        "sinus_tachycardia",
        "first_degree_av_block",
        "first_degree_av_block+complete_left_bundle_branch_block",
        "complete_right_bundle_branch_block",
        "mobitz_2",
        "two_to_one_block",
    ],
)
def test_finds_the_simulators_waves_and_no_others(condition):
    simulation = simulated(condition, seed=2)
    found, truth = delineate(simulation.ecg), simulation.truth.waves
    assert_same_waves(found.waves, truth, 0.03, kinds=["QRS"])
    assert_same_waves(found.waves, truth, 0.05, kinds=["P"])
    assert_same_waves(found.waves, truth, 0.15, kinds=["T"])
    assert found.fibrillation < 0.5


def test_recovers_p_waves_that_are_not_conducted_also_from_t_waves():
    on_t = 0
    for seed in range(3):
        simulation = simulated("third_degree_av_block", seed=seed)
        p, qrs = (
            spans(simulation.truth.waves, "P", (0.3, 9.7)),
            spans(simulation.truth.waves, "QRS"),
        )
        clear = p[~((p[:, None, 0] < qrs[:, 1]) & (p[:, None, 1] > qrs[:, 0])).any(axis=1)]
        found = delineate(simulation.ecg)
        found_p, t = spans(found.waves, "P"), spans(found.waves, "T")
        assert errors(clear, found_p).max() < 0.06
        on_t += ((found_p[:, None, 0] < t[:, 1]) & (found_p[:, None, 1] > t[:, 0])).sum()
    assert on_t >= 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "condition", ["atrial_fibrillation", "atrial_flutter", "junctional_rhythm"]
)
def test_invents_no_p_waves(condition, seed):
    simulation = simulated(condition, seed=seed)
    found = delineate(simulation.ecg)
    assert found.of_kind("P") == ()
    assert_same_waves(found.waves, simulation.truth.waves, 0.04, kinds=["QRS"])


@pytest.mark.parametrize("seed", range(3))
def test_fibrillation_is_more_than_the_absence_of_p_waves(seed):
    assert delineate(simulated("atrial_fibrillation", seed=seed).ecg).fibrillation > 0.5
    assert delineate(simulated("junctional_rhythm", seed=seed).ecg).fibrillation < 0.5


def test_a_ventricular_beat_is_wider_than_the_others():
    simulation = simulated("premature_ventricular_complex", seed=3)
    found = delineate(simulation.ecg).of_kind("QRS")
    early = next(wave for wave in simulation.truth.of("QRS") if wave.ventricular)
    beat = min(found, key=lambda wave: abs(wave.start_s - early.start_s))
    assert beat.duration_s > 1.3 * np.median([wave.duration_s for wave in found])


@pytest.mark.parametrize("rate", [100, 128, 257, 360, 499.7, 1000])
def test_the_rate_hardly_matters(rate):
    assert_same_waves(delineate(normal().resampled(rate)).waves, delineate(normal()).waves, 0.012)


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (3, 0), (1000, 0), (1, 300)])
def test_gain_and_offset_hardly_matter(gain, offset):
    changed = replace(normal(), signal=normal().signal * gain + offset)
    assert_same_waves(delineate(changed).waves, delineate(normal()).waves, 0.015)


def test_the_order_of_the_leads_does_not_matter():
    backwards = Ecg(normal().signal[::-1], 500, STANDARD_LEADS[::-1])
    found, expected = delineate(backwards), delineate(normal())
    for lead in STANDARD_LEADS:
        assert_same_waves(found.leads[lead], expected.leads[lead], 0.0002)


@pytest.mark.parametrize("names", [("II",), ("MLII",), ("I", "V1"), ("II", "V2", "V5")])
def test_a_few_leads_are_enough(names):
    signal = [normal().lead(name.removeprefix("ML")) for name in names]
    found = delineate(Ecg(signal, 500, names))
    assert tuple(found.leads) == names
    assert_same_waves(found.waves, delineate(normal()).waves, 0.05)


@pytest.mark.parametrize("value", [0, 2.5, np.nan, np.inf])
def test_a_dead_lead_has_no_waves_and_does_not_sway_the_others(value):
    found = delineate(with_signal(normal(), lambda signal: signal[-1].fill(value)))
    assert found.leads["V6"] == ()
    assert found.waves == delineate(Ecg(normal().signal[:-1], 500, STANDARD_LEADS[:-1])).waves


def test_no_signal_gives_no_waves():
    found = delineate(Ecg(np.zeros((12, 5000)), 500))
    assert (found.waves, found.fibrillation) == ((), None)
    assert found.leads == dict.fromkeys(STANDARD_LEADS, ())


@pytest.mark.parametrize("size_mv", [0.01, 0.1, 1])
def test_noise_has_no_waves(size_mv):
    noise = np.random.default_rng(0).normal(0, size_mv, (12, 5000))
    assert delineate(Ecg(noise, 500)).waves == ()


def test_a_gap_costs_only_the_waves_in_it():
    def make_gaps(signal):
        signal[:, 2000:2600] = np.nan
        signal[0, 3500:4000] = np.nan
        signal[1, ::97] = np.nan

    found, whole = delineate(with_signal(normal(), make_gaps)), delineate(normal())
    assert not [wave for wave in found.waves if wave.end_s > 4 and wave.start_s < 5.2]
    assert not [wave for wave in found.leads["I"] if wave.end_s > 7 and wave.start_s < 8]
    assert len(found.leads["II"]) == len(found.waves) > len(found.leads["I"])
    for between in ((0.3, 3.8), (5.6, 9.7)):
        assert_same_waves(found.waves, whole.waves, 0.02, between)


def test_leads_recorded_one_after_another_as_on_paper():
    def three_by_four(signal):
        signal[np.arange(12)[:, None] // 3 != np.arange(5000) // 1250] = np.nan

    found = delineate(with_signal(normal(), three_by_four))
    for start in (0, 2.5, 5, 7.5):
        between = (start + 0.1, start + 2.4)
        assert_same_waves(found.waves, delineate(normal()).waves, 0.03, between, ["QRS"])


def test_a_wave_that_the_edge_cuts_is_left_out():
    whole = delineate(normal()).waves
    for cut in range(500, 950, 18):
        part = delineate(replace(normal(), signal=normal().signal[:, cut : cut + 2000 + cut // 3]))
        for kind, within_s in (("P", 0.03), ("QRS", 0.015), ("T", 0.05)):
            found = spans(part.waves, kind) + cut / 500
            assert errors(found, spans(whole, kind)).max() < within_s, (cut, kind)


def test_zero_padding_is_an_edge():
    padded = delineate(replace(normal(), signal=np.pad(normal().signal, ((0, 0), (1000, 700)))))
    for kind in ("P", "QRS", "T"):
        expected = spans(delineate(normal()).waves, kind) + 2
        np.testing.assert_allclose(spans(padded.waves, kind), expected, atol=0.001)


def test_a_long_record_has_each_wave_once_also_at_the_seams():
    simulation = simulated("sinus_tachycardia", seed=4, duration_s=130, rate=200)
    found = delineate(simulation.ecg)
    assert_same_waves(found.waves, simulation.truth.waves, 0.15, (0.3, 129.7))
    for kind in ("P", "QRS", "T"):
        assert np.diff(spans(found.waves, kind)[:, 0]).min() > 0.3


def test_p_waves_come_back_when_fibrillation_stops():
    fibrillating = simulated("atrial_fibrillation", seed=1, rate=500, duration_s=20).ecg
    sinus = simulated("normal", seed=1, rate=500, duration_s=20).ecg
    found = delineate(Ecg(np.hstack([fibrillating.signal, sinus.signal]), 500))
    assert len(spans(found.waves, "P", (0, 19))) == 0
    assert len(spans(found.waves, "P", (22, 40))) >= len(spans(found.waves, "QRS", (22, 40))) - 1
    assert 0.3 < found.fibrillation < 0.7


def test_working_memory_does_not_grow_with_the_length():
    def working_bytes(repeats):
        ecg = Ecg(np.tile(normal().signal[:2], repeats), 500, STANDARD_LEADS[:2])
        tracemalloc.start()
        found = delineate(ecg)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(found.waves) > 20 * repeats
        return peak - kept

    delineate(normal())
    assert working_bytes(40) < 1.3 * working_bytes(10)


@given(
    condition=st.sampled_from(["normal", "third_degree_av_block", "ventricular_bigeminy"]),
    leads=st.lists(st.integers(0, 11), min_size=1, max_size=4, unique=True),
    start=st.integers(0, 2000),
    length=st.integers(1, 3000),
    rate=st.floats(100, 1000),
    noise_mv=st.sampled_from([0, 0.05, 1]),
    gap=st.slices(3000),
)
def test_whatever_comes_in_the_waves_are_in_order(
    condition, leads, start, length, rate, noise_mv, gap
):
    signal = simulated(condition, seed=1, rate=500).ecg.signal[leads, start : start + length]
    signal = signal + np.random.default_rng(start).normal(0, noise_mv, signal.shape)
    signal[0, gap] = np.nan
    ecg = Ecg(signal, rate, [STANDARD_LEADS[lead] for lead in leads])
    found = delineate(ecg)
    assert found.fibrillation is None or 0 <= found.fibrillation <= 1
    for waves in (found.waves, *found.leads.values()):
        assert all(0 <= wave.start_s < wave.end_s <= ecg.duration_s for wave in waves)
        for first, second in combinations(waves, 2):
            assert first.start_s <= second.start_s
            assert first.end_s <= second.start_s or {first.kind, second.kind} == {"P", "T"}


def test_tokens_cover_the_record_once_and_keep_their_width():
    tokens = inner_tokens(normal())
    long = inner_tokens(Ecg(np.tile(normal().lead("II"), 8)[None], 500, ["II"]))
    assert (len(tokens), len(long)) == (39, 312)
    assert tokens.shape[1] == long.shape[1]
    assert np.isfinite(tokens).all()


def test_tokens_tell_records_apart_better_than_rates():
    def vector(ecg):
        return inner_tokens(ecg).mean(axis=0)

    other = simulated("complete_left_bundle_branch_block", seed=1).ecg
    near = np.linalg.norm(vector(normal()) - vector(normal().resampled(100)))
    assert np.linalg.norm(vector(normal()) - vector(other)) > 3 * near


def test_a_flat_record_has_no_tokens():
    with pytest.raises(RecordError, match="quiet: every lead is flat"):
        inner_tokens(Ecg(np.zeros((12, 500)), 500, id="quiet"))


def test_the_weights_are_small_and_the_ones_that_the_card_describes():
    assert WEIGHTS.stat().st_size <= 2_000_000
    assert weights_digest() in WEIGHTS.with_name("MODEL_CARD.md").read_text(encoding="utf-8")
