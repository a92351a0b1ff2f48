from dataclasses import replace

import numpy as np
import pytest

from ecgeval import Ecg, EcgevalError
from ecgeval.edits.shifts import SHIFTS, Shift, shifts_named

RATE = 500
TIMES = np.arange(4 * RATE) / RATE


def recorded(right, left, foot, chest):
    """The twelve leads, from the potentials at the electrodes."""
    limbs = np.array([right, left, foot])
    augmented = 1.5 * (limbs - limbs.mean(axis=0))
    rows = [left - right, foot - right, foot - left, *augmented, *(chest - limbs.mean(axis=0))]
    return Ecg(np.array(rows), RATE, id="a")


@pytest.fixture(scope="module")
def electrodes():
    potentials = np.random.default_rng(0).normal(0, 0.02, (9, len(TIMES))).cumsum(axis=1)
    return *potentials[:3], potentials[3:]


def test_a_swap_is_what_the_swapped_electrodes_would_record(electrodes):
    right, left, foot, chest = electrodes
    for name, order in {
        "swapped_arms": (left, right, foot, chest),
        "swapped_left_arm_leg": (right, foot, left, chest),
        "swapped_right_arm_leg": (foot, left, right, chest),
        "swapped_chest": (right, left, foot, chest[[2, 1, 0, 3, 4, 5]]),
    }.items():
        shifted = Shift(name)(recorded(*electrodes))
        np.testing.assert_allclose(shifted.signal, recorded(*order).signal, atol=1e-6)


@pytest.mark.parametrize("name", [name for name, kind in SHIFTS.items() if len(kind.levels) > 1])
def test_each_severity_changes_more_and_keeps_the_format(electrodes, name):
    ecg, changes = recorded(*electrodes), [0]
    for shift in shifts_named(name):
        new = shift(ecg)
        assert (new.signal.shape, new.rate, new.leads) == (ecg.signal.shape, RATE, ecg.leads)
        assert np.array_equal(new.signal, shift(ecg).signal)
        if name != "fewer_leads":
            np.testing.assert_allclose(new.lead("III"), new.lead("II") - new.lead("I"), atol=1e-4)
        changes.append(np.abs(new.signal - ecg.signal).mean())
        one_lead = Ecg(ecg.signal[:1, :33], 128, ("I",))
        assert np.isfinite(shift(one_lead).signal).all()
    assert (np.diff(changes) > 0).all()


def test_noise_has_the_stated_size_and_band_and_differs_by_record():
    flat = Ecg(np.zeros((12, len(TIMES))), RATE, id="a")
    frequencies = np.fft.rfftfreq(len(TIMES), 1 / RATE)
    for name, low, high in (("wander", 0, 1), ("hum", 50, 50), ("muscle_noise", 20, 150)):
        added = Shift(name, 3)(flat).lead("V1")
        power = np.abs(np.fft.rfft(added)) ** 2
        assert (
            power[(frequencies >= low - 1e-6) & (frequencies <= high + 1e-6)].sum()
            > 0.9 * power.sum()
        )
        for other in (Shift(name, 3)(replace(flat, id="b")), Shift(name, 3, seed=1)(flat)):
            assert not np.array_equal(added, other.lead("V1"))
    assert Shift("muscle_noise", 3)(flat).lead("I").std() == pytest.approx(0.1, rel=1e-3)
    assert np.abs(Shift("wander", 3)(flat).lead("I")).max() == pytest.approx(1, rel=1e-3)


def test_gain_errs_both_ways():
    ecgs = (Ecg(np.ones((12, 9)), RATE, id=str(n)) for n in range(20))
    assert {float(Shift("gain", 3)(ecg).signal[0, 0]) for ecg in ecgs} == {0.5, 2}


def test_names():
    assert len(shifts_named(["all", "hum"])) == 25
    assert shifts_named(["hum:2", "gain:1"], 7) == [Shift("hum", 2, 7), Shift("gain", 1, 7)]
    for wrong in ("humm", "hum:4", "swapped_arms:2"):
        with pytest.raises(EcgevalError, match="unknown"):
            shifts_named(wrong)


@pytest.mark.parametrize("name", ["narrow_filter", "low_rate"])
@pytest.mark.parametrize(("rate", "length"), [(500, 1001), (257, 1003), (128, 333)])
def test_a_filter_leaves_missing_samples_missing(name, rate, length):
    signal = np.random.default_rng(0).normal(size=(12, length))
    signal[3:, length // 4 :] = np.nan
    for shift in shifts_named(name):
        shifted = shift(Ecg(signal, rate))
        np.testing.assert_array_equal(np.isnan(shifted.signal), np.isnan(signal))
