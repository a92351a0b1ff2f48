import numpy as np
import pytest

import ecgeval
from tests.ecg.made import LEADS, microvolts, save_wfdb


@pytest.fixture
def warnings_of(tmp_path):
    def read(digits, **how):
        return ecgeval.read(save_wfdb(tmp_path / "a", digits, **how)).warnings

    return read


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_recording_has_none(warnings_of, seed):
    assert warnings_of(microvolts(5000, seed)) == ()


def test_flat_and_missing_leads_and_samples(warnings_of):
    digits = microvolts()
    digits[7], digits[8], digits[1, 5:9] = 30, -32768, -32768
    assert warnings_of(digits[:11], leads=LEADS[:11]) == (
        "missing leads: V3, V6",
        "missing samples: 4 in II",
        "flat leads: V2",
    )


@pytest.mark.parametrize("bounds", [(None, 300), (-300, None)])
def test_a_clipped_lead(warnings_of, bounds):
    digits = microvolts()
    digits[9] = np.clip(digits[9], *bounds)
    assert warnings_of(digits) == ("clipped leads: V4",)


@pytest.mark.parametrize("gain", ["1/mV", "1000/uV"])
def test_a_unit_that_is_out_by_a_thousand(warnings_of, gain):
    (warning,) = warnings_of(microvolts(), gain=gain)
    assert warning.startswith("wrong unit suspected")


def test_swapped_limb_leads_are_caught_despite_gaps_and_offsets(warnings_of):
    digits = microvolts() + 500 * np.arange(12)[:, None]
    assert warnings_of(digits) == ()
    digits[0, :3] = -32768
    warnings = warnings_of(digits[[0, 1, 2, 3, 5, 4, *range(6, 12)]])
    assert warnings[-1].startswith("limb leads break Einthoven's law: aVL, aVF ")


def test_swapped_limb_leads_are_caught_in_real_recordings(test_data, warnings_of):
    for record in ecgeval.open_dataset(test_data / "ptbxl").sample(40):
        digits = np.rint(record.read().signal * 1000)[[0, 1, 2, 4, 5, 3, *range(6, 12)]]
        assert any("Einthoven" in warning for warning in warnings_of(digits))
